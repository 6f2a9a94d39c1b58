import { closest, distance } from "fastest-levenshtein";
import { ConfigError } from "./errors.js";
import { isObject } from "./json.js";
import { oneLine } from "./text.js";

/** ` Did you mean "x"?` where one of `names` is close to `name`, else an empty string. */
export function suggestion(name: string, names: readonly string[]): string {
  if (names.length === 0 || name.length > 200) return "";
  const best = closest(name, names);
  const near = distance(name.toLowerCase(), best.toLowerCase()) <= Math.max(2, name.length / 3);
  return near ? ` Did you mean "${oneLine(best)}"?` : "";
}

/** Throws unless `options` is an object with known keys only. `what` names the function that took it. */
export function checkOptions(options: unknown, known: readonly string[], what: string): void {
  if (!isObject(options)) throw new ConfigError("usage", `The options of ${what} must be an object.`);
  for (const key in options) {
    if (known.includes(key)) continue;
    const hint = suggestion(key, known) || ` It takes: ${known.join(", ")}.`;
    throw new ConfigError("usage", `Unknown option "${key}" for ${what}.${hint}`);
  }
}

/** Throws unless each value that is given is a number above zero. */
export function checkPositive(values: Record<string, unknown>): void {
  for (const name in values) {
    const value = values[name];
    if (value === undefined || (typeof value === "number" && value > 0)) continue;
    throw new ConfigError("usage", `"${name}" must be a number above zero.`);
  }
}

/** Throws unless `headers` is a plain object. The entries of a `Headers` or a `Map` would be dropped unseen. */
export function checkHeaders(headers: unknown): void {
  if (headers === undefined || (isObject(headers) && !(Symbol.iterator in headers))) return;
  throw new ConfigError("usage", '"headers" must be a plain object, as Object.fromEntries(headers) gives.');
}

/** Throws unless each value that is given has this `typeof`. */
export function checkType(type: "string" | "function", values: Record<string, unknown>): void {
  for (const name in values) {
    if (values[name] !== undefined && typeof values[name] !== type) {
      throw new ConfigError("usage", `"${name}" must be a ${type}.`);
    }
  }
}
