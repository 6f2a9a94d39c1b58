// Deletions and retries that meet other work.
import { expect, onTestFinished, test, vi } from "vitest";
import { allIds } from "../../runtime/tasks/stores/search.js";
import { eventually, gate, taskService } from "../runtime/tasks/support.js";
import { STORES, shop } from "./support.js";

/** A store of one's own with conversations, whose saves wait for `held` where that is set. */
function slowStore() {
  const [rows, chats] = [new Map(), new Map()];
  const conversations = {
    load: async (id) => chats.get(id),
    delete: async (id) => void chats.delete(id),
    save: vi.fn(async (id, { version, append, state }) => {
      await store.held;
      if ((chats.get(id)?.version ?? 0) !== version) return false;
      chats.set(id, { version: version + 1, messages: [...(chats.get(id)?.messages ?? []), ...append], state });
      return true;
    }),
  };
  const store = { get: (id) => rows.get(id), save: (task) => void rows.set(task.id, task), conversations };
  return Object.assign(store, { rows, dump: () => JSON.stringify([...rows.values(), ...chats.values()]) });
}

test.each(["task", "caller"])("a save that is under way when its %s is deleted leaves nothing", async (what) => {
  const store = slowStore();
  const { tasks, send } = await shop(store);
  const saved = gate();
  store.held = saved.opened;
  const { id } = await send("ann", "code", "hello");
  const { contextId } = await tasks.get(id);
  store.conversations.save.mockClear();
  await send("ann", "chat", "PRIVATE", "working", { contextId });
  await eventually(() => expect(store.conversations.save).toHaveBeenCalled());
  const [running] = (await tasks.list({ state: "working" })).tasks;
  const deleting = tasks.delete(what === "task" ? running.id : { caller: "ann" });
  await Promise.race([deleting, new Promise((done) => setTimeout(done, 50))]);
  saved.open();
  await Promise.all([deleting, store.conversations.save.mock.results[0].value]);
  expect(store.dump()).not.toContain("PRIVATE");
});

test("a deleted task leaves the fork of a task that has expired", async () => {
  const store = slowStore();
  const { tasks, send, until } = await shop(store);
  const { id, contextId } = await send("ann", "chat", "refund PRIVATE", "approval");
  const forked = await send("ann", "chat", "refund B8", "approval", { contextId });
  await send("ann", "chat", "hello", "completed", { contextId });
  await tasks.answer(forked.id, [{ id: forked.pending[0].id, approved: true }]);
  await until(forked.id, "completed");
  store.rows.delete(forked.id);
  await expect(tasks.get(forked.id)).rejects.toThrow("not found");
  await tasks.delete(id);
  expect(store.dump()).not.toContain("PRIVATE");
});

test("a deleted task leaves what a task that waits for a slot carries of their conversation", async () => {
  const store = await STORES.own();
  const { tasks, send, until, model } = await shop(store.open(), { a2a: { concurrency: 1 } });
  const { id, contextId } = await send("ann", "chat", "lookup PRIVATE");
  const held = await send("ann", "chat", "refund A7", "approval", { contextId });
  await send("ann", "chat", "hello", "completed", { contextId });
  const busy = await send("bob", "code", "hold", "working");
  await tasks.answer(held.id, [{ id: held.pending[0].id, approved: true }]);
  await tasks.delete(id);
  expect(String(await store.dump())).not.toContain("PRIVATE");
  await tasks.cancel(busy.id);
  await until(held.id, "completed");
  expect(JSON.stringify(model.requests.at(-1).json)).not.toContain("PRIVATE");
});

test.each(Object.keys(STORES))("%s: tasks that are queued during a deletion each run once", async (kind) => {
  const store = await STORES[kind]();
  const { tasks, send, until, world } = await shop(store.open(), { a2a: { perCaller: { concurrency: 1 } } });
  const { id, contextId } = await send("ann", "chat", "hello");
  const held = [];
  for (const order of ["A", "B", "C"])
    held.push(await send("ann", "chat", `refund ${order}`, "approval", { contextId }));
  const busy = await send("ann", "code", "hold", "working");
  for (const task of held) await tasks.answer(task.id, [{ id: task.pending[0].id, approved: true }]);
  await Promise.all([tasks.delete(id), tasks.cancel(busy.id)]);
  for (const task of held) await until(task.id, "completed");
  const refunds = world.calls.flatMap(([name, args]) => (name === "refund" ? args.order : []));
  expect(refunds.sort()).toEqual(["A", "B", "C"]);
});

test("a task whose status changes between two pages is found for a deletion", async () => {
  let places = [3, 2, 1].map((at) => ({ id: `task-${at}`, at }));
  const ids = await allIds(async ({ cursor, after = 0 }) => {
    const page = places.filter(({ at }) => at >= after && (!cursor || at < cursor.at)).slice(0, 2);
    places = [{ id: "task-1", at: Date.now() }, ...places.filter(({ id }) => id !== "task-1")];
    return { places: page, total: 3 };
  });
  expect(ids.sort()).toEqual(["task-1", "task-2", "task-3"]);
});

test.each(Object.keys(STORES).filter((kind) => kind === "file" || kind === "redis"))(
  "%s: an onTask that outlasts a retry does not mark the next end as delivered",
  async (kind) => {
    const store = await STORES[kind]();
    const returns = { failed: gate(), completed: gate() };
    const handler = vi.fn(() => "done").mockRejectedValueOnce(new Error("The till is stuck."));
    const onTask = ({ state }) => returns[state].opened;
    const { service, run, reaches } = await taskService({ store: store.open(), handler, onTask });
    onTestFinished(() => returns.completed.open());
    const { id } = await run("go");
    const transitions = await service.operate(async (all) => all);
    const { backend } = transitions;
    await transitions.retry(await backend.get(id), { by: "support" });
    await reaches(id, "completed");

    const marked = vi.spyOn(backend, "markDelivered");
    const isUndelivered = async () =>
      store.client
        ? String(await store.dump()).includes(`undelivered["${id}"`)
        : (await backend.undelivered()).includes(id);
    returns.failed.open();
    await eventually(() => expect(marked).toHaveResolvedTimes(1));
    expect(await isUndelivered()).toBe(true);
    returns.completed.open();
    await eventually(() => expect(marked).toHaveResolvedTimes(2));
    expect(await isUndelivered()).toBe(false);
  },
);
