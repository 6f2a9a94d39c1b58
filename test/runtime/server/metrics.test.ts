import { spawnSync } from "node:child_process";
import { bearerAuth, connect, createClient, createToolkit, defineTool, subAgent } from "toolnexus-gen";
import { mockModel } from "toolnexus-gen/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { fakeServer } from "../../support/http.js";
import { hasRedis, startRedis } from "../../support/redis.js";
import { desk, deskToolkit, envelope, http, rpc, saying } from "./support.js";

const hasPromtool = !spawnSync("promtool", ["--version"]).error;
const as = (token) => ({ headers: { authorization: `Bearer ${token}` } });
const USAGE = { inputTokens: 100, outputTokens: 10 };

/** The samples of a scrape, by their names and labels. */
async function scrape(url, options) {
  const { status, body } = await http(`${url}/metrics`, options);
  expect(status).toBe(200);
  const lines = body.split("\n").filter((line) => line.startsWith("toolnexus_"));
  return Object.fromEntries(lines.map((line) => [line.slice(10, line.lastIndexOf(" ")), +line.split(" ").at(-1)]));
}

/** An agent whose model follows `script`, with a tool that needs approval, a sub-agent and a peer. */
async function modelAgent(script, { hooks = undefined, ...options } = {}) {
  const model = await mockModel(script.map((turn) => ({ usage: USAGE, ...turn })));
  const peer = await desk({ a2a: false });
  const seen = [];
  const refund = defineTool({ name: "refund", description: "Refunds.", run: (_, { taskId }) => seen.push(taskId) });
  const toolkit = await createToolkit({
    extraTools: [refund, subAgent("clerk", { does: "Checks.", uses: ["stock_*"] }).asTool()],
    config: { mcpServers: { stock: { url: `${peer.url}/mcp`, only: ["whoami"] } } },
    approve: ["refund"],
    hooks: { beforeTool: ({ taskId }) => void seen.push(taskId) },
    onWarning() {},
  });
  const client = createClient({ ...model.options, hooks, retries: 1, onMetric: ({ taskId }) => seen.push(taskId) });
  const ends = [];
  const onTask = (end) => ends.push(end);
  const server = await toolkit.serve("127.0.0.1:0", { client, a2a: {}, mcp: {}, metrics: true, onTask, ...options });
  onTestFinished(() => Promise.all([server.stop({ drainTimeout: 0 }), toolkit.close(), model.close()]));
  const send = async () =>
    (await rpc(server.url, "SendMessage", saying("go", { metadata: undefined }, { returnImmediately: true }))).result;
  return { server, url: server.url, peer, seen, ends, send };
}

const calling = (name, args = {}) => ({ calls: [{ name, args }] });
const BUSY_DAY = [
  { status: 503 },
  calling("clerk", { task: "check" }),
  calling("stock_whoami"),
  { text: "checked" },
  calling("refund"),
  { text: "done" },
];

test("counts a task's waits, tools, models and tokens, and each event names the task", async () => {
  const { server, url, seen, ends, send } = await modelAgent(BUSY_DAY);
  const { task } = await send();
  await expect.poll(() => server.pending()).toHaveLength(1);
  expect(await scrape(url)).toMatchObject({ tasks_waiting: 1, tasks_running: 0, 'tasks{state="completed"}': 0 });
  await server.resume(task.id, true);

  expect(await scrape(url)).toMatchObject({
    store_up: 1,
    tasks_waiting: 0,
    'tasks{state="completed"}': 1,
    'tasks_ended_total{skill="",state="completed"}': 1,
    'task_wait_seconds_count{on="queue"}': 2,
    'task_wait_seconds_count{on="approval"}': 1,
    'task_run_seconds_count{skill=""}': 2,
    'tool_calls_total{tool="refund",source="native",peer="",outcome="ok"}': 1,
    'tool_calls_total{tool="stock_whoami",source="mcp",peer="stock",outcome="ok"}': 1,
    'tool_call_seconds_count{tool="clerk"}': 1,
    'model_calls_total{model="mock-model",outcome="ok"}': 5,
    'model_retries_total{model="mock-model"}': 1,
    'model_tokens_total{model="mock-model",type="input"}': 500,
    'model_tokens_total{model="mock-model",type="output"}': 50,
    'peer_up{peer="stock",protocol="mcp"}': 1,
    'peer_tools{peer="stock",protocol="mcp"}': 1,
  });
  expect(seen.length).toBeGreaterThan(10);
  expect(new Set(seen)).toEqual(new Set([task.id]));
  expect(ends[0].usage.totalTokens).toBe(550);
});

