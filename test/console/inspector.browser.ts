import { bearerAuth, connect } from "toolnexus-gen";
import { expect, onTestFinished, test, vi } from "vitest";
import { deskToolkit } from "../runtime/server/support.js";
import { PHONE } from "../support/chromium.js";
import { deadUrl, listen } from "../support/http.js";
import { fakeMcp } from "../support/mcp-peers.js";
import { serveConsole, startSession } from "../support/serve-command.js";
import { OPERATOR_TOKEN } from "./desk.js";
import { inspect, shopApi } from "./peers.js";
import { openPage, press, sees } from "./support.js";

const field = (page, name) => page.getByLabel(name, { exact: true });

test("the link signs in once, leaves the address, and outlasts a reload", async () => {
  const { page, link } = await inspect(["agent"]);
  expect(page.url()).not.toContain("code=");
  await page.reload();
  await sees(page, "hello-world");
  expect(await page.context().cookies()).toEqual([]);
  await sees(await openPage(link, { token: null }), "This link has been used");
});

test("beside --stdio, the link opens on a call that waits, and stays there once that is approved", async () => {
  const config = { mcpServers: { bank: { url: (await fakeMcp()).url } }, approve: ["bank_work"] };
  const { link, child, output } = await serveConsole(config, ["--stdio"]);
  const send = startSession(child);
  send({ id: 2, method: "tools/call", params: { name: "bank_work", arguments: {}, _meta: { progressToken: 2 } } });
  await vi.waitFor(() => expect(output.stdout).toContain("Waiting for the operator"), 20_000);

  const page = await openPage(link, { token: null });
  await page.getByText("ada", { exact: true }).waitFor({ state: "attached" });
  await press(page, "Approve");
  await vi.waitFor(() => expect(output.stdout).toContain('"id":2'), 20_000);
  const inbox = page.getByRole("link", { name: "Inbox", exact: true });
  expect(await inbox.getAttribute("aria-current")).toBe("page");
});

test("peers show their health, and one that was down is connected by a check", async () => {
  const url = await deadUrl();
  const { page, go } = await inspect(["everything", "agent"], { apis: { shop: `${url}/openapi.json` } });
  await go("peers");
  await sees(page, "3 peers, 1 down");
  const row = page.getByRole("listitem", { name: "shop" });
  await sees(row, /refused/i);
  const shop = await shopApi(Number(new URL(url).port));
  await press(row, "Check shop");
  await sees(row, "Connected");
  await sees(row, "Last error");
  await shop.close();
  await press(page, "Check all");
  await sees(row, "Down");
  await row.getByRole("link", { name: "4 tools" }).click();
  await sees(page, "placeOrder");
});

test("an MCP tool is found and run by keyboard, shows progress, asks, and can be canceled", async () => {
  const { page, go, run } = await inspect(["everything"]);
  await sees(page, "get-sum");
  await page.keyboard.press("/");
  await page.keyboard.type("getSum\n");
  await field(page, "a").waitFor();
  await field(page, "a").focus();
  for (const key of ["2", "Tab", "4", "0", "Enter"]) await page.keyboard.press(key);
  await sees(run, "The sum of 2 and 40 is 42");

  await go("try/everything_trigger-long-running-operation");
  await field(page, "duration").fill("60");
  await field(page, "steps").fill("300");
  await press(page, "Run");
  await sees(run, /\d of 300/);
  await press(run, "Cancel");
  await sees(run, "Canceled");

  await go("try/everything_trigger-elicitation-request");
  await sees(page, "There is nothing to fill in");
  await press(page, "Run");
  await field(run, "name").fill("Grace");
  await press(run, "Send answer");
  await sees(run, "Name: Grace");

  await go("try/everything_get-tiny-image");
  await page.getByRole("heading", { name: "get-tiny-image" }).waitFor();
  await press(page, "Run");
  await vi.waitFor(
    async () => expect(await run.locator("img").evaluate((image) => image.naturalWidth)).toBeGreaterThan(0),
    10_000,
  );
});

