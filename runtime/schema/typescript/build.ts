import type { SchemaObject } from "../../core/json.js";
import { asList, asObject, isObject, isRounded } from "../../core/json.js";
import { numbersOf } from "../parts.js";
import { schemaDoc } from "./docs.js";
import type { ShapeReader } from "./read.js";
import type { Named, RootSchema } from "./references.js";
import { type Shape, type Term, typesSomeKeys } from "./shape.js";
import { safeJson } from "./text.js";
import { type Property, type TypeNode, text, UNKNOWN, union } from "./tree.js";

/** The latest property of each key. A peer's operations repeat the same few, such as an id or a page size. */
export type KnownProperties = Map<string, { schemas: unknown[]; property: Property }>;

/** What the types of one declaration are built with. */
export interface TypeContext {
  reader: ShapeReader;
  root: RootSchema;
  /** Callers write values of the type, so an optional key may be `undefined`. */
  input: boolean;
  /** An integer that can pass 2^53 may be a `number` or a `bigint`. */
  widened: boolean;
  /** The type of an object with the format `binary`, where that is a file. */
  file: TypeNode | undefined;
  known: KnownProperties;
  /** The name of a named type. Asking for it gets the type declared. */
  nameOf(named: Named): string;
}

/** Where an object stands: `alone`, in an intersection, or in one where another member declares keys. */
type Position = "alone" | "joined" | "keyed";

const UNDEFINED = text("undefined");
const BIGINT = text("bigint");
const OBJECT = text("object");
const NOT_A_LIST = text("{ [Symbol.iterator]?: never }");
const DEFINED = union([text("{}"), text("null")]);
const SOME_ARRAY: TypeNode = { is: "array", item: UNKNOWN };
// The compiler sees these on every object, so `{}` would not fit `{ constructor?: string }`.
const INHERITED = new Set(Object.getOwnPropertyNames(Object.prototype).filter((name) => !name.startsWith("__")));

function valueType(value: unknown): TypeNode {
  if (Array.isArray(value)) return { is: "tuple", items: value.map(valueType), required: value.length };
  if (!isObject(value)) return text(safeJson(value));
  const exact = ([key, item]: [string, unknown]) => {
    return { key, type: valueType(item), optional: false, doc: { paragraphs: [] } };
  };
  return { is: "object", properties: Object.entries(value).map(exact) };
}

/** A short type that holds every value of `type`. Repeating the type itself would double the text at each level. */
function coarse(type: TypeNode): TypeNode {
  if (type.is === "text") return type;
  if ("members" in type) return union(type.members.map(coarse));
  return type.is === "object" ? OBJECT : SOME_ARRAY;
}

/** The keys that `propertyNames` lists, where it lists them. */
function listedKeys({ propertyNames }: SchemaObject): unknown[] {
  return asList(asObject(propertyNames).enum);
}

function declaresKeys(term: Term): boolean {
  return term.is !== "kind" || term.parts.some(({ properties }) => Object.keys(asObject(properties)).length > 0);
}

/** The type of the keys that no schema names, or `undefined` where none are declared. */
function extraType(parts: SchemaObject[], position: Position, context: TypeContext): TypeNode | undefined {
  if (parts.some((part) => part.additionalProperties === false && !part.patternProperties)) return undefined;
  const open = parts.filter(
    (part) => part.additionalProperties || part.patternProperties || part.unevaluatedProperties,
  );
  if (open.length === 0 || parts.some((part) => listedKeys(part).length > 0)) return undefined;
  const repeatable = (schema: unknown) => context.reader.repeatable(schema, context.root);
  const schemas = open.map((part) => {
    if (typesSomeKeys(part) && (position !== "alone" || parts.length > 1)) return true;
    const others = part.additionalProperties ?? part.unevaluatedProperties ?? false;
    const repeated = parts.length > 1 || asList(part.required).length > 0;
    return { anyOf: [...Object.values(asObject(part.patternProperties)), repeated ? repeatable(others) : others] };
  });
  return schemaType(schemas, context);
}

