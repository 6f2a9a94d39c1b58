import type { TaskState } from "../../client/task-state.js";
import { isFinal } from "../../protocols/a2a/model.js";
import { type FairPlace, FairQueue, type KeepLimits } from "./fair-queue.js";
import { Fifo, type FifoNode } from "./fifo.js";
import { shortKey } from "./packer.js";
import { noTasks, PagePicker, type SearchMatches, type StateCounts, type TaskSearch, totalOf } from "./search.js";
import {
  changedAt,
  type ListPlace,
  newestFirst,
  ownerOf,
  type StoredTask,
  type StoreQuery,
  type TaskMatches,
} from "./store.js";

/** What tasks are looked up by, and where the task itself is. */
export interface IndexEntry<Body> extends ListPlace {
  state: TaskState;
  owner: string;
  contextId: string;
  messageId: string;
  skill: string | undefined;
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
    skill: task.skill,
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
  readonly #counts = noTasks();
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
    else if (old) this.#counts[old.state]--;
    this.#counts[entry.state]++;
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
    this.#counts[entry.state]--;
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

  /** The ids of the entries that pass `test`. */
  idsOf(test: (entry: IndexEntry<Body>) => boolean): string[] {
    return [...this.#entries.values()].filter(test).map(({ id }) => id);
  }

  list(owner: string, { state, ...query }: StoreQuery): TaskMatches {
    const states = state && [state];
    const { places, counts } = this.search({ ...query, contextId: query.contextId || undefined, owner, states });
    return { places, total: totalOf(counts, states) };
  }

  search({ owner, contextId, skill, states, after = 0, before = Infinity, cursor, limit }: TaskSearch): SearchMatches {
    const context = contextId && shortKey(contextId);
    const picker = new PagePicker(newestFirst, cursor, limit);
    const counts = noTasks();
    for (const entry of (owner === undefined ? this.#entries : this.#owners.get(owner))?.values() ?? []) {
      if (entry.at < after || entry.at >= before) continue;
      if ((context !== undefined && entry.contextId !== context) || (skill !== undefined && entry.skill !== skill))
        continue;
      counts[entry.state]++;
      if (!states || states.includes(entry.state)) picker.offer(entry);
    }
    return { places: picker.page(), counts };
  }

  counts(): StateCounts {
    return { ...this.#counts };
  }
}
