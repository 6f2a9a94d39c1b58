// `key=value` arguments, as an operation's input.
import type { Contract, Operation } from "../../runtime/client/contract.js";
import { asList, isObject, type JsonSchema, type SchemaObject, tryJson } from "../../runtime/core/json.js";
import { MAX_DEPTH } from "../../runtime/core/limits.js";
import { suggestion } from "../../runtime/core/options.js";
import { oneLine } from "../../runtime/core/text.js";
import { innerSchemas, keysOf, namesType, partsOf } from "../../runtime/schema/parts.js";
import { kindOf, standalone } from "../../runtime/schema/walk.js";
import { usageError } from "./output.js";

type Pair = [key: string, text: string];

const PAIR = /^([\p{L}\p{N}_$@][\p{L}\p{N}_$@.[\]-]*)=(.*)$/su;

/** Text stays text wherever the schema takes that, so `zip=01234` and `version=1.10` keep their digits. */
function readValue(text: string, parts: SchemaObject[]): unknown {
  const members = parts.flatMap((part) => [...asList(part.enum), ...("const" in part ? [part.const] : [])]);
  const parsed = tryJson(text);
  if (members.includes(text) || parsed === undefined) return text;
  if (!namesType(parts, "string")) return parsed;
  const isStructure = typeof parsed === "object" && namesType(parts, kindOf(parsed));
  return isStructure ? parsed : text;
}

/** The value of one key. A list may be given as JSON, or an item at a time. */
function readValues(key: string, texts: string[], parts: SchemaObject[], root: JsonSchema): unknown {
  const single = texts.length === 1 ? readValue(texts[0] as string, parts) : undefined;
  if (!namesType(parts, "array")) {
    if (texts.length > 1) throw usageError(`"${oneLine(key, 80)}" is given twice, and is not a list.`);
    return single;
  }
  if (Array.isArray(single) || (single === null && namesType(parts, "null"))) return single;
  return texts.map((text, i) => readValue(text, partsOf(innerSchemas(parts, i), root)));
}

/** A dot steps into an object, unless the schema has a key with that dot in it. */
function readObject(pairs: Pair[], parts: SchemaObject[], root: JsonSchema): Record<string, unknown> {
  const known = new Set(keysOf(parts));
  const groups = new Map<string, Pair[]>();
  for (const [path, text] of pairs) {
    const [key = "", ...rest] = known.has(path) ? [path] : path.split(".");
    groups.set(key, [...(groups.get(key) ?? []), [rest.join("."), text]]);
  }
  return Object.fromEntries(
    Array.from(groups, ([key, group]) => {
      const inner = partsOf(innerSchemas(parts, key), root);
      const texts = group.flatMap(([rest, text]) => (rest === "" ? text : []));
      if (texts.length === 0) return [key, readObject(group, inner, root)];
      if (texts.length < group.length) throw usageError(`"${oneLine(key, 80)}" is given both whole and in parts.`);
      return [key, readValues(key, texts, inner, root)];
    }),
  );
}

/** The input that `words` spell as `key=value`, typed by the operation's schema; `undefined` where they are text. */
export function pairsInput({ $defs }: Contract, operation: Operation | undefined, words: string[]): object | undefined {
  if (!isObject(operation?.input)) return undefined;
  const root = standalone(operation.input, $defs);
  const parts = partsOf([root], root);
  const known = keysOf(parts);
  const pairs = words.map((word) => PAIR.exec(word)?.slice(1) as Pair | undefined);
  // One word such as `x=1` is text, unless it names a key or nearly does.
  const path = pairs[0]?.[0] ?? "";
  const [key = ""] = path.split(".");
  const namesKey = known.includes(path) || known.includes(key);
  if (!pairs[0] || !(namesKey || known.length === 0 || pairs[1] || (key.length > 2 && suggestion(key, known))))
    return undefined;
  const stray = words[pairs.indexOf(undefined)];
  if (stray !== undefined) throw usageError(`"${oneLine(stray, 80)}" is not key=value. Quote a value that has spaces.`);
  if (pairs.some((pair) => (pair as Pair)[0].split(".").length > MAX_DEPTH)) {
    throw usageError(`A key is nested more than ${MAX_DEPTH} levels deep.`);
  }
  return readObject(pairs as Pair[], parts, root);
}
