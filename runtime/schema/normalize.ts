// The one reading of a schema, under the validator, the type printer, the diff, the sampler and the declarations for
// providers. Real schemas mix drafts and have slips such as `"type": "any"`, which must not make every value wrong.
//
// In the normal form, at every depth:
// - keywords are those of draft 2020-12, and each has a value of the right form. One that had not is left out;
// - every pattern compiles in Unicode mode;
// - a reference is a `$ref`, which only `SchemaDocument.target` can follow. There are no `$defs`.
import type { JsonSchema, SchemaObject } from "../core/json.js";
import { asList, asObject, isObject, roundIntegers } from "../core/json.js";
import { definitionName, isSchema, resolveRef } from "./walk.js";

/** The names that `type` may hold. */
export const JSON_TYPES = new Set(["string", "number", "integer", "boolean", "object", "array", "null"]);

/**
 * The keyword that holds, as they were written, the keywords with a pattern in another language's dialect. Nothing here
 * can apply them, but a peer may: so they are still shown in doc comments, and a change to them is still a change.
 */
export const UNCHECKED = "x-unchecked";

/** Gives a keyword's value in normal form: the value itself if it is so already, and `undefined` to leave it out. */
type Repair = (value: unknown, normalize: (subschema: unknown) => JsonSchema) => unknown;

function keptIf(fits: (value: unknown) => boolean): Repair {
  return (value) => (fits(value) ? value : undefined);
}

const isString = (value: unknown): value is string => typeof value === "string";
const isCount = (value: unknown) => Number.isInteger(value) && (value as number) >= 0;
const isFilledList = (value: unknown): value is unknown[] => Array.isArray(value) && value.length > 0;

function repairType(type: unknown): unknown {
  if (isString(type) && JSON_TYPES.has(type)) return type;
  // Schemas that were written for Gemini have their types in capitals.
  const names = [...new Set([type].flat().map((name) => (isString(name) ? name.toLowerCase() : "")))];
  if (names.length === 0 || !names.every((name) => JSON_TYPES.has(name))) return undefined;
  return names.length === 1 ? names[0] : names;
}

function repairKeys(keys: unknown): unknown {
  if (!Array.isArray(keys)) return undefined;
  const distinct = new Set(keys.filter(isString));
  return distinct.size === keys.length ? keys : [...distinct];
}

/** An object with `change` applied to each value. It is copied only if a value changes. */
function mapValues(object: unknown, change: (value: unknown) => unknown): unknown {
  if (!isObject(object)) return undefined;
  let result = object;
  for (const key in object) {
    const changed = change(object[key]);
    if (changed === object[key]) continue;
    if (result === object) result = { ...object };
    result[key] = changed;
  }
  return result;
}

const repairList: Repair = (list, normalize) => {
  if (!isFilledList(list)) return undefined;
  const normal = list.map(normalize);
  return normal.every((schema, i) => schema === list[i]) ? list : normal;
};
const repairUnion: Repair = (list, normalize) =>
  asList(list).every(isSchema) ? repairList(list, normalize) : undefined;
const repairSubschema: Repair = (value, normalize) => (isSchema(value) ? normalize(value) : undefined);

const REPAIRS_BY_GROUP: [keywords: string, repair: Repair][] = [
  ["type", repairType],
  ["title description format pattern $ref $comment contentMediaType contentEncoding", keptIf(isString)],
  [
    "minimum maximum exclusiveMinimum exclusiveMaximum",
    (value) => (typeof value === "bigint" || Number.isFinite(value) ? Number(value) : undefined),
  ],
  ["multipleOf", keptIf((value) => Number.isFinite(value) && (value as number) > 0)],
  ["minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties", keptIf(isCount)],
  ["uniqueItems deprecated readOnly writeOnly", keptIf((value) => typeof value === "boolean")],
  // An empty `enum` is a list that a server failed to fill, not a key that may never be given.
  ["enum examples", (list) => (isFilledList(list) ? roundIntegers(list) : undefined)],
  ["const default", roundIntegers],
  ["required", repairKeys],
  ["dependentRequired", (value) => mapValues(value, (keys) => repairKeys(keys) ?? [])],
  ["allOf prefixItems", repairList],
  ["anyOf oneOf", repairUnion],
  ["properties patternProperties dependentSchemas", mapValues],
  ["items contains not if then else propertyNames contentSchema", repairSubschema],
  ["additionalProperties unevaluatedProperties unevaluatedItems", repairSubschema],
  ["$defs definitions $dynamicRef nullable additionalItems dependencies", () => undefined],
];
const REPAIRS = new Map(
  REPAIRS_BY_GROUP.flatMap(([keywords, repair]) => keywords.split(" ").map((keyword) => [keyword, repair] as const)),
);

/** The reference that a schema makes, if any. A dynamic one is read as a plain one. */
export function refOf(schema: SchemaObject): string | undefined {
  const ref = schema.$ref ?? schema.$dynamicRef;
  return isString(ref) ? ref : undefined;
}

/** The two keywords that draft 7's `dependencies` became, and which of its values each takes. */
const DEPENDENCIES: [keyword: string, belongs: (value: unknown) => boolean][] = [
  ["dependentRequired", Array.isArray],
  ["dependentSchemas", isSchema],
];

