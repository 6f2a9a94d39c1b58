import { join, resolve } from "node:path";
import { ConfigError } from "../../core/errors.js";
import { isObject, stringifyJson, tryJson } from "../../core/json.js";
import { KeyedMutex } from "../../core/keyed-mutex.js";
import { Log } from "../../core/log.js";
import { heapFor } from "../../core/memory.js";
import { checkOptions, type OptionTable } from "../../core/options.js";
import { FileConversationStore } from "../../loop/conversations/file.js";
import type { ConversationStore } from "../../loop/conversations/store.js";
import { TaskFolder } from "./file-folder.js";
import { digest, fileEntry, fileId, skillDigest, type TaskFile, UNNOTIFIED } from "./file-names.js";
import { maxServedConversation } from "./memory-conversations.js";
import { fileLogs } from "./operator-logs.js";
import type { OperatorLogs, SearchMatches, StateCounts, TaskSearch } from "./search.js";
import {
  checkFormat,
  DAY,
  MAX_DURABLE_BYTES,
  type StoredTask,
  type StoreQuery,
  type TaskMatches,
  type TaskStore,
} from "./store.js";
import { type IndexEntry, TaskIndex } from "./task-index.js";

/** How much a `FileTaskStore` keeps. Past a limit, the caller who has the most loses its oldest ended tasks. */
export interface FileTaskStoreOptions {
  /** How many milliseconds a task is kept after it has ended. Default: 7 days. */
  maxAge?: number | undefined;
  /** How many ended tasks are kept. Default: 250,000, or less on a small heap. */
  maxTasks?: number | undefined;
  /** The bytes of the ended tasks, and again of the paused ones, past which new tasks are refused. Default: 8 GiB. */
  maxBytes?: number | undefined;
}

const OPTIONS: OptionTable<FileTaskStoreOptions> = { maxAge: "positive", maxTasks: "positive", maxBytes: "positive" };

const MAX_TASKS = 250_000;
/** About what a task holds of the heap in the index. */
const ENTRY_BYTES = 800;

/** How many files are read ahead at the start. Their bytes are outside the heap until each is parsed. */
const READ_AHEAD = 8;

function isTask(value: unknown): value is StoredTask {
  return isObject(value) && typeof value.id === "string" && isObject(value.status);
}

/** Keeps tasks and conversations in a folder, so that they outlast the process. One server uses a folder at a time. */
export class FileTaskStore implements TaskStore {
  readonly conversations: ConversationStore;
  /** @internal The server that is given this store puts its own log here. */
  log = new Log();
  /** @internal Told when another server has taken the folder. */
  onLost: (() => void) | undefined;
  /** @internal */
  readonly maxPausedBytes: number;
  /** @internal */
  readonly logs: OperatorLogs;
  readonly #folder: TaskFolder;
  readonly #maxAge: number;
  readonly #maxBytes: number;
  readonly #maxTasks: number | undefined;
  readonly #saves = new KeyedMutex();
  #index: Promise<TaskIndex<TaskFile>> | undefined;

  constructor(dir: string, options: FileTaskStoreOptions = {}) {
    if (typeof dir !== "string" || dir === "") throw new ConfigError("usage", "FileTaskStore needs a folder's path.");
    checkOptions(options, OPTIONS, "FileTaskStore");
    const path = resolve(dir);
    this.#folder = new TaskFolder(path);
    this.#maxAge = options.maxAge ?? 7 * DAY;
    this.#maxTasks = options.maxTasks;
    this.#maxBytes = options.maxBytes ?? MAX_DURABLE_BYTES;
    this.maxPausedBytes = this.#maxBytes;
    this.logs = fileLogs(path, () => this.#folder.checkLock());
    const conversations = new FileConversationStore(join(path, "conversations"), {
      maxBytes: maxServedConversation(),
    });
    this.conversations = {
      load: (id) => conversations.load(id),
      lock: (id, context) => conversations.lock(id, context),
      save: async (id, change) => {
        this.#folder.checkLock();
        return conversations.save(id, change);
      },
      delete: (id) => conversations.delete(id),
      replace: (id, change) => conversations.replace(id, change),
      deleteOwned: (owner) => conversations.deleteOwned(owner),
    };
  }

  async open(): Promise<void> {
    await this.#folder.lock(this.log, () => this.onLost?.());
    this.#index = undefined;
    await this.#current();
  }

  close(): Promise<void> {
    return this.#folder.unlock();
  }

  async get(id: string): Promise<StoredTask | undefined> {
    const find = async () => {
      const entry = (await this.#current()).get(fileId(id));
      return entry && this.#read(entry);
    };
    const task = await find();
    if (task || this.#folder.isLocked) return task;
    // This is only a reader, and the server that has the folder may have written since it looked.
    this.#index = undefined;
    return find();
  }

  async save(task: StoredTask): Promise<void> {
    // As bytes, it waits for the disk outside the heap.
    const bytes = Buffer.from(stringifyJson(task));
    await this.#exclusive(task.id, async (_, old) => {
      const entry = fileEntry(task, bytes.length, old?.body);
      await this.#folder.write(entry.body, bytes);
      // Before the new one is in the index, from where it could be evicted.
      if (old) await this.#folder.remove(old.body);
      (await this.#current()).put(entry, bytes.length);
      await this.#current();
    });
  }

  /** Resolves once no revision of the task is left on the disk. */
  delete(id: string): Promise<void> {
    return this.#exclusive(id, async (index, entry) => {
      await this.#folder.purge(entry?.body);
      if (entry && index.get(entry.id) === entry) index.delete(entry);
    });
  }

