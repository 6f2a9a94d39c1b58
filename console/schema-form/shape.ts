// Reads a JSON Schema as the control that edits it. Nothing here touches the page.

import {
  asList,
  asObject,
  asText,
  asTexts,
  isObject,
  type SchemaObject,
  stringifyJson,
} from "../../runtime/core/json.js";
import type { SchemaDocument } from "../../runtime/schema/normalize.js";

/** How a value is edited. */
export type Control = "choice" | "file" | "string" | "number" | "boolean" | "object" | "array" | "null";

/** One form that a value may take: a schema with no reference, `allOf` or union at its top. */
export interface Shape {
  control: Control;
  schema: SchemaObject;
  /** It is one of several objects, which their tags tell apart. */
  isBranch?: boolean;
}

const NAMES: Record<Control, string> = {
  string: "Text",
  number: "Number",
  boolean: "True or false",
  object: "Object",
  array: "List",
  null: "Null",
  choice: "Choice",
  file: "File",
};
const ANY = ["string", "number", "boolean", "object", "array", "null"];
/** Unions inside `allOf` multiply. What is past this many shapes is written as JSON. */
const MOST_SHAPES = 200;
/** A schema may require itself, so a blank value has only this many objects. */
const MOST_BLANKS = 50;

/** Both schemas as one. Where they differ in a word or a bound, `outer` has it. */
function merge(outer: SchemaObject, inner: SchemaObject): SchemaObject {
  const merged = { ...inner, ...outer };
  if (outer.required && inner.required) merged.required = [...asList(inner.required), ...asList(outer.required)];
  if (outer.properties && inner.properties) {
    const properties = new Map(Object.entries(asObject(outer.properties)));
    for (const [key, more] of Object.entries(asObject(inner.properties))) {
      properties.set(key, properties.has(key) ? { allOf: [properties.get(key), more] } : more);
    }
    merged.properties = Object.fromEntries(properties);
  }
  return merged;
}

const expanded = new WeakMap<SchemaObject, SchemaObject[]>();

/** The plain schemas that `given` is the union of. Each schema is read once, however many refer to it. */
function alternatives(given: unknown, document: SchemaDocument): SchemaObject[] {
  if (!isObject(given)) return given === false ? [] : [{}];
  if (!expanded.has(given)) {
    // This is what a cycle finds.
    expanded.set(given, [{}]);
    expanded.set(given, combine(given, document));
  }
  return expanded.get(given) as SchemaObject[];
}

function combine(given: SchemaObject, document: SchemaDocument): SchemaObject[] {
  const expand = (part: unknown) => alternatives(part, document);
  const { $ref, allOf, anyOf, oneOf, ...own } = given;
  let found = [own];
  for (const part of [...($ref ? [document.target(given)] : []), ...asList(allOf)]) {
    const inners = expand(part);
    found = found.flatMap((outer) => inners.map((inner) => merge(outer, inner))).slice(0, MOST_SHAPES);
  }
  for (const union of [anyOf, oneOf].filter(Array.isArray)) {
    const branches = union.flatMap(expand);
    // A branch's own title and type tell it from the others.
    found = found
      .flatMap(({ title, ...outer }) =>
        branches.map((branch) => ({ ...merge(outer, branch), ...titleAndType(branch) })),
      )
      .slice(0, MOST_SHAPES);
  }
  return found;
}

const titleAndType = ({ title, type }: SchemaObject) => ({ title, ...(type !== undefined && { type }) });

function typesOf(schema: SchemaObject): unknown[] {
  if (schema.type) return [schema.type].flat();
  if (schema.properties ?? schema.additionalProperties ?? schema.required) return ["object"];
  return (schema.items ?? schema.prefixItems) ? ["array"] : ANY;
}

/** The shapes that a value of `schema` may take. All of its constants are one choice. */
export function shapesOf(schema: unknown, document: SchemaDocument): Shape[] {
  const shapes: Shape[] = [];
  const choices: { values: unknown[]; names: unknown[] } = { values: [], names: [] };
  for (const plain of alternatives(schema, document)) {
    const values = "const" in plain ? [plain.const] : asList(plain.enum);
    if (values.length === 0) {
      for (const type of typesOf(plain)) {
        const control = type === "object" && plain.format === "binary" ? "file" : type === "integer" ? "number" : type;
        shapes.push({ control: control as Control, schema: { ...plain, type } });
      }
      continue;
    }
    if (choices.values.length === 0) {
      shapes.push({ control: "choice", schema: { ...plain, enum: choices.values, enumNames: choices.names } });
    }
    for (const [at, value] of values.entries()) {
      choices.values.push(value);
      choices.names.push("const" in plain ? plain.title : asList(plain.enumNames)[at]);
    }
  }
  const objects = shapes.filter(({ control }) => control === "object");
  for (const shape of objects) shape.isBranch = objects.length > 1;
  return shapes;
}

