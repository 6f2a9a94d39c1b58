// From 2026-07-28 on, parts of a request are repeated in HTTP headers, so that proxies can route on them.

import { fromBase64, toBase64 } from "#platform";
import { asObject, isObject, type JsonSchema } from "../../core/json.js";
import { HTTP_TOKEN } from "../../core/text.js";
import { walkSchema } from "../../schema/walk.js";

/** The path to each argument that its schema marks with `x-mcp-header`, by its header's name in lower case. */
type MirroredArguments = Map<string, string[]>;

const MARK = "x-mcp-header";
const PLAIN = /^(?!=\?base64\?.*\?=$)[!-~](?:[\t -~]*[!-~])?$/;
const known = new WeakMap<object, MirroredArguments | undefined>();

/** `text` as a header's value: as it is where that is safe, else in base64. */
export function headerValue(text: string): string {
  return PLAIN.test(text) ? text : `=?base64?${toBase64(new TextEncoder().encode(text))}?=`;
}

/** The text that a header's value stands for, or `undefined` where its base64 is faulty. */
export function headerText(value: string): string | undefined {
  const encoded = /^=\?base64\?(.*)\?=$/.exec(value)?.[1];
  if (encoded === undefined) return value;
  const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(fromBase64(encoded));
  return toBase64(new TextEncoder().encode(text)) === encoded ? text : undefined;
}

function scan(root: JsonSchema): MirroredArguments | undefined {
  let marks = 0;
  walkSchema(root, (schema) => {
    if (MARK in schema) marks++;
  });
  const found: MirroredArguments = new Map();
  if (marks === 0) return found;
  const visit = (schema: unknown, path: string[]) => {
    const { [MARK]: name, type, properties } = asObject(schema);
    const primitive = type === "string" || type === "integer" || type === "boolean";
    if (typeof name === "string" && HTTP_TOKEN.test(name) && primitive)
      found.set(`mcp-param-${name.toLowerCase()}`, path);
    for (const [key, property] of Object.entries(asObject(properties))) visit(property, [...path, key]);
  };
  visit(root, []);
  // A mark that was not found here is misspelt, repeated, or on something other than a plain property.
  return found.size === marks ? found : undefined;
}

/** The arguments that an input schema wants in headers, or `undefined` where its marks break the rules. */
export function mirroredArguments(schema: JsonSchema | undefined): MirroredArguments | undefined {
  if (!isObject(schema)) return new Map();
  if (!known.has(schema)) known.set(schema, scan(schema));
  return known.get(schema);
}

/** The text of each `Mcp-Param-*` header that a call with `args` has, by its name. */
export function mirroredValues(schema: JsonSchema | undefined, args: unknown): [header: string, text: string][] {
  return [...(mirroredArguments(schema) ?? [])].flatMap(([header, path]) => {
    const value = path.reduce((parent, key) => asObject(parent)[key], args);
    return value === undefined || value === null ? [] : [[header, String(value)]];
  });
}

/** The `Mcp-Param-*` headers of a call with `args`, where it has any. */
export function mirroredHeaders(schema: JsonSchema | undefined, args: unknown): Record<string, string> | undefined {
  const values = mirroredValues(schema, args);
  if (values.length === 0) return undefined;
  return Object.fromEntries(values.map(([header, text]) => [header, headerValue(text)]));
}
