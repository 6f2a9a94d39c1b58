import { existsSync } from "node:fs";
import { type FileHandle, mkdir, open, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { ConfigError, ToolnexusError } from "../../core/errors.js";
import { isMissing, syncFolder, writeAtomic } from "../../core/files.js";
import { parseJson } from "../../core/json.js";
import { KeyedMutex } from "../../core/keyed-mutex.js";
import { MiB } from "../../core/limits.js";
import { lockFile } from "../../core/lock.js";
import { LruMap } from "../../core/lru-map.js";
import { heapFor } from "../../core/memory.js";
import { checkOptions, type OptionTable } from "../../core/options.js";
import { messageOf, oneLine } from "../../core/text.js";
import { ConversationFolder } from "./folder.js";
import { ConversationLog, isOwnedBy, lineOf } from "./log.js";
import {
  type Conversation,
  type ConversationChange,
  type ConversationStore,
  checkSize,
  MAX_CONVERSATION_BYTES,
} from "./store.js";

/** The limits of a `FileConversationStore`. */
export interface FileConversationOptions {
  /** A conversation is deleted this many milliseconds after its last save. Default: 30 days. */
  maxAge?: number | undefined;
  /** The largest file of one conversation. A save past it fails. Default: 256 MiB. */
  maxBytes?: number | undefined;
  /** For the whole folder. Past it nothing is deleted: runs under way finish, and new prompts fail. Default: 8 GiB. */
  maxTotalBytes?: number | undefined;
}

const OPTIONS: OptionTable<FileConversationOptions> = {
  maxAge: "positive",
  maxBytes: "positive",
  maxTotalBytes: "positive",
};

/** Conversations in a folder on a local disk, which several processes may share. A save is on disk when it resolves. */
export class FileConversationStore implements ConversationStore {
  readonly #dir: string;
  readonly #folder: ConversationFolder;
  readonly #maxBytes: number;
  // What was read before is not read again, so a turn costs the same however long the conversation is.
  readonly #logs = new LruMap<string, ConversationLog>({
    maxCount: 1000,
    maxBytes: Math.min(64 * MiB, heapFor("stored")),
  });
  readonly #mutex = new KeyedMutex();

  constructor(dir: string, options: FileConversationOptions = {}) {
    if (typeof dir !== "string" || dir === "") throw new ConfigError("usage", "A file store needs a folder.");
    checkOptions(options, OPTIONS, "FileConversationStore");
    const { maxAge = 30 * 24 * 3_600_000, maxBytes = MAX_CONVERSATION_BYTES, maxTotalBytes = 8192 * MiB } = options;
    this.#dir = resolve(dir);
    this.#folder = new ConversationFolder(this.#dir, maxAge, maxTotalBytes);
    this.#maxBytes = maxBytes;
  }

  async load(id: string): Promise<Conversation | undefined> {
    const read = async (file: FileHandle, log: ConversationLog) => {
      const { size, mtimeMs } = await file.stat();
      if (this.#folder.isOld(mtimeMs)) {
        await this.delete(id);
        return undefined;
      }
      await log.catchUp(file, size);
      const { version, messages, state } = log;
      return version === 0 ? undefined : { version, messages: [...messages], state: parseJson(state) };
    };
    return this.#withLog(id, "r", read).catch((error) => {
      if (!isMissing(error)) throw this.#failure(error);
      return undefined;
    });
  }

  async save(id: string, change: ConversationChange): Promise<boolean> {
    const { line, stamp } = lineOf(change);
    const write = async (file: FileHandle, log: ConversationLog) => {
      await log.catchUp(file, (await file.stat()).size);
      if (log.version !== change.version) return false;
      checkSize(log.bytes + line.length, this.#maxBytes);
      // One call, since only that is atomic.
      const { bytesWritten } = await file.write(line);
      if (bytesWritten < line.length) throw new Error("the disk is full");
      this.#folder.add(line.length);
      await file.datasync();
      if (change.version === 0) await syncFolder(this.#dir);
      const { size } = await file.stat();
      return log.catchUp(file, size, { stamp, append: change.append });
    };
    if (change.append.some(({ role }) => role === "user")) await this.#folder.checkRoom(line.length);
    const saved = await this.#inFolder(() => this.#withLog(id, "a+", write));
    this.#folder.sweepIfDue();
    return saved;
  }

  async lock(id: string, { signal }: { signal: AbortSignal }): Promise<() => Promise<void>> {
    return (await this.#inFolder(() => lockFile(`${this.#pathOf(id)}.lock`, { signal }))).release;
  }

  /** Deletes a conversation. */
  async delete(id: string): Promise<void> {
    this.#logs.delete(id);
    await rm(this.#pathOf(id), { force: true });
    if (existsSync(this.#dir)) await syncFolder(this.#dir);
  }

  /** @internal */
  async replace(id: string, change: ConversationChange): Promise<void> {
    this.#logs.delete(id);
    await this.#inFolder(() => writeAtomic(this.#pathOf(id), lineOf(change).line));
  }

  /** @internal */
  async deleteOwned(owner: string): Promise<number> {
    if (!existsSync(this.#dir)) return 0;
    let deleted = 0;
    for await (const path of this.#folder.files()) {
      const file = await open(path, "r").catch((error) => {
        if (!isMissing(error)) throw this.#failure(error);
      });
      if (!(file && (await isOwnedBy(file, owner).finally(() => file.close())))) continue;
      await rm(path, { force: true });
      deleted++;
    }
    for (const [id] of this.#logs) if (!existsSync(this.#pathOf(id))) this.#logs.delete(id);
    await syncFolder(this.#dir);
    return deleted;
  }

  /** An id can be any text, and file systems differ on letter case, so the name is its hash. */
  #pathOf(id: string): string {
    const hash = process.getBuiltinModule("node:crypto").createHash("sha256").update(id, "utf16le");
    return join(this.#dir, `${hash.digest("hex")}.jsonl`);
  }

  async #withLog<T>(
    id: string,
    flags: string,
    work: (file: FileHandle, log: ConversationLog) => Promise<T>,
  ): Promise<T> {
    const leave = await this.#mutex.enter(id);
    const path = this.#pathOf(id);
    // It is put back only after work that left it whole.
    const log = this.#logs.delete(id) ?? new ConversationLog(path);
    let file: FileHandle | undefined;
    try {
      file = await open(path, flags, 0o600);
      const result = await work(file, log);
      this.#logs.set(id, log, log.bytes);
      return result;
    } finally {
      leave();
      await file?.close();
    }
  }

  async #inFolder<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work().catch(async (error) => {
        if (!isMissing(error)) throw error;
        await mkdir(this.#dir, { recursive: true, mode: 0o700 });
        return work();
      });
    } catch (error) {
      throw this.#failure(error);
    }
  }

  #failure(cause: unknown): ToolnexusError {
    if (cause instanceof ToolnexusError) return cause;
    const message = `Cannot use the conversations in ${oneLine(this.#dir)}: ${oneLine(messageOf(cause))}.`;
    return new ToolnexusError("store", message, { cause });
  }
}
