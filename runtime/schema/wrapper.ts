// MCP wants an object for a result, so servers put text in one: the filesystem server as `content`, FastMCP as `result`.
import { asObject, isObject, type JsonObject, type JsonSchema, stringifyJson, tryJson } from "../core/json.js";
import { jsonInText } from "../core/json-in-text.js";
import { acceptsAll } from "./walk.js";

const WRAPPER_KEYS = ["content", "result"];
const NOTES = /^(type|title|description|default|\$schema|x-.*)$/;

/** Whether a schema names at most the kind of a value. */
function isBare(schema: JsonObject): boolean {
  const isOpen = (keyword: string) => /^(additionalProperties|properties|items)$/.test(keyword);
  return Object.entries(schema).every(
    ([keyword, value]) => NOTES.test(keyword) || (isOpen(keyword) && acceptsAll(value)),
  );
}

/** The one key of `value`, where it is a wrapper's. */
export function soleKey(value: unknown): string | undefined {
  const key = isObject(value) ? WRAPPER_KEYS.find((name) => Object.hasOwn(value, name)) : undefined;
  return key && Object.keys(asObject(value)).join() === key ? key : undefined;
}

/** The key of a schema that says only "one string" or "one result". */
export function wrapperKey(schema: JsonSchema | undefined): string | undefined {
  const { properties } = asObject(schema);
  const key = soleKey(properties);
  const inner = key && asObject(properties)[key];
  if (!isObject(inner) || !isBare(inner)) return undefined;
  const kinds: unknown[] = key === "result" ? ["string", "object", "array", undefined] : ["string"];
  return kinds.includes(inner.type) ? key : undefined;
}

/** Whether an output schema tells nothing of a result's shape: it is absent, a bare object or a wrapper. */
export function saysNothing(schema: JsonSchema | undefined): boolean {
  if (!isObject(schema)) return schema !== false;
  return wrapperKey(schema) !== undefined || (isBare(schema) && (schema.type ?? "object") === "object");
}

/** What a wrapper holds under `key`, with JSON in a string read. */
export function contentOf(wrapper: unknown, key: string): unknown {
  const held = asObject(wrapper)[key];
  return typeof held === "string" ? (jsonInText(held) ?? held) : held;
}

/**
 * The object or array inside a wrapper. The wrapper's key can still be read on it, unlisted, so that the value has the
 * type that the peer declares. Anything else stays wrapped, as does an object with a key of that name.
 */
export function unwrap(wrapper: unknown, key: string): unknown {
  const content = soleKey(wrapper) === key ? contentOf(wrapper, key) : undefined;
  if (typeof content !== "object" || content === null || Object.hasOwn(content, key)) return wrapper;
  const copy = Array.isArray(content) ? [...content] : { ...content };
  return Object.defineProperty(copy, key, { value: asObject(wrapper)[key], writable: true });
}

const holdsText = (schema: JsonSchema | undefined, key: string) =>
  asObject(asObject(asObject(schema).properties)[key]).type === "string";

/** `data` as `schema` describes it: back in its wrapper, if it was taken out of one. */
export function rewrap(schema: JsonSchema | undefined, data: unknown): unknown {
  const key = wrapperKey(schema);
  if (!key || typeof data !== "object" || data === null || Object.keys(data).includes(key)) return data;
  return { [key]: (data as JsonObject)[key] ?? (holdsText(schema, key) ? stringifyJson(data) : data) };
}

/** The wrapper that a result's text stands for, where `schema` is a wrapper's. */
export function wrapText(schema: JsonSchema | undefined, text: string): unknown {
  const key = wrapperKey(schema);
  if (!key) return undefined;
  const json = tryJson(text);
  if (soleKey(json) === key) return json;
  return { [key]: holdsText(schema, key) ? text : (json ?? text) };
}
