import type { JsonSchema, SchemaObject } from "../core/json.js";
import { asObject, asText, asTexts, isObject } from "../core/json.js";

const HOLDS_SCHEMAS = new Set([
  "items",
  "prefixItems",
  "additionalItems",
  "unevaluatedItems",
  "contains",
  "contentSchema",
  "additionalProperties",
  "unevaluatedProperties",
  "propertyNames",
  "allOf",
  "anyOf",
  "oneOf",
  "not",
  "if",
  "then",
  "else",
]);
const HOLDS_NAMED_SCHEMAS = new Set([
  "properties",
  "patternProperties",
  "dependentSchemas",
  "dependencies",
  "$defs",
  "definitions",
]);

/** The kinds of JSON value. An integer is a number with a limit. */
export const KINDS = ["string", "number", "boolean", "object", "array", "null"] as const;

/** A kind of JSON value. */
export type JsonType = (typeof KINDS)[number];

/** The kind of a JSON value. */
export function kindOf(value: unknown): JsonType {
  if (value === null) return "null";
  return Array.isArray(value) ? "array" : (typeof value as JsonType);
}

/** Whether `value` has the form of a schema. */
export function isSchema(value: unknown): value is JsonSchema {
  return typeof value === "boolean" || isObject(value);
}

/** Whether a schema is `true` or `{}`. */
export function acceptsAll(schema: unknown): boolean {
  return schema === true || (isObject(schema) && Object.keys(schema).length === 0);
}

/**
 * A copy of `schema` with `change` applied to each schema directly inside it. Only keyword positions are
 * visited, so a property that is named like a keyword stays a property.
 */
export function mapSubschemas(
  schema: SchemaObject,
  change: (subschema: JsonSchema, keyword: string) => JsonSchema,
): SchemaObject {
  const copy = { ...schema };
  for (const keyword in schema) {
    const value = schema[keyword];
    const visit = (item: unknown) => (isSchema(item) ? change(item, keyword) : item);
    if (HOLDS_SCHEMAS.has(keyword)) copy[keyword] = Array.isArray(value) ? value.map(visit) : visit(value);
    else if (HOLDS_NAMED_SCHEMAS.has(keyword) && isObject(value)) {
      copy[keyword] = Object.fromEntries(Object.entries(value).map(([name, item]) => [name, visit(item)]));
    }
  }
  return copy;
}

/** Calls `visit` on `schema` and on every schema inside it. References are not followed. */
export function walkSchema(schema: unknown, visit: (schema: SchemaObject) => void): void {
  if (Array.isArray(schema)) for (const item of schema) walkSchema(item, visit);
  if (!isObject(schema)) return;
  visit(schema);
  for (const keyword in schema) {
    if (HOLDS_SCHEMAS.has(keyword)) walkSchema(schema[keyword], visit);
    else if (HOLDS_NAMED_SCHEMAS.has(keyword)) walkSchema(Object.values(asObject(schema[keyword])), visit);
  }
}

/** The keys that a local reference such as `#/$defs/A` steps through, or `undefined` for any other reference. */
export function pointerKeys(ref: string): string[] | undefined {
  if (ref !== "#" && !ref.startsWith("#/")) return undefined;
  if (!/[%~]/.test(ref)) return ref.split("/").slice(1);
  let pointer = ref;
  try {
    pointer = decodeURIComponent(ref);
  } catch {
    // A bare `%` is part of the name.
  }
  return pointer
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
}

/** The name in `$defs` that a reference leads to or into, if any. */
export function definitionName(ref: unknown): string | undefined {
  const [folder, name] = (typeof ref === "string" && pointerKeys(ref)) || [];
  return folder === "$defs" ? name : undefined;
}

const indexes = new WeakMap<object, Map<unknown, SchemaObject>>();

/** The first schema inside `within` that has this `$id`, or as `#name` this anchor. */
function named(within: unknown, name: string): SchemaObject | undefined {
  if (!isObject(within)) return undefined;
  const known = indexes.get(within);
  if (known) return known.get(name);
  const index = new Map<unknown, SchemaObject>();
  walkSchema(within, (schema) => {
    const anchors = asTexts([schema.$anchor, schema.$dynamicAnchor]).map((anchor) => `#${anchor}`);
    for (const key of [asText(schema.$id)?.replace(/#$/, ""), ...anchors]) if (!index.has(key)) index.set(key, schema);
  });
  indexes.set(within, index);
  return index.get(name);
}

/**
 * What `ref` names inside `root`, by JSON pointer, `$anchor` or `$id`. A dangling or external reference gives
 * `undefined`: nothing is ever fetched.
 */
export function resolveRef(root: JsonSchema, ref: string): JsonSchema | undefined {
  const [id = "", fragment = ""] = ref.split("#");
  let target: unknown = id === "" ? root : named(root, id);
  const keys = pointerKeys(`#${fragment}`);
  if (!keys) return named(target, `#${fragment}`);
  for (const key of keys) {
    if (typeof target !== "object" || target === null || !Object.hasOwn(target, key)) return undefined;
    target = (target as SchemaObject)[key];
  }
  return isSchema(target) ? target : undefined;
}

/** `schema` with those of a contract's shared `$defs` that it reaches, so that it can be used alone. */
export function standalone(schema: JsonSchema, shared: Record<string, JsonSchema> | undefined): JsonSchema {
  if (!shared || !isObject(schema)) return schema;
  const own = asObject(schema.$defs);
  const reached = new Map<string, JsonSchema>();
  const collect = ({ $ref }: SchemaObject) => {
    const name = definitionName($ref);
    if (name === undefined || Object.hasOwn(own, name) || !Object.hasOwn(shared, name)) return;
    reached.set(name, shared[name] as JsonSchema);
  };
  walkSchema(schema, collect);
  // A map's iterator also visits the entries that are added on the way.
  for (const definition of reached.values()) walkSchema(definition, collect);
  return reached.size === 0 ? schema : { ...schema, $defs: { ...Object.fromEntries(reached), ...own } };
}
