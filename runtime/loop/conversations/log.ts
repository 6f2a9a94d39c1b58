// A conversation's file: one line of JSON per save, only ever appended to.
//
// Appends are atomic, so they put all writers in one order. Of the lines that build on one version the first counts
// and the rest are skipped, and a writer reads on to learn whether its own was the first. That is a compare-and-set
// with no lock to go stale. Each line also starts with a line feed, which ends whatever a crash left before it.
import type { FileHandle } from "node:fs/promises";
import { ToolnexusError } from "../../core/errors.js";
import { asObject, stringifyJson, tryJson } from "../../core/json.js";
import type { ChatMessage } from "../messages.js";
import type { ConversationChange } from "./store.js";

const FORMAT = 1;
const LINE_START = '{"format":';
const LINE_END = /"stamp":"[\w-]{36}"}$/;
const LINE_FEED = 10;
/** Enough of a line's end to hold its random stamp. */
const TAIL_BYTES = 48;

/** A save that this process has just written. */
interface OwnSave extends Pick<ConversationChange, "append"> {
  stamp: string;
}

/** Whether `text` is what a crash leaves of a save: the start of a line, or zeros. Nobody was told that it was saved. */
function isTorn(text: string): boolean {
  return LINE_START.startsWith(text.slice(0, LINE_START.length)) || text.startsWith("\0");
}

const digestOf = (owner: string) => process.getBuiltinModule("node:crypto").hash("sha256", owner).slice(0, 32);

async function readRange(file: FileHandle, start: number, end: number): Promise<Buffer> {
  const buffer = Buffer.allocUnsafe(Math.max(0, end - start));
  const { bytesRead } = await file.read(buffer, 0, buffer.length, start);
  return buffer.subarray(0, bytesRead);
}

/** What has been read of one file. */
export class ConversationLog {
  version = 0;
  messages: ChatMessage[] = [];
  /** As JSON. */
  state = "null";
  /** How far it has been read. */
  bytes = 0;
  readonly #path: string;
  /** The last bytes that were read. If the file has others in their place, it was deleted and made again. */
  #tail: Buffer = Buffer.alloc(0);

  constructor(path: string) {
    this.#path = path;
  }

  /** Reads what was added since the last time, given the file's size. Says whether `own` is a save that counted. */
  async catchUp(file: FileHandle, size: number, own?: OwnSave): Promise<boolean> {
    const offset = this.bytes - this.#tail.length;
    const chunk = await readRange(file, offset, size);
    if (!chunk.subarray(0, this.#tail.length).equals(this.#tail)) {
      this.#reset();
      return this.catchUp(file, size, own);
    }

    let ownCounted = false;
    let start = this.#tail.length;
    for (let end = chunk.indexOf(LINE_FEED, start); end >= 0; end = chunk.indexOf(LINE_FEED, start)) {
      if (end > start && this.#applyLine(chunk.toString("utf8", start, end).trim(), own)) ownCounted = true;
      start = end + 1;
    }
    // What follows the last line feed may still be being written, so it is read again the next time.
    if (!isTorn(chunk.toString("utf8", start, start + LINE_START.length))) throw this.#damaged();
    this.bytes = offset + start;
    // A copy, so that the whole chunk is not kept alive.
    this.#tail = Buffer.from(chunk.subarray(Math.max(0, start - TAIL_BYTES), start));
    return ownCounted;
  }

  /** Applies a line if it builds on the current version. Says whether it did, and the line is `own`. */
  #applyLine(line: string, own: OwnSave | undefined): boolean {
    const { format, version, append, state = null, stamp } = asObject(tryJson(line));
    if (format === undefined && isTorn(line) && !LINE_END.test(line.slice(-TAIL_BYTES))) return false;
    if (Number(format) > FORMAT) throw this.#error("was written by a later version of toolnexus-gen. Upgrade it");
    if (!Array.isArray(append) || typeof version !== "number" || version > this.version) throw this.#damaged();
    // Another writer built on that version first.
    if (version < this.version) return false;

    const isOwn = own !== undefined && own.stamp === stamp;
    // The loop caches a frozen message's encoding by its identity, so those are kept rather than their parsed copies.
    const added = isOwn && own.append.every(Object.isFrozen) ? own.append : append;
    for (const message of added) this.messages.push(message);
    this.version++;
    this.state = stringifyJson(state);
    return isOwn;
  }

  #reset(): void {
    this.version = 0;
    this.messages = [];
    this.state = "null";
    this.bytes = 0;
    this.#tail = Buffer.alloc(0);
  }

  #damaged(): ToolnexusError {
    return this.#error("is damaged. Restore it, or delete it to start the conversation again");
  }

  #error(why: string): ToolnexusError {
    return new ToolnexusError("store", `The conversation in ${this.#path} ${why}.`);
  }
}

/** A save as its line, and the stamp that tells it from any other. */
export function lineOf({ version, append, state, owner }: ConversationChange): { line: Buffer; stamp: string } {
  const stamp = crypto.randomUUID();
  const save = { format: FORMAT, owner: owner && digestOf(owner), version, append, state, stamp };
  return { line: Buffer.from(`\n${stringifyJson(save)}\n`), stamp };
}

/** Whether the first save in a file names `owner`. Only its start is read. */
export async function isOwnedBy(file: FileHandle, owner: string): Promise<boolean> {
  const start = `\n${stringifyJson({ format: FORMAT, owner: digestOf(owner) }).slice(0, -1)}`;
  return (await readRange(file, 0, start.length)).toString() === start;
}
