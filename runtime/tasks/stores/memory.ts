import { MiB } from "../../core/limits.js";
import { SMALL_BYTES, weigh } from "../../core/memory.js";
import { checkOptions, type OptionTable } from "../../core/options.js";
import { Shares } from "../../core/shares.js";
import type { ConversationStore } from "../../loop/conversations/store.js";
import { isFinal } from "../../protocols/a2a/model.js";
import { tooMany } from "./backend.js";
import { TaskConversations } from "./memory-conversations.js";
import { type Packed, Packer, unpack } from "./packer.js";
import type { SearchMatches, StateCounts, TaskSearch } from "./search.js";
import { DAY, type StoredTask, type StoreQuery, type TaskMatches, type TaskStore } from "./store.js";
import { entryOf, type IndexEntry, TaskIndex } from "./task-index.js";

/** How much a `MemoryTaskStore` keeps. Past a limit, the caller who has the most loses its oldest ended tasks. */
export interface MemoryTaskStoreOptions {
  /** How many milliseconds a task is kept after it has ended. Default: one day. */
  maxAge?: number | undefined;
  /** How many ended tasks are kept. Default: 50,000. */
  maxTasks?: number | undefined;
  /** About how much the ended tasks may hold together, and the others again. Default: 256 MiB. */
  maxBytes?: number | undefined;
}

const OPTIONS: OptionTable<MemoryTaskStoreOptions> = { maxAge: "positive", maxTasks: "positive", maxBytes: "positive" };

/** How far past the store's limit a large answer may take the unfinished tasks. */
const ANSWER_ROOM = 2;

/** Keeps tasks and conversations in this process. The default store. */
export class MemoryTaskStore implements TaskStore {
  readonly durable = false;
  readonly conversations: ConversationStore;
  readonly #conversations: TaskConversations;
  readonly #packer = new Packer();
  readonly #index: TaskIndex<Packed<StoredTask>>;
  /** What unfinished tasks and their conversations hold. */
  readonly #unfinished: Shares;
  readonly #maxAge: number;

  constructor(options: MemoryTaskStoreOptions = {}) {
    checkOptions(options, OPTIONS, "MemoryTaskStore");
    const { maxAge = DAY, maxTasks = 50_000, maxBytes = 256 * MiB } = options;
    this.#maxAge = maxAge;
    this.#index = new TaskIndex({ maxCount: maxTasks, maxBytes });
    this.#unfinished = new Shares(maxBytes);
    this.conversations = this.#conversations = new TaskConversations(this.#packer, this.#unfinished);
  }

  async get(id: string): Promise<StoredTask | undefined> {
    const entry = this.#current().get(id);
    return entry && unpack(entry.body);
  }

  async save(task: StoredTask): Promise<void> {
    const ended = isFinal(task.status.state);
    const entry = entryOf(task, this.#packer.pack(task, ended));
    // Only a caller's message is refused. What a run has made is always kept.
    if (entry.state === "submitted" && !this.#fits(entry, task)) {
      this.#packer.free(entry.body);
      throw tooMany("bytes");
    }
    const old = this.#index.put(entry, entry.body.bytes);
    if (old) this.#packer.free(old.body);
    if (old && !isFinal(old.state)) this.#unfinished.add(old.owner, -old.body.bytes);
    if (!ended) this.#unfinished.add(entry.owner, entry.body.bytes);
    this.#conversations.keepFor(task, !ended);
    this.#current();
  }

  async list(owner: string, query: StoreQuery): Promise<TaskMatches> {
    return this.#current().list(owner, query);
  }

  /** Deletes a task. */
  async delete(id: string): Promise<void> {
    const entry = this.#index.get(id);
    if (!entry) return;
    this.#index.delete(entry);
    this.#packer.free(entry.body);
    if (!isFinal(entry.state)) this.#unfinished.add(entry.owner, -entry.body.bytes);
  }

  /** @internal */
  async search(query: TaskSearch): Promise<SearchMatches> {
    return this.#current().search(query);
  }

  /** @internal */
  async counts(): Promise<StateCounts> {
    return this.#current().counts();
  }

  async findByMessage(owner: string, messageId: string): Promise<string | undefined> {
    return this.#current().findByMessage(owner, messageId);
  }

  async unfinished(): Promise<StoredTask[]> {
    return this.#index.unfinished().map((entry) => unpack(entry.body));
  }

  #fits({ id, owner, body }: IndexEntry<Packed<StoredTask>>, task: StoredTask): boolean {
    const unfinished = this.#unfinished;
    if (!this.#index.get(id)) return unfinished.fits(owner, body.bytes);
    // An answer is what lets a paused task end and give its room back.
    const added = weigh(task.history.at(-1));
    return added < SMALL_BYTES || unfinished.of(owner) + added <= unfinished.limit * ANSWER_ROOM;
  }

  /** The index, without the tasks that are past a limit. */
  #current(): TaskIndex<Packed<StoredTask>> {
    const oldest = Date.now() - this.#maxAge;
    for (let entry = this.#index.evict(oldest); entry; entry = this.#index.evict(oldest)) this.#packer.free(entry.body);
    return this.#index;
  }
}
