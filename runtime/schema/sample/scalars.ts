// Strings and numbers that may fit some schemas. The caller checks each in turn; `n` asks for another one.
import RandExp from "randexp";
import type { SchemaObject } from "../../core/json.js";
import { shortHash } from "../../core/text.js";
import { numbersOf } from "../parts.js";

/** The most items, keys or characters that a sample is given to meet a lower bound. */
export const LONGEST = 100_000;

const PATTERN_TRIES = 60;
const day = (n: number) => new Date(Date.UTC(2025, 0, 1 + n)).toISOString();
const url = (n: number) => `https://example.com/${n + 1}`;
const email = (n: number) => `user${n + 1}@example.com`;
const host = (n: number) => `host${n + 1}.example.com`;

const FORMATS = new Map<unknown, (n: number) => string>([
  ["date-time", day],
  ["date", (n) => day(n).slice(0, 10)],
  ["time", (n) => new Date(n * 1000).toISOString().slice(11)],
  ["duration", (n) => `P${n + 1}D`],
  ["uuid", (n) => `00000000-0000-4000-8000-${String(n + 1).padStart(12, "0")}`],
  ["ipv4", (n) => `192.0.2.${(n + 1) % 256}`],
  ["ipv6", (n) => `2001:db8::${(n + 1).toString(16)}`],
  ["json-pointer", (n) => `/${n}`],
  ["relative-json-pointer", String],
  ["int64", (n) => String(n + 1)],
  ...["byte", "base64"].map((name) => [name, (n: number) => btoa(`sample ${n + 1}`)] as const),
  ...["email", "idn-email"].map((name) => [name, email] as const),
  ...["hostname", "idn-hostname"].map((name) => [name, host] as const),
  ...["uri", "url", "iri", "uri-reference", "iri-reference", "uri-template"].map((name) => [name, url] as const),
]);

/** Text that matches `pattern`, the same for the same `seed`. Later tries repeat more, to reach a length. */
function matching(pattern: string, seed: string, repeats: number): string | undefined {
  try {
    // The library knows no Unicode properties, and a letter or digit stands for most.
    const plain = pattern.replace(/\\p\{(\w)\w*\}/g, (_, kind) => (kind === "N" ? "\\d" : "\\w"));
    const generator = new RandExp(plain);
    let draws = 0;
    generator.max = repeats;
    generator.randInt = (from, to) =>
      from + ((Number.parseInt(shortHash(`${draws++} ${seed}`), 36) >>> 8) % (to - from + 1));
    return generator.gen();
  } catch {
    return undefined;
  }
}

/** `name` is the key that the string stands under, which makes a sample readable. */
export function* strings(parts: SchemaObject[], name: string, n: number): Generator<string | undefined> {
  const least = Math.max(0, ...numbersOf(parts, "minLength"));
  const most = Math.min(...numbersOf(parts, "maxLength"));
  if (least > LONGEST) return;
  for (const { format, contentEncoding } of parts) yield FORMATS.get(format ?? contentEncoding)?.(n);
  const word = (n === 0 ? name : `${(n + 1).toString(36)} ${name}`).padEnd(least, "x");
  yield word.slice(0, most);
  for (let attempt = 0; attempt < PATTERN_TRIES; attempt++) {
    for (const { pattern } of parts) {
      if (typeof pattern !== "string") continue;
      const text = matching(pattern, `${n} ${attempt}`, attempt % 2 ? 4 : 2 * least + attempt + 8);
      yield text;
      if (text) yield text.padEnd(least, text.at(-1)).slice(0, most);
    }
  }
}

/** Numbers within the bounds, those near 1 first. */
export function* numbers(parts: SchemaObject[], integer: boolean, n: number): Generator<number> {
  const low = Math.max(...numbersOf(parts, "minimum", "exclusiveMinimum"));
  const high = Math.min(...numbersOf(parts, "maximum", "exclusiveMaximum"));
  const factors = numbersOf(parts, "multipleOf");
  const near = Math.min(Math.max(1, low), high);
  for (const step of [...factors, factors.reduce((a, b) => a * b, 1)]) {
    const first = Math.ceil(near / step);
    for (const offset of [n, n + 1, -n, -n - 1, n + 2, 0, -1]) {
      // Rounding drops the noise of binary fractions, as in 3 * 0.1.
      const value = Number(((first + offset) * step).toPrecision(15)) + 0;
      if (value >= low && value <= high) yield value;
    }
  }
  if (!integer)
    yield Number.isFinite(high - low) ? low + (high - low) / (n + 2) : near + (low > -Infinity ? 0.5 : -0.5);
  yield near;
}
