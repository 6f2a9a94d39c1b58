import { existsSync } from "node:fs";
import { appendFile, mkdir, readFile, rename, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { ConfigError, ToolnexusError } from "../../core/errors.js";
import { isMissing, syncFolder, writeAtomic } from "../../core/files.js";
import { isObject, stringifyJson, tryJson } from "../../core/json.js";
import { KeyedMutex } from "../../core/keyed-mutex.js";
import { type FileLock, lockFile } from "../../core/lock.js";
import { Log } from "../../core/log.js";
import { heapFor } from "../../core/memory.js";
import { checkOptions, type OptionTable } from "../../core/options.js";
import { messageOf } from "../../core/text.js";
import { FileConversationStore } from "../../loop/conversations/file.js";
import type { ConversationStore } from "../../loop/conversations/store.js";
import { LogWriter } from "./file-log.js";
import {
  DUE,
  digest,
  FOLDER_FORMAT,
  FORMAT_FILE,
  fileEntry,
  fileId,
  skillDigest,
  type TaskFile,
  UNNOTIFIED,
} from "./file-names.js";
import { scanFolder } from "./file-scan.js";
import { type LogRecord, lineOf } from "./file-segment.js";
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
const ENTRY_BYTES = 700;
/** A larger task has a file of its own, which is neither read at the start nor copied by compaction. */
const MAX_RECORD_BYTES = 16 * 1024;

/** How many files are read ahead at the start. Their bytes are outside the heap until each is parsed. */
const READ_AHEAD = 8;

function isTask(value: unknown): value is StoredTask {
  return isObject(value) && typeof value.id === "string" && isObject(value.status);
}

/**
 * Keeps tasks and conversations in a folder, so that they outlast the process. One server uses a folder at a time.
 */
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
  readonly #dir: string;
  readonly #maxAge: number;
  readonly #maxBytes: number;
  readonly #maxTasks: number | undefined;
  readonly #saves = new KeyedMutex();
  #index: Promise<TaskIndex<TaskFile>> | undefined;
  #lock: FileLock | undefined;
  /** Only the server that has the folder appends to its log. */
  #writer: LogWriter | undefined;
  #formatStored: Promise<void> | undefined;
  #lost = false;
  #deleting: Promise<unknown> = Promise.resolve();

  constructor(dir: string, options: FileTaskStoreOptions = {}) {
    if (typeof dir !== "string" || dir === "") throw new ConfigError("usage", "FileTaskStore needs a folder's path.");
    checkOptions(options, OPTIONS, "FileTaskStore");
    this.#dir = resolve(dir);
    this.#maxAge = options.maxAge ?? 7 * DAY;
    this.#maxTasks = options.maxTasks;
    this.#maxBytes = options.maxBytes ?? MAX_DURABLE_BYTES;
    this.maxPausedBytes = this.#maxBytes;
    this.logs = fileLogs(this.#dir, () => this.#checkLock());
    const conversations = new FileConversationStore(join(this.#dir, "conversations"), {
      maxBytes: maxServedConversation(),
    });
    this.conversations = {
      load: (id) => conversations.load(id),
      lock: (id, context) => conversations.lock(id, context),
      save: async (id, change) => {
        this.#checkLock();
        return conversations.save(id, change);
      },
      delete: (id) => conversations.delete(id),
      replace: (id, change) => conversations.replace(id, change),
      deleteOwned: (owner) => conversations.deleteOwned(owner),
    };
  }

  async open(): Promise<void> {
    await mkdir(this.#dir, { recursive: true, mode: 0o700 });
    const advice = "Stop that one first, or use Redis to share tasks between processes.";
    const inUse = () =>
      new ToolnexusError("store", `Another server is using the task store in ${this.#dir}. ${advice}`);
    // Two servers on one folder would each run its tasks.
    this.#lock = await lockFile(join(this.#dir, "server.lock"), { refusal: inUse, onLost: () => this.#lose() });
    this.#lost = false;
    this.#writer = new LogWriter(this.#dir, () => this.#checkLock(), this.log);
    this.#index = undefined;
    await this.#current();
  }

  async close(): Promise<void> {
    const writer = this.#writer;
    this.#writer = undefined;
    await writer?.close();
    const lock = this.#lock;
    this.#lock = undefined;
    await this.#deleting;
    await lock?.release();
  }

  async get(id: string): Promise<StoredTask | undefined> {
    const find = async () => {
      const entry = (await this.#current()).get(fileId(id));
      return entry && this.#read(entry);
    };
    const task = await find();
    if (task || this.#lock) return task;
    // This is only a reader, and the server that has the folder may have written since it looked.
    this.#index = undefined;
    return find();
  }

  async save(task: StoredTask): Promise<void> {
    // As bytes, it waits for the disk outside the heap.
    const bytes = Buffer.from(stringifyJson(task));
    const entry = fileEntry(task, bytes.length);
    // Each save removes the one before, so two of one task must not overlap.
    const leave = await this.#saves.enter(entry.id);
    try {
      await this.#current();
      await this.#write(entry.body, bytes);
      const old = (await this.#current()).put(entry, bytes.length)?.body;
      if (old && (old.record || entry.body.record || old.name !== entry.body.name)) await this.#remove(old);
      await this.#current();
    } finally {
      leave();
    }
  }

  /** Resolves once no revision of the task is left on the disk. */
  async delete(id: string): Promise<void> {
    const leave = await this.#saves.enter(fileId(id));
    try {
      const index = await this.#current();
      const entry = index.get(fileId(id));
      this.#checkLock();
      // Earlier revisions go first, or a crash could bring one back.
      await this.#deleting;
      if (entry?.body.record) this.#erase(entry.body.record);
      else if (entry) await rm(join(this.#dir, entry.body.name), { force: true });
      if (entry && index.get(entry.id) === entry) index.delete(entry);
      await (this.#writer?.tidy() ?? entry?.body.record?.segment.sync() ?? syncFolder(this.#dir));
    } finally {
      leave();
    }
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
      const files = await Promise.all(batch.map((entry) => this.#bytesOf(entry)));
      for (const [i, entry] of batch.entries()) {
        const task = await this.#parse(entry, files[i]);
        if (task) yield task;
      }
    }
  }

  async #write(file: TaskFile, bytes: Buffer): Promise<void> {
    this.#formatStored ??= this.#storeFormat().catch((error) => {
      this.#formatStored = undefined;
      throw error;
    });
    await this.#formatStored;
    if (this.#writer && bytes.length <= MAX_RECORD_BYTES) {
      file.record = await this.#writer.append(lineOf(file.name, bytes));
      return;
    }
    this.#checkLock();
    // Checked again at the last moment, since this process may have been frozen while it wrote.
    await writeAtomic(join(this.#dir, file.name), bytes, () => this.#checkLock());
  }

  /** Not before the first write, so that a folder on a full disk can be opened. */
  async #storeFormat(): Promise<void> {
    const path = join(this.#dir, FORMAT_FILE);
    if (!existsSync(path)) await writeAtomic(path, stringifyJson({ format: FOLDER_FORMAT }));
  }

  /** Throws once the folder is another server's. */
  #checkLock(): void {
    if (this.#lock && !this.#lock.isHeld()) this.#lose();
    if (this.#lost) throw new ToolnexusError("store", `This server has lost its lock on ${this.#dir}.`);
  }

  #lose(): void {
    if (this.#lost) return;
    this.#lost = true;
    this.log.report(`This server has lost its lock on ${this.#dir}, and stops. Another may be using that folder.`);
    this.onLost?.();
  }

  async undelivered(): Promise<string[]> {
    return (await this.#current()).idsOf(({ undelivered }) => undelivered);
  }

  async unnotified(): Promise<string[]> {
    return (await this.#current()).idsOf(({ body }) => body.name.includes(UNNOTIFIED));
  }

  async markDelivered(id: string): Promise<void> {
    const leave = await this.#saves.enter(fileId(id));
    try {
      const index = await this.#current();
      const entry = index.get(fileId(id));
      if (!entry?.undelivered) return;
      const name = entry.body.name.replace(DUE, "");
      this.#checkLock();
      const { record } = entry.body;
      if (record) {
        record.markDelivered();
        this.#writer?.changed(record.segment);
      } else await rename(join(this.#dir, entry.body.name), join(this.#dir, name));
      index.put({ ...entry, undelivered: false, body: { ...entry.body, name } }, entry.body.bytes);
      await this.#current();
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
      this.#discard(entry.body);
    }
    return index;
  }

  async #scan(): Promise<TaskIndex<TaskFile>> {
    await mkdir(this.#dir, { recursive: true, mode: 0o700 });
    const { entries, leftovers, segments, damaged } = await scanFolder(this.#dir);
    await this.#writer?.adopt(segments);
    for (const file of leftovers) this.#discard(file);
    for (const record of damaged) await this.#setAside(record);
    // A small heap keeps the folder from growing, and is no reason to delete what is there.
    const room = Math.max(entries.length, Math.floor(heapFor("index") / ENTRY_BYTES));
    const maxCount = this.#maxTasks ?? Math.min(MAX_TASKS, room);
    const index = new TaskIndex<TaskFile>({ maxCount, maxBytes: this.#maxBytes });
    for (const entry of entries) index.put(entry, entry.body.bytes);
    return index;
  }

  async #read(entry: IndexEntry<TaskFile>): Promise<StoredTask | undefined> {
    return this.#parse(entry, await this.#bytesOf(entry));
  }

  #bytesOf({ body }: IndexEntry<TaskFile>): Promise<Buffer | undefined> {
    if (body.record) return body.record.json();
    return readFile(join(this.#dir, body.name)).catch((error) => {
      if (!isMissing(error)) throw error;
      return undefined;
    });
  }

  async #parse(entry: IndexEntry<TaskFile>, bytes: Buffer | undefined): Promise<StoredTask | undefined> {
    const { name, record } = entry.body;
    const path = record?.segment.path ?? join(this.#dir, name);
    const task = bytes && tryJson(new TextDecoder().decode(bytes));
    if (isObject(task)) checkFormat(task.format as number, path);
    if (isTask(task)) {
      if (!entry.undelivered) delete task.undelivered;
      return task;
    }
    // A file that is being renamed is gone before the index knows.
    (await this.#saves.enter(entry.id))();
    const index = await this.#current();
    const now = index.get(entry.id);
    if (now !== entry) return now && this.#read(now);
    index.delete(entry);
    if (record && bytes) await this.#setAside(record);
    else if (record) this.#discard(entry.body);
    else if (bytes && this.#lock?.isHeld()) {
      await rename(path, `${path}.damaged`).catch(() => {});
      this.log.report(`A task's file is damaged, and was set aside as ${path}.damaged`);
    }
    return undefined;
  }

  /** Takes a damaged line out of the log, and keeps it beside that. */
  async #setAside(record: LogRecord): Promise<void> {
    if (!this.#lock?.isHeld()) return;
    const path = `${record.segment.path}.damaged`;
    const copy = async () =>
      appendFile(path, `${(await record.line())?.toString("latin1")}\n`, { encoding: "latin1", mode: 0o600 });
    const fate = await copy().then(
      () => `was set aside in ${path}`,
      (error) => `could not be set aside: ${messageOf(error)}`,
    );
    this.#erase(record);
    this.log.report(`A task's record is damaged or was cut short by a crash, and ${fate}`);
  }

  /** Removes a task in the background, one file at a time, so that a backlog of old tasks holds nothing up. */
  #discard(file: TaskFile): void {
    if (!this.#lock) return;
    if (file.record) {
      file.record.drop();
      this.#writer?.changed(file.record.segment);
    } else this.#deleting = this.#deleting.then(() => (this.#lock?.isHeld() ? this.#remove(file) : undefined));
  }

  /** What cannot be removed now is found again at the next start. */
  async #remove({ name, record }: TaskFile): Promise<void> {
    if (record) this.#erase(record);
    else await rm(join(this.#dir, name), { force: true }).catch(() => {});
  }

  #erase(record: LogRecord): void {
    record.drop();
    this.#writer?.changed(record.segment);
    try {
      record.segment.eraseStale();
    } catch {
      // The writer tries again, and reports it.
    }
  }
}