function property(key: string, schemas: unknown[], optional: boolean, context: TypeContext): Property {
  const types = [schemaType(schemas, context)];
  if (optional && INHERITED.has(key)) types.push(text(`Object["${key}"]`));
  if (optional && context.input) types.push(UNDEFINED);
  return { key, type: union(types), optional, doc: schemaDoc(schemas, key) };
}

/** Whether two pieces of JSON are equal, in order too, and hold no reference, whose meaning depends on its operation. */
function printsAlike(a: unknown, b: unknown): boolean {
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return a === b;
  if (Array.isArray(a))
    return Array.isArray(b) && a.length === b.length && a.every((item, i) => printsAlike(item, b[i]));
  const keys = isObject(b) ? Object.keys(b) : undefined;
  let count = 0;
  for (const key in a) {
    if (key === "$ref" || key !== keys?.[count++]) return false;
    if (!printsAlike((a as SchemaObject)[key], (b as SchemaObject)[key])) return false;
  }
  return count === keys?.length;
}

/** `property`, built once for the operations that repeat it. */
function sharedProperty(key: string, schemas: unknown[], optional: boolean, context: TypeContext): Property {
  const known = context.known.get(key);
  if (known?.property.optional === optional && printsAlike(schemas, known.schemas)) return known.property;
  // A type that is named for being long belongs to this operation, and another must name its own.
  let isOwn = false;
  const nameOf = (named: Named) => {
    isOwn = true;
    return context.nameOf(named);
  };
  const built = property(key, schemas, optional, { ...context, nameOf });
  if (!isOwn) context.known.set(key, { schemas, property: built });
  return built;
}

/** Whether the compiler could take an array or a string for an object with these keys, as it does for `{ length: number }`. */
function admitsLists(properties: Property[]): boolean {
  return properties.some(isListKey) && properties.every((each) => each.optional || isListKey(each));
}

function isListKey({ key, type }: Property): boolean {
  if ((type === UNKNOWN || type === DEFINED) && (key in Array.prototype || key in String.prototype)) return true;
  return /^(length|\d+)$/.test(key);
}

/** The schemas of each key that `parts` declare. */
function declaredKeys(parts: SchemaObject[]): Map<string, unknown[]> {
  const declared = new Map<string, unknown[]>();
  for (const part of parts) {
    const properties = asObject(part.properties);
    for (const key in properties) {
      const schemas = declared.get(key);
      if (schemas) schemas.push(properties[key]);
      else declared.set(key, [properties[key]]);
    }
  }
  return declared;
}

function objectType(parts: SchemaObject[], position: Position, context: TypeContext): TypeNode {
  if (context.file && parts.some(({ format }) => format === "binary")) return context.file;
  const declared = declaredKeys(parts);
  const listed = parts.some(({ propertyNames }) => propertyNames) ? parts.flatMap(listedKeys) : [];
  const keyless = declared.size === 0 && listed.length === 0;
  const required = new Set(
    parts.length === 1 ? asList(parts[0]?.required) : parts.flatMap((part) => asList(part.required)),
  );
  const maps = () => parts.filter((part) => isObject(part.additionalProperties) && !part.patternProperties).slice(0, 1);
  for (const key of [...listed, ...required]) {
    if (typeof key !== "string" || declared.has(key)) continue;
    declared.set(
      key,
      maps().map((part) => context.reader.repeatable(part.additionalProperties, context.root)),
    );
  }
  // Only a root's keys are looked up: each level further down would read the same text again.
  const own = parts.length === 1 && parts[0] === context.root.named.schema ? asObject(parts[0]?.properties) : {};
  const properties: Property[] = [];
  declared.forEach((schemas, key) => {
    const optional = !required.has(key);
    const known = (Object.hasOwn(own, key) ? sharedProperty : property)(key, schemas, optional, context);
    // A neighbour in the intersection may declare the key as optional, and `unknown` would keep its `undefined`.
    const isOnlyRequired = position === "keyed" && !optional && known.type === UNKNOWN;
    properties.push(isOnlyRequired ? { key, type: DEFINED, optional, doc: known.doc } : known);
  });

  const closed = parts.some((part) => (part.additionalProperties ?? part.unevaluatedProperties) === false);
  const extra = extraType(parts, position, context);
  // Without `additionalProperties`, an object that names no keys takes any, unless its neighbours name them.
  const free = keyless && (closed ? position === "joined" : position !== "keyed" || properties.length === 0);
  if (!extra) {
    const type: TypeNode = { is: "object", properties, index: free ? UNKNOWN : undefined };
    return !free && admitsLists(properties) ? { is: "intersection", members: [type, NOT_A_LIST] } : type;
  }
  // An index signature must hold for the named keys too.
  const named = properties.map(({ type, optional }) => union([coarse(type), ...(optional ? [UNDEFINED] : [])]));
  return { is: "object", properties, index: union([extra, ...named]) };
}

