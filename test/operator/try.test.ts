import { bearerAuth, connect, defineTool } from "toolnexus-gen";
import { expect, onTestFinished, test, vi } from "vitest";
import { createOperatorClient } from "../../runtime/server/operator/generated/operator.js";
import { deskToolkit } from "../runtime/server/support.js";
import { sdkAgent } from "../support/a2a-peers.js";
import { deadUrl, fakeServer, rejection } from "../support/http.js";
import { fakeMcp } from "../support/mcp-peers.js";

const PAY = {
  name: "pay",
  inputSchema: { type: "object", properties: { cents: { type: "integer" } }, required: ["cents"] },
};

/** A served toolkit, and the client of its operator, ada. */
async function operate(toolkitOptions, serveOptions = {}) {
  const { toolkit, ...desk } = await deskToolkit({ onWarning() {}, ...toolkitOptions });
  const server = await toolkit.serve(0, { operator: { auth: bearerAuth({ ada: "ada-token" }) }, ...serveOptions });
  onTestFinished(() => server.stop({ drainTimeout: 0 }));
  const api = createOperatorClient({
    url: `${server.url}/operator/api`,
    headers: { authorization: "Bearer ada-token" },
    onMismatch: "throw",
  });
  /** The events of a try. `onEvent` may return `true` to hang up. */
  async function run(id, body, onEvent = () => {}) {
    const events = [];
    for await (const { type, data } of api.tryTarget.stream({ id, body })) {
      if (type !== "item") continue;
      events.push(data);
      if ((await onEvent(data)) === true) break;
    }
    return events;
  }
  const answering = (body) => async (event) => event.call && api.answerWaitingCall({ id: event.call.id, body });
  return { ...desk, server, api, run, answering };
}

async function operateBank(toolkitOptions = {}, serveOptions = {}) {
  const bank = await fakeMcp({ tools: [PAY] });
  const config = { mcpServers: { bank: { url: bank.url } }, approve: ["bank_pay"] };
  return { bank, ...(await operate({ config, ...toolkitOptions }, serveOptions)) };
}

test("peers are listed and checked, and one that is down has no targets", async () => {
  const agent = await sdkAgent();
  const { api } = await operate({ config: { agents: { desk: agent.url, gone: await deadUrl() } } });
  expect((await api.listPeers()).data.peers).toMatchObject([
    { name: "desk", protocol: "a2a", address: agent.url, state: "connected", tools: 2 },
    { name: "gone", state: "failed", tools: 0, lastError: { message: expect.stringMatching(/refused/i) } },
  ]);
  expect((await api.checkPeer({ body: { name: "gone" } })).data.state).toBe("failed");
  expect((await rejection(api.checkPeer({ body: { name: "other" } }))).status).toBe(404);
  expect((await api.listTargets()).data.targets.map(({ id }) => id)).toEqual([
    "whoami",
    "desk_hello-world",
    "desk_quote",
  ]);
});

test("the toolkit's own tools can be tried, and the built-in ones cannot", async () => {
  const { api, run } = await operate({ builtins: ["bash"] });
  expect((await api.listTargets()).data.targets).toEqual([
    { id: "whoami", name: "whoami", peer: "toolkit", summary: "Names the caller." },
  ]);
  expect(await run("whoami", { input: {} })).toMatchObject([{ ok: true, output: "operator:ada" }]);
  expect((await rejection(run("bash", { input: { command: "true" } }))).status).toBe(404);
});

test("an agent's skill streams, takes a file once, is answered, and goes on in its conversation", async () => {
  const agent = await sdkAgent();
  const { run, answering } = await operate({ agents: [{ card: agent.url, name: "desk" }] });
  const files = [{ name: "a.txt", base64: "aGk=" }];
  const events = await run("desk_quote", { input: "ask", files }, answering({ answer: "large" }));
  expect(events.find(({ call }) => call).call).toMatchObject({ kind: "question", prompt: "Which size?" });
  expect(events).toContainEqual({ type: "text", text: "you chose large", artifactId: "answer" });
  const { ok, contextId } = events.at(-1);
  expect(ok).toBe(true);
  await run("desk_quote", { input: "more", contextId });
  expect(agent.messages.map(({ parts }) => parts.length)).toEqual([2, 1, 1]);
  expect(agent.messages[2].contextId).toBe(agent.messages[1].contextId);
});

