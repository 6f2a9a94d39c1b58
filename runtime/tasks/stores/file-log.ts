import { writeFileSync } from "node:fs";
import { type FileHandle, open, readFile, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { mapConcurrently } from "../../core/concurrently.js";
import { syncFolder } from "../../core/files.js";
import type { Log } from "../../core/log.js";
import { endOfTurn } from "../../core/turn.js";
import { isDelivered, LogRecord, Segment, segmentName, segmentNumber } from "./file-segment.js";

/** A segment of this size is sealed, and the next is begun. */
const SEGMENT_BYTES = 512 * 1024;
/** How long changed segments gather before they are tidied. */
const TIDY_MS = 100;
/** How many segments are tidied at once, which is enough to keep up with a busy server. */
const TIDY_AT_ONCE = 8;
const LINE_BREAK = Buffer.from("\n");

interface Append {
  line: Buffer;
  resolve(record: LogRecord): void;
  reject(error: unknown): void;
}

/** The segment that is being appended to. */
interface Head {
  segment: Segment;
  file: FileHandle;
  size: number;
}

const isSparse = (segment: Segment) => segment.liveBytes < SEGMENT_BYTES / 2;

/**
 * Appends to a folder's segments for the server that has its lock. All lines that are waiting share one write and one
 * sync (group commit). A sealed segment that is less than half full is compacted: its records are appended again, and
 * it is deleted.
 */
export class LogWriter {
  readonly #dir: string;
  readonly #checkLock: () => void;
  readonly #log: Log;
  readonly #waiting: Append[] = [];
  #untidy = new Set<Segment>();
  readonly #afterTidy: (() => void)[] = [];
  #head: Head | undefined;
  #lastNumber = 0;
  #committing: Promise<void> | undefined;
  #tidying: Promise<unknown> = Promise.resolve();
  /** The pass that has yet to begin, which all who ask meanwhile share. */
  #nextTidy: Promise<void> | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #closing = false;

  /** `checkLock` throws once the folder is another server's. */
  constructor(dir: string, checkLock: () => void, log: Log) {
    this.#dir = dir;
    this.#checkLock = checkLock;
    this.#log = log;
  }

  /** Takes over the segments of earlier servers, oldest first. None is appended to, so a torn end harms no later line. */
  async adopt(segments: Segment[]): Promise<void> {
    // The first pass syncs them all, since a server that was killed may not have synced what it erased.
    for (const segment of segments) this.#untidy.add(segment);
    const last = segments.at(-1);
    this.#lastNumber = segmentNumber(basename(last?.path ?? ""));
    // Nor its last lines, and what they replace is about to be erased.
    await last?.sync();
  }

  /** Resolves once `line` is on the disk. */
  append(line: Buffer): Promise<LogRecord> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ line, resolve, reject });
      this.#committing ??= this.#commitAll();
    });
  }

  /** Has a segment tidied soon: its stale lines erased, its changes synced, and its room given back. */
  changed(segment: Segment): void {
    this.#untidy.add(segment);
    this.#tidySoon();
  }

  /** Calls `next` soon, once no line that is stale by now, and no file that has been removed, is on the disk. */
  afterTidy(next: () => void): void {
    this.#afterTidy.push(next);
    this.#tidySoon();
  }

  /** Resolves once the same holds, and does not wait for more changes to gather. */
  tidy(): Promise<void> {
    this.#nextTidy ??= this.#tidying.then(() => {
      this.#nextTidy = undefined;
      return this.#tidyAll();
    });
    this.#tidying = this.#nextTidy.catch(() => {});
    return this.#nextTidy;
  }

  async close(): Promise<void> {
    this.#closing = true;
    clearTimeout(this.#timer);
    await this.#tidying;
    await this.#committing;
    await this.#seal();
    // What is left is found again at the next start.
    do await this.tidy().catch(() => this.#untidy.clear());
    while (this.#untidy.size > 0);
  }

  #tidySoon(): void {
    if (this.#timer || this.#closing) return;
    this.#timer = setTimeout(async () => {
      await this.tidy().catch((error) => this.#log.fault("The task store could not be tidied", error));
      this.#timer = undefined;
      if (this.#untidy.size > 0 || this.#afterTidy.length > 0) this.#tidySoon();
    }, TIDY_MS).unref();
  }

  async #commitAll(): Promise<void> {
    do {
      // Those who were just answered may have their next lines by then.
      await endOfTurn();
      let room = SEGMENT_BYTES - (this.#head?.size ?? 0);
      const last = this.#waiting.findIndex(({ line }) => {
        room -= line.length;
        return room <= 0;
      });
      const batch = this.#waiting.splice(0, last + 1 || this.#waiting.length);
      try {
        await this.#commit(batch);
        if (room <= 0) await this.#seal();
      } catch (error) {
        await this.#seal();
        for (const { reject } of batch) reject(error);
      }
    } while (this.#waiting.length > 0);
    this.#committing = undefined;
  }

  async #commit(batch: Append[]): Promise<void> {
    this.#checkLock();
    const head = this.#head ?? (await this.#begin());
    try {
      writeFileSync(head.file.fd, Buffer.concat(batch.flatMap(({ line }) => [LINE_BREAK, line, LINE_BREAK])));
      await head.file.datasync();
    } catch (error) {
      // What was refused must not be found at the next start.
      await head.file.truncate(head.size).catch(() => {});
      throw error;
    }
    // Checked again, since this process may have been frozen while it wrote.
    this.#checkLock();
    for (const { line, resolve } of batch) {
      resolve(new LogRecord(head.segment, head.size + 1, line.length));
      head.size += line.length + 2;
    }
  }

  async #begin(): Promise<Head> {
    // By the clock, so that no name comes twice even in a folder that has been empty.
    this.#lastNumber = Math.max(this.#lastNumber + 1, Date.now());
    const segment = new Segment(join(this.#dir, segmentName(this.#lastNumber)));
    const file = await open(segment.path, "wx", 0o600);
    segment.fd = file.fd;
    this.#head = { segment, file, size: 0 };
    await syncFolder(this.#dir);
    return this.#head;
  }

  async #seal(): Promise<void> {
    if (!this.#head) return;
    const { segment, file } = this.#head;
    this.#head = segment.fd = undefined;
    this.changed(segment);
    await file.close().catch(() => {});
  }

  async #tidyAll(): Promise<void> {
    const segments = [...this.#untidy];
    this.#untidy = new Set();
    const waiting = this.#afterTidy.splice(0);
    const errors: unknown[] = [];
    await mapConcurrently(segments, TIDY_AT_ONCE, (segment) =>
      this.#tidyOne(segment).catch((error) => {
        errors.push(error);
        this.#untidy.add(segment);
      }),
    );
    await syncFolder(this.#dir).catch((error) => errors.push(error));
    // Even after an error, since on a full disk what they remove makes the room.
    for (const next of waiting) next();
    if (errors.length > 0) throw errors[0];
  }

  async #tidyOne(segment: Segment): Promise<void> {
    const sealed = segment.fd === undefined;
    // On a full disk there is no room for the copies, and the segment stays.
    if (sealed && isSparse(segment) && !this.#closing) await this.#moveRecords(segment).catch(() => {});
    this.#checkLock();
    if (sealed && segment.records.size === 0) return rm(segment.path, { force: true });
    await segment.sync();
  }

  async #moveRecords(segment: Segment): Promise<void> {
    if (segment.records.size === 0) return;
    const bytes = await readFile(segment.path);
    const move = async (record: LogRecord) => {
      const line = bytes.subarray(record.offset, record.offset + record.length);
      const copy = await this.append(line);
      if (!segment.records.has(record)) {
        copy.drop();
        this.changed(copy.segment);
        return copy.segment.eraseStale();
      }
      record.moveTo(copy);
      if (record.marked && !isDelivered(line)) record.markDelivered();
    };
    await Promise.allSettled([...segment.records].map(move));
  }
}