test("on a phone, an agent's skill streams, asks, takes a file, and is canceled", async () => {
  const { page, run, agent } = await inspect(["agent"], {}, PHONE);
  await page.getByRole("link", { name: /^quote/ }).click();
  const say = async (words) => {
    await field(page, "Message").fill(words);
    await press(page, "Run");
  };
  await say("ask");
  await sees(run, "Which size?");
  await field(run, "Answer").fill("large");
  await press(run, "Send answer");
  await sees(run, "Succeeded");
  await sees(run, "you chose large");

  await page.getByLabel("Go on in the same conversation").check();
  await page.getByText("Attach files").click();
  await field(page, "Attach a file").setInputFiles({
    name: "a.html",
    mimeType: "text/html",
    buffer: Buffer.from("<p>"),
  });
  await sees(page, "3 bytes");
  await say("mirror");
  await sees(run, "Download a.html");
  expect(agent.messages.at(-1).contextId).toBe(agent.messages[1].contextId);

  await say("hang");
  await sees(run, "working");
  await press(run, "Cancel");
  await vi.waitFor(() => expect(agent.canceled).toHaveLength(1), 10_000);
  expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(true);
});

test("an API's form has objects, lists, unions, maps and recursion, and its call is approved and copied", async () => {
  const { page, go, run, shop } = await inspect(["shop"], { approve: ["shop_placeOrder"] });
  await go("try/shop_placeOrder");
  await sees(page, "As it is on the <b>parcel</b>.");
  await field(page, "name").fill("Grace");
  for (const sku of ["cup", "tea"]) {
    await press(page, "Add an item to lines");
    await field(page, "sku").last().fill(sku);
  }
  await press(page, "Remove lines 1");
  await field(page, "count").fill("1.5");
  await press(page, "Run");
  await sees(page, "Enter a whole number.");
  await field(page, "count").fill("2");
  await field(page, "speed").selectOption({ label: "express" });
  await field(page, "Kind of payment").selectOption({ label: "invoice" });
  await field(page, "days").fill("30");
  await press(page, "Add a key to labels");
  await field(page, "Key 1 of labels").fill("door");
  await field(page, "door").fill("back");
  await press(page, "Add box");
  await press(page, "Add inside");
  await field(page, "size").last().fill("S");
  const body = {
    customer: { name: "Grace" },
    lines: [{ sku: "tea", count: 2 }],
    speed: "express",
    payment: { kind: "invoice", days: 30 },
    labels: { door: "back" },
    box: { inside: { size: "S" } },
  };
  await press(page, "JSON");
  expect(JSON.parse(await field(page, "Input as JSON").inputValue())).toEqual({ body });
  await field(page, "Input as JSON").fill(
    JSON.stringify({ body: { ...body, payment: { kind: "card", last4: "42" } } }),
  );
  await press(page, "Form");
  await field(page, "last4").fill("4242");

  await press(page, "Run");
  await sees(run, "Waiting for you");
  expect(shop.orders).toEqual([]);
  await press(run, "Approve");
  await sees(run, "HTTP 200");
  expect(shop.orders).toEqual([{ ...body, payment: { kind: "card", last4: "4242" } }]);
  await press(page, "Copy as TypeScript");
  expect(await page.evaluate(() => navigator.clipboard.readText())).toMatch(
    /createShopClient\(\);\n.*client\.placeOrder\(\{.*"4242"/s,
  );
});

test("an API takes a file, streams items with their mismatches as text, and fails in its own words", async () => {
  const { page, go, run } = await inspect(["shop"]);
  const open = async (name) => {
    await go(`try/shop_${name}`);
    await page.getByRole("heading", { name }).waitFor();
  };
  await open("uploadPhoto");
  await field(page, "photo").setInputFiles({ name: "cat.txt", mimeType: "text/plain", buffer: Buffer.from("purr") });
  await sees(page, "4 bytes");
  await press(page, "Run");
  await sees(run, "purr");
  await open("watchStock");
  await press(page, "Run");
  await sees(run, "<img src=x onerror=alert(1)>");
  await sees(run, "This does not fit its schema.");
  await sees(run, "Running");
  await open("listRefunds");
  await press(page, "Run");
  await sees(run, "HTTP 403");
  await sees(run, "Not for you.");
  await open("watchStock");
  await press(run, "Cancel");
});

test("a call to /mcp is approved in the inbox, with an edit", async () => {
  const more = { mcpServer: {}, approve: ["everything_echo"], serve: { addr: "127.0.0.1:0" } };
  const { page, go, url } = await inspect(["everything"], more);
  const client = await connect(`${url}/mcp`);
  onTestFinished(() => client.$close());
  const reply = client.everythingEcho({ message: "rude" });
  await go("inbox");
  await press(page, "Edit");
  await field(page, "message").fill("polite");
  await press(page, "Approve with edits");
  expect((await reply).text).toContain("Echo: polite");
});

test("one of 5,000 tools is found", async () => {
  const tools = Array.from({ length: 5000 }, (_, n) => ({
    name: `tool_${n}`,
    description: `Does job ${n}.`,
    inputSchema: { type: "object" },
  }));
  const { page } = await inspect([], { mcpServers: { many: { url: (await fakeMcp({ tools })).url } } });
  await sees(page, "5,000 of 5,000");
  const links = page.getByRole("navigation", { name: "Skills and tools" }).getByRole("link");
  expect(await links.count()).toBe(100);
  await page.getByRole("searchbox").fill("job 4321");
  await sees(page, "1 of 5,000");
  expect(await links.textContent()).toContain("tool_4321");
});

test("a served skill is tried as a task, answered and canceled", async () => {
  const { toolkit } = await deskToolkit();
  const server = await toolkit.serve(0, { a2a: {}, operator: { auth: bearerAuth({ ada: OPERATOR_TOKEN }) } });
  onTestFinished(() => server.stop({ drainTimeout: 0 }));
  const page = await openPage(`${server.url}/operator/#/try/skill%3Aecho`);
  const run = page.getByRole("region", { name: "Run" });
  await field(page, "Message").fill("ask");
  await press(page, "Run");
  await field(run, "Answer").fill("small");
  await press(run, "Send answer");
  await sees(run, "Succeeded");
  await field(page, "Message").fill("hold");
  await press(page, "Run");
  await sees(run, "working");
  await press(run, "Cancel");
  await sees(run, "was canceled");
});

test("a cookie signs in under a prefix, and a page on another port can neither use it nor frame the console", async () => {
  const { toolkit } = await deskToolkit({ config: { mcpServers: { bank: { url: (await fakeMcp()).url } } } });
  const other = await listen((_, response) => response.setHeader("content-type", "text/html").end("<p>Another site"));
  const seen = [];
  const auth = ({ headers, path }) => seen.push(path) && headers.cookie === "staff=ada" && "ada";
  const handler = toolkit.handler({ basePath: "/desk", cors: [other], operator: { auth } });
  onTestFinished(() => handler.stop());
  const url = await listen(handler);
  const cookies = [{ name: "staff", value: "ada", domain: "127.0.0.1", path: "/" }];
  const storageState = { cookies, origins: [] };
  const page = await openPage(`${url}/desk/operator`, { token: null, storageState });
  await sees(page, "work");

  const context = await page.context().browser().newContext({ storageState });
  onTestFinished(() => context.close());
  const foreign = await context.newPage();
  await foreign.goto(other);
  await foreign.evaluate(async (base) => {
    await fetch(`${base}/api/peers/check`, {
      method: "POST",
      mode: "no-cors",
      credentials: "include",
      body: "{}",
    }).catch(() => {});
    const frame = Object.assign(document.createElement("iframe"), { src: `${base}/` });
    await new Promise((resolve) => document.body.appendChild(frame).addEventListener("load", resolve));
  }, `${url}/desk/operator`);
  expect(seen).not.toContain("/operator/api/peers/check");
  expect(foreign.frames()[1].url()).toMatch(/^chrome-error:/);
});