test("hanging up cancels an agent's task, also while it waits for an answer", async () => {
  const agent = await sdkAgent();
  const { run, api } = await operate({ agents: [{ card: agent.url, name: "desk" }] });
  await run("desk_quote", { input: "hang" }, ({ state }) => state === "working");
  await vi.waitFor(() => expect(agent.canceled).toHaveLength(1));
  const [{ taskId }] = await run("desk_quote", { input: "ask" }, ({ type }) => type === "waiting");
  await vi.waitFor(() => expect(agent.canceled[1]).toBe(taskId));
  expect((await api.listWaitingCalls()).data.total).toBe(0);
});

test("a try is checked and approved, and an edit that does not fit leaves it waiting", async () => {
  const { bank, api, run } = await operateBank();
  expect(await run("bank_pay", { input: { cents: "5" } })).toMatchObject([{ ok: false, code: "invalid-input" }]);
  const events = await run("bank_pay", { input: { cents: 5 } }, async ({ call }) => {
    if (!call) return;
    const answer = (args) => api.answerWaitingCall({ id: call.id, body: { approved: true, args } });
    expect((await rejection(answer({ cents: "many" }))).status).toBe(400);
    await answer({ cents: 2n ** 60n });
    expect((await rejection(answer({ cents: 1 }))).status).toBe(404);
  });
  expect(events.map(({ type }) => type)).toEqual(["waiting", "answered", "done"]);
  expect(bank.requests.filter(({ body }) => body.includes("tools/call")).map(({ body }) => body)).toEqual([
    expect.stringContaining('"cents":1152921504606846976'),
  ]);
});

test("allow and hooks hold for an operator, who is a caller of their own", async () => {
  const agent = await sdkAgent();
  const { api, run } = await operate({
    agents: [{ card: agent.url, name: "desk" }],
    allow: ({ name, caller }) => caller?.id === "operator:ada" && name === "desk_quote",
    hooks: { afterTool: () => ({ deny: "private" }) },
  });
  expect((await api.listTargets()).data.targets.map(({ id }) => id)).toEqual(["desk_quote"]);
  expect((await rejection(run("desk_hello-world", { input: "x" }))).status).toBe(404);
  expect(await run("desk_quote", { input: "the salary" })).toMatchObject([{ ok: false, code: "denied" }]);
});

test("an API's items arrive one by one, with mismatches and without its key", async () => {
  const item = { type: "object", properties: { n: { type: "integer" } } };
  const responses = { 200: { description: "", content: { "text/event-stream": { schema: item } } } };
  const document = {
    openapi: "3.1.0",
    info: { title: "Feed" },
    paths: { "/ticks": { get: { operationId: "ticks", responses } } },
  };
  const feed = await fakeServer(({ path, headers }, response) => {
    if (path === "/openapi.json") return document;
    response.writeHead(200, { "content-type": "text/event-stream" });
    return response.end(`data: {"n":1}\n\ndata: {"n":"${headers["x-api-key"]}"}\n\n`);
  });
  const { run } = await operate({
    config: { apis: { feed: { spec: `${feed.url}/openapi.json`, headers: { "x-api-key": "hunter2-key" } } } },
  });
  expect(await run("feed_ticks", { input: {} })).toMatchObject([
    { type: "item", data: { n: 1 } },
    { type: "item", data: { n: "[redacted]" }, mismatches: [{ path: "n" }] },
    { type: "done", ok: true, status: 200 },
  ]);
});

test("a try is recorded with who and when", async () => {
  const { api, run } = await operate({}, { a2a: {} });
  await run("skill:echo", { input: "hi" });
  expect((await api.listActions()).data.actions).toEqual([
    { by: "ada", action: "try", subject: "skill:echo", at: expect.any(String) },
  ]);
});

