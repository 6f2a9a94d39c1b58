import type { SchemaObject } from "../../runtime/contract/contract.js";
import { asList, asObject, asText, isObject } from "../../runtime/core/json.js";
import type { Doc } from "../../templates/text.js";

const CONSTRAINTS = [
  ...["format", "pattern", "minLength", "maxLength"],
  ...["minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "multipleOf"],
  ...["minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties"],
];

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
  const branches = asList(choices).filter(isObject);
  const lines = branches.flatMap((branch) => {
    const constant = branch.const !== undefined;
    const about = asText(branch.description) ?? (constant ? asText(branch.title) : undefined);
    return about ? `- ${constant ? `\`${JSON.stringify(branch.const)}\`: ` : ""}${about}` : [];
  });
  return branches.filter(({ type }) => type !== "null").length > 1 ? lines.join("\n") : "";
}

/** What schemas say that a type cannot. A title that only repeats `name` is left out. */
export function schemaDoc(schemas: unknown[], name: string): Doc {
  const all = schemas.flatMap(layers);
  const get = (keyword: string) => all.find((schema) => schema[keyword] !== undefined)?.[keyword];
  const title = asText(get("title"));
  const summary = asText(get("description")) ?? asText(asObject(get("items")).description);
  const tags: NonNullable<Doc["tags"]> = [];
  if ([get("type")].flat().includes("integer")) tags.push(["integer"]);
  for (const keyword of CONSTRAINTS) {
    const value = get(keyword);
    if (value === true) tags.push([keyword]);
    // Some libraries bound every integer by the largest that is safe.
    else if (typeof value === "number" && Math.abs(value) !== Number.MAX_SAFE_INTEGER) tags.push([keyword, `${value}`]);
    else if (typeof value === "string") tags.push([keyword, value]);
  }
  if (get("default") !== undefined) tags.push(["default", JSON.stringify(get("default"))]);
  for (const example of [...asList(get("examples")), get("example")]) {
    if (example !== undefined) tags.push(["example", JSON.stringify(example)]);
  }
  if (get("deprecated") === true) tags.push(["deprecated"]);
  const heading = title !== undefined && letters(title) !== letters(name) ? title : undefined;
  return { paragraphs: [summary ?? heading, branchList(get("anyOf") ?? get("oneOf"))], tags };
}
