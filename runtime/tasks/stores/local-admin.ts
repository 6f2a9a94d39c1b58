import { setTimeout as sleep } from "node:timers/promises";
import type { JsonObject } from "../../core/json.js";
import { KeyedMutex } from "../../core/keyed-mutex.js";
import type { Conversation } from "../../loop/conversations/store.js";
import { TaskError } from "../errors.js";
import type { CompleteStore } from "./complete-store.js";
import type { LocalJob } from "./local-job.js";
import {
  type BackendAdmin,
  LOG_LENGTH,
  type LogName,
  PagePicker,
  type SearchMatches,
  type TaskCounts,
  type TaskSearch,
  type Wait,
} from "./search.js";
import { type ListPlace, oldestFirst, ownerIn, type TaskMatches } from "./store.js";

/** What a local backend lets its admin see and do. */
export interface LocalWork extends Pick<BackendAdmin, "listsAll"> {
  paused: ReadonlyMap<string, ListPlace & { wait: Wait | undefined }>;
  jobs: ReadonlyMap<string, LocalJob>;
  running: ReadonlySet<LocalJob>;
  version(): string;
  delete(id: string): Promise<boolean>;
}

/** The operator's way to the tasks of a store that only this process uses. */
export class LocalAdmin implements BackendAdmin {
  /** The conversations that are being replaced, in which no run may start meanwhile. */
  readonly replacing = new Map<string, Promise<unknown>>();
  readonly #store: CompleteStore;
  readonly #work: LocalWork;
  readonly #logs = new KeyedMutex();

  constructor(store: CompleteStore, work: LocalWork) {
    this.#store = store;
    this.#work = work;
  }

  get listsAll(): boolean {
    return this.#work.listsAll;
  }

  search(query: TaskSearch): Promise<SearchMatches> {
    return this.#store.search(query);
  }

  async counts(): Promise<TaskCounts> {
    const states = await this.#store.counts();
    const { paused, jobs, version } = this.#work;
    let waiting = 0;
    for (const { wait } of paused.values()) if (wait) waiting++;
    const running = [...this.#work.running].filter((job) => jobs.get(job.id) === job).length;
    return { states, queued: jobs.size - running, running, waiting, version: version() };
  }

  async waiting(kinds: readonly Wait[], cursor: ListPlace | undefined, limit: number): Promise<TaskMatches> {
    const picker = new PagePicker(oldestFirst, cursor, limit);
    let total = 0;
    for (const paused of this.#work.paused.values()) {
      if (!paused.wait || !kinds.includes(paused.wait)) continue;
      total++;
      picker.offer(paused);
    }
    return { places: picker.page(), total };
  }

  delete(id: string): Promise<boolean> {
    return this.#work.delete(id);
  }

  async loadConversation(id: string): Promise<Conversation | undefined> {
    while (this.#isCanceledIn(id)) await sleep(5);
    return this.#store.conversations.load(id);
  }

  async replaceConversation(key: string, id: string, next: Conversation | undefined): Promise<boolean> {
    const { replacing } = this;
    while (replacing.has(key) || this.#isCanceledIn(key)) await (replacing.get(key) ?? sleep(5));
    if (this.#runsIn(key).length > 0) return false;
    const replaced = this.#replace(key, id, next).finally(() => replacing.delete(key));
    replacing.set(
      key,
      replaced.catch(() => {}),
    );
    return replaced;
  }

  async deleteConversations(owner: string): Promise<number> {
    return (await this.#store.conversations.deleteOwned?.(owner)) ?? 0;
  }

  async appendLog(name: LogName, entry: JsonObject): Promise<void> {
    const leave = await this.#logs.enter(name);
    try {
      await this.#store.logs.write(name, [entry, ...(await this.readLog(name))].slice(0, LOG_LENGTH));
    } finally {
      leave();
    }
  }

  readLog(name: LogName): Promise<JsonObject[]> {
    return this.#store.logs.read(name);
  }

  /** The runs that may write to the conversation or fork `id`. */
  #runsIn(id: string): LocalJob[] {
    return [...this.#work.running].filter((job) => job.conversation === id || job.id === id);
  }

  /** Whether one of those has lost its task. Its last save may still be under way. */
  #isCanceledIn(id: string): boolean {
    return this.#runsIn(id).some((job) => this.#work.jobs.get(job.id) !== job);
  }

  async #replace(key: string, id: string, next: Conversation | undefined): Promise<boolean> {
    const { conversations } = this.#store;
    const stored = await conversations.load(id);
    if (!stored) return true;
    if (next && next.version !== stored.version) return false;
    if (!conversations.delete) {
      throw new TaskError(
        "UNSUPPORTED_OPERATION",
        'Cannot delete a conversation: the store\'s "conversations" has no delete(id).',
      );
    }
    const change = next && { version: 0, append: next.messages, state: next.state, owner: ownerIn(key) };
    if (change && conversations.replace) await conversations.replace(id, change);
    else {
      await conversations.delete(id);
      if (change) await conversations.save(id, change);
    }
    return true;
  }
}
