import type { SchemaObject } from "../../core/json.js";
import { asList, asObject, asText, isObject } from "../../core/json.js";
import { UNCHECKED } from "../normalize.js";
import { namesType } from "../parts.js";
import type { Doc } from "./text.js";

const CONSTRAINTS = [
  "format",
  "pattern",
  "minLength",
  "maxLength",
  "minimum",
  "exclusiveMinimum",
  "maximum",
  "exclusiveMaximum",
  "multipleOf",
  "minItems",
  "maxItems",
  "uniqueItems",
  "minProperties",
  "maxProperties",
];

// Most schemas have none of these, and then there is nothing to look up.
const DOCUMENTED = new Set([
  ...CONSTRAINTS,
  ..."title description default example examples deprecated allOf anyOf oneOf".split(" "),
  UNCHECKED,
]);
const NO_DOC: Doc = { paragraphs: [] };

const letters = (text: string) => text.replace(/[\s_-]/g, "").toLowerCase();

/** A schema and those that describe the same value: its `allOf`, and the branch that is not `null` in a nullable one. */
function layers(schema: unknown): SchemaObject[] {
  if (!isObject(schema)) return [];
  if (!(schema.allOf ?? schema.anyOf ?? schema.oneOf)) return [schema];
  const branches = asList(schema.anyOf ?? schema.oneOf).filter((branch) => asObject(branch).type !== "null");
  return [schema, ...[...asList(schema.allOf), ...(branches.length === 1 ? branches : [])].flatMap(layers)];
}

/** What a union's branches say about themselves, as a list. */
function branchList(choices: unknown): string {
  if (!Array.isArray(choices)) return "";
  const branches = choices.filter(isObject);
  const lines = branches.flatMap((branch) => {
    const constant = branch.const !== undefined;
    const about = asText(branch.description) ?? (constant ? asText(branch.title) : undefined);
    return about ? `- ${constant ? `\`${JSON.stringify(branch.const)}\`: ` : ""}${about}` : [];
  });
  return branches.filter(({ type }) => type !== "null").length > 1 ? lines.join("\n") : "";
}

function isUndocumented(schema: unknown): boolean {
  if (!isObject(schema)) return true;
  for (const keyword in schema) if (DOCUMENTED.has(keyword)) return false;
  return !namesType([schema], "integer") && asObject(schema.items).description === undefined;
}

/** What schemas say that a type cannot. A title that only repeats `name` is left out. */
export function schemaDoc(schemas: unknown[], name: string): Doc {
  if (schemas.every(isUndocumented)) return NO_DOC;
  const all = schemas.length === 1 ? layers(schemas[0]) : schemas.flatMap(layers);
  const schema: SchemaObject =
    all.length === 1 ? (all[0] as SchemaObject) : Object.fromEntries(all.reverse().flatMap(Object.entries));
  const title = asText(schema.title);
  const summary = asText(schema.description) ?? asText(asObject(schema.items).description);
  const tags: NonNullable<Doc["tags"]> = [];
  if (namesType([schema], "integer")) tags.push(["integer"]);
  for (const keyword of CONSTRAINTS) {
    const value = keyword === "pattern" ? (schema.pattern ?? asObject(schema[UNCHECKED]).pattern) : schema[keyword];
    if (value === true) tags.push([keyword]);
    // Some libraries bound every integer by the largest that is safe.
    else if (typeof value === "number" && Math.abs(value) !== Number.MAX_SAFE_INTEGER) tags.push([keyword, `${value}`]);
    else if (typeof value === "string") tags.push([keyword, value]);
  }
  if (schema.default !== undefined) tags.push(["default", JSON.stringify(schema.default)]);
  for (const example of [...asList(schema.examples), schema.example]) {
    if (example !== undefined) tags.push(["example", JSON.stringify(example)]);
  }
  if (schema.deprecated === true) tags.push(["deprecated"]);
  const heading = title !== undefined && letters(title) !== letters(name) ? title : undefined;
  return { paragraphs: [summary ?? heading, branchList(schema.anyOf ?? schema.oneOf)], tags };
}
