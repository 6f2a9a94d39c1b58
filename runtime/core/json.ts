import { parse, stringify } from "lossless-json";
import { MAX_DEPTH } from "./limits.js";

/** A JSON object whose values have not been looked at yet. */
export type JsonObject = Record<string, unknown>;

/** A JSON Schema, draft-07 or 2020-12. */
export type JsonSchema = boolean | SchemaObject;

/** A JSON Schema other than `true` and `false`. Its keywords come from a peer, and may hold anything. */
export type SchemaObject = { [keyword: string]: unknown };

/** Whether `value` is an object that is neither null nor an array. */
export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** `value` if it is an object, else an empty one. */
export function asObject(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

/** `value` if it is an array, else an empty one. */
export function asList(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** `value` if it is a string with something in it. */
export function asText(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

/** The non-empty strings in a list. */
export function asTexts(value: unknown): string[] {
  return asList(value).filter((item): item is string => asText(item) !== undefined);
}

// 2^53 has 16 digits, so a `number` holds every shorter integer.
const LONG_DIGITS = 16;
// The time to convert an integer grows faster than its length. Python stops at the same length.
const MAX_DIGITS = 4300;

/** Whether `value` is a `number` past 2^53, where one number stands for several integers. */
export function isRounded(value: unknown): value is number {
  return Number.isInteger(value) && !Number.isSafeInteger(value);
}

function isDigitAt(text: string, index: number): boolean {
  const code = text.charCodeAt(index);
  return code >= 48 && code <= 57;
}

/** Whether text has 16 digits in a row. It looks back from where such a run would end, and so skips most characters. */
function hasLongDigits(text: string): boolean {
  for (let end = LONG_DIGITS - 1, at = end; end < text.length; at = end = at + LONG_DIGITS) {
    for (; isDigitAt(text, at); at--) if (end - at === LONG_DIGITS - 1) return true;
  }
  return false;
}

/** Whether a number in parsed JSON is past 2^53. The depth has not been checked yet, so this does not recurse. */
function hasLargeNumber(json: unknown): boolean {
  const holders: object[] = [];
  const isLarge = (item: unknown) => {
    if (typeof item === "object" && item !== null) holders.push(item);
    return typeof item === "number" && Math.abs(item) > Number.MAX_SAFE_INTEGER;
  };
  for (let holder: object | undefined = [json]; holder; holder = holders.pop()) {
    if (Array.isArray(holder)) {
      for (let i = 0; i < holder.length; i++) if (isLarge(holder[i])) return true;
    } else for (const key in holder) if (isLarge((holder as JsonObject)[key])) return true;
  }
  return false;
}

function parseNumber(text: string): number | bigint {
  const number = Number(text);
  if (Number.isSafeInteger(number) || /[.e]/i.test(text)) return number;
  if (text.length > MAX_DIGITS) throw new RangeError(`An integer is longer than the limit of ${MAX_DIGITS} digits.`);
  return BigInt(text);
}

/** `JSON.parse`, except that an integer past 2^53 is a `bigint`. */
export function parseJson<T = unknown>(text: string): T {
  const json = JSON.parse(text);
  // Long digits are mostly fractions, or ids in quotes.
  if (!hasLongDigits(text) || !hasLargeNumber(json)) return json;
  return parse(text, null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue }) as T;
}

// Every engine names the type when `JSON.stringify` meets one.
const metBigint = (error: unknown) => error instanceof TypeError && /BigInt/.test(error.message);

// With an exponent, such a `number` is read back as a `number`, and does not pass for an exact integer.
const ROUNDED = [{ test: isRounded, stringify: (value: unknown) => Number(value).toExponential() }];

/** `JSON.stringify`, except that a `bigint` is written as its digits. */
export function stringifyJson(value: unknown, indent?: number): string {
  try {
    return JSON.stringify(value, null, indent);
  } catch (error) {
    if (!metBigint(error)) throw error;
    return stringify(value, null, indent) as string;
  }
}

/** The parsed text, or `undefined` where it is not JSON. */
export function tryJson(text: string, read: (text: string) => unknown = parseJson): unknown {
  try {
    return read(text);
  } catch {
    return undefined;
  }
}

/** What a peer would receive for `value`: no `undefined`, and dates as strings. */
export function jsonForm(value: unknown): unknown {
  try {
    return value === undefined ? undefined : JSON.parse(JSON.stringify(value) ?? "null");
  } catch (error) {
    if (!metBigint(error)) throw error;
    return parseJson(stringify(value, null, undefined, ROUNDED) as string);
  }
}

/** JSON data with `change` applied to all but its objects and arrays. What has no change in it is shared, not copied. */
export function mapScalars(value: unknown, change: (scalar: unknown) => unknown): unknown {
  if (typeof value !== "object" || value === null) return change(value);
  const items: unknown[] = Array.isArray(value) ? value : Object.values(value);
  let changed: unknown[] | undefined;
  for (let index = 0; index < items.length; index++) {
    const item = mapScalars(items[index], change);
    if (Object.is(item, items[index])) continue;
    changed ??= [...items];
    changed[index] = item;
  }
  if (!changed || Array.isArray(value)) return changed ?? value;
  return Object.fromEntries(Object.keys(value).map((key, index) => [key, changed[index]]));
}

/** Whether `test` holds for anything in `value` but its objects and arrays. It looks no deeper than JSON may go. */
export function someScalar(value: unknown, test: (scalar: unknown) => boolean): boolean {
  const search = (item: unknown, levels: number): boolean | undefined => {
    if (typeof item !== "object" || item === null) return test(item) || undefined;
    // A value that holds itself ends the whole search.
    if (levels === 0) return false;
    if (ArrayBuffer.isView(item)) return undefined;
    for (const inner of Array.isArray(item) ? item : Object.values(item)) {
      const found = search(inner, levels - 1);
      if (found !== undefined) return found;
    }
    return undefined;
  };
  return search(value, MAX_DEPTH) ?? false;
}

/** Whether there is a `bigint` anywhere in `value`. */
export function hasBigint(value: unknown): boolean {
  return someScalar(value, (scalar) => typeof scalar === "bigint");
}

/** JSON data with the nearest `number` for each `bigint`, which is how schemas hold and compare them. */
export function roundIntegers<T>(value: T): T {
  return mapScalars(value, (scalar) => (typeof scalar === "bigint" ? Number(scalar) : scalar)) as T;
}

/** A copy of `value` without its `undefined` properties. */
export function defined<T extends object>(value: T): T {
  return Object.fromEntries(Object.entries(value).filter(([, item]) => item !== undefined)) as T;
}

/** Whether `value` has objects or arrays more than `levels` deep. */
export function isDeeperThan(value: unknown, levels: number): boolean {
  return typeof value === "object" && value !== null && holdsDeeperThan(value, levels);
}

function holdsDeeperThan(holder: object, levels: number): boolean {
  if (levels === 0) return true;
  if (Array.isArray(holder)) {
    for (let i = 0; i < holder.length; i++) if (isDeeperThan(holder[i], levels - 1)) return true;
  } else for (const key in holder) if (isDeeperThan((holder as JsonObject)[key], levels - 1)) return true;
  return false;
}

/** A field of a peer's document, under its name or that name in snake_case. A null counts as absent. */
export function field(object: JsonObject, name: string): unknown {
  return object[name] ?? object[name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)] ?? undefined;
}

/** A string or number in lower case, for comparing with a known word. Anything else gives an empty string. */
export function asWord(value: unknown): string {
  return typeof value === "string" || typeof value === "number" ? String(value).toLowerCase() : "";
}