/** The members that an object's shape names, the required ones first. */
export function membersOf({ properties, required }: SchemaObject) {
  const needed = new Set(asTexts(required));
  const declared = new Map(Object.entries(asObject(properties)));
  const keys = [...new Set([...declared.keys(), ...needed])].filter((key) => declared.get(key) !== false);
  return keys
    .map((key) => ({ key, schema: declared.get(key) ?? true, required: needed.has(key) }))
    .sort((a, b) => Number(b.required) - Number(a.required));
}

/** The schema of a key that an object's shape does not name. */
export function entrySchema({ patternProperties, additionalProperties }: SchemaObject): unknown {
  const patterned = Object.values(asObject(patternProperties));
  if (patterned.length === 0) return additionalProperties ?? true;
  return { anyOf: isObject(additionalProperties) ? [...patterned, additionalProperties] : patterned };
}

/** The schema of a list's item. */
export const itemSchema = ({ prefixItems, items }: SchemaObject, at: number): unknown =>
  asList(prefixItems)[at] ?? items ?? true;

/** Where `value` stands in a list of JSON values, or -1. */
export function indexOfValue(values: unknown, value: unknown): number {
  const text = stringifyJson(value);
  return asList(values).findIndex((one) => stringifyJson(one) === text);
}

/** The members of an object's shape that have one value only, as a union's discriminator has. */
function tagsOf(schema: SchemaObject, document: SchemaDocument): [key: string, value: unknown][] {
  return membersOf(schema).flatMap(({ key, schema: member }) => {
    const [only, other] = shapesOf(member, document);
    const values = asList(only?.schema.enum);
    return !other && values.length === 1 ? [[key, values[0]]] : [];
  });
}

/** Whether a shape's control can show `value` without losing any of it. */
export function canShow({ control, schema }: Shape, value: unknown): boolean {
  if (control === "choice") return indexOfValue(schema.enum, value) >= 0;
  if (control === "file") return typeof asObject(value).bytes === "string";
  if (control === "object") return isObject(value);
  if (control === "array") return Array.isArray(value);
  if (control === "null") return value === null;
  return typeof value === control || (control === "number" && typeof value === "bigint");
}

/** The index of the shape that suits `value` best, or -1 where none can show it. */
export function bestShape(shapes: Shape[], value: unknown, document: SchemaDocument): number {
  const scores = shapes.map((shape) => {
    if (!canShow(shape, value)) return Number.NEGATIVE_INFINITY;
    if (shape.control !== "object" || shapes.length === 1) return 0;
    const object = asObject(value);
    const has = (key: string) => Object.hasOwn(object, key);
    const wrongTags = tagsOf(shape.schema, document).filter(
      ([key, tag]) => has(key) && stringifyJson(object[key]) !== stringifyJson(tag),
    );
    const fit = membersOf(shape.schema).map(({ key, required }) => (has(key) ? 1 : -Number(required)));
    return fit.reduce((sum, one) => sum + one, -1000 * wrongTags.length);
  });
  const best = Math.max(...scores);
  return Number.isFinite(best) ? scores.indexOf(best) : -1;
}

/** A value as a label has it. */
export const shown = (value: unknown) => (typeof value === "string" ? value : stringifyJson(value));

/** What to call a shape among those of its union. */
export function shapeName({ control, schema, isBranch }: Shape, document: SchemaDocument): string {
  if (control !== "object") return (control !== "choice" && asText(schema.title)) || NAMES[control];
  const [tag] = isBranch ? tagsOf(schema, document) : [];
  const keys = membersOf(schema).map(({ key }) => key);
  return (
    (tag && shown(tag[1])) ??
    asText(schema.title) ??
    (keys.length > 0 ? `{ ${keys.slice(0, 3).join(", ")} }` : "Object")
  );
}

/** The value that a shape starts with: its default, or the least that it needs. Absent where it must be typed in. */
export function blankOf(shape: Shape | undefined, document: SchemaDocument, left = { objects: MOST_BLANKS }): unknown {
  if (!shape) return undefined;
  const { control, schema } = shape;
  if (canShow(shape, schema.default)) return schema.default;
  if (control === "choice") return asList(schema.enum).length === 1 ? asList(schema.enum)[0] : undefined;
  if (control === "boolean") return false;
  if (control === "null") return null;
  if (control === "array") return [];
  if (control !== "object" || left.objects-- <= 0) return undefined;
  const needed = membersOf(schema)
    .filter(({ required }) => required)
    .map(({ key, schema: member }) => [key, blankOf(shapesOf(member, document)[0], document, left)]);
  return Object.fromEntries([
    ...(shape.isBranch ? tagsOf(schema, document) : []),
    ...needed.filter(([, value]) => value !== undefined),
  ]);
}

/** The value that a schema's first shape starts with. */
export const blankFor = (schema: unknown, document: SchemaDocument) => blankOf(shapesOf(schema, document)[0], document);
