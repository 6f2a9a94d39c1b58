// One faulty declaration fails a whole request, so providers get a copy of a schema in the form that all accept.
import type { JsonSchema, SchemaObject } from "../core/json.js";
import { asList, asObject, asTexts, isObject } from "../core/json.js";
import { boundsIn, compilable } from "./compilable.js";
import { SchemaDocument, UNCHECKED } from "./normalize.js";
import { namesType } from "./parts.js";
import { mapSubschemas, pointerKeys } from "./walk.js";

// Where `true` and `false` are in common use. Elsewhere, some providers read only objects.
const TAKES_BOOLEAN = /^(additional|unevaluated)/;
// The references are written anew, so nothing needs an identifier.
const DROPPED = /^(\$(schema|vocabulary|id|ref|anchor|dynamicAnchor|recursiveAnchor|recursiveRef)|id)$/;
const DEFS = "#/$defs/";
const ANY_VALUE: SchemaObject = {};
const MOST_BRANCHES = 1000;
const LONGEST_PROPERTY = 100_000;

/** A normal schema's own keywords, without those that a provider refuses. */
function providerKeywords(normal: SchemaObject): SchemaObject {
  const schema = compilable(normal);
  for (const keyword in schema) if (DROPPED.test(keyword) || keyword === UNCHECKED) delete schema[keyword];
  if (schema.properties) {
    schema.properties = Object.fromEntries(Object.entries(schema.properties).filter(([, item]) => item !== false));
  }
  if (schema.prefixItems && schema.items === false) schema.maxItems ??= asList(schema.prefixItems).length;
  if (schema.prefixItems && !isObject(schema.items)) schema.items = {};
  if (namesType([schema], "array")) schema.items ??= {};
  // Ollama knows only `anyOf`. And with their patterns gone, a value may fit more than one branch.
  if (schema.oneOf) {
    schema.anyOf ??= schema.oneOf;
    delete schema.oneOf;
  }
  return schema;
}

/** A schema that providers accept, and what its references reach. Each of them reads `#/$defs/<name>`. */
export interface PortableDocument {
  schema: SchemaObject;
  /** By the reference that leads to each. */
  targets: Map<unknown, { name: string; schema: SchemaObject }>;
}

/** A copy of `written` that every provider accepts below its root. A reference to nowhere is left out. */
export function portableDocument(written: SchemaObject): PortableDocument {
  const document = new SchemaDocument(written);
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
    const schema = mapSubschemas(providerKeywords(original), (sub, keyword) =>
      typeof sub === "boolean" && TAKES_BOOLEAN.test(keyword) ? sub : copy(sub),
    );
    // A condition that has lost a bound would hold for more than it was written for.
    if (boundsIn(schema.not) < boundsIn(original.not)) delete schema.not;
    if (boundsIn(schema.if) < boundsIn(original.if)) for (const key of ["if", "then", "else"]) delete schema[key];
    const target = document.target(original);
    if (target !== undefined) schema.$ref = DEFS + nameOf(target, original.$ref as string);
    return schema;
  };
  const schema = copy(document.root);
  const targets: PortableDocument["targets"] = new Map();
  // A map's iterator also visits the entries that are added on the way.
  for (const [target, name] of names) targets.set(DEFS + name, { name, schema: copy(target) });
  return { schema, targets };
}

/** What a schema says about an object's keys, through its references and branches. */
export interface Folded {
  /** Each key, with the schemas that it may fit. */
  properties: Map<string, SchemaObject>;
  /** The keys that only some branches of a union describe, so that their schemas do not always hold. */
  partial: Set<string>;
  required: Set<string>;
  /** The keys that some branch or condition asks for, whether or not it describes them. */
  asked: Set<string>;
  /** The sets of keys of which one must be given. */
  choices: string[][];
  /** The types that the schema names. */
  types: Set<unknown>;
}

function combine(folds: Folded[], keyword: "allOf" | "anyOf"): Folded["properties"] {
  const seen = new Map<string, Map<string, SchemaObject>>();
  for (const { properties } of folds) {
    for (const [key, schema] of properties) {
      const forms = seen.get(key) ?? new Map<string, SchemaObject>();
      seen.set(key, forms.set(JSON.stringify(schema), schema));
    }
  }
  return new Map(
    Array.from(seen, ([key, forms]) => {
      const list = [...forms.values()];
      return [key, list.length === 1 ? (list[0] as SchemaObject) : { [keyword]: list }];
    }),
  );
}

