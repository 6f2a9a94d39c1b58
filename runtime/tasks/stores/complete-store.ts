import { fromPlainJson, toPlainJson } from "../../core/plain-json.js";
import { isFinal } from "../../protocols/a2a/model.js";
import { TaskConversations } from "./memory-conversations.js";
import { memoryLogs, placeholder, rowLogs } from "./operator-logs.js";
import { Packer } from "./packer.js";
import { allIds } from "./search.js";
import {
  checkFormat,
  DAY,
  FORMAT,
  isRunnable,
  revise,
  type StoredTask,
  type TaskMatches,
  type TaskStore,
} from "./store.js";
import { entryOf, TaskIndex } from "./task-index.js";

const REMEMBERED = 50_000;

/** A task as the server needs it. One that the application saved itself may be a bare A2A task. */
function completeTask(task: StoredTask): StoredTask {
  checkFormat(task.format, `Task ${task.id}`);
  if (task.revision !== undefined) return task;
  const { id, contextId = id, status, artifacts = [], history = [] } = task;
  const starts = status.state === "working" ? 1 : undefined;
  return { ...task, format: FORMAT, revision: 0, contextId, artifacts, history, starts };
}

/** A store with all its members. */
export interface CompleteStore
  extends Required<Omit<TaskStore, "unfinished" | "eachUnfinished" | "maxPausedBytes" | "callers">> {
  unfinished(): AsyncIterable<StoredTask>;
}

/** `store` with every member that it leaves out kept in memory. It is given plain JSON, with no `bigint`. */
export function completeStore(store: TaskStore): CompleteStore {
  const index = new TaskIndex<undefined>({ maxCount: REMEMBERED });
  const conversations = new TaskConversations(new Packer());
  const durable = store.durable ?? true;
  const remember = (task: StoredTask) => {
    index.put(entryOf(task, undefined));
    // A store that lists its tasks decides how long they are kept.
    while (index.evict(store.list ? 0 : Date.now() - DAY));
  };
  const read = (stored: StoredTask) => {
    const task = completeTask(fromPlainJson(stored));
    if (!store.search && !index.get(task.id)) remember(task);
    return task;
  };
  const forget = (id: string) => {
    const entry = index.get(id);
    if (entry) index.delete(entry);
  };
  const get: TaskStore["get"] = async (id) => {
    const task = await store.get(id);
    if (task && !task.placeholder) return read(task);
    forget(id);
    return undefined;
  };
  const write = (task: StoredTask) => store.save(toPlainJson(task));
  const save: TaskStore["save"] = async (task) => {
    await write(task);
    // A paused task in a durable store carries its conversation with it.
    if (!store.conversations) conversations.keepFor(task, durable ? isRunnable(task) : !isFinal(task.status.state));
    remember(task);
  };

  /** Reads each of a caller's tasks that the index lacks. */
  const recallOwner = async (owner: string) => {
    const ids = store.list ? await allIds(async (page) => (await store.list?.(owner, page)) as TaskMatches) : [];
    for (const id of ids.slice(0, REMEMBERED).reverse()) if (!index.get(id)) await get(id);
  };
  let recalled: Promise<void> | undefined;
  /** Fills the index with the tasks from before this process, once the operator asks for it. */
  const recall = async (owner?: string) => {
    recalled ??= (async () => {
      for (const known of (await store.callers?.()) ?? [""]) await recallOwner(known);
    })().catch((error) => {
      recalled = undefined;
      throw error;
    });
    await recalled;
    if (owner && !store.callers) await recallOwner(owner);
    return index;
  };

  return {
    get,
    save: store.search ? write : save,
    async delete(id) {
      const { revision = 0 } = (await store.get(id)) ?? {};
      await (store.delete ? store.delete(id) : store.save(placeholder(id, revision + 1)));
      forget(id);
    },
    list: store.list?.bind(store) ?? (async (owner, query) => index.list(owner, query)),
    search: store.search?.bind(store) ?? (async (query) => (await recall(query.owner)).search(query)),
    counts: store.counts?.bind(store) ?? (async () => (await recall()).counts()),
    logs: store.logs ?? (durable ? rowLogs(store) : memoryLogs()),
    findByMessage: store.findByMessage?.bind(store) ?? (async (owner, id) => index.findByMessage(owner, id)),
    async *unfinished() {
      for await (const task of store.eachUnfinished?.() ?? (await store.unfinished?.()) ?? []) yield read(task);
    },
    undelivered: async () => (await store.undelivered?.()) ?? [],
    unnotified: async () => (await store.unnotified?.()) ?? [],
    async markDelivered(id) {
      if (store.markDelivered) {
        const entry = index.get(id);
        if (entry) index.put({ ...entry, undelivered: false });
        return store.markDelivered(id);
      }
      const task = await get(id);
      if (task?.undelivered) await this.save({ ...revise(task), push: task.push });
    },
    conversations: store.conversations ?? conversations,
    durable,
    open: async () => store.open?.(),
    close: async () => store.close?.(),
  };
}
