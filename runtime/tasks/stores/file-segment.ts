// A segment is one file of the log that small tasks share. Each record is a line:
//
//   <checksum><mark><name> <task as JSON>
//
// The name is the one that the task's own file would have, and the checksum is the CRC-32 of all from there on, in
// hex. JSON holds no line break, and each record has its own on both sides, so damage to one record spares the next.
// A record that no longer counts is overwritten with spaces. It thus leaves the disk at once, and cannot come back in
// the place of a later one that is damaged or deleted.

import { closeSync, openSync, writeSync } from "node:fs";
import { open, readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { isMissing } from "../../core/files.js";

const SEGMENT_NAME = /^tasks\.(\d+)\.log$/;
const NEWLINE = 0x0a;
const SPACE = 0x20;
const MARK_AT = 8;
const NAME_AT = 9;
/** Takes the place of a space once the task's end has been delivered. One byte is written whole or not at all. */
const DELIVERED = Buffer.from("+");

const checksumOf = (line: Buffer) => process.getBuiltinModule("node:zlib").crc32(line.subarray(NAME_AT));
const isIntact = (line: Buffer) =>
  line.length > NAME_AT && Number(`0x${line.toString("latin1", 0, MARK_AT)}`) === checksumOf(line);

let spaces = Buffer.alloc(0);

function blank(length: number): Buffer {
  if (length > spaces.length) spaces = Buffer.alloc(length, SPACE);
  return spaces.subarray(0, length);
}

/** The line that holds a task. */
export function lineOf(name: string, json: Buffer): Buffer {
  const line = Buffer.allocUnsafe(NAME_AT + name.length + 1 + json.length);
  json.copy(line, MARK_AT + line.write(` ${name} `, MARK_AT, "latin1"));
  line.write(checksumOf(line).toString(16).padStart(MARK_AT, "0"), "latin1");
  return line;
}

/** Whether a line says that its task's end has been delivered. */
export const isDelivered = (line: Buffer) => line[MARK_AT] === DELIVERED[0];

/** The file name of the segment with this number. */
export const segmentName = (number: number) => `tasks.${number}.log`;

/** The number of a segment, or 0 for another file. */
export const segmentNumber = (name: string) => Number(SEGMENT_NAME.exec(name)?.[1] ?? 0);

/** One file of the log, and which of its lines count. */
export class Segment {
  readonly path: string;
  readonly records = new Set<LogRecord>();
  /** The bytes of `records`. */
  liveBytes = 0;
  /** The lines that no longer count, and have yet to be erased. */
  stale: [offset: number, length: number][] = [];
  /** Set while it is being appended to. */
  fd: number | undefined;

  constructor(path: string) {
    this.path = path;
  }

  eraseStale(): void {
    if (this.stale.length > 0) this.overwrite(this.stale.map(([offset, length]) => [offset, blank(length)]));
    this.stale = [];
  }

  /** This reaches only the system's cache, which takes less time than handing it to another thread would. */
  overwrite(changes: [offset: number, bytes: Buffer][]): void {
    let fd = this.fd;
    try {
      fd ??= openSync(this.path, "r+");
      for (const [offset, bytes] of changes) writeSync(fd, bytes, 0, bytes.length, offset);
    } catch (error) {
      unlessMissing(error);
    } finally {
      if (fd !== undefined && fd !== this.fd) closeSync(fd);
    }
  }

  /** Erases its stale lines, and resolves once all that was written to it is on the disk. */
  async sync(): Promise<void> {
    this.eraseStale();
    const file = await open(this.path, "r+").catch(unlessMissing);
    await file?.datasync().finally(() => file.close());
  }
}

/** For `catch`: gives `undefined` where there is no such file. */
export function unlessMissing(error: unknown): undefined {
  if (!isMissing(error)) throw error;
}

/** Where one revision of a task is in the log. */
export class LogRecord {
  segment: Segment;
  offset: number;
  readonly length: number;
  /** Whether `markDelivered` was called, which a copy that was under way has missed. */
  marked = false;

  constructor(segment: Segment, offset: number, length: number) {
    this.segment = segment;
    this.offset = offset;
    this.length = length;
    segment.records.add(this);
    segment.liveBytes += length;
  }

  /** The line as it stands in the file, or `undefined` where the file is gone. */
  async line(): Promise<Buffer | undefined> {
    const { segment, offset, length } = this;
    const file = await open(segment.path, "r").catch(unlessMissing);
    const read = await file?.read(Buffer.alloc(length), 0, length, offset).finally(() => file.close());
    return segment === this.segment ? read?.buffer : this.line();
  }

  /** The task's JSON: empty where the line is damaged or erased, and `undefined` where the file is gone. */
  async json(): Promise<Buffer | undefined> {
    const line = await this.line();
    return line?.subarray(isIntact(line) ? line.indexOf(SPACE, NAME_AT) + 1 : line.length);
  }

  markDelivered(): void {
    this.segment.overwrite([[this.offset + MARK_AT, DELIVERED]]);
    this.marked = true;
  }

  /** Makes it stale. */
  drop(): void {
    const { segment, offset, length } = this;
    if (!segment.records.delete(this)) return;
    segment.liveBytes -= length;
    segment.stale.push([offset, length]);
  }

  /** Leaves its line stale, and stands for that of `copy` from here on. */
  moveTo(copy: LogRecord): void {
    this.drop();
    this.segment = copy.segment;
    this.offset = copy.offset;
    this.segment.records.delete(copy);
    this.segment.records.add(this);
  }
}

/** What a folder holds. */
export interface FolderContents {
  /** The names of its files. */
  names: string[];
  /** Oldest first. */
  segments: Segment[];
  /** The lines that fail their checksum. */
  damaged: LogRecord[];
}

/** How many segments are read at once. */
const READ_AHEAD = 8;

/** Lists a folder, and gives each intact record of its segments to `onRecord`, oldest first. */
export async function readFolder(
  dir: string,
  onRecord: (name: string, record: LogRecord, delivered: boolean) => void,
): Promise<FolderContents> {
  const contents: FolderContents = { names: [], segments: [], damaged: [] };
  const take = (path: string, bytes: Buffer) => {
    const segment = new Segment(path);
    contents.segments.push(segment);
    for (let start = 0, end = 0; start < bytes.length; start = end + 1) {
      end = start;
      if (bytes[start] === NEWLINE) continue;
      end = bytes.indexOf(NEWLINE, start);
      if (end < 0) end = bytes.length;
      const line = bytes.subarray(start, end);
      if (line[0] === SPACE && line.equals(blank(line.length))) continue;
      const record = new LogRecord(segment, start, line.length);
      if (!isIntact(line)) contents.damaged.push(record);
      else onRecord(line.toString("latin1", NAME_AT, line.indexOf(SPACE, NAME_AT)), record, isDelivered(line));
    }
  };
  // For a reader beside a running server, records may move to a segment that is begun after the listing.
  for (let last = 0; ; ) {
    const names = await readdir(dir);
    const numbers = names.map(segmentNumber).filter((number) => number > last);
    if (numbers.length === 0) return { ...contents, names };
    last = numbers.sort((a, b) => a - b).at(-1) as number;
    for (let at = 0; at < numbers.length; at += READ_AHEAD) {
      const paths = numbers.slice(at, at + READ_AHEAD).map((number) => join(dir, segmentName(number)));
      const files = await Promise.all(paths.map((path) => readFile(path).catch(unlessMissing)));
      for (const [i, bytes] of files.entries()) if (bytes) take(paths[i] as string, bytes);
    }
  }
}
