import { readdirSync } from "node:fs";
import { FileTaskStore, MemoryConversationStore, MemoryTaskStore } from "toolnexus-gen";
import { expect, it } from "vitest";
import { saying } from "../runtime/server/support.js";
import { tempDir } from "../support/project.js";
import { outline, STORES, shop } from "./support.js";

const withClaims = ({ headers }) => headers.authorization.endsWith("ann") && { id: "ann", claims };
const claims = { role: "guest", apiKey: "sk-live-0123456789" };

it("code is retried from its last answer and with its caller's claims, whose secrets stay out of the store", async () => {
  const store = await STORES.file();
  const { tasks, send, until, world } = await shop(store.open(), { auth: withClaims });
  const { id, pending } = await send("ann", "code", "ask", "question");
  await expect(tasks.answer(id, [{ id: pending[0].id, answer: "many" }])).rejects.toThrow("does not fit");
  await expect(tasks.answer(id, [{ id: pending[0].id, approved: true }])).rejects.toThrow('only an "answer"');
  world.down = true;
  await tasks.answer(id, [{ id: pending[0].id, answer: 3 }], { by: "olga" });
  expect((await until(id, "failed")).error).toEqual({ message: "The till is stuck.\nCaused by: key [redacted]" });
  expect(String(await store.dump())).not.toContain(claims.apiKey);

  world.down = false;
  await tasks.retry(id);
  const task = await until(id, "completed");
  expect([task.artifacts[0].parts, world.calls.at(-1)]).toEqual([[{ text: "ran 3" }], ["code", "ask", claims]]);
  expect(outline(task)).toEqual([
    "message user",
    "message agent",
    "action answer olga",
    "failure",
    "action retry program",
  ]);
  expect(String(await store.dump())).not.toContain("guest");
});

it.each([
  ["code", "ask", "an answer"],
  ["chat", "refund A7", "approval"],
])("a task of %s that waited too long asks again when it is retried", async (skill, text, wait) => {
  const { tasks, send, until, world } = await shop("memory", { a2a: { pauseTimeout: 50 } });
  const { id } = await send("ann", skill, text, "failed");
  await tasks.retry(id);
  const failures = (await until(id, "failed")).timeline.flatMap(({ error }) => error?.message ?? []);
  expect(failures).toEqual(Array(2).fill(`The task waited too long for ${wait}.`));
  expect(world.calls).toEqual(skill === "code" ? [["code", "ask"]] : []);
});

it("a run that reached its limit is retried with a new one", async () => {
  const { tasks, send, until, world } = await shop("memory", { world: { calls: [], client: { maxTurns: 1 } } });
  const { id, error } = await send("ann", "chat", "lookup A7", "failed");
  expect(error.code).toBe("limit");
  await tasks.retry(id);
  expect((await until(id, "completed")).usage.totalTokens).toBe(30);
  expect(world.calls).toHaveLength(1);
});

it("a task whose conversation is gone is not retried unless forced", async () => {
  const store = new MemoryTaskStore();
  const { tasks, send } = await shop(store, { world: { calls: [], down: true } });
  const { id, contextId } = await send("ann", "chat", "lookup A7", "failed");
  await store.conversations.delete(`3:ann:${contextId}`);
  await expect(tasks.retry(id)).rejects.toThrow("start from the beginning");
});

it("several approvals are answered at once, and an old answer fits no later pause", async () => {
  const { tasks, server, send, until, world } = await shop("memory");
  const { id, pending } = await send("ann", "chat", "both A7", "approval");
  await tasks.answer(id, [{ id: pending[0].id, approved: false, reason: "Too much." }], { by: "olga" });
  await until(id, "approval");
  await expect(tasks.answer(id, [{ id: pending[0].id, approved: true }])).rejects.toThrow("already denied by olga");
  await server.resume(id, true);
  const actions = (await tasks.get(id)).timeline.filter(({ type }) => type === "action");
  expect(actions).toMatchObject([
    { action: "deny", by: "olga", reason: "Too much." },
    { action: "approve", by: "program", tool: "refund" },
  ]);
  expect(world.calls).toEqual([["refund", { order: "A7", cents: 7 }]]);
});

it("a caller's own approval is recorded as theirs", async () => {
  const { call, send, until } = await shop("memory", { a2a: { delegateApprovals: true } });
  const { id } = await send("ann", "chat", "refund A7", "approval");
  await call("ann", "SendMessage", saying("yes", { taskId: id }));
  const { timeline } = await until(id, "completed");
  expect(timeline.find(({ type }) => type === "action")).toMatchObject({
    action: "approve",
    by: "ann",
    byCaller: true,
  });
});

it("a caller's conversations are deleted after their tasks have expired", async () => {
  const dir = tempDir();
  const { send, stop } = await shop(`file:${dir}`);
  for (const caller of ["ann", "bob"]) await send(caller, "chat", "hello");
  await stop();
  const { tasks } = await shop(new FileTaskStore(dir, { maxAge: 1 }));
  await expect.poll(async () => (await tasks.list()).total).toBe(0);
  expect(await tasks.delete({ caller: "ann" })).toMatchObject({ tasks: 0 });
  expect(readdirSync(`${dir}/conversations`).filter((name) => name.endsWith(".jsonl"))).toHaveLength(1);
});

it("a store of one's own is listed after a restart through list() and callers(), and deletes by delete()", async () => {
  const inner = new MemoryTaskStore();
  const store = { callers: () => ["ann", "bob"], conversations: new MemoryConversationStore() };
  for (const name of ["get", "save", "list", "findByMessage", "delete"]) store[name] = inner[name].bind(inner);
  const before = await shop(store);
  const [ann, bob] = [await before.send("ann", "chat", "one"), await before.send("bob", "chat", "two")];
  await before.stop();
  const { tasks } = await shop(store);
  expect((await tasks.list({ skill: "chat" })).tasks).toMatchObject([{ id: bob.id }, { id: ann.id }]);
  await tasks.delete(ann.id);
  expect([await inner.get(ann.id), (await tasks.list()).total]).toEqual([undefined, 1]);
  store.conversations.delete = undefined;
  await expect(tasks.delete(bob.id)).rejects.toThrow("has no delete(id)");
});

it.runIf(STORES.redis)("a node that only accepts tasks operates those that another runs", async () => {
  const store = await STORES.redis();
  const worker = await shop(store.open(), { a2a: { role: "work" } });
  const { tasks, api, send, until } = await shop(store.open(), { a2a: { role: "accept" } });
  const { id, pending } = await send("ann", "chat", "refund A7", "approval");
  const { version } = (await worker.api.getSummary()).data;
  await tasks.answer(id, [{ id: pending[0].id, approved: true }]);
  expect(outline(await until(id, "completed"))).toContain("tool refund");
  expect((await worker.api.getSummary()).data.version).not.toBe(version);

  const running = await send("ann", "code", "hold", "working");
  await expect.poll(() => worker.world.calls.length).toBe(2);
  await api.deleteTask({ id: running.id });
  await expect
    .poll(async () => (await worker.api.getSummary()).data)
    .toMatchObject({ running: 0, counts: { canceled: 0 } });
});
