// The way back from `openapi/styles.ts`: text on the wire to a value, guided by its schema.

import type { Encoding } from "../client/http-binding.js";
import type { JsonSchema, SchemaObject } from "../core/json.js";
import { asList, isObject, type JsonObject, tryJson } from "../core/json.js";
import { mediaKind } from "../http/media.js";
import { DELIMITERS } from "../protocols/openapi/styles.js";
import { innerSchemas, keysOf, namesType, partsOf } from "../schema/parts.js";

type Decode = (text: string) => string;

/** Names, decoded, with their values as they were sent. */
export type Pairs = [name: string, raw: string][];

/** All that the schemas of one value say about its form, whichever branch of a union it takes. */
export class ValueForm {
  readonly #parts: SchemaObject[];
  readonly #root: JsonSchema;

  constructor(schemas: unknown[], root: JsonSchema) {
    this.#root = root;
    this.#parts = partsOf(schemas, root);
  }

  get keys(): string[] {
    return keysOf(this.#parts);
  }

  /** Whether some schema names this type, or has values of it. */
  is(type: string): boolean {
    return this.#parts.some(
      (part) =>
        namesType([part], type) ||
        [part.const, ...asList(part.enum)].some((value) => typeof value === type && value !== null) ||
        (type === "object" && part.properties !== undefined),
    );
  }

  /** Whether `count` texts are a list. One alone is not, where a single value is allowed too. */
  isList(count: number): boolean {
    return (
      this.is("array") && (count !== 1 || !["string", "integer", "number", "boolean"].some((type) => this.is(type)))
    );
  }

  /** The form of a key's value, or with no key of an item. */
  inner(key?: string): ValueForm {
    return new ValueForm(innerSchemas(this.#parts, key ?? 0), this.#root);
  }

  /** Text, or a tree of texts, with the types that are wanted. What cannot have them is left for the check to refuse. */
  coerce(value: unknown): unknown {
    if (typeof value === "string") {
      const wantsJson = ["integer", "number", "boolean", "object", "array"].some((type) => this.is(type));
      const fitsAsText = this.#parts.some((part) => {
        const listed = "const" in part ? [part.const] : part.enum;
        return Array.isArray(listed) ? listed.includes(value) : namesType([part], "string");
      });
      return wantsJson && !fitsAsText ? (tryJson(value) ?? value) : value;
    }
    if (isObject(value) && !this.is("array")) {
      return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, this.inner(key).coerce(item)]));
    }
    const item = this.inner();
    return Object.values(value as object).map((text) => item.coerce(text));
  }
}

/** Splits `a=1&b=2` at `separator`. */
export function splitPairs(text: string, separator: string | RegExp, decode: Decode): Pairs {
  const pairs = text.split(separator).filter(Boolean);
  return pairs.map((pair) => [decode(pair.replace(/=.*/s, "")), pair.replace(/^[^=]*=?/, "")]);
}

function whole(text: string, { mediaType = "" }: Encoding, form: ValueForm): unknown {
  return mediaKind(mediaType) === "json" ? (tryJson(text) ?? text) : form.coerce(text);
}

/** A value that was not exploded: a list's items, or an object's keys and values in turn. */
function joined(raw: string, delimiter: string | RegExp, form: ValueForm, decode: Decode): unknown {
  const items = raw === "" ? [] : raw.split(delimiter).map(decode);
  if (form.isList(items.length)) return form.coerce(items);
  if (!form.is("object")) return form.coerce(decode(raw));
  return form.coerce(Object.fromEntries(items.flatMap((key, i) => (i % 2 ? [] : [[key, items[i + 1] ?? ""]]))));
}

function deepValue(name: string, pairs: Pairs, decode: Decode): JsonObject | undefined {
  const tree: JsonObject = Object.create(null);
  for (const [key, raw] of pairs.filter(([key]) => key.startsWith(`${name}[`))) {
    const steps = key.slice(name.length + 1, -1).split("][");
    const last = steps.pop();
    let node = tree;
    for (const step of steps) {
      if (!isObject(node[step])) node[step] = Object.create(null);
      node = node[step] as JsonObject;
    }
    node[last || Object.keys(node).length] = decode(raw);
  }
  return Object.keys(tree).length > 0 ? tree : undefined;
}

/** One value out of a query, cookies or a form. `others` are the names of its neighbours. */
export function formValue(
  name: string,
  pairs: Pairs,
  encoding: Encoding,
  form: ValueForm,
  decode: Decode,
  others: string[],
): unknown {
  const { style = "form", explode = style === "form", mediaType } = encoding;
  const own = pairs.filter(([key]) => key === name).map(([, raw]) => raw);
  const [first] = own;
  if (mediaType !== undefined) return first === undefined ? undefined : whole(decode(first), encoding, form);
  if (first === undefined) {
    const isKey = (key: string) =>
      form.keys.length > 0 ? form.keys.includes(key) : !others.includes(key.replace(/\[.*/, ""));
    const spread = explode && form.is("object") ? pairs.filter(([key]) => isKey(key)) : [];
    if (style === "deepObject") {
      const tree = deepValue(name, pairs, decode);
      return tree && form.coerce(tree);
    }
    const entries = spread.map(([key]) => [key, formValue(key, spread, {}, form.inner(key), decode, [])]);
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  }
  if (explode) return form.coerce(own.length > 1 || form.isList(1) ? own.map(decode) : decode(first));
  const delimiter = DELIMITERS[style];
  return delimiter ? joined(decode(first), delimiter, form, String) : joined(first, ",", form, decode);
}

/** The value of a path segment or a header. */
export function segmentValue(name: string, raw: string, encoding: Encoding, form: ValueForm, decode: Decode): unknown {
  const { style = "simple", explode = false, mediaType } = encoding;
  if (mediaType !== undefined) return whole(decode(raw), encoding, form);
  if (style === "matrix") return formValue(name, splitPairs(raw, ";", decode), { explode }, form, decode, []);
  if (DELIMITERS[style]) return joined(decode(raw), DELIMITERS[style], form, String);
  const text = style === "label" ? raw.slice(1) : raw;
  const delimiter = style === "label" && explode ? "." : ",";
  if (!explode || !form.is("object")) return joined(text, delimiter, form, decode);
  return form.coerce(Object.fromEntries(splitPairs(text, delimiter, decode).map(([key, item]) => [key, decode(item)])));
}
