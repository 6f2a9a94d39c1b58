import { createServer } from "node:http";
import { connect, createToolkit, defineSkill, defineTool, agent as remote, subAgent } from "toolnexus-gen";
import { expect, onTestFinished, test, vi } from "vitest";
import { nextTry } from "../../../runtime/tasks/outage.js";
import { rejection } from "../../support/http.js";
import { failure, scriptedModel } from "../../support/model.js";
import { tempDir } from "../../support/project.js";
import { answerOf, callThenAnswer, eventually, gate, taskService } from "./support.js";

const tool = (name, run, more) => defineTool({ name, description: "", inputSchema: { type: "object" }, run, ...more });
const fileStore = async () => `file:${await tempDir()}`;
const clientOf = async (script) => (await scriptedModel(script)).client({ retries: 0 });
const waits = (agent, id, what) =>
  eventually(async () => expect((await agent.get(id)).status.message?.metadata?.waitingFor).toBe(what));

/** A served toolkit that answers 503 while `down` is set. */
async function flakyPeer(kit, options) {
  const handler = (await createToolkit(kit)).handler(options);
  const peer = { down: false, url: "" };
  const server = createServer((request, response) =>
    peer.down ? response.writeHead(503).end() : handler(request, response),
  );
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  peer.url = `http://127.0.0.1:${server.address().port}`;
  return peer;
}

test.each([
  ["still waits", false, /still waiting/],
  ["was canceled", true, /did not run/],
])("a later request is told the truth of a call whose approval %s", async (_, cancels, told) => {
  const client = await clientOf((request) => {
    const { messages } = request.json;
    return messages.at(-1).content === "news"
      ? messages.find(({ role }) => role === "tool").content
      : callThenAnswer("pay")(request);
  });
  const agent = await taskService({ client, kit: { extraTools: [tool("pay", () => "paid")], approve: ["pay"] } });
  const { id } = await agent.submit("pay", { contextId: "c" });
  await waits(agent, id, "approval");
  if (cancels) await agent.service.cancel(id, {});
  expect(answerOf(await agent.run("news", { contextId: "c" }))).toMatch(told);
});

test("a step that could not be made does not say that a started call did not run", async () => {
  const toolkit = await createToolkit({ extraTools: [tool("pay", () => "paid")] });
  const resume = { state: { tool: "pay", inner: 1 }, answer: "yes" };
  for (const result of [
    await toolkit.execute("gone", {}, { resume }),
    await toolkit.execute("pay", {}, { resume, signal: AbortSignal.abort() }),
  ]) {
    expect(result.output).toMatch(/may have taken effect\.$/);
    expect(result.metadata.outcome).toBe("unknown");
  }
});

test("an interrupted remote call waits for its late peer, and finds its task again", async () => {
  const paid = gate();
  const run = vi.fn(() => paid.opened.then(() => "paid"));
  const peer = await flakyPeer({ skills: [defineSkill({ name: "pay", description: "Pays.", run })] }, { a2a: {} });
  const client = await clientOf(({ json }) =>
    json.messages.at(-1).role === "tool" ? json.messages.at(-1).content : { calls: [["bank_pay", { task: "7" }]] },
  );
  const options = { client, store: await fileStore(), kit: { agents: [remote(peer.url, { name: "bank" })] } };
  const first = await taskService(options);
  const { id } = await first.submit("pay");
  await eventually(() => expect(run).toHaveBeenCalled());
  await first.service.stop(500);
  peer.down = true;
  const second = await taskService(options);
  await waits(second, id, "outage");
  peer.down = false;
  paid.open();
  expect(answerOf(await second.reaches(id, "completed"))).toBe("paid");
  expect(run).toHaveBeenCalledOnce();
});

test("a new call waits for a peer that has not connected yet, and so do the others of its turn", async () => {
  const [drop, pay] = [vi.fn(() => "dropped"), vi.fn(() => "paid")];
  const peer = await flakyPeer({ extraTools: [tool("drop", drop)] }, { mcp: {} });
  peer.down = true;
  const client = await clientOf(({ json: { messages } }) => {
    const results = messages.filter(({ role }) => role === "tool").map(({ content }) => content);
    return (
      results.join() || {
        calls: [
          ["pay", {}],
          ["db_drop", {}],
        ],
      }
    );
  });
  const kit = { extraTools: [tool("pay", pay)], config: { mcpServers: { db: { url: `${peer.url}/mcp` } } } };
  const agent = await taskService({ client, store: await fileStore(), kit });
  const { id } = await agent.submit("go");
  await waits(agent, id, "outage");
  peer.down = false;
  expect(answerOf(await agent.reaches(id, "completed"))).toBe("paid,dropped");
  expect([pay.mock.calls.length, drop.mock.calls.length]).toEqual([1, 1]);
});

