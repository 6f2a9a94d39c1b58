import type { JsonSchema, SchemaObject } from "../../core/json.js";
import { asList, asObject, isObject } from "../../core/json.js";
import { isBigint } from "../integers.js";
import { namesType } from "../parts.js";
import { acceptsAll, isSchema, type JsonType, KINDS, kindOf } from "../walk.js";
import type { Named, RootSchema } from "./references.js";
import { ANYTHING, type Facts, factsOf, type IntegerSize, join, meet, NOTHING, type Shape } from "./shape.js";

const KEYWORDS: Partial<Record<JsonType, string[]>> = {
  object: [
    "properties",
    "required",
    "additionalProperties",
    "patternProperties",
    "propertyNames",
    "unevaluatedProperties",
  ],
  array: ["items", "prefixItems"],
};
// These refine an array's type, but do not make one.
const BOUNDS = ["minItems", "maxItems"];
// Compilers follow a chain of named types on their stack, and so does this file.
const MAX_CHAIN = 64;
const MAX_NESTING = 400;
// No longer than this, a schema is repeated where it applies more than once; a longer one is named.
const REPEATED_LENGTH = 120;

// Most schemas are one of the scalars, with none of the keywords that could change it.
const SHAPING = ["const", "enum", "$ref", "not", "allOf", "anyOf", "oneOf"];
const SCALARS = new Map<unknown, Shape>(
  Object.entries({ string: "string", number: "number", boolean: "boolean" } as const).map(([type, kind]) => [
    type,
    { terms: [{ is: "kind", kind, parts: [] }], others: "refused" },
  ]),
);

/** Marks a schema that only says which keys may occur. It is a symbol, so that no peer can write it. */
const OUTLINE = Symbol("outline");

/** The schemas that hold only for some values. */
function conditions(schema: SchemaObject): unknown[] {
  const { dependentSchemas, dependentRequired } = schema;
  if ((schema.if ?? dependentSchemas ?? dependentRequired) === undefined) return [];
  const needed = Object.values(asObject(dependentRequired)).map((required) => ({ required }));
  return [schema.if, schema.then, schema.else, ...Object.values(asObject(dependentSchemas)), ...needed].filter(
    isObject,
  );
}

/**
 * The keys that a schema declares, at every depth, with all its demands dropped. A schema that holds only sometimes
 * cannot be a type, but its keys must not be taken for misspellings.
 */
function outline(schema: unknown): JsonSchema {
  if (!isObject(schema)) return true;
  if (OUTLINE in schema) return schema;
  const keys = [...asList(schema.required).map((key) => [key, true]), ...Object.entries(asObject(schema.properties))];
  const items = [...asList(schema.prefixItems), schema.items].filter(isObject);
  const inner = [...[schema.allOf, schema.anyOf, schema.oneOf].flatMap(asList), ...conditions(schema)];
  const result: SchemaObject = { [OUTLINE]: true, allOf: inner.map(outline) };
  if (keys.length > 0) result.properties = Object.fromEntries(keys.map(([key, value]) => [key, outline(value)]));
  if (items.length > 0) result.items = outline({ allOf: items });
  if (schema.$ref || schema.additionalProperties || schema.patternProperties) result.additionalProperties = true;
  return result;
}

const kindNamed = (name: unknown) => (name === "integer" ? "number" : name) as JsonType;

function declaredKinds({ type }: SchemaObject): JsonType[] | undefined {
  if (type === undefined) return undefined;
  return Array.isArray(type) ? [...new Set(type.map(kindNamed))] : [kindNamed(type)];
}

function hasAny(schema: SchemaObject, keywords: string[] = []): boolean {
  for (const keyword of keywords) if (schema[keyword] !== undefined) return true;
  return false;
}

/** The size of a schema's integers, unless it has none or keeps them short of 2^53. */
export function integerSize(schema: SchemaObject, int64: boolean): IntegerSize | undefined {
  if (!namesType([schema], "integer")) return undefined;
  if (isBigint(schema, int64)) return "bigint";
  const most = schema.maximum ?? schema.exclusiveMaximum;
  const isShort = Number.isSafeInteger(most) || /^u?int(8|16|32)$/.test(String(schema.format));
  return isShort || schema.enum !== undefined || schema.const !== undefined ? undefined : "wide";
}

