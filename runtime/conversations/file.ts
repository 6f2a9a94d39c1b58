import { type FileHandle, mkdir, open, opendir, rm, stat, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { ConfigError, ToolnexusError } from "../core/errors.js";
import { MiB } from "../core/limits.js";
import { lockFile } from "../core/lock.js";
import { checkOptions, checkPositive } from "../core/options.js";
import { Queues } from "../core/queues.js";
import { messageOf, oneLine } from "../core/text.js";
import { Log, lineOf } from "./log.js";
import { checkSize, MAX_CONVERSATION_BYTES, Recent } from "./recent.js";
import type { Conversation, ConversationChange, ConversationStore } from "./store.js";

/** The limits of a `FileConversationStore`. */
export interface FileConversationOptions {
  /** A conversation is deleted this many milliseconds after its last save. Default: 30 days. */
  maxAge?: number | undefined;
  /** The largest file of one conversation. A save past it fails. Default: 256 MiB. */
  maxBytes?: number | undefined;
}

const HOUR = 3_600_000;
const OWN_FILE = /^[\da-f]{64}\.jsonl(\.lock)?$/;

/** Conversations in a folder on a local disk, which several processes may share. A save is on disk when it resolves. */
export class FileConversationStore implements ConversationStore {
  readonly #dir: string;
  readonly #maxAge: number;
  readonly #maxBytes: number;
  // What was read before is not read again, so a turn costs the same however long the conversation is.
  readonly #logs = new Recent<Log>(1000, 64 * MiB);
  readonly #queues = new Queues();
  #nextSweep = 0;

  constructor(dir: string, options: FileConversationOptions = {}) {
    if (typeof dir !== "string" || dir === "") throw new ConfigError("usage", "A file store needs a folder.");
    checkOptions(options, ["maxAge", "maxBytes"], "FileConversationStore");
    const { maxAge = 30 * 24 * HOUR, maxBytes = MAX_CONVERSATION_BYTES } = options;
    checkPositive({ maxAge, maxBytes });
    this.#dir = resolve(dir);
    this.#maxAge = maxAge;
    this.#maxBytes = maxBytes;
  }

  async load(id: string): Promise<Conversation | undefined> {
    const read = async (file: FileHandle, log: Log) => {
      const { size, mtimeMs } = await file.stat();
      if (this.#isOld(mtimeMs)) return void (await this.delete(id));
      await log.catchUp(file, size);
      const { version, messages, state } = log;
      return version === 0 ? undefined : { version, messages: [...messages], state: JSON.parse(state) };
    };
    return this.#withLog(id, "r", read).catch((error) => {
      if (Object(error).code !== "ENOENT") throw this.#failure(error);
      return undefined;
    });
  }

  async save(id: string, change: ConversationChange): Promise<boolean> {
    const { line, stamp } = lineOf(change);
    const write = async (file: FileHandle, log: Log) => {
      await log.catchUp(file, (await file.stat()).size);
      if (log.version !== change.version) return false;
      checkSize(log.bytes + line.length, this.#maxBytes);
      // One call, since only that is atomic.
      const { bytesWritten } = await file.write(line);
      if (bytesWritten < line.length) throw new Error("the disk is full");
      await file.datasync();
      if (change.version === 0) await this.#syncFolder();
      return (await log.catchUp(file, (await file.stat()).size)).includes(stamp);
    };
    const saved = await this.#inFolder(() => this.#withLog(id, "a+", write));
    this.#sweep().catch(() => {});
    return saved;
  }

  lock(id: string, context: { signal: AbortSignal }): Promise<() => Promise<void>> {
    return this.#inFolder(() => lockFile(`${this.#pathOf(id)}.lock`, context));
  }

  /** Deletes a conversation. */
  async delete(id: string): Promise<void> {
    await rm(this.#pathOf(id), { force: true });
  }

  /** An id can be any text, and file systems differ on letter case, so the name is its hash. */
  #pathOf(id: string): string {
    const hash = process.getBuiltinModule("node:crypto").createHash("sha256").update(id, "utf16le");
    return join(this.#dir, `${hash.digest("hex")}.jsonl`);
  }

  async #withLog<T>(id: string, flags: string, work: (file: FileHandle, log: Log) => Promise<T>): Promise<T> {
    const leave = await this.#queues.enter(id);
    const path = this.#pathOf(id);
    const log = this.#logs.get(id) ?? new Log(path);
    // It is put back only after work that left it whole.
    this.#logs.delete(id);
    let file: FileHandle | undefined;
    try {
      file = await open(path, flags, 0o600);
      const result = await work(file, log);
      this.#logs.set(id, log);
      return result;
    } finally {
      leave();
      await file?.close();
    }
  }

  async #inFolder<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work().catch(async (error) => {
        if (Object(error).code !== "ENOENT") throw error;
        await mkdir(this.#dir, { recursive: true, mode: 0o700 });
        return work();
      });
    } catch (error) {
      throw this.#failure(error);
    }
  }

  /** Makes a new file's name last through a power cut. Windows cannot, and does not need to. */
  async #syncFolder(): Promise<void> {
    const folder = await open(this.#dir, "r").catch(() => undefined);
    await folder?.sync().catch(() => {});
    await folder?.close();
  }

  #failure(cause: unknown): ToolnexusError {
    if (cause instanceof ToolnexusError) return cause;
    const message = `Cannot use the conversations in ${oneLine(this.#dir)}: ${oneLine(messageOf(cause))}.`;
    return new ToolnexusError("store", message, { cause });
  }

  #isOld(savedAt: number): boolean {
    return Date.now() - savedAt > this.#maxAge;
  }

  /** Deletes expired files. A marker spares processes that start often from walking the folder each time. */
  async #sweep(): Promise<void> {
    if (Date.now() < this.#nextSweep) return;
    const every = Math.min(HOUR, this.#maxAge);
    this.#nextSweep = Date.now() + every;
    const marker = join(this.#dir, "swept");
    const last = await stat(marker).catch(() => undefined);
    if (last && Date.now() - last.mtimeMs < every) return;
    await writeFile(marker, new Date().toISOString());
    for await (const { name } of await opendir(this.#dir)) {
      const path = join(this.#dir, name);
      const found = OWN_FILE.test(name) && (await stat(path).catch(() => undefined));
      if (found && this.#isOld(found.mtimeMs)) await rm(path, { force: true });
    }
  }
}
