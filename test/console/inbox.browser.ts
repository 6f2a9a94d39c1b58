import { expect, it } from "vitest";
import { PHONE } from "../support/chromium.js";
import { press, sees, testDesk } from "./support.js";

const cardOf = (page, text) => page.getByRole("article").filter({ hasText: text });

it("shows an approval as it comes, and approves it with edits that keep a long integer", async () => {
  const desk = await testDesk();
  const page = await desk.open();
  await sees(page, "Nothing is waiting");
  await desk.send("refund", { order: "A-1", cents: 4900, payment: 9007199254740993n });
  await sees(page, "9007199254740993");
  await page.getByRole("link", { name: "Inbox 1" }).waitFor();

  await press(page, "Edit");
  await page.getByLabel("cents").fill("0");
  await press(page, "Approve with edits");
  await page
    .getByRole("alert")
    .filter({ hasText: /cents|1/ })
    .first()
    .waitFor();
  expect(desk.refunds).toEqual([]);

  await page.getByLabel("cents").fill("1200");
  await press(page, "Approve with edits");
  await expect.poll(() => desk.refunds).toEqual([{ order: "A-1", cents: 1200, payment: 9007199254740993n }]);
  await page.getByRole("link", { name: "View task" }).click();
  await sees(page, "on-call approved skill_refund");
  await sees(page, "Completed");
});

it("sends the decisions on one turn's calls together, a denial with its reason", async () => {
  const desk = await testDesk();
  await desk.send("help", "Neither A-1 nor B-2 came.");
  const page = await desk.open("inbox", PHONE);
  const [first, second] = ["A-1", "B-2"].map((order) => page.locator("article section", { hasText: order }));
  await press(first, "Approve");
  await press(first, "Undo");
  await press(first, "Deny");
  await page.getByLabel("Reason").fill("It was refunded last week.");
  await page.keyboard.press("Enter");
  await sees(first, "Sent when all 2 are decided");
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(375);
  await press(second, "Approve");
  await expect.poll(() => desk.refunds).toMatchObject([{ order: "B-2" }]);
  await page.getByRole("link", { name: "View task" }).click();
  await sees(page, "on-call denied refund_order");
  await sees(page, "It was refunded last week.");
});

it("answers questions, in words and from a form", async () => {
  const desk = await testDesk();
  const ids = [await desk.send("address", "Send it."), await desk.send("pickup", "Fetch it.")];
  const page = await desk.open();
  await page.getByRole("link", { name: "Approvals" }).click();
  await sees(page, "Nothing is waiting");
  await page.getByRole("link", { name: "Questions" }).click();
  await cardOf(page, "Which address").getByLabel("Answer").fill("The second one.");
  await press(cardOf(page, "Which address"), "Send answer");
  await page.getByLabel("day").selectOption({ label: "Tuesday" });
  await page.getByLabel("parcels").fill("3");
  await press(cardOf(page, "courier"), "Send answer");
  const resultOf = async (id) => (await desk.server.tasks.get(id)).artifacts[0]?.parts;
  await expect.poll(() => resultOf(ids[0])).toMatchObject([{ text: "The second one." }]);
  await expect
    .poll(() => resultOf(ids[1]))
    .toContainEqual(expect.objectContaining({ data: { day: "Tuesday", parcels: 3 } }));
  await press(page, "Clear 2 finished");
  await sees(page, "Nothing is waiting");
});

it("keeps cards in place, and an edit whole, while others come and go", async () => {
  const desk = await testDesk();
  const page = await desk.open();
  const first = await desk.send("refund", { order: "A-1", cents: 100 });
  await sees(page, "A-1");
  await desk.send("refund", { order: "B-2", cents: 200 });
  const second = page.getByRole("article").nth(1);
  await press(second, "Edit");
  await page.getByLabel("cents").fill("25");
  const place = await second.boundingBox();

  await desk.server.resume(first, false);
  await desk.send("refund", { order: "C-3", cents: 300 });
  await sees(page, "No longer waiting");
  await sees(page, "C-3");
  expect(await second.boundingBox()).toEqual(place);
  await page.keyboard.type("0");

  await second.getByRole("link", { name: "View task" }).click();
  await page.getByRole("region", { name: "Timeline" }).waitFor();
  await press(page, "Review");
  await press(page, "Approve with edits");
  await expect.poll(() => desk.refunds).toEqual([{ order: "B-2", cents: 250 }]);
});

it("shows what others wrote as text, with nothing hidden and nothing too wide", async () => {
  const desk = await testDesk();
  const markup = '<img src="x" onerror="alert(1)"><a href="javascript:alert(1)">here</a>';
  await desk.send("refund", {
    order: "A-\u202e71\u200b",
    cents: 1,
    [markup]: markup,
    note: `${"x".repeat(60_000)}END`,
  });
  await desk.send("link", "javascript:alert(1)");
  const page = await desk.open("inbox", PHONE);
  await sees(page, "A-U+202E71U+200B");
  await sees(page, "characters that are invisible");
  await sees(cardOf(page, "Sign in to the carrier."), "javascript:alert(1)");
  await sees(page, markup);
  expect(await page.locator("main img, main a:not([href^='#/'])").count()).toBe(0);

  await press(page, "Show more (58,803 characters left)");
  await press(page, "Show more (8,803 characters left)");
  await sees(page, /xEND$/);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(375);
});