/** What a schema says by `type` and by the keywords of objects and arrays. */
function ownShape(schema: SchemaObject, int64 = false): Shape {
  const declared = declaredKinds(schema);
  const kinds = declared ?? KINDS.filter((kind) => hasAny(schema, KEYWORDS[kind]));
  if (kinds.length === 0) return ANYTHING;
  const shapes = (kind: JsonType) =>
    hasAny(schema, KEYWORDS[kind]) ||
    (kind === "array" && hasAny(schema, BOUNDS)) ||
    (kind === "object" && schema.format === "binary");
  const untyped = OUTLINE in schema ? "accepted" : "unmeant";
  return {
    terms: kinds.map((kind) => ({
      is: "kind",
      kind,
      parts: shapes(kind) ? [schema] : [],
      size: kind === "number" ? integerSize(schema, int64) : undefined,
    })),
    others: declared ? "refused" : untyped,
  };
}

function valuesShape(values: unknown[]): Shape {
  return { terms: values.map((value) => ({ is: "value", kind: kindOf(value), value })), others: "refused" };
}

/** Reads the normal schemas of one contract into shapes. Each named type is read once. */
export class ShapeReader {
  readonly #named = new Map<Named, { shape: Shape; facts: Facts } | undefined>();
  readonly #links = new WeakMap<SchemaObject, Named>();
  readonly #repeats = new WeakMap<SchemaObject, JsonSchema>();
  readonly #int64: boolean;
  #nesting = 0;

  /** With `int64`, every 64-bit integer is a `bigint`. */
  constructor(int64: boolean) {
    this.#int64 = int64;
  }

  /** The shape of the values that fit all of `schemas`. */
  read(schemas: unknown[], root: RootSchema): Shape {
    const only = schemas[0];
    const scalar = schemas.length === 1 && isObject(only) && SCALARS.get(only.type);
    if (scalar && !hasAny(only, SHAPING)) return scalar;
    const shapes: Shape[] = [];
    for (const schema of schemas) this.#collect(schema, root, shapes);
    return meet(shapes);
  }

  /** A named type's shape and facts, or `undefined` while it is being read. */
  named(named: Named): { shape: Shape; facts: Facts } | undefined {
    if (!this.#named.has(named)) {
      this.#named.set(named, undefined);
      const shape = this.read([named.schema], named.root);
      const facts = factsOf(shape);
      facts.height++;
      this.#named.set(named, { shape, facts });
    }
    return this.#named.get(named);
  }

  /** A schema that means the same as `schema`, and can be printed any number of times at little cost. */
  repeatable(schema: unknown, root: RootSchema): JsonSchema {
    if (!isObject(schema)) return isSchema(schema) ? schema : true;
    let short = this.#repeats.get(schema);
    if (short === undefined) {
      short = this.#links.has(schema) || JSON.stringify(schema).length <= REPEATED_LENGTH ? schema : {};
      if (short !== schema) this.#links.set(short, root.name(schema, "value"));
      this.#repeats.set(schema, short);
    }
    return short;
  }

  #collect(schema: unknown, root: RootSchema, shapes: Shape[]): void {
    if (!isObject(schema)) {
      if (schema === false) shapes.push(NOTHING);
      return;
    }
    const { not, anyOf, oneOf } = schema;
    this.#nesting++;
    shapes.push(ownShape(schema, this.#int64));
    if (acceptsAll(not)) shapes.push(NOTHING);
    if (schema.const !== undefined) shapes.push(valuesShape([schema.const]));
    if (Array.isArray(schema.enum)) shapes.push(valuesShape(schema.enum));
    const target = schema.$ref === undefined ? this.#links.get(schema) : root.target(schema);
    if (target || schema.$ref !== undefined) shapes.push(this.#reference(target));
    for (const part of asList(schema.allOf)) this.#collect(part, root, shapes);
    if (Array.isArray(anyOf)) shapes.push(this.#choice(anyOf, root));
    if (Array.isArray(oneOf)) shapes.push(this.#choice(oneOf, root));
    for (const condition of conditions(schema)) this.#collect(outline(condition), root, shapes);
    this.#nesting--;
  }

  #choice(choices: unknown[], root: RootSchema): Shape {
    const shapes = choices.map((choice) => this.read([choice], root));
    if (shapes.every(({ others }) => others !== "accepted")) return join(shapes);
    return this.read([outline({ anyOf: choices })], root);
  }

  #reference(named: Named | undefined): Shape {
    const facts = named && this.#nesting < MAX_NESTING ? this.named(named)?.facts : undefined;
    if (named && facts && facts.height <= MAX_CHAIN && facts.others !== "accepted") {
      return { terms: [{ is: "named", named, facts }], others: facts.others };
    }
    // It leads nowhere, too far, to anything at all, or back to itself with no object or array between.
    return facts?.kinds.length === 0 ? ANYTHING : ownShape(outline({ additionalProperties: true }) as SchemaObject);
  }
}
