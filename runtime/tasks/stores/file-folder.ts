import { existsSync } from "node:fs";
import { appendFile, mkdir, readFile, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { ToolnexusError } from "../../core/errors.js";
import { syncFolder, writeAtomic } from "../../core/files.js";
import { stringifyJson } from "../../core/json.js";
import { type FileLock, lockFile } from "../../core/lock.js";
import { Log } from "../../core/log.js";
import { messageOf } from "../../core/text.js";
import { LogWriter } from "./file-log.js";
import { DUE, FOLDER_FORMAT, FORMAT_FILE, type TaskFile } from "./file-names.js";
import { scanFolder } from "./file-scan.js";
import { type LogRecord, lineOf, unlessMissing } from "./file-segment.js";
import type { IndexEntry } from "./task-index.js";

/** A larger task has a file of its own, which is neither read at the start nor copied by compaction. */
const MAX_RECORD_BYTES = 16 * 1024;

/**
 * A file store's folder: its lock, and the bytes of its tasks, each in the log or in a file of its own. Only the
 * server that has the lock appends to the log, or clears anything away.
 */
export class TaskFolder {
  readonly #dir: string;
  #log = new Log();
  #onLost = () => {};
  #lock: FileLock | undefined;
  #lost = false;
  #writer: LogWriter | undefined;
  #formatStored: Promise<void> | undefined;
  #deleting: Promise<unknown> = Promise.resolve();

  constructor(dir: string) {
    this.#dir = dir;
  }

  get isLocked(): boolean {
    return this.#lock !== undefined;
  }

  /** Takes the folder for a server, since two on one folder would each run its tasks. */
  async lock(log: Log, onLost: () => void): Promise<void> {
    await this.#make();
    const advice = "Stop that one first, or use Redis to share tasks between processes.";
    const inUse = () =>
      new ToolnexusError("store", `Another server is using the task store in ${this.#dir}. ${advice}`);
    this.#lock = await lockFile(join(this.#dir, "server.lock"), { refusal: inUse, onLost: () => this.#lose() });
    this.#log = log;
    this.#onLost = onLost;
    this.#lost = false;
    this.#writer = new LogWriter(this.#dir, () => this.checkLock(), log);
  }

  async unlock(): Promise<void> {
    const writer = this.#writer;
    this.#writer = undefined;
    await writer?.close();
    const lock = this.#lock;
    this.#lock = undefined;
    await this.#deleting;
    await lock?.release();
  }

  /** Throws once the folder is another server's. */
  checkLock(): void {
    if (this.#lock && !this.#lock.isHeld()) this.#lose();
    if (this.#lost) throw new ToolnexusError("store", `This server has lost its lock on ${this.#dir}.`);
  }

  /** The latest revision of each task, oldest first. What a crash has left is cleared away. */
  async scan(): Promise<IndexEntry<TaskFile>[]> {
    await this.#make();
    const { entries, leftovers, segments, damaged } = await scanFolder(this.#dir);
    await this.#writer?.adopt(segments);
    for (const file of this.#lock?.isHeld() ? leftovers : []) {
      if (file.record) this.#drop(file.record);
      else await this.remove(file);
    }
    for (const record of damaged) await this.#setRecordAside(record);
    return entries;
  }

  pathOf({ name, record }: TaskFile): string {
    return record?.segment.path ?? join(this.#dir, name);
  }

  /** Gives `undefined` where its file is gone. */
  read(file: TaskFile): Promise<Buffer | undefined> {
    return file.record?.json() ?? readFile(this.pathOf(file)).catch(unlessMissing);
  }

  /** Resolves once `bytes` are on the disk. Where they went to the log, `file` is given its record. */
  async write(file: TaskFile, bytes: Buffer): Promise<void> {
    this.#formatStored ??= this.#storeFormat().catch((error) => {
      this.#formatStored = undefined;
      throw error;
    });
    await this.#formatStored;
    if (this.#writer && bytes.length <= MAX_RECORD_BYTES) {
      file.record = await this.#writer.append(lineOf(file.name, bytes));
      return;
    }
    this.checkLock();
    // Checked again at the last moment, since this process may have been frozen while it wrote.
    await writeAtomic(this.pathOf(file), bytes, () => this.checkLock());
  }

  /** Gives the file as it is afterwards. */
  async markDelivered(file: TaskFile): Promise<TaskFile> {
    const delivered = { ...file, name: file.name.replace(DUE, "") };
    this.checkLock();
    if (file.record) {
      file.record.markDelivered();
      this.#writer?.changed(file.record.segment);
    } else await rename(this.pathOf(file), this.pathOf(delivered));
    return delivered;
  }

  /** Removes a revision at once. What cannot be removed now is found again at the next start. */
  async remove(file: TaskFile): Promise<void> {
    if (file.record) this.#erase(file.record);
    else await rm(this.pathOf(file), { force: true }).catch(() => {});
  }

  /**
   * Removes a task's last revision in the background. The removal of the one before must be on the disk first, or a
   * power cut could bring that back, and a task that has ended would run again.
   */
  discard(file: TaskFile): void {
    const writer = this.#writer;
    writer?.afterTidy(() => {
      if (file.record) {
        file.record.drop();
        writer.changed(file.record.segment);
      } else {
        // One file at a time, so that a backlog of old tasks holds nothing up.
        this.#deleting = this.#deleting.then(() => (this.#lock?.isHeld() ? this.remove(file) : undefined));
      }
    });
  }

  /** Resolves once neither `file` nor anything that was discarded is on the disk, and rejects where that fails. */
  async purge(file: TaskFile | undefined): Promise<void> {
    const sync = () => this.#writer?.tidy() ?? file?.record?.segment.sync() ?? syncFolder(this.#dir);
    // Earlier revisions go first, as for `discard`.
    await sync();
    await this.#deleting;
    this.checkLock();
    if (file?.record) this.#erase(file.record);
    else if (file) await rm(this.pathOf(file), { force: true });
    await sync();
  }

  /** Moves what is damaged out of the way, and reports it. */
  async setAside(file: TaskFile): Promise<void> {
    if (file.record) return this.#setRecordAside(file.record);
    if (!this.#lock?.isHeld()) return;
    const path = this.pathOf(file);
    await rename(path, `${path}.damaged`).catch(() => {});
    this.#log.report(`A task's file is damaged, and was set aside as ${path}.damaged`);
  }

  async #setRecordAside(record: LogRecord): Promise<void> {
    if (!this.#lock?.isHeld()) return;
    const path = `${record.segment.path}.damaged`;
    const copy = async () =>
      appendFile(path, `${(await record.line())?.toString("latin1")}\n`, { encoding: "latin1", mode: 0o600 });
    const fate = await copy().then(
      () => `was set aside in ${path}`,
      (error) => `could not be set aside: ${messageOf(error)}`,
    );
    this.#erase(record);
    this.#log.report(`A task's record is damaged or was cut short by a crash, and ${fate}`);
  }

  #drop(record: LogRecord): void {
    record.drop();
    this.#writer?.changed(record.segment);
  }

  #erase(record: LogRecord): void {
    this.#drop(record);
    try {
      record.segment.eraseStale();
    } catch {
      // The writer tries again, and reports it.
    }
  }

  async #make(): Promise<void> {
    const made = await mkdir(this.#dir, { recursive: true, mode: 0o700 });
    // A user may be allowed to add to a folder and not to open it.
    if (made) await syncFolder(dirname(made)).catch(() => {});
  }

  /** Not before the first write, so that a folder on a full disk can be opened. */
  async #storeFormat(): Promise<void> {
    const path = join(this.#dir, FORMAT_FILE);
    if (!existsSync(path)) await writeAtomic(path, stringifyJson({ format: FOLDER_FORMAT }));
  }

  #lose(): void {
    if (this.#lost) return;
    this.#lost = true;
    this.#log.report(`This server has lost its lock on ${this.#dir}, and stops. Another may be using that folder.`);
    this.#onLost();
  }
}
