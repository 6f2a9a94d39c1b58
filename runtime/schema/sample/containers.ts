// Objects and lists that may fit some schemas, the fullest first. The caller checks each in turn.
import type { JsonSchema, SchemaObject } from "../../core/json.js";
import { asList, asObject, asTexts, isObject } from "../../core/json.js";
import { keysOf, numbersOf } from "../parts.js";
import { isSchema } from "../walk.js";
import { LONGEST } from "./scalars.js";

/** Makes the `n`th value that fits all of `schemas`, or gives `undefined`. `name` is its key. */
export type Make = (schemas: JsonSchema[], name: string, n: number) => unknown;

const schemasOf = (parts: SchemaObject[], keyword: string) => parts.map((part) => part[keyword]).filter(isSchema);

function propertySchemas(parts: SchemaObject[], key: string): JsonSchema[] {
  return parts.flatMap(({ properties, patternProperties, additionalProperties }) => {
    const own = Object.entries(asObject(patternProperties)).flatMap(([pattern, s]) =>
      new RegExp(pattern, "u").test(key) ? [s] : [],
    );
    if (isObject(properties) && Object.hasOwn(properties, key)) own.push(properties[key]);
    return (own.length > 0 ? own : [additionalProperties]).filter(isSchema);
  });
}

function object(parts: SchemaObject[], make: Make, n: number, wanted: string[], spare: string[]): unknown {
  const least = Math.max(0, ...numbersOf(parts, "minProperties"));
  const most = Math.min(...numbersOf(parts, "maxProperties"));
  const entries = new Map<string, unknown>();
  const add = (key: string): boolean => {
    if (entries.has(key)) return true;
    const value = make(propertySchemas(parts, key), key, n);
    if (value === undefined) return false;
    entries.set(key, value);
    return parts.every((part) => asTexts(asObject(part.dependentRequired)[key]).every(add));
  };
  if (least > LONGEST || !parts.every(({ required }) => asList(required).every((key) => add(String(key))))) return;
  for (const key of wanted) if (entries.size < most) add(key);
  for (const key of spare) if (entries.size < least) add(key);
  const patterns = parts.flatMap((part) => Object.keys(asObject(part.patternProperties)));
  const isMap = spare.length === 0 && (patterns.length > 0 || schemasOf(parts, "additionalProperties").some(isObject));
  for (let i = 0; entries.size < Math.min(Math.max(least, Number(isMap)), most) && i < 2 * least + 2; i++) {
    const key = make(
      [{ type: "string", pattern: patterns[i % patterns.length] }, ...schemasOf(parts, "propertyNames")],
      "key",
      i,
    );
    if (typeof key === "string") add(key);
  }
  return entries.size < least ? undefined : Object.fromEntries(entries);
}

/** An object with every key, unless it is to be `lean`; then one with the required keys; then with one more. */
export function* objects(parts: SchemaObject[], make: Make, n: number, lean: boolean): Generator<unknown> {
  const keys = keysOf(parts);
  if (!lean) yield object(parts, make, n, keys, keys);
  const smallest = object(parts, make, n, [], keys);
  if (smallest === undefined) return;
  yield smallest;
  for (const key of keys) yield object(parts, make, n, [key], keys);
}

function itemSchemas(parts: SchemaObject[], index: number): JsonSchema[] {
  return parts.map(({ prefixItems, items }) => asList(prefixItems)[index] ?? items).filter(isSchema);
}

/** A list with one item or all of a tuple's, unless it is to be `lean`; then the shortest that is allowed. */
export function* lists(parts: SchemaObject[], make: Make, n: number, lean: boolean, name: string): Generator<unknown> {
  const contains = schemasOf(parts, "contains");
  const matching = contains.length > 0 ? Math.max(1, ...numbersOf(parts, "minContains")) : 0;
  const least = Math.max(matching, ...numbersOf(parts, "minItems"));
  const tuple = Math.max(0, ...parts.map(({ prefixItems }) => asList(prefixItems).length));
  const full = Math.min(Math.max(least, tuple + matching, 1), ...numbersOf(parts, "maxItems"));
  const unique = parts.some(({ uniqueItems }) => uniqueItems === true);
  if (least > LONGEST) return;
  for (const length of new Set(lean ? [least, full] : [full, least])) {
    const items: unknown[] = [];
    const seen = new Set<string>();
    for (let tries = 0; items.length < length && tries < 4 * length + 4; tries++) {
      const schemas = [...itemSchemas(parts, items.length), ...(items.length >= length - matching ? contains : [])];
      const item = make(schemas, name, n + tries);
      if (item === undefined) break;
      const key = unique ? JSON.stringify(item) : String(tries);
      if (!seen.has(key)) items.push(item);
      seen.add(key);
    }
    if (items.length >= least) yield items;
  }
}