test("an approval that is given while its peer is late is used when the peer is back", async () => {
  const drop = vi.fn(() => "dropped");
  const peer = await flakyPeer({ extraTools: [tool("drop", drop)] }, { mcp: {} });
  const kit = { approve: ["db_*"], config: { mcpServers: { db: { url: `${peer.url}/mcp` } } } };
  const options = { client: await clientOf(callThenAnswer("db_drop")), store: await fileStore(), kit };
  const first = await taskService(options);
  const { id } = await first.submit("drop");
  await waits(first, id, "approval");
  await first.service.stop(0);
  peer.down = true;
  const second = await taskService(options);
  expect((await second.service.resume(id, true)).status.state).toBe("working");
  expect(await second.service.pending()).toEqual([]);
  peer.down = false;
  expect(answerOf(await second.reaches(id, "completed"))).toBe("Result: dropped");
  expect(drop).toHaveBeenCalledOnce();
});

test.each([
  [{ readOnlyHint: true }, /Result: second/],
  [{ idempotentHint: true }, /Result: second/],
  [{}, /outcome is unknown/],
])("after a restart, an MCP call marked %j ends with %s", async (annotations, answer) => {
  const run = vi.fn(() => "second").mockImplementationOnce(() => gate().opened);
  const peer = await flakyPeer({ extraTools: [tool("look", run, { annotations })] }, { mcp: {} });
  const kit = { config: { mcpServers: { db: { url: `${peer.url}/mcp` } } } };
  const options = { client: await clientOf(callThenAnswer("db_look")), store: await fileStore(), kit };
  const first = await taskService(options);
  const { id } = await first.submit("look");
  await eventually(() => expect(run).toHaveBeenCalled());
  await first.service.stop(0);
  expect(answerOf(await (await taskService(options)).reaches(id, "completed"))).toMatch(answer);
});

test("tasks outlast an outage and a restart, hold up nobody, and can be canceled", async () => {
  let down = true;
  const pay = vi.fn(() => "paid");
  const client = await clientOf((request) => {
    const { role, content } = request.json.messages.at(-1);
    if (content === "hello") return "Hello.";
    return down && (role === "tool" || content === "early") ? failure(503) : callThenAnswer("pay")(request);
  });
  const options = {
    client,
    store: await fileStore(),
    concurrency: 1,
    pauseTimeout: 400,
    kit: { extraTools: [tool("pay", pay)] },
  };
  const first = await taskService(options);
  const [paying, early] = [await first.submit("pay", { contextId: "c" }), await first.submit("early")];
  await waits(first, paying.id, "outage");
  await waits(first, early.id, "outage");
  expect(answerOf(await first.run("hello", { contextId: "c" }))).toBe("Hello.");
  expect((await first.service.cancel(early.id, {})).status.state).toBe("canceled");
  await first.service.stop(1000);
  down = false;
  expect(answerOf(await (await taskService(options)).reaches(paying.id, "completed"))).toBe("Result: paid");
  expect(pay).toHaveBeenCalledOnce();
});

test("a sub-agent goes on after an outage, and repeats no call", async () => {
  const pay = vi.fn(() => "paid");
  let failures = 1;
  const own = await clientOf((request) =>
    pay.mock.calls.length && failures-- > 0 ? failure(503) : callThenAnswer("pay")(request),
  );
  const clerk = subAgent("clerk", { does: "Pays.", client: own, uses: [tool("pay", pay)] });
  const client = await clientOf(({ json }) =>
    json.messages.at(-1).role === "tool" ? json.messages.at(-1).content : { calls: [["clerk", { task: "7" }]] },
  );
  const agent = await taskService({ client, store: await fileStore(), kit: { extraTools: [clerk.asTool()] } });
  expect(answerOf(await agent.run("pay"))).toBe("Result: paid");
  expect(pay).toHaveBeenCalledOnce();
});

test("the wait ends after an hour with no progress, and respects Retry-After", () => {
  const old = { since: Date.now() - 3_600_000, retryAt: 0, messages: 3 };
  expect(nextTry(old, 3, {})).toBeUndefined();
  expect(nextTry(old, 5, { retryAfter: 120_000 }).retryAt).toBeGreaterThan(Date.now() + 100_000);
});

test("a caller's timeout leaves a task that waits for its operator", async () => {
  const toolkit = await createToolkit({ extraTools: [tool("wipe", () => "wiped")], approve: ["wipe"] });
  const server = await toolkit.serve("127.0.0.1:0", { a2a: {}, client: await clientOf(callThenAnswer("wipe")) });
  onTestFinished(() => server.stop());
  const { code, taskId } = await rejection((await connect(server.url)).$send("wipe", { timeout: 2000 }));
  expect(code).toBe("timeout");
  expect((await server.resume(taskId, true)).status.state).toBe("completed");
});