test("counts calls to /mcp, and shows a peer that has gone", async () => {
  const { url, peer } = await modelAgent([{ text: "unused" }]);
  await using tools = await connect(`${url}/mcp`);
  await tools.$call("stock_whoami", {});
  await peer.server.stop({ drainTimeout: 0 });
  await expect(tools.$call("stock_whoami", {})).rejects.toThrow();
  expect(await scrape(url)).toMatchObject({
    'tool_calls_total{tool="stock_whoami",source="mcp",peer="stock",outcome="ok"}': 1,
    'tool_calls_total{tool="stock_whoami",source="mcp",peer="stock",outcome="error"}': 1,
    'peer_up{peer="stock",protocol="mcp"}': 0,
  });
});

test("shows the queue, and the refusals past it", async () => {
  const { url, held } = await desk({ metrics: true, a2a: { concurrency: 1, maxQueued: 2 } });
  for (let i = 0; i < 4; i++) await rpc(url, "SendMessage", saying("hold", {}, { returnImmediately: true }));
  expect(await scrape(url)).toMatchObject({
    tasks_running: 1,
    tasks_queued: 2,
    'requests_refused_total{reason="busy"}': 1,
  });
  held.open();
  await expect.poll(() => scrape(url)).toMatchObject({ 'tasks_ended_total{skill="echo",state="completed"}': 3 });
});

test("counts the refusals of /mcp", async () => {
  const { url } = await desk({ metrics: true, a2a: { perCaller: { rate: 1 } } });
  const json = Array.from({ length: 5 }, (_, id) => ({ ...envelope("tools/call", { name: "whoami" }), id }));
  expect((await http(`${url}/mcp`, { json })).status).toBe(429);
  expect(await scrape(url)).toMatchObject({ 'requests_refused_total{reason="busy"}': 1 });
});

