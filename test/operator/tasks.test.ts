import { describe, expect, it } from "vitest";
import { outline, STORES, shop } from "./support.js";

const idsOf = ({ tasks }) => tasks.map(({ id }) => id);

describe.each(Object.keys(STORES))("on the store %s", (kind) => {
  const durable = kind !== "memory";

  it("tasks of all callers are listed, filtered, counted and paged", async () => {
    const { api, tasks, send } = await shop((await STORES[kind]()).open());
    const empty = (await api.getSummary()).data;
    const done = await send("ann", "code", "one");
    const chat = await send("bob", "chat", "hello");
    const asked = await send("bob", "code", "ask", "question");
    const held = await send("ann", "chat", "refund A7", "approval");
    const running = await send("ann", "code", "hold", "working");
    const listed = async (filter) => idsOf(await tasks.list(filter));

    expect(await listed()).toEqual(idsOf({ tasks: [running, held, asked, chat, done] }));
    expect(await listed({ caller: "bob" })).toEqual([asked.id, chat.id]);
    expect(await listed({ skill: "chat" })).toEqual([held.id, chat.id]);
    expect(await listed({ caller: "ann", skill: "code", state: "completed" })).toEqual([done.id]);
    expect(await listed({ caller: "bob", contextId: chat.contextId })).toEqual([chat.id]);
    expect(await listed({ after: new Date(chat.updatedAt), before: held.updatedAt })).toEqual([asked.id, chat.id]);
    const first = (await api.listTasks({ state: ["completed", "input-required"], limit: 2 })).data;
    expect(first).toMatchObject({ total: 3, counts: { completed: 2, working: 2, "input-required": 1, failed: 0 } });
    expect(first.tasks[1]).toMatchObject({ caller: "bob", skill: "chat", preview: "hello", state: "completed" });
    const second = (await api.listTasks({ state: ["completed", "input-required"], cursor: first.nextCursor })).data;
    expect([idsOf(second), second.nextCursor]).toEqual([[done.id], undefined]);

    const summary = (await api.getSummary()).data;
    expect(summary).toMatchObject({ operator: "olga", counts: first.counts, queued: 0, running: 1, waiting: 2 });
    expect(summary.version).not.toBe(empty.version);
    expect((await api.getSummary()).data.version).toBe(summary.version);
    expect((await api.getInbox()).data.items).toMatchObject([
      { taskId: asked.id, kind: "question", prompt: "How many?", schema: { type: "number" } },
      { taskId: held.id, tool: "refund", args: { cents: 500 }, inputSchema: { required: ["order", "cents"] } },
    ]);
    expect(await tasks.inbox({ kind: "approval" })).toMatchObject({ total: 1, items: [{ taskId: held.id }] });
    const page = await tasks.inbox({ limit: 1 });
    expect((await tasks.inbox({ cursor: page.nextCursor })).items).toMatchObject([{ taskId: held.id }]);

    await api.cancelTask({ id: running.id, body: { reason: "stuck" } });
    expect((await tasks.get(running.id)).timeline.at(-1)).toMatchObject({
      action: "cancel",
      by: "olga",
      reason: "stuck",
    });
    await expect(api.cancelTask({ id: running.id })).rejects.toMatchObject({ status: 409 });
    expect((await api.getSummary()).data).toMatchObject({ running: 0, counts: { canceled: 1, working: 1 } });
  });

  it("of two operators one wins, and the timeline says so after a restart", async () => {
    const store = await STORES[kind]();
    const { api, as, send, until, stop, world } = await shop(store.open());
    const { id, pending } = await send("ann", "chat", "refund A7", "approval");
    const approve = (client, args) =>
      client.answerTask({ id, body: { answers: [{ id: pending[0].id, approved: true, args }] } });
    await expect(approve(api, { order: "A7", cents: "all" })).rejects.toMatchObject({ status: 400 });

    const args = { order: "A7", cents: 300 };
    const race = await Promise.allSettled([approve(api, args), approve(as("omar"), args)]);
    const by = race[0].status === "fulfilled" ? "olga" : "omar";
    const losers = race.flatMap(({ reason }) => reason ?? []);
    expect(losers).toMatchObject([{ status: 409, message: expect.stringContaining(`already approved by ${by}`) }]);
    let task = await until(id, "completed");
    expect(world.calls).toEqual([["refund", args]]);
    if (durable) {
      await stop();
      task = (await (await shop(store.open())).api.getTask({ id })).data;
    }
    expect(outline(task)).toEqual(["message user", "model", `action approve ${by}`, "tool refund", "model"]);
    expect(task.timeline.map(({ at }) => Date.now() - Date.parse(at) < 30_000)).not.toContain(false);
    expect(task.timeline[1]).toMatchObject({ ms: expect.any(Number), usage: { inputTokens: 10, outputTokens: 5 } });
    expect(task.timeline[3]).toMatchObject({
      args,
      edited: true,
      status: "done",
      output: expect.stringContaining("A7 300"),
    });
    expect(task.usage.totalTokens).toBe(30);
  });

  it.each([false, true])("a retry repeats no finished call (the conversation has moved on: %s)", async (movesOn) => {
    const store = await STORES[kind]();
    const world = { calls: [], down: true };
    let node = await shop(store.open(), { world });
    const { id, contextId, error, retry } = await node.send("ann", "chat", "lookup A7", "failed");
    expect([error.message, retry]).toEqual([expect.stringContaining("The model is unwell."), "safe"]);
    if (movesOn) await node.send("ann", "chat", "hello", "completed", { contextId });
    if (durable) {
      await node.stop();
      node = await shop(store.open(), { world });
    }
    world.down = false;
    await node.api.retryTask({ id });
    const task = await node.until(id, "completed");
    expect(world.calls).toEqual([["lookup", { order: "A7" }]]);
    expect(task.artifacts[0].parts).toEqual([{ text: "Done: lookup of A7 found" }]);
    expect(outline(task)).toEqual(["message user", "model", "tool lookup", "failure", "action retry olga", "model"]);
    await expect(node.api.retryTask({ id })).rejects.toMatchObject({ status: 409 });
    const kept = await store.client?.pttl((await store.client.keys(`*:task:${id}`))[0]);
    if (kept) expect(kept).toBeGreaterThan(86_000_000);
  });

  it.runIf(durable)("code that was cut off is retried only by force", async () => {
    const store = await STORES[kind]();
    const before = await shop(store.open());
    const { id } = await before.send("ann", "code", "hold", "working");
    await expect.poll(() => before.world.calls.length).toBe(1);
    await before.stop();
    const { tasks, until, world } = await shop(store.open(), { world: { calls: [], released: true } });
    expect((await until(id, "failed")).retry).toBe("unsafe");
    await expect(tasks.retry(id)).rejects.toThrow("may repeat");
    expect(world.calls).toEqual([]);
    await tasks.retry(id, { force: true, by: "script" });
    expect(outline(await until(id, "completed"))).toContain("action retry script");
  });

  it("a deleted task leaves nothing, and the others in its conversation go on", async () => {
    const store = await STORES[kind]();
    const { api, tasks, send, call, until, model } = await shop(store.open());
    const gone = await send("ann", "chat", "lookup PRIVATE", "completed", { messageId: "PRIVATE-message" });
    const { contextId } = gone;
    const held = await send("ann", "chat", "refund A7", "approval", { contextId });
    const forked = await send("ann", "chat", "refund B8", "approval", { contextId });
    await send("ann", "chat", "hello", "completed", { contextId });
    await tasks.answer(forked.id, [{ id: forked.pending[0].id, approved: false, reason: "Too late." }]);
    await until(forked.id, "completed");
    expect(String(await store.dump?.())).toMatch(durable ? "PRIVATE" : "undefined");

    await api.deleteTask({ id: gone.id });
    expect(String(await store.dump?.())).not.toContain("PRIVATE");
    await expect(tasks.get(gone.id)).rejects.toThrow(/deleted by olga at 2/);
    expect((await call("ann", "GetTask", { id: gone.id })).error.code).toBe(-32001);
    expect(await tasks.list()).toMatchObject({ total: 3 });

    const asked = model.requests.length;
    await tasks.answer(held.id, [{ id: held.pending[0].id, approved: true }]);
    await until(held.id, "completed");
    await send("ann", "chat", "again", "completed", { contextId });
    const sent = JSON.stringify(model.requests.slice(asked).map(({ json }) => json));
    expect([sent.includes("PRIVATE"), sent.includes("You said hello")]).toEqual([false, true]);
  });

  it("a conversation or a caller is deleted whole, running work too, and the record stays", async () => {
    const store = await STORES[kind]();
    const { api, tasks, send, stop, model } = await shop(store.open());
    const kept = await send("bob", "chat", "lookup KEPT");
    const first = await send("ann", "chat", "lookup FIRST", "completed", { contextId: "FIRST-talk" });
    await send("ann", "code", "hold", "working", { contextId: first.contextId });
    await send("ann", "chat", "refund SECOND", "approval", { contextId: "SECOND-talk" });
    await send("ann", "chat", `lookup SECOND${"x".repeat(70_000)}`);

    await expect(tasks.delete({ contextId: "FIRST-talk" })).rejects.toThrow('name the "caller"');
    expect(await tasks.delete({ caller: "ann", contextId: "FIRST-talk" })).toMatchObject({ tasks: 2, by: "program" });
    expect(String(await store.dump?.())).not.toContain("FIRST");
    expect((await api.deleteTasks({ caller: "ann" })).data.partial).toBe(kind === "own" || undefined);
    expect(String(await store.dump?.())).not.toMatch(/SECOND|\bann\b/);
    expect(idsOf(await tasks.list())).toEqual([kept.id]);
    expect((await api.getSummary()).data).toMatchObject({ running: 0, queued: 0, waiting: 0 });
    expect(outline(await tasks.get(kept.id))).toContain("tool lookup");
    await send("ann", "chat", "hello", "completed", { contextId: "SECOND-talk" });
    expect(JSON.stringify(model.requests.at(-1).json)).not.toContain("SECOND");

    if (durable) await stop();
    const reader = durable ? (await shop(store.open())).api : api;
    expect((await reader.listDeletions({ caller: "ann" })).data.deletions).toMatchObject([
      { kind: "caller", by: "olga", tasks: 2 },
      { kind: "conversation", by: "program", tasks: 2 },
    ]);
  });
});
