import type { TaskState } from "../../client/task-state.js";
import { fromPlainJson, toPlainJson } from "../../core/plain-json.js";
import { isFinal } from "../../protocols/a2a/model.js";
import { type FairPlace, FairQueue, type KeepLimits } from "./fair-queue.js";
import { Fifo, type FifoNode } from "./fifo.js";
import { TaskConversations } from "./memory-conversations.js";
import { Packer, shortKey } from "./packer.js";
import {
  changedAt,
  checkFormat,
  DAY,
  FORMAT,
  isRunnable,
  type ListPlace,
  newestFirst,
  ownerOf,
  revise,
  type StoredTask,
  type StoreQuery,
  type TaskMatches,
  type TaskStore,
} from "./store.js";

/** What tasks are looked up by, and where the task itself is. */
export interface IndexEntry<Body> extends ListPlace {
  state: TaskState;
  owner: string;
  contextId: string;
  messageId: string;
  /** Its end has yet to be delivered, and until then it is not evicted. */
  undelivered: boolean;
  body: Body;
  /** Its node in the queue of ended tasks, once it has ended. */
  endedNode: FifoNode<IndexEntry<Body>> | undefined;
  /** Its place among its owner's ended tasks. */
  keptPlace: FairPlace<IndexEntry<Body>> | undefined;
}

/** The entry of a task. */
export function entryOf<Body>(task: StoredTask, body: Body): IndexEntry<Body> {
  const { id, contextId, status, history } = task;
  const messageId = history?.[0]?.messageId || id;
  return {
    id,
    at: changedAt(task),
    state: status.state,
    owner: ownerOf(task),
    contextId,
    messageId,
    undelivered: task.undelivered === true,
    body,
    endedNode: undefined,
    keptPlace: undefined,
  };
}

/** Finds the tasks of a store that one process holds, and knows which ended first. */
export class TaskIndex<Body> {
  readonly #entries = new Map<string, IndexEntry<Body>>();
  readonly #owners = new Map<string, Map<string, IndexEntry<Body>>>();
  readonly #ended = new Fifo<IndexEntry<Body>>();
  readonly #kept: FairQueue<IndexEntry<Body>>;

  /** `limits` are for the tasks that have ended. */
  constructor(limits: KeepLimits) {
    this.#kept = new FairQueue(limits);
  }

  get(id: string): IndexEntry<Body> | undefined {
    return this.#entries.get(id);
  }

  /** Adds an entry that holds `bytes`, and returns the one that it replaces. */
  put(entry: IndexEntry<Body>, bytes = 0): IndexEntry<Body> | undefined {
    entry.messageId = shortKey(entry.messageId);
    entry.contextId &&= shortKey(entry.contextId);
    const old = this.#entries.get(entry.id);
    if (old && (old.endedNode || old.owner !== entry.owner || old.messageId !== entry.messageId)) this.delete(old);
    this.#entries.set(entry.id, entry);
    const owned = this.#owners.get(entry.owner);
    if (owned) owned.set(entry.messageId, entry);
    else this.#owners.set(entry.owner, new Map([[entry.messageId, entry]]));
    if (!isFinal(entry.state) || entry.undelivered) return old;
    entry.endedNode = this.#ended.push(entry);
    entry.keptPlace = this.#kept.push(entry.owner, entry, bytes);
    return old;
  }

  delete(entry: IndexEntry<Body>): void {
    this.#entries.delete(entry.id);
    if (entry.endedNode) this.#ended.remove(entry.endedNode);
    if (entry.keptPlace) this.#kept.remove(entry.keptPlace);
    const owned = this.#owners.get(entry.owner);
    if (owned?.get(entry.messageId) === entry) owned.delete(entry.messageId);
    if (owned?.size === 0) this.#owners.delete(entry.owner);
  }

  /** Takes out a task that ended before `time`, or past a limit the oldest of the caller who has the most. */
  evict(time: number): IndexEntry<Body> | undefined {
    const oldest = this.#ended.first;
    const entry = oldest && oldest.at < time ? oldest : this.#kept.excess();
    if (entry) this.delete(entry);
    return entry;
  }

  findByMessage(owner: string, messageId: string): string | undefined {
    return this.#owners.get(owner)?.get(shortKey(messageId))?.id;
  }

  /** Oldest first. */
  unfinished(): IndexEntry<Body>[] {
    return [...this.#entries.values()].filter((entry) => !isFinal(entry.state)).sort((a, b) => a.at - b.at);
  }

  undelivered(): IndexEntry<Body>[] {
    return [...this.#entries.values()].filter((entry) => entry.undelivered);
  }

  list(owner: string, { contextId, state, after = 0, cursor, limit }: StoreQuery): TaskMatches {
    const context = contextId && shortKey(contextId);
    const found: ListPlace[] = [];
    let total = 0;
    for (const entry of this.#owners.get(owner)?.values() ?? []) {
      if (entry.at < after || (state && entry.state !== state) || (context && entry.contextId !== context)) continue;
      total++;
      if (!cursor || newestFirst(cursor, entry) < 0) found.push(entry);
    }
    const page = found.reverse().sort(newestFirst).slice(0, limit);
    return { places: page.map(({ at, id }) => ({ at, id })), total };
  }
}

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
export interface CompleteStore extends Required<Omit<TaskStore, "unfinished" | "eachUnfinished" | "maxPausedBytes">> {
  unfinished(): AsyncIterable<StoredTask>;
}

/** `store` with every member that it leaves out kept in memory. It is given plain JSON, with no `bigint`. */
export function completeStore(store: TaskStore): CompleteStore {
  const index = new TaskIndex<undefined>({ maxCount: REMEMBERED });
  const conversations = new TaskConversations(new Packer());
  const durable = store.durable ?? true;
  const read = (task: StoredTask) => completeTask(fromPlainJson(task));
  const write = (task: StoredTask) => store.save(toPlainJson(task));
  const save: TaskStore["save"] = async (task) => {
    await write(task);
    // A paused task in a durable store carries its conversation with it.
    if (!store.conversations) conversations.keepFor(task, durable ? isRunnable(task) : !isFinal(task.status.state));
    if (store.list && store.findByMessage) return;
    index.put(entryOf(task, undefined));
    while (index.evict(Date.now() - DAY));
  };
  return {
    get: async (id) => {
      const task = await store.get(id);
      return task ? read(task) : undefined;
    },
    save: store.list && store.findByMessage && store.conversations ? write : save,
    list: store.list?.bind(store) ?? (async (owner, query) => index.list(owner, query)),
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
      const task = await this.get(id);
      if (task?.undelivered) await this.save({ ...revise(task), push: task.push });
    },
    conversations: store.conversations ?? conversations,
    durable,
    open: async () => store.open?.(),
    close: async () => store.close?.(),
  };
}
