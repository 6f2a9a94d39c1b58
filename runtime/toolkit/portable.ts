// One faulty declaration fails a whole request, so providers get a copy of a schema in the form that all accept.
import type { JsonSchema, SchemaObject } from "../contract/contract.js";
import { isSchema, mapSubschemas, pointerKeys, resolveRef } from "../contract/schema.js";
import { asList, asTexts, isObject } from "../core/json.js";

const TYPES = new Set(["string", "number", "integer", "boolean", "object", "array", "null"]);
// Where `true` and `false` are in common use. Elsewhere, some providers read only objects.
const TAKES_BOOLEAN = /^(additional|unevaluated)/;

const isCount = (value: unknown) => Number.isInteger(value) && (value as number) >= 0;
const isKeyList = (value: unknown) => Array.isArray(value) && new Set(asTexts(value)).size === value.length;
const isFilledList = (value: unknown) => Array.isArray(value) && value.length > 0;

function isPattern(value: unknown): boolean {
  try {
    return typeof value === "string" && Boolean(new RegExp(value, "u"));
  } catch {
    return false;
  }
}

const FORMS: [keywords: string, fits: (value: unknown) => boolean][] = [
  ["title description format $comment contentMediaType contentEncoding", (value) => typeof value === "string"],
  ["minimum maximum exclusiveMinimum exclusiveMaximum", Number.isFinite],
  ["multipleOf", (value) => Number.isFinite(value) && (value as number) > 0],
  ["minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties", isCount],
  ["uniqueItems deprecated readOnly writeOnly", (value) => typeof value === "boolean"],
  ["enum examples", isFilledList],
  ["required", Array.isArray],
  ["pattern", isPattern],
  ["allOf anyOf oneOf prefixItems", (value) => isFilledList(value) && asList(value).every(isSchema)],
  ["properties", isObject],
  ["patternProperties dependentSchemas", (value) => isObject(value) && Object.values(value).every(isSchema)],
  ["dependentRequired", (value) => isObject(value) && Object.values(value).every(isKeyList)],
  ["items contains not if then else propertyNames contentSchema", isSchema],
  ["additionalProperties unevaluatedProperties unevaluatedItems", isSchema],
  ["$schema $vocabulary id dependencies additionalItems nullable", () => false],
  // `normalise` writes references anew.
  ["$id $anchor $dynamicAnchor $dynamicRef $recursiveAnchor $recursiveRef $ref $defs definitions", () => false],
];
const FORM_OF = new Map(FORMS.flatMap(([keywords, fits]) => keywords.split(" ").map((name) => [name, fits] as const)));

/** The spellings of older drafts and of OpenAPI 3.0, as draft 2020-12 has them. */
function modernise(schema: SchemaObject): void {
  if (Array.isArray(schema.items)) {
    schema.prefixItems = schema.items;
    schema.items = schema.additionalItems;
  }
  for (const [flag, bound] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    if (schema[flag] !== true) continue;
    schema[flag] = schema[bound];
    delete schema[bound];
  }
  if (!("type" in schema)) return;
  const types = new Set([schema.type].flat().map((type) => (typeof type === "string" ? type.toLowerCase() : "")));
  if (schema.nullable === true) types.add("null");
  const names = [...types];
  if (names.length === 0 || !names.every((name) => TYPES.has(name))) delete schema.type;
  else schema.type = names.length === 1 ? names[0] : names;
}

/** One schema's own keywords, without those that draft 2020-12 or a provider refuses. */
function tidy(original: SchemaObject): SchemaObject {
  const schema = { ...original };
  modernise(schema);
  for (const keyword in schema) if (FORM_OF.get(keyword)?.(schema[keyword]) === false) delete schema[keyword];
  if (schema.required) schema.required = [...new Set(asList(schema.required))].filter((key) => typeof key === "string");
  if (schema.properties) {
    const entries = Object.entries(schema.properties).filter(([, property]) => property !== false);
    schema.properties = Object.fromEntries(entries.map(([key, property]) => [key, isSchema(property) ? property : {}]));
  }
  if (schema.prefixItems && schema.items === false) schema.maxItems ??= asList(schema.prefixItems).length;
  if (schema.prefixItems && !isObject(schema.items)) schema.items = {};
  if ([schema.type].flat().includes("array")) schema.items ??= {};
  return schema;
}

/** A schema in draft 2020-12, and what its references reach. Each of them reads `#/$defs/<name>`. */
export interface Normalised {
  schema: SchemaObject;
  defs: Map<string, SchemaObject>;
}

/** A copy of `root` that is valid under draft 2020-12. A faulty keyword, or a reference to nowhere, is left out. */
export function normalise(root: SchemaObject): Normalised {
  const names = new Map<JsonSchema, string>();
  const taken = new Set<string>();
  const nameOf = (target: JsonSchema, ref: string) => {
    if (!names.has(target)) {
      const wanted = (pointerKeys(ref)?.at(-1) || "root").replace(/[^\w.-]/g, "_");
      let name = wanted;
      for (let n = names.size; taken.has(name); n++) name = `${wanted}_${n}`;
      taken.add(name);
      names.set(target, name);
    }
    return names.get(target);
  };
  const copy = (original: JsonSchema): SchemaObject => {
    if (!isObject(original)) return original ? {} : { not: {} };
    const schema = mapSubschemas(tidy(original), (sub, keyword) =>
      typeof sub === "boolean" && TAKES_BOOLEAN.test(keyword) ? sub : copy(sub),
    );
    const ref = original.$ref ?? original.$dynamicRef;
    const target = typeof ref === "string" ? resolveRef(root, ref) : undefined;
    if (target !== undefined) schema.$ref = `#/$defs/${nameOf(target, ref as string)}`;
    return schema;
  };
  const schema = copy(root);
  const defs = new Map<string, SchemaObject>();
  // A map's iterator also visits the entries that are added on the way.
  for (const [target, name] of names) defs.set(name, copy(target));
  return { schema, defs };
}
