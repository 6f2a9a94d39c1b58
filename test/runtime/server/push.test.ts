import dns from "node:dns/promises";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { bearerAuth } from "toolnexus-gen";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { fakeServer } from "../../support/http.js";
import { tempDir } from "../../support/project.js";
import { hasRedis, startRedis } from "../../support/redis.js";
import { eventually } from "../tasks/support.js";
import { CARD, desk, deskToolkit, gate, http, rpc, saying, sayingOld, V1 } from "./support.js";

const PUSH = { allowPrivate: ["127.0.0.1"], retryDelay: 10 };
const claimsKey = "k".repeat(32);

async function agent({ push = {}, a2a = {}, ...options } = {}) {
  const warnings = [];
  const parts = await deskToolkit({ onWarning: (line) => warnings.push(line) });
  const server = await parts.toolkit.serve("127.0.0.1:0", {
    a2a: { name: "desk", claimsKey, push: { ...PUSH, ...push }, ...a2a },
    ...options,
  });
  onTestFinished(() => server.stop({ drainTimeout: 0 }));
  const { url } = server;
  const start = async (words, config, headers = V1) => {
    const configuration = { taskPushNotificationConfig: config, returnImmediately: words === "hold" };
    return (await rpc(url, "SendMessage", saying(words, {}, configuration), headers)).result.task.id;
  };
  return { ...parts, server, url, warnings, start };
}

/** A webhook that answers with `status`, or with what that function gives. `states` has what it accepted. */
async function webhook(status = 204) {
  const hook = { status, states: [] };
  const server = await fakeServer(async (request, response) => {
    const code = typeof hook.status === "function" ? await hook.status(request, response) : hook.status;
    if (code < 300) hook.states.push((request.json.task ?? request.json).status.state.replace("TASK_STATE_", ""));
    response.writeHead(code).end();
  });
  return Object.assign(hook, server);
}

test.each([
  [
    "1.0",
    "SendMessage",
    V1,
    { scheme: "Bearer" },
    "application/a2a+json",
    { task: { artifacts: [{ parts: [{ text: "echo: hi" }] }] } },
  ],
  [
    "0.3",
    "message/send",
    {},
    { schemes: ["Bearer"] },
    "application/json",
    { kind: "task", status: { state: "completed" } },
  ],
  [
    "hybrid",
    "SendMessage",
    {},
    { schemes: ["Bearer"] },
    "application/json",
    { artifacts: [{ parts: [{ kind: "text" }] }] },
  ],
])("%s: a send's config is notified in that dialect", async (name, method, headers, scheme, type, body) => {
  const [{ url }, hook] = await Promise.all([agent(), webhook()]);
  const config = { url: `${hook.url}/in?a=1`, token: "t0ken", authentication: { ...scheme, credentials: "cred" } };
  const params =
    name === "1.0"
      ? saying("hi", {}, { taskPushNotificationConfig: config })
      : sayingOld("hi", {}, { pushNotificationConfig: config });
  await rpc(url, method, params, headers);
  const sent = { "content-type": type, "x-a2a-notification-token": "t0ken", authorization: "Bearer cred" };
  await eventually(() => expect(hook.requests).toMatchObject([{ path: "/in?a=1", headers: sent, json: body }]));
});

test("a message that is sent again adds its config", async () => {
  const [{ url }, hook] = await Promise.all([agent(), webhook()]);
  const { message } = saying("ask");
  const { id: taskId } = (await rpc(url, "SendMessage", { message })).result.task;
  await rpc(url, "SendMessage", { message, configuration: { taskPushNotificationConfig: { url: hook.url } } });
  await rpc(url, "CancelTask", { id: taskId });
  await eventually(() => expect(hook.states).toEqual(["CANCELED"]));
});

test("only a task's caller sees or changes its configs", async () => {
  const { url, start } = await agent({
    auth: bearerAuth({ ann: "ann-0123456789abcdef", bob: "bob-0123456789abcdef" }),
  });
  const as = (name) => ({ ...V1, authorization: `Bearer ${name}-0123456789abcdef` });
  const config = { id: "one", url: (await webhook()).url };
  const taskId = await start("ask", config, as("ann"));
  for (const method of [
    "CreateTaskPushNotificationConfig",
    "GetTaskPushNotificationConfig",
    "ListTaskPushNotificationConfigs",
    "DeleteTaskPushNotificationConfig",
  ]) {
    expect((await rpc(url, method, { taskId, ...config }, as("bob"))).error.code).toBe(-32001);
  }
  expect((await rpc(url, "ListTaskPushNotificationConfigs", { taskId }, as("ann"))).result.configs).toEqual([
    { taskId, ...config },
  ]);
  expect(JSON.stringify(await rpc(url, "GetTask", { id: taskId }, as("ann")))).not.toMatch(/sealed|webhooks/);
});