/** `written` with the spellings of older drafts and of OpenAPI 3.0 replaced. It is copied only if it has one. */
function modernize(written: SchemaObject): SchemaObject {
  let schema = written;
  const { type, items, dependencies } = written;
  if (written.$dynamicRef !== undefined) schema = { ...schema, $ref: refOf(written) };
  if (written.nullable === true && repairType(type)) schema = { ...schema, type: [type, "null"].flat() };
  if (Array.isArray(items)) schema = { ...schema, prefixItems: items, items: written.additionalItems };
  if (written.exclusiveMinimum === true) schema = { ...schema, exclusiveMinimum: written.minimum, minimum: undefined };
  if (written.exclusiveMaximum === true) schema = { ...schema, exclusiveMaximum: written.maximum, maximum: undefined };
  if (!isObject(dependencies)) return schema;
  for (const [keyword, belongs] of DEPENDENCIES) {
    const entries = Object.entries(dependencies).filter(([, value]) => belongs(value));
    if (entries.length === 0) continue;
    schema = { ...schema, [keyword]: { ...Object.fromEntries(entries), ...asObject(written[keyword]) } };
  }
  return schema;
}

function compiles(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, "u"));
  } catch {
    return false;
  }
}

/** A pattern as Unicode mode reads it, which refuses needless escapes such as `\_`; `undefined` if it cannot. */
function repairPattern(pattern: string): string | undefined {
  if (compiles(pattern)) return pattern;
  const repaired = pattern.replace(/\\(.)/gs, (pair, char: string) => {
    // Bare, these two could make a range or a count.
    if (char === "-" || char === ",") return `\\x${char.charCodeAt(0).toString(16)}`;
    return /[ !"#%&':;<=>@_`~]/.test(char) ? char : pair;
  });
  return compiles(repaired) ? repaired : undefined;
}

/** `written` with patterns that all compile. It is copied only if one did not. */
function repairPatterns(written: SchemaObject): SchemaObject {
  let schema = written;
  const { pattern, patternProperties, additionalProperties } = written;
  if (isString(pattern) && !compiles(pattern)) {
    schema = { ...schema, pattern: repairPattern(pattern) };
    if (schema.pattern === undefined) schema[UNCHECKED] = { pattern };
  }
  if (!isObject(patternProperties) || Object.keys(patternProperties).every(compiles)) return schema;
  const usable = new Map<string, unknown>();
  for (const [keyPattern, subschema] of Object.entries(patternProperties)) {
    const repaired = repairPattern(keyPattern);
    if (repaired !== undefined) {
      usable.set(repaired, usable.has(repaired) ? { allOf: [usable.get(repaired), subschema] } : subschema);
      continue;
    }
    // Any key may be one that the pattern matches, so none can be refused as unknown.
    const unchecked = { ...asObject(schema[UNCHECKED]), patternProperties, additionalProperties };
    schema = { ...schema, additionalProperties: true, [UNCHECKED]: unchecked };
  }
  return { ...schema, patternProperties: usable.size > 0 ? Object.fromEntries(usable) : undefined };
}

/**
 * A root schema and all that its references reach, in normal form. Each part is read when it is first needed, and one
 * that is normal already is not copied, so a reader must not change what it is given.
 */
export class SchemaDocument {
  readonly #written: JsonSchema;
  readonly #shared: SchemaDocument | undefined;
  /** The normal form of each schema that differs from it, so that a schema is one object however it is reached. */
  readonly #copies = new Map<SchemaObject, SchemaObject>();
  readonly #targets = new Map<string, JsonSchema | undefined>();
  #root: JsonSchema | undefined;

  /** `shared` holds a contract's `$defs`, which are used where `written` has no definition of that name. */
  constructor(written: JsonSchema, shared?: SchemaDocument) {
    this.#written = written;
    this.#shared = shared;
  }

  get root(): JsonSchema {
    this.#root ??= this.normalize(this.#written);
    return this.#root;
  }

  /** What a schema of this document refers to. A reference that is external or dangling gives `undefined`. */
  target({ $ref }: SchemaObject): JsonSchema | undefined {
    if (!isString($ref)) return undefined;
    if (!this.#targets.has($ref)) this.#targets.set($ref, this.#resolve($ref));
    return this.#targets.get($ref);
  }

  /** Whether `ref` leads to a schema. */
  has(ref: string): boolean {
    return resolveRef(this.#holder(ref).#written, ref) !== undefined;
  }

  /** Whether `ref` is looked up among the contract's shared definitions. */
  isShared(ref: string): boolean {
    if (!this.#shared) return false;
    const name = definitionName(ref);
    return name !== undefined && !Object.hasOwn(asObject(asObject(this.#written).$defs), name);
  }

  #holder(ref: string): SchemaDocument {
    return this.#shared && this.isShared(ref) ? this.#shared : this;
  }

  #resolve($ref: string): JsonSchema | undefined {
    const holder = this.#holder($ref);
    if (holder !== this) return holder.target({ $ref });
    // A pointer steps through the keywords as they were written, such as `#/items/0`.
    const written = resolveRef(this.#written, $ref);
    return written === undefined ? undefined : this.normalize(written);
  }

  /** A part of this document in normal form. What is no schema accepts anything. */
  readonly normalize = (written: unknown): JsonSchema => {
    if (!isObject(written)) return typeof written === "boolean" ? written : {};
    const known = this.#copies.get(written);
    if (known) return known;
    let schema = repairPatterns(modernize(written));
    for (const keyword in schema) {
      const value = schema[keyword];
      const repair = REPAIRS.get(keyword);
      const repaired = repair ? repair(value, this.normalize) : value;
      if (repaired === value && value !== undefined) continue;
      if (schema === written) schema = { ...written };
      if (repaired === undefined) delete schema[keyword];
      else schema[keyword] = repaired;
    }
    if (schema !== written) this.#copies.set(written, schema);
    return schema;
  };
}
