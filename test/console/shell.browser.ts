import { SignJWT } from "jose";
import { connect, jwtAuth } from "toolnexus-gen";
import { expect, it, onTestFinished } from "vitest";
import { signIn } from "../support/chromium.js";
import { tempDir } from "../support/project.js";
import { freePort, hasRedis, startRedis } from "../support/redis.js";
import { OPERATOR_TOKEN } from "./desk.js";
import { openPage, press, sees, testDesk } from "./support.js";

const focused = (page) => page.evaluate("document.activeElement.textContent");

it("lets in an operator and no caller, at the link that was opened, under a prefix", async () => {
  const addr = `127.0.0.1:${await freePort()}`;
  const desk = await testDesk({ addr, serve: { url: `http://${addr}/desk` } });
  const id = await desk.send("echo", "A private matter.");
  const page = await openPage(`http://${addr}/desk/operator/#/tasks/${id}`, { token: null });
  await page.getByLabel("Operator token").fill("token-of-storefront");
  await page.keyboard.press("Enter");
  await sees(page, "That token is not an operator's");
  await page.keyboard.press("Escape");
  await signIn(page, OPERATOR_TOKEN);
  await sees(page, "A private matter.");
  await press(page, "Sign out");
  await sees(page, "Sign in to the console");
  expect(await page.content()).not.toContain("A private matter.");
});

it("signs in with a JWT, says what another lacks, and stays signed in at the page's other address", async () => {
  const secret = "s".repeat(32);
  const auth = jwtAuth({ issuer: "login", audience: "staff", scopes: ["operate"], secret });
  const desk = await testDesk({ serve: { operator: { auth } } });
  const jwt = (more) =>
    new SignJWT({
      iss: "login",
      aud: "staff",
      sub: "reviewer",
      scope: "operate",
      exp: Date.now() / 1000 + 600,
      ...more,
    })
      .setProtectedHeader({ alg: "HS256" })
      .sign(Buffer.from(secret));
  const id = await desk.send("refund", { order: "A-1", cents: 100 });
  const page = await openPage(`${desk.url}/operator`, { token: null });
  for (const [claims, refusal] of [
    [{ exp: 1 }, "or has expired"],
    [{ scope: "call" }, "needs the scopes: operate"],
  ]) {
    await page.getByLabel("Operator token").fill(await jwt(claims));
    await page.keyboard.press("Enter");
    await sees(page, refusal);
  }
  await signIn(page, await jwt());
  await press(page, "Approve");
  await sees(page, "Approved");
  await page.goto(`${desk.url}/operator/#/tasks/${id}`);
  await sees(page, "reviewer approved skill_refund");
});

it("works by keyboard alone, and remembers its theme", async () => {
  const desk = await testDesk();
  await desk.send("refund", { order: "A-1", cents: 100 });
  const page = await desk.open("tasks", { colorScheme: "dark" });
  const keys = async (...names) => {
    for (const name of names) await page.keyboard.press(name);
  };
  await sees(page, "Needs approval");
  await keys("g", "i");
  await page.getByRole("article").waitFor();
  await keys("j", "Tab", "Tab", "Enter");
  await sees(page, "Deny this call?");
  await keys("Escape");
  await expect.poll(() => focused(page)).toBe("Deny");
  await keys("Shift+Tab", "Enter");
  await expect.poll(() => desk.refunds).toHaveLength(1);
  await expect.poll(() => focused(page)).toContain("Approved");
  await keys("?");
  await sees(page, "Go to Tasks");
  await keys("Escape");

  const canvas = () => page.evaluate("getComputedStyle(document.documentElement).backgroundColor");
  const dark = await canvas();
  await page.getByRole("button", { name: "Use the light theme" }).press("Enter");
  await page.reload();
  await sees(page, "Nothing is waiting");
  expect(await canvas()).not.toBe(dark);
});

it("returns the focus from a dialog, unless it has moved on by then", async () => {
  const desk = await testDesk();
  await desk.send("refund", { order: "A-1", cents: 100 });
  const page = await desk.open("inbox");
  const closed = () => page.locator("dialog").waitFor({ state: "detached" });
  await press(page, "Deny");
  await press(page, "Go back");
  await closed();
  expect(await focused(page)).toBe("Deny");

  await press(page, "Deny");
  await sees(page, "Deny this call?");
  // A key that follows Escape at once comes before the dialog's `close` event.
  await page.evaluate('document.querySelector("dialog").close(); document.querySelector(".decision button").focus()');
  await closed();
  expect(await focused(page)).toBe("Approve");
});

it("keeps an edit through a restart and a new sign-in, and warns before it retries what the restart cut off", async () => {
  const options = { addr: `127.0.0.1:${await freePort()}`, store: `file:${tempDir()}` };
  const first = await testDesk(options);
  await first.send("help", "Order A-17 never came.");
  const cutOff = await first.send("import", "All orders.");
  const page = await first.open();
  await press(page, "Edit");
  await page.getByLabel("cents").fill("1500");

  await first.stop();
  await sees(page, "The server cannot be reached. Trying again");
  await press(page, "Approve with edits");
  await sees(page.getByRole("alert"), "The server cannot be reached.");
  await page.getByRole("link", { name: "Tasks" }).click();
  await sees(page, "This could not be loaded");

  const second = await testDesk({ ...options, token: "a-token-that-is-new" });
  await signIn(page, "a-token-that-is-new");
  await sees(page, "All orders.");
  await page.getByRole("link", { name: "Inbox" }).click();
  await press(page, "Approve with edits");
  await expect.poll(() => second.refunds).toMatchObject([{ order: "A-17", cents: 1500 }]);

  await page.goto(`${second.url}/operator/#/tasks/${cutOff}`);
  await press(page, "Retry");
  await sees(page, "a retry may repeat that");
  await press(page, "Retry anyway");
  await sees(page, "Working");
});

it.skipIf(!hasRedis("the console on two nodes"))("shows and steers on one Redis node what another runs", async () => {
  const redis = await startRedis();
  onTestFinished(redis.stop);
  const worker = await testDesk({ store: redis.url, serve: { mcp: {} } });
  const front = await testDesk({ store: redis.url, role: "accept" });
  const [here, there] = [await front.open(), await worker.open()];
  await worker.send("help", "Order A-17 never came.");
  await sees(there, "refund_order");
  await press(here, "Approve");
  await expect.poll(() => worker.refunds).toMatchObject([{ order: "A-17" }]);
  await sees(there, "No longer waiting");

  const client = await connect(`${worker.url}/mcp`, { headers: { authorization: "Bearer token-of-storefront" } });
  onTestFinished(() => client.$close());
  const direct = client.refundOrder({ order: "B-2", cents: 5 });
  await press(here, "Approve");
  await direct;

  await worker.send("import", "All orders.");
  await here.getByRole("link", { name: "Tasks" }).click();
  await here.getByRole("link", { name: "All orders." }).click();
  await there.goto(here.url().replace(front.url, worker.url));
  await sees(there, "Working");
  await press(here, "Cancel");
  await press(here, "Cancel task");
  await sees(there, "on-call canceled the task");
  expect([front.refunds.length, worker.refunds.length]).toEqual([0, 2]);
});