function arrayType(parts: SchemaObject[], context: TypeContext): TypeNode {
  const forms = parts.map(({ prefixItems, items }) => ({ prefix: asList(prefixItems), rest: items }));

  const most = numbersOf(parts, "maxItems").reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY);
  const longest = forms.reduce((length, { prefix }) => Math.max(length, prefix.length), 0);
  if (longest === 0) {
    const items = forms.map(({ rest }) => rest);
    return { is: "array", item: schemaType(items, context) };
  }
  const repeatable = (schema: unknown) => context.reader.repeatable(schema, context.root);
  const items = Array.from({ length: Math.min(longest, most) }, (_, i) =>
    schemaType(
      forms.map(({ prefix, rest }) => prefix[i] ?? repeatable(rest)),
      context,
    ),
  );
  const ends = most <= longest || forms.some(({ rest }) => rest === false);
  const rests = forms.map(({ rest }) => (forms.length > 1 ? repeatable(rest) : rest));
  const required = numbersOf(parts, "minItems").reduce((a, b) => Math.max(a, b), 0);
  return { is: "tuple", items, required, rest: ends ? undefined : schemaType(rests, context) };
}

/** A named type, or its objects or its arrays. `Exclude` would look inside a type that may still be being declared. */
function namedType({ named, kind, facts }: Term & { is: "named" }, position: Position, context: TypeContext): TypeNode {
  const name = text(context.nameOf(named));
  if (!kind) return name;
  if (kind === "array")
    return { is: "intersection", members: [name, facts.kinds.includes("object") ? SOME_ARRAY : OBJECT] };
  // Beside an object type, `null` goes by itself.
  const others = facts.kinds.filter((each) => each !== "object" && (each !== "null" || position === "alone"));
  if (others.length === 0) return name;
  return { is: "intersection", members: [name, others.includes("array") ? NOT_A_LIST : OBJECT] };
}

function termType(term: Term, position: Position, context: TypeContext): TypeNode {
  switch (term.is) {
    case "value":
      return context.widened && isRounded(term.value) ? BIGINT : valueType(term.value);
    case "named":
      return namedType(term, position, context);
    case "all": {
      const keyed = position === "keyed" || term.members.some((terms) => terms.every(declaresKeys));
      const member = (terms: Term[]) => union(terms.map((each) => termType(each, keyed ? "keyed" : "joined", context)));
      return { is: "intersection", members: term.members.map(member) };
    }
    case "kind":
      if (term.kind === "object") return objectType(term.parts, position, context);
      if (term.kind === "array") return arrayType(term.parts, context);
      if (term.size && context.widened) return union([text("number"), BIGINT]);
      return term.size === "bigint" ? BIGINT : text(term.kind);
  }
}

/** The type that a shape is printed as. */
export function shapeType({ terms, others }: Shape, context: TypeContext): TypeNode {
  return others === "accepted" ? UNKNOWN : union(terms.map((term) => termType(term, "alone", context)));
}

function schemaType(schemas: unknown[], context: TypeContext): TypeNode {
  return shapeType(context.reader.read(schemas, context.root), context);
}