function askedKeys(schema: SchemaObject): Set<string> {
  const conditions = [schema.if, schema.then, schema.else].filter(isObject);
  const conditional = conditions.flatMap(({ required, properties }) => [
    ...asTexts(required),
    ...Object.keys(asObject(properties)),
  ]);
  return new Set([...asTexts(schema.required), ...conditional]);
}

function certainKeys({ properties, partial }: Folded): string[] {
  return [...properties.keys()].filter((key) => !partial.has(key));
}

/** Lets keys have any value, where some branch needs them and does not describe them. A model still sees their schemas. */
function leaveOpen(properties: Folded["properties"], keys: Iterable<string>): void {
  for (const key of keys) {
    const schema = properties.get(key);
    if (schema && asList(schema.anyOf).at(-1) !== ANY_VALUE) properties.set(key, { anyOf: [schema, ANY_VALUE] });
  }
}

/** What holds where all of `parts` do. A branch's schema for a key gives way to one that always holds. */
function every(parts: Folded[]): Folded {
  if (parts.length === 1) return parts[0] as Folded;
  const certain = new Set(parts.flatMap(certainKeys));
  const kept = parts.map((part) => {
    const entries = [...part.properties].filter(([key]) => !(part.partial.has(key) && certain.has(key)));
    return { ...part, properties: new Map(entries) };
  });
  const properties = capped(combine(kept, "allOf"));
  const partial = new Set([...properties.keys()].filter((key) => !certain.has(key)));
  const asked = new Set(parts.flatMap((part) => [...part.asked]));
  leaveOpen(
    properties,
    [...asked].filter((key) => partial.has(key)),
  );
  return {
    properties,
    partial,
    required: new Set(parts.flatMap((part) => [...part.required])),
    asked,
    choices: parts.find((part) => part.choices.length > 0)?.choices ?? [],
    types: new Set(parts.flatMap((part) => [...part.types])),
  };
}

function either(branches: Folded[]): Folded {
  const [first] = branches;
  const required = new Set([...(first?.required ?? [])].filter((key) => branches.every((b) => b.required.has(key))));
  const choices = branches.map((branch) => [...branch.required].filter((key) => !required.has(key)));
  const properties = combine(branches, "anyOf");
  const describing = new Map<string, number>();
  for (const branch of branches) {
    for (const key of certainKeys(branch)) describing.set(key, (describing.get(key) ?? 0) + 1);
  }
  const undescribed = branches.flatMap((branch) => [...branch.asked].filter((key) => !branch.properties.has(key)));
  leaveOpen(properties, new Set(undescribed));
  return {
    properties,
    partial: new Set([...properties.keys()].filter((key) => describing.get(key) !== branches.length)),
    required,
    asked: new Set(branches.flatMap((branch) => [...branch.asked])),
    choices: choices.every((keys) => keys.length > 0) ? choices : [],
    types: new Set(branches.flatMap((branch) => [...branch.types])),
  };
}

/**
 * Folds the root's references and branches into one list of keys, since providers take only a plain object there.
 * Unions further in stay as they are.
 */
export function foldRoot({ schema: root, targets }: PortableDocument): Folded {
  // A definition is folded in once, which ends cycles and keeps the work in step with the schema's size.
  const visited = new Map<SchemaObject, Folded | undefined>();
  const fold = (schema: SchemaObject): Folded[] => {
    if (visited.has(schema) || visited.size > MOST_BRANCHES) return [visited.get(schema) ?? []].flat();
    visited.set(schema, undefined);
    const branches = (keyword: string) => (asList(schema[keyword]) as SchemaObject[]).flatMap(fold);
    const target = targets.get(schema.$ref)?.schema;
    const parts: Folded[] = [
      {
        properties: new Map(Object.entries(asObject(schema.properties) as Record<string, SchemaObject>)),
        partial: new Set(),
        required: new Set(asTexts(schema.required)),
        asked: askedKeys(schema),
        choices: [],
        types: new Set([schema.type ?? []].flat()),
      },
      ...(target ? fold(target) : []),
      ...branches("allOf"),
      ...["anyOf", "oneOf"].filter((keyword) => schema[keyword]).map((keyword) => either(branches(keyword))),
    ];
    const folded = every(parts);
    visited.set(schema, folded);
    return [folded];
  };
  return fold(root)[0] as Folded;
}

/** Merging can double a key's schema at each level, so one that has grown too large is left open. */
function capped(properties: Folded["properties"]): Folded["properties"] {
  for (const [key, schema] of properties) {
    if ((schema.allOf || schema.anyOf) && JSON.stringify(schema).length > LONGEST_PROPERTY) properties.set(key, {});
  }
  return properties;
}
