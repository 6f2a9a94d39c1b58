import { MiB } from "./limits.js";

/** Below this size, a value is too small to be worth holding back or moving. */
export const SMALL_BYTES = 64 * 1024;

/** About what V8 spends on an object or array, on each of its values, and on each key. */
export const HEAP_COST = { container: 56, value: 24, key: 48 };

const SHORT_TEXT = 256;
const TWO_BYTE = /[\u0100-\uffff]/;

let heapBytes: number | undefined;

function heapLimit(): number {
  // V8's own figure includes the young generation, which keeps nothing for long and may be the larger part.
  const flags = `${process.env.NODE_OPTIONS} ${process.execArgv.join(" ")}`;
  const given = /.*--max[-_]old[-_]space[-_]size=([1-9]\d*)/.exec(flags)?.[1];
  return given ? Number(given) * MiB : process.getBuiltinModule("node:v8").getHeapStatistics().heap_size_limit;
}

/**
 * The part of the heap that each stage of a server's work may fill. The rest is for the program itself, and for the
 * copies that parsing and writing JSON make.
 */
const HEAP_PARTS = {
  requests: 1 / 6,
  reads: 1 / 16,
  waiting: 1 / 8,
  running: 1 / 6,
  results: 1 / 16,
  queued: 1 / 32,
  stored: 1 / 16,
  backlog: 1 / 16,
  index: 1 / 8,
};

/** How many bytes of this process's heap a stage may fill. */
export function heapFor(stage: keyof typeof HEAP_PARTS): number {
  heapBytes ??= heapLimit();
  return Math.floor(heapBytes * HEAP_PARTS[stage]);
}

/** The bytes of a text's characters: two each where any is past Latin-1, or is `escaped` and so may be. */
export function textBytes(text: string, escaped = false): number {
  return text.length * (escaped || text.length < SHORT_TEXT || TWO_BYTE.test(text) ? 2 : 1);
}

/** The same text, which holds none of the heap if it is long: Node keeps what it decodes past this length outside. */
export function offHeap(text: string): string {
  if (text.length < MiB) return text;
  const encoding = TWO_BYTE.test(text) ? "utf16le" : "latin1";
  return Buffer.from(text, encoding).toString(encoding);
}

/** About how many bytes of the heap a JSON value holds. For many small objects, that is twenty times its text. */
export function weigh(value: unknown): number {
  if (typeof value === "string") return HEAP_COST.value + textBytes(value);
  if (typeof value !== "object" || value === null) return HEAP_COST.value;
  let bytes = HEAP_COST.container + 8;
  if (Array.isArray(value)) for (const item of value) bytes += weigh(item);
  else {
    for (const key in value) {
      const item = (value as Record<string, unknown>)[key];
      if (item !== undefined) bytes += HEAP_COST.key + key.length + weigh(item);
    }
  }
  return bytes;
}