  async list(owner: string, query: StoreQuery): Promise<TaskMatches> {
    return (await this.#current()).list(digest(owner), {
      ...query,
      contextId: query.contextId && digest(query.contextId),
    });
  }

  /** @internal */
  async search(query: TaskSearch): Promise<SearchMatches> {
    const [owner, contextId] = [query.owner, query.contextId].map((text) => (text === undefined ? text : digest(text)));
    return (await this.#current()).search({
      ...query,
      owner,
      contextId,
      skill: query.skill && skillDigest(query.skill),
    });
  }

  /** @internal */
  async counts(): Promise<StateCounts> {
    return (await this.#current()).counts();
  }

  async findByMessage(owner: string, messageId: string): Promise<string | undefined> {
    return (await this.#current()).findByMessage(digest(owner), digest(messageId));
  }

  async unfinished(): Promise<StoredTask[]> {
    const tasks: StoredTask[] = [];
    for await (const task of this.eachUnfinished()) tasks.push(task);
    return tasks;
  }

  /** @internal */
  async *eachUnfinished(): AsyncIterable<StoredTask> {
    const entries = (await this.#current()).unfinished();
    for (let at = 0; at < entries.length; at += READ_AHEAD) {
      const batch = entries.slice(at, at + READ_AHEAD);
      const files = await Promise.all(batch.map(({ body }) => this.#folder.read(body)));
      for (const [i, entry] of batch.entries()) {
        const task = await this.#parse(entry, files[i]);
        if (task) yield task;
      }
    }
  }

  async undelivered(): Promise<string[]> {
    return (await this.#current()).idsOf(({ undelivered }) => undelivered);
  }

  async unnotified(): Promise<string[]> {
    return (await this.#current()).idsOf(({ body }) => body.name.includes(UNNOTIFIED));
  }

  markDelivered(id: string): Promise<void> {
    return this.#exclusive(id, async (index, entry) => {
      if (!entry?.undelivered) return;
      const body = await this.#folder.markDelivered(entry.body);
      index.put({ ...entry, undelivered: false, body }, body.bytes);
      await this.#current();
    });
  }

  /** Changes a task, given its entry. Each save removes the one before, so two changes of one task must not overlap. */
  async #exclusive(
    id: string,
    change: (index: TaskIndex<TaskFile>, entry: IndexEntry<TaskFile> | undefined) => Promise<void>,
  ): Promise<void> {
    const key = fileId(id);
    const leave = await this.#saves.enter(key);
    try {
      const index = await this.#current();
      await change(index, index.get(key));
    } finally {
      leave();
    }
  }

  /** The index, without the tasks that are past a limit. Only the server that has the folder deletes any. */
  async #current(): Promise<TaskIndex<TaskFile>> {
    this.#index ??= this.#scan();
    const index = await this.#index;
    const oldest = Date.now() - this.#maxAge;
    for (let entry = index.evict(oldest); entry; entry = index.evict(oldest)) {
      this.#folder.discard(entry.body);
    }
    return index;
  }

  async #scan(): Promise<TaskIndex<TaskFile>> {
    const entries = await this.#folder.scan();
    // A small heap keeps the folder from growing, and is no reason to delete what is there.
    const room = Math.max(entries.length, Math.floor(heapFor("index") / ENTRY_BYTES));
    const maxCount = this.#maxTasks ?? Math.min(MAX_TASKS, room);
    const index = new TaskIndex<TaskFile>({ maxCount, maxBytes: this.#maxBytes });
    for (const entry of entries) index.put(entry, entry.body.bytes);
    return index;
  }

  async #read(entry: IndexEntry<TaskFile>): Promise<StoredTask | undefined> {
    return this.#parse(entry, await this.#folder.read(entry.body));
  }

  async #parse(entry: IndexEntry<TaskFile>, bytes: Buffer | undefined): Promise<StoredTask | undefined> {
    const task = bytes && tryJson(new TextDecoder().decode(bytes));
    if (isObject(task)) checkFormat(task.format as number, this.#folder.pathOf(entry.body));
    if (isTask(task)) {
      if (!entry.undelivered) delete task.undelivered;
      return task;
    }
    // A revision that is being replaced or renamed is gone before the index knows.
    (await this.#saves.enter(entry.id))();
    const index = await this.#current();
    const now = index.get(entry.id);
    if (now !== entry) return now && this.#read(now);
    index.delete(entry);
    if (bytes) await this.#folder.setAside(entry.body);
    else this.#folder.discard(entry.body);
    return undefined;
  }
}