test("a config that cannot be sent to is refused, and a task has ten at most", async () => {
  const [{ url, start, runs }, hook] = await Promise.all([agent(), webhook()]);
  const bad = [
    {},
    { url: "file:///hook" },
    { url: hook.url.replace("//", "//me:pw@") },
    { url: hook.url, token: "a\r\nx-evil: 1" },
    { url: hook.url, token: 7 },
    { url: hook.url, token: "x".repeat(9000) },
    { url: hook.url, authentication: { credentials: "no scheme" } },
  ];
  for (const config of bad) {
    expect((await rpc(url, "SendMessage", saying("hi", {}, { taskPushNotificationConfig: config }))).error.code).toBe(
      -32602,
    );
  }
  expect(runs).toEqual([]);
  const taskId = await start("hi");
  const create = () => rpc(url, "CreateTaskPushNotificationConfig", { taskId, url: hook.url });
  for (let i = 0; i < 10; i++) expect((await create()).result.id).toMatch(/-/);
  expect((await create()).error.message).toMatch(/at most 10/);
  await expect(desk({ a2a: { push: { allowPrivate: ["not a host"] } } })).rejects.toThrow(/allowPrivate/);
  await expect(desk({ a2a: { push: { retries: 1 } } })).rejects.toThrow(/retries/);
});

test("a private address is refused at registration, and again at each connection", async () => {
  const [{ url, start, warnings }, hook] = await Promise.all([
    agent({ push: { allowPrivate: false, attempts: 2 } }),
    webhook(),
  ]);
  expect((await http(url + CARD)).json.capabilities.pushNotifications).toBe(true);
  const refused = await rpc(url, "SendMessage", saying("hi", {}, { taskPushNotificationConfig: { url: hook.url } }));
  expect(refused.error).toMatchObject({ code: -32602, message: expect.stringMatching(/private address/) });

  // The name does not resolve when it is registered, and then leads to this test's own server.
  const lookup = vi.spyOn(dns, "lookup").mockResolvedValue([{ address: "127.0.0.1", family: 4 }]);
  lookup.mockRejectedValueOnce(Object.assign(new Error("no such name"), { code: "ENOTFOUND" }));
  onTestFinished(() => lookup.mockRestore());
  await start("hi", { url: `${hook.url.replace("127.0.0.1", "localhost")}/secret-path` });
  await eventually(() => expect(warnings.join()).toMatch(/given up after 2 tries.*private address/));
  expect(hook.requests).toEqual([]);
  expect(warnings.join()).not.toMatch(/secret-path/);
});

test("a redirect is a failure, and a receiver that finds the task too large is told its state", async () => {
  const [{ start, warnings }, target] = await Promise.all([agent({ push: { attempts: 3 } }), webhook()]);
  const moved = await webhook((_, response) => response.setHeader("location", target.url) && 307);
  await start("hi", { url: moved.url });
  await eventually(() => expect(warnings.join()).toMatch(/given up after 3 tries.*HTTP 307/));
  expect([moved.requests.length, target.requests.length]).toEqual([3, 0]);
  const small = await webhook(({ json }) => (json.task.artifacts ? 413 : 200));
  await start("hi", { url: small.url });
  await eventually(() => expect(small.states).toEqual(["COMPLETED"]));
});

test("a webhook that hangs delays neither tasks nor other webhooks", async () => {
  const released = gate();
  const [{ start }, slow, quick] = await Promise.all([agent(), webhook(() => released), webhook()]);
  await Promise.all(Array.from({ length: 40 }, () => start("hi", { url: slow.url })));
  await start("hi", { url: quick.url });
  await eventually(() => expect(quick.states).toEqual(["COMPLETED"]), 5000);
  expect(slow.requests.length).toBeLessThanOrEqual(32);
  released.open(200);
  await eventually(() => expect(slow.states).toHaveLength(40));
});

const withRedis = hasRedis("the tests of push notifications on Redis");
let redis;
beforeAll(async () => {
  if (withRedis) redis = await startRedis();
});
afterAll(() => redis?.stop());

