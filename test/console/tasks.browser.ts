import { expect, it } from "vitest";
import { press, sees, testDesk } from "./support.js";

const requests = (page) => page.locator("tbody a").allTextContents();
const listed = (page) => expect.poll(async () => (await requests(page)).sort());
const dialog = (page) => page.getByRole("dialog");

it("lists tasks as they come, and filters them by a link that can be shared", async () => {
  const desk = await testDesk();
  const page = await desk.open("tasks");
  await sees(page, "No tasks yet");
  const id = await desk.send("echo", "one");
  await desk.send("export", "two");
  await desk.send("export", "three", { caller: "mobile-app" });
  await desk.send("import", "four", { caller: "mobile-app" });
  await listed(page).toEqual(["four", "one", "three", "two"]);

  await page.getByRole("link", { name: "Failed 2" }).click();
  await listed(page).toEqual(["three", "two"]);
  await page.getByRole("searchbox").fill("mobile-app");
  await page.keyboard.press("Enter");
  await listed(page).toEqual(["three"]);
  await listed(await desk.open(page.url().split("#/")[1])).toEqual(["three"]);

  await page.getByRole("link", { name: "All 2" }).click();
  await page.getByLabel("Skill").selectOption("import");
  await page.getByLabel("Updated").selectOption("Last hour");
  await listed(page).toEqual(["four"]);
  await page.getByLabel("Updated").selectOption("Over a day ago");
  await sees(page, "No task fits these filters");

  await page.getByRole("searchbox").fill(id);
  await page.getByRole("searchbox").press("Enter");
  await sees(page, `Task ${id.slice(0, 8)}`);
});

it("holds its rows under the pointer, and turns pages", async () => {
  const desk = await testDesk();
  const running = await desk.send("import", "slow");
  const page = await desk.open("tasks");
  await page.getByRole("link", { name: "slow" }).hover();
  await desk.server.tasks.cancel(running);
  await sees(page.getByRole("row"), "Canceled");
  for (let n = 0; n < 60; n++) await desk.send("echo", `task ${n}`);
  await page.getByRole("link", { name: "Completed 60" }).waitFor();
  expect(await requests(page)).toEqual(["slow"]);

  await page.keyboard.press("j");
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("Enter");
  await listed(page).toHaveLength(50);
  const first = await requests(page);
  await press(page, "Next");
  await listed(page).toHaveLength(11);
  expect(new Set([...first, ...(await requests(page))]).size).toBe(61);
  await press(page, "Previous");
  await expect.poll(() => requests(page)).toEqual(first);
});

it("follows a task's model turns and tool calls, and takes its approval", async () => {
  const desk = await testDesk();
  const page = await desk.open(`tasks/${await desk.send("help", "Order A-17 never came.")}`);
  await sees(page, "Needs approval");
  await press(page, "Approve");
  await sees(page, "Completed");
  const timeline = page.getByRole("region", { name: "Timeline" });
  const steps = (await timeline.getByRole("heading").allTextContents()).map((title) => title.trim());
  expect(steps.filter((title) => title !== "Agent")).toEqual([
    "storefront",
    "Model",
    "track_parcel",
    "Model",
    "on-call approved refund_order",
    "refund_order",
    "Model",
    "Result",
  ]);
  await timeline.getByText("Arguments and result").first().click();
  await sees(timeline, "North");
  const { usage } = await desk.server.tasks.get(page.url().split("/").at(-1));
  await sees(page, `Tokens in${usage.inputTokens.toLocaleString("en")}`);
});

it("cancels a task, and retries a failed one", async () => {
  const desk = await testDesk();
  const page = await desk.open(`tasks/${await desk.send("import", "All orders.")}`);
  await press(page, "Cancel");
  await page.getByLabel("Reason").fill("Wrong file.");
  await press(page, "Cancel task");
  await sees(page, "on-call canceled the task");
  await sees(page, "Wrong file.");

  await page.goto(`${desk.url}/operator/#/tasks/${await desk.send("export", "March.")}`);
  await sees(page.getByRole("alert"), "The ledger is locked");
  desk.faults.ledger = false;
  await press(page, "Retry");
  await press(page, "Retry task");
  await sees(page, "Exported 214 rows.");
  await sees(page, "on-call retried the task");
});

it("deletes a task, a conversation and a caller's data, and shows who did", async () => {
  const desk = await testDesk();
  const contexts = { a: "first", b: "first", c: "first", d: "second", e: "third" };
  for (const [text, contextId] of Object.entries(contexts)) await desk.send("echo", text, { contextId });
  await desk.send("echo", "f", { caller: "mobile-app", contextId: "first" });
  const page = await desk.open("tasks");
  async function remove(text, choice, button) {
    await page.getByRole("link", { name: text, exact: true }).click();
    await press(page, "Delete");
    await dialog(page).getByLabel(choice).check();
    await press(dialog(page), button);
  }
  await remove("a", "This task", "Delete task");
  await listed(page).toEqual(["b", "c", "d", "e", "f"]);
  await remove("b", /Its whole conversation.*2 tasks/, "Delete conversation");
  await listed(page).toEqual(["d", "e", "f"]);
  await remove("d", /All data of storefront.*2 tasks/, "Delete caller's data");
  await listed(page).toEqual(["f"]);

  await page.getByRole("link", { name: "Audit log" }).click();
  await expect
    .poll(() => page.locator("tbody td:not(:last-child)").allTextContents())
    .toEqual(
      ["a caller's data, with 2 tasks", "a conversation, with 2 tasks", "a task"].flatMap((what) => [
        "on-call",
        `Deleted ${what}`,
      ]),
    );
  await page.goto(`${desk.url}/operator/#/tasks/${crypto.randomUUID()}`);
  await sees(page, "There is no such task");
});
