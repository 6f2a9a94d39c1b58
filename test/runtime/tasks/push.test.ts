// The limits of the push outbox, with a transport that is only a function.
import { createToolkit } from "toolnexus-gen";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { createTaskService } from "../../../runtime/tasks/create.js";
import { rejection } from "../../support/http.js";
import { tempDir } from "../../support/project.js";
import { hasRedis, startRedis } from "../../support/redis.js";
import { eventually, gate, message } from "./support.js";

const withRedis = hasRedis("the tests of the push outbox on Redis");
let redis;
beforeAll(async () => {
  if (withRedis) redis = await startRedis();
});
afterAll(() => redis?.stop());

/** A service whose notifications go to `send`. Each task has a URL of its own. */
async function agent(send, options) {
  const toolkit = await createToolkit({ onWarning() {} });
  const transport = { send: (_, task, scope) => scope.race(send(task)), attempts: 1000, retryDelay: 5 };
  const service = createTaskService(
    toolkit,
    { handler: () => "done", claimsKey: "k".repeat(32), ...options },
    transport,
  );
  onTestFinished(() => service.stop(0).then(() => toolkit.close()));
  await service.ready();
  const run = async (text, { caller, ...more } = {}) => {
    const webhook = more.taskId ? undefined : { id: "", url: `http://hook.invalid/${text}`, dialect: "1.0" };
    return (await service.send(message(text, more), true, { caller, webhook })).task;
  };
  return { service, run };
}

const STORES = {
  memory: () => "memory",
  file: () => `file:${tempDir()}`,
  ...(withRedis && { redis: () => redis.url }),
};

test.each(Object.keys(STORES))("%s: a webhook that was away is sent the latest 16 notices, in order", async (kind) => {
  const back = gate();
  const sent = [];
  const send = async ({ status }) => {
    await back.opened;
    sent.push(status.message?.parts[0].text ?? status.state);
  };
  const handler = (task) => (task.text === "last" ? "done" : task.ask(task.text));
  const { run } = await agent(vi.fn(send), { store: STORES[kind](), name: kind, handler });
  const { id: taskId } = await run("0");
  for (let n = 1; n < 25; n++) await run(`${n}`, { taskId });
  await run("last", { taskId });
  back.open();
  // The first was under way all the time.
  const kept = Array.from({ length: 15 }, (_, n) => `${10 + n}`);
  await eventually(() => expect(sent).toEqual(["0", ...kept, "completed"]));
});

test("a notification past 1 MiB has no artifacts", async () => {
  const send = vi.fn(async () => {});
  const { run } = await agent(send, { handler: ({ text }) => "x".repeat(Number(text)) });
  for (const size of [400_000, 1_100_000]) await run(`${size}`);
  await eventually(() => expect(send).toHaveBeenCalledTimes(2));
  expect(send.mock.calls.map(([{ status, artifacts }]) => [status.state, artifacts.length])).toEqual([
    ["completed", 1],
    ["completed", 0],
  ]);
});

test("1,024 requests are open at most, a caller's waiting tasks are limited, and another is still served", async () => {
  const back = gate();
  const count = { open: 0, sent: 0 };
  const { run } = await agent(async () => {
    count.open++;
    await back.opened;
    count.sent++;
  });
  const caller = { id: "busy" };
  for (let n = 0; n < 8000; n += 100)
    await Promise.all(Array.from({ length: 100 }, (_, i) => run(`${n + i}`, { caller })));
  await new Promise(setImmediate);
  expect((await rejection(run("more", { caller }))).reason).toBe("BUSY");
  const own = count.open;
  await run("other", { caller: { id: "quiet" } });
  await eventually(() => expect(count.open).toBe(own + 1));
  for (let n = 0; n < 300; n++) await run(`${n}`, { caller: { id: `caller-${n}` } });
  await eventually(() => expect(count.open).toBeGreaterThan(1000));
  expect(count.open).toBeLessThanOrEqual(1024);
  back.open();
  await eventually(() => expect(count.sent).toBe(8301));
  expect((await run("more", { caller })).status.state).toBe("completed");
});

test("of more notices than 10,000 at a start, the rest wait in the store, and all are sent", async () => {
  const rows = new Map();
  const store = { get: (id) => rows.get(id), save: (task) => void rows.set(task.id, task) };
  const first = await agent(() => Promise.reject(new Error("away")), { store });
  const { id } = await first.run("go");
  await first.service.stop(0);
  // No copy can be opened under another id, so each is given up at its first try.
  const model = rows.get(id);
  const webhooks = model.push.webhooks.map((webhook) => ({ ...webhook, failures: 1000, retryAt: 0 }));
  rows.clear();
  for (let n = 0; n < 10_500; n++) rows.set(`${n}`, { ...model, id: `${n}`, push: { ...model.push, webhooks } });

  const back = gate();
  const saving = new Set();
  const save = async (task) => {
    saving.add(task.id);
    await back.opened;
    store.save(task);
  };
  await agent(async () => {}, { store: { ...store, save, unnotified: () => [...rows.keys()] } });
  await eventually(() => expect(saving.size).toBeGreaterThanOrEqual(10_000));
  await new Promise(setImmediate);
  const taken = saving.size;
  back.open();
  expect(taken).toBe(10_000);
  await eventually(() => expect([...rows.values()].some(({ push }) => push.notices.length > 0)).toBe(false));
});