test("a served skill is a task, which is followed past its question", async () => {
  const { api, run, server } = await operate({}, { a2a: { name: "Front Desk" } });
  expect((await api.getTarget({ id: "skill:quote" })).data).toMatchObject({
    served: true,
    inputSchema: { required: ["items"] },
    client: { module: "front-desk", method: "quote" },
  });
  expect((await run("skill:quote", { input: { items: 2 } })).at(-1)).toMatchObject({ ok: true, data: { cents: 500 } });
  expect((await run("skill:quote", { input: {} })).at(-1)).toMatchObject({ ok: false, code: "invalid-input" });
  expect((await run("skill:echo", { input: "whoami" })).at(-1).output).toContain("operator:ada");
  const events = await run(
    "skill:echo",
    { input: "ask" },
    ({ state, taskId }) => state === "input-required" && server.resume(taskId, "small"),
  );
  expect(events.at(-1)).toMatchObject({ ok: true, output: "you chose small" });
});

test("a call to /mcp waits for the operator, and is withdrawn when its client gives up", async () => {
  const { bank, api, server } = await operateBank({}, { mcp: {} });
  const client = await connect(`${server.url}/mcp`);
  onTestFinished(() => client.$close());
  const waiting = async (total) =>
    vi.waitFor(async () => {
      const { data } = await api.listWaitingCalls();
      expect(data.total).toBe(total);
      return data.items[0];
    });
  const denied = rejection(client.bankPay({ cents: 1 }));
  await api.answerWaitingCall({ id: (await waiting(1)).id, body: { approved: false, reason: "Too little." } });
  expect((await denied).message).toContain("Too little.");

  const controller = new AbortController();
  const given = rejection(client.bankPay({ cents: 2 }, { signal: controller.signal }));
  await waiting(1);
  controller.abort();
  await Promise.all([given, waiting(0)]);

  const approved = client.bankPay({ cents: 3 });
  const call = await waiting(1);
  expect(call).toMatchObject({ kind: "approval", tool: "bank_pay", args: { cents: 3 }, inputSchema: PAY.inputSchema });
  await api.answerWaitingCall({ id: call.id, body: { approved: true } });
  await approved;
  expect(bank.calls().map((params) => params.arguments)).toEqual([{ cents: 3 }]);
});

test("so does a call that a client's script makes", async () => {
  const { api, server } = await operateBank({}, { mcp: { toolMode: "code" } });
  const client = await connect(`${server.url}/mcp`);
  onTestFinished(() => client.$close());
  const reply = client.runCode({ code: "return (await tools.bank.pay({ cents: 7 })).text;" });
  const id = await vi.waitFor(async () => (await api.listWaitingCalls()).data.items[0].id, 20_000);
  await api.answerWaitingCall({ id, body: { approved: true } });
  expect((await reply).text).toContain("ok");
});

test.each([
  ["waits for its approval", false, "did not run"],
  ["runs after it", true, "may have taken effect"],
])("a script that is canceled while a call %s says so", async (_, approved, effect) => {
  const [run, onCall] = [vi.fn(() => new Promise(() => {})), vi.fn()];
  const extraTools = [defineTool({ name: "wire", description: "Sends money.", run })];
  const { api, server } = await operate({ extraTools, approve: ["wire"] }, { mcp: { toolMode: "code" }, onCall });
  const client = await connect(`${server.url}/mcp`);
  onTestFinished(() => client.$close());
  const controller = new AbortController();
  const canceled = rejection(client.runCode({ code: "await tools.wire();" }, { signal: controller.signal }));
  const id = await vi.waitFor(async () => (await api.listWaitingCalls()).data.items[0].id, 20_000);
  if (approved) await api.answerWaitingCall({ id, body: { approved } });
  await vi.waitFor(() => expect(run).toHaveBeenCalledTimes(Number(approved)));
  controller.abort();
  await canceled;
  await vi.waitFor(() => expect(onCall.mock.lastCall[0].error).toContain(`tools.wire({}) ${effect}`));
});
