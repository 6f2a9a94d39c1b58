import { asList, asObject, isObject, type JsonSchema, type SchemaObject } from "../core/json.js";
import { resolveRef } from "./walk.js";

/**
 * All the schemas that may speak of one value: `schemas`, what they refer to, and the branches of their unions.
 * `mayApply` rules a branch out.
 */
export function partsOf(
  schemas: unknown[],
  root: JsonSchema,
  mayApply: (branch: unknown) => boolean = () => true,
): SchemaObject[] {
  const pending = new Set(schemas);
  // A set's iterator also visits the entries that are added on the way.
  for (const schema of pending) {
    if (!isObject(schema)) continue;
    if (typeof schema.$ref === "string") pending.add(resolveRef(root, schema.$ref));
    const branches = [schema.anyOf, schema.oneOf].flatMap(asList).filter(mayApply);
    for (const inner of [...asList(schema.allOf), ...branches]) pending.add(inner);
  }
  return [...pending].filter(isObject);
}

/** What `parts` say of the value under an object's key, or of the item at a list's index. */
export function innerSchemas(parts: SchemaObject[], key: string | number): unknown[] {
  return parts.map(({ items, prefixItems, properties, additionalProperties }) => {
    if (typeof key === "number") return asList(prefixItems ?? items)[key] ?? items;
    return Object.hasOwn(asObject(properties), key) ? asObject(properties)[key] : additionalProperties;
  });
}

/** Whether one of `parts` names this type. */
export function namesType(parts: SchemaObject[], type: string): boolean {
  for (const part of parts)
    if (part.type === type || (Array.isArray(part.type) && part.type.includes(type))) return true;
  return false;
}

/** The keys that `parts` declare, each once. */
export function keysOf(parts: SchemaObject[]): string[] {
  return [...new Set(parts.flatMap(({ properties }) => Object.keys(asObject(properties))))];
}

/** The numbers that `parts` give for some keywords. */
export function numbersOf(parts: SchemaObject[], ...keywords: string[]): number[] {
  return parts.flatMap((part) => keywords.map((key) => part[key]).filter((value) => typeof value === "number"));
}