// Each gives the options that open the same tasks again.
const STORES = {
  memory: () => ({}),
  file: () => ({ store: `file:${tempDir()}` }),
  redis: () => ({ store: redis.url, name: crypto.randomUUID() }),
  own(rows = new Map()) {
    const unnotified = () => [...rows.values()].filter(({ push }) => push?.notices.length).map(({ id }) => id);
    return {
      store: { get: (id) => rows.get(id), save: (task) => void rows.set(task.id, structuredClone(task)), unnotified },
    };
  },
};

for (const [kind, place] of Object.entries(STORES)) {
  describe.skipIf(kind === "redis" && !withRedis)(kind, () => {
    test("a config that is added to a running task is notified, and one that is deleted is not", async () => {
      const [{ url, start, held, runs }, kept, dropped] = await Promise.all([
        agent({ a2a: place() }),
        webhook(),
        webhook(),
      ]);
      const taskId = await start("hold", { id: "dropped", url: dropped.url });
      await eventually(() => expect(runs).toEqual(["hold"]));
      const configs = `${url}/tasks/${taskId}/pushNotificationConfigs`;
      await http(configs, { json: { url: kept.url } });
      expect((await http(`${configs}/dropped`, { method: "DELETE" })).status).toBe(200);
      held.open();
      await eventually(() => expect(kept.states).toEqual(["COMPLETED"]));
      expect([runs, dropped.requests]).toEqual([["hold"], []]);
    });

    test("a retried task's new end is notified, and a deleted task's configs go with it", async () => {
      const [{ server, url, start }, hook] = await Promise.all([agent({ a2a: place() }), webhook()]);
      const taskId = await start("throw", { url: hook.url });
      await eventually(() => expect(hook.states).toEqual(["FAILED"]));
      await server.tasks.retry(taskId, { force: true });
      await eventually(() => expect(hook.states).toEqual(["FAILED", "FAILED"]));
      expect(JSON.stringify(await server.tasks.get(taskId))).not.toMatch(/sealed|webhooks/);
      await server.tasks.delete(taskId);
      expect((await rpc(url, "ListTaskPushNotificationConfigs", { taskId })).error.code).toBe(-32001);
    });

    test("what a webhook missed comes in order, after a restart too, and once", async () => {
      const a2a = place();
      const [first, hook] = await Promise.all([agent({ a2a }), webhook(503)]);
      const taskId = await first.start("ask", { url: hook.url, token: "t0ken-of-the-hook" });
      await rpc(first.url, "SendMessage", saying("big", { taskId }));
      await eventually(() => expect(hook.requests.length).toBeGreaterThan(1));
      if (kind !== "memory") await first.server.stop();
      if (kind === "file") {
        const dir = a2a.store.slice("file:".length);
        const files = readdirSync(dir, { withFileTypes: true }).filter((entry) => entry.isFile());
        const stored = files.map(({ name }) => readFileSync(join(dir, name), "utf8")).join();
        expect(stored).toMatch(/"webhooks"/);
        expect(stored).not.toMatch(/t0ken-of-the-hook|127\.0\.0\.1/);
      }
      hook.status = 200;
      const second = kind === "memory" ? first : await agent({ a2a });
      await eventually(() => expect(hook.states).toEqual(["INPUT_REQUIRED", "COMPLETED"]));
      expect(hook.requests.at(-1).headers["x-a2a-notification-token"]).toBe("t0ken-of-the-hook");
      await second.server.stop();
      const third = await agent({ a2a });
      await third.start("hi", { url: hook.url });
      await eventually(() => expect(hook.states).toHaveLength(3));
      await third.server.stop();
      expect(hook.states).toHaveLength(3);
    });
  });
}

test.skipIf(!withRedis)("another Redis node sends what one had under way when it went", async () => {
  const a2a = STORES.redis();
  const [front, worker] = await Promise.all(["accept", "work"].map((role) => agent({ a2a: { ...a2a, role } })));
  const hook = await webhook(() => new Promise(() => {}));
  await front.start("hi", { url: hook.url });
  await eventually(() => expect(hook.requests).toHaveLength(1));
  hook.status = 200;
  await worker.server.stop({ drainTimeout: 0 });
  await eventually(() => expect(hook.states).toEqual(["COMPLETED"]));
  expect(hook.requests).toHaveLength(2);
});