test.skipIf(!hasRedis("metrics on Redis"))(
  "nodes on one Redis tell its counts, and none while it is down",
  async () => {
    const redis = await startRedis();
    onTestFinished(() => redis.stop());
    const a2a = { name: "desk", store: redis.url };
    const worker = await modelAgent([calling("refund")], { a2a });
    const front = await modelAgent([{ text: "unused" }], { a2a: { ...a2a, role: "accept" } });
    const { task } = await front.send();
    await expect.poll(() => scrape(front.url)).toMatchObject({ tasks_waiting: 1 });
    expect(await scrape(worker.url)).toMatchObject({ tasks_waiting: 1, 'task_run_seconds_count{skill=""}': 1 });
    await rpc(front.url, "CancelTask", { id: task.id });
    expect(front.ends).toMatchObject([{ state: "canceled", usage: { totalTokens: 110 } }]);

    await redis.kill();
    const samples = await scrape(front.url);
    expect(samples).toMatchObject({ store_up: 0, 'tasks_ended_total{skill="",state="canceled"}': 1 });
    expect(Object.keys(samples).filter((name) => /^tasks(_queued|_waiting|_running|\{)/.test(name))).toEqual([]);
  },
);

test("skill names that callers make up give a bounded number of series", async () => {
  const toolkit = await createToolkit({});
  await using server = await toolkit.serve("127.0.0.1:0", { a2a: { handler: () => "ok" }, metrics: true });
  for (let i = 0; i < 110; i++) await rpc(server.url, "SendMessage", saying("x", { metadata: { skillId: `s${i}` } }));
  const samples = await scrape(server.url);
  expect(Object.keys(samples).filter((name) => name.startsWith("tasks_ended_total"))).toHaveLength(1);
  expect(samples['tasks_ended_total{skill="",state="completed"}']).toBe(110);
});

describe("the tokens of a run that does not finish", () => {
  test("are on its error, and each of the runs that one signal stops has its own", async () => {
    await using model = await mockModel([{ ...calling("wait"), usage: USAGE }]);
    const stop = new AbortController();
    let waiting = 0;
    const wait = defineTool({ name: "wait", description: "Waits.", run: () => ++waiting > 1 && stop.abort() });
    await using toolkit = await createToolkit({ extraTools: [wait] });
    const silent = await fakeServer(() => {});
    const options = { toolkit, signal: stop.signal };
    const [spent, idle] = await Promise.allSettled([
      createClient(model.options).run("go", options),
      createClient({ ...model.options, baseUrl: silent.url }).run("go", options),
    ]);
    expect(spent.reason).toMatchObject({ name: "AbortError", code: "aborted", usage: { totalTokens: 220 } });
    expect(idle.reason).toMatchObject({ name: "AbortError", usage: { totalTokens: 0 } });
  });

  test("reach onTask where the provider refuses", async () => {
    const { send, ends } = await modelAgent([calling("stock_whoami"), { status: 400 }]);
    await send();
    await expect.poll(() => ends).toMatchObject([{ state: "failed", usage: { totalTokens: 110 } }]);
  });

  test("reach onTask where a hook throws", async () => {
    const afterModel = () => Promise.reject(new Error("no"));
    const { send, ends } = await modelAgent([{ text: "hi" }], { hooks: { afterModel } });
    await send();
    await expect.poll(() => ends).toMatchObject([{ state: "failed", usage: { totalTokens: 110 } }]);
  });

  test("reach onTask where a paused task is canceled", async () => {
    const { server, url, send, ends } = await modelAgent([calling("refund")]);
    const { task } = await send();
    await expect.poll(() => server.pending()).toHaveLength(1);
    await rpc(url, "CancelTask", { id: task.id });
    expect(ends).toMatchObject([{ state: "canceled", usage: { totalTokens: 110 } }]);
  });
});

describe("who may scrape", () => {
  const auth = bearerAuth({ shop: "caller-token" });
  const statuses = (url) =>
    Promise.all([{}, as("caller-token"), as("own-token")].map(async (o) => (await http(`${url}/metrics`, o)).status));

  test("nobody, unless it is asked for", async () => {
    expect((await http(`${(await desk()).url}/metrics`)).status).toBe(404);
  });

  test.each([
    ["its own credentials", { metrics: { auth: bearerAuth({ prometheus: "own-token" }) } }, [401, 401, 200]],
    ["operators", { metrics: true, operator: { auth: bearerAuth({ staff: "own-token" }) } }, [401, 401, 200]],
    ["anyone", { metrics: { auth: false } }, [200, 200, 200]],
    ["the config's", { config: { serve: { metrics: { auth: { bearer: { p: "own-token" } } } } } }, [401, 401, 200]],
  ])("%s", async (_, options, expected) => {
    expect(await statuses((await desk({ auth, ...options })).url)).toEqual(expected);
  });

  test.each([{ auth }, { url: "https://desk.example" }, { trustProxy: true }, { allowedHosts: ["desk.example"] }])(
    "a server that others reach must say: %o",
    (options) => expect(desk({ metrics: true, ...options })).rejects.toThrow('"metrics" needs'),
  );

  test("a handler that cannot see who asks refuses", async () => {
    const handler = (await deskToolkit()).toolkit.handler({ mcp: {}, auth: false, metrics: true });
    onTestFinished(() => handler.stop());
    expect((await handler.fetch(new Request("http://localhost/metrics"))).status).toBe(403);
  });
});

test.skipIf(!hasPromtool)("promtool accepts every metric, with odd names among the labels", async () => {
  const { server, url, send } = await modelAgent(BUSY_DAY.map((turn) => ({ ...turn, model: 'a"b\\c\nd' })));
  const { task } = await send();
  await expect.poll(() => server.pending()).toHaveLength(1);
  await server.resume(task.id, true);
  await rpc(url, "GetTask", { id: "none" });
  const { body } = await http(`${url}/metrics`);
  for (const [, name] of body.matchAll(/^# TYPE (\S+)/gm)) expect(body).toMatch(new RegExp(`^${name}`, "m"));
  const check = (input) => spawnSync("promtool", ["check", "metrics"], { input, encoding: "utf8" });
  expect(check(body)).toMatchObject({ status: 0, stderr: "" });
  expect(check(body.replace("\\n", "\n")).status).not.toBe(0);
});
