import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import {
  bestShape,
  blankOf,
  canShow,
  entrySchema,
  itemSchema,
  membersOf,
  shapeName,
  shapesOf,
} from "../../console/schema-form/shape.js";
import { SchemaDocument } from "../../runtime/schema/normalize.js";
import { sample } from "../../runtime/schema/sample/sample.js";
import { mutantsOf } from "../support/mutants.js";
import { corpus } from "../support/project.js";
import { randomSchemas } from "../support/random-schemas.js";

function read(schema) {
  const document = new SchemaDocument(schema);
  const shapes = shapesOf(document.root, document);
  return {
    document,
    shapes,
    names: shapes.map((shape) => shapeName(shape, document)),
    blank: blankOf(shapes[0], document),
  };
}

const object = (properties, required = Object.keys(properties)) => ({ type: "object", properties, required });
const PETS = {
  oneOf: [object({ kind: { const: "cat" } }), object({ kind: { enum: ["dog"] }, barks: { type: "boolean" } })],
};

test.each([
  ["no schema", {}, ["Text", "Number", "True or false", "Object", "List", "Null"], undefined],
  ["a list of types", { type: ["integer", "null"], default: 3 }, ["Number", "Null"], 3],
  ["constants", { oneOf: [{ const: 1, title: "One" }, { enum: [2, 3] }] }, ["Choice"], undefined],
  ["a tagged union", PETS, ["cat", "dog"], { kind: "cat" }],
  [
    "allOf",
    { allOf: [object({ a: { default: "x" } }), object({ b: { type: "array" } })] },
    ["{ a, b }"],
    { a: "x", b: [] },
  ],
  ["a reference to itself", { $ref: "#", type: "string" }, ["Text"], undefined],
  ["a dangling reference", { $ref: "#/$defs/gone", type: "boolean" }, ["True or false"], false],
  ["an optional constant", object({ force: { const: true } }, []), ["{ force }"], {}],
  ["optional recursion", object({ next: { $ref: "#" } }, []), ["{ next }"], {}],
])("%s", (_, schema, names, blank) => {
  expect(read(schema)).toMatchObject({ names, blank });
});

test("a value is shown by the branch that has its tag, and by none that would lose it", () => {
  const { document, shapes } = read(PETS);
  expect(
    [{ kind: "dog" }, { kind: "cat", barks: true }, "cat"].map((value) => bestShape(shapes, value, document)),
  ).toEqual([1, 0, -1]);
});

test("schemas that multiply or need themselves give a form of bounded size", () => {
  const $defs = { d0: { type: "string" } };
  for (let n = 1; n <= 40; n++)
    $defs[`d${n}`] = { anyOf: [{ $ref: `#/$defs/d${n - 1}` }, { $ref: `#/$defs/d${n - 1}`, minLength: n }] };
  expect(read({ $defs, $ref: "#/$defs/d40" }).shapes.length).toBeLessThanOrEqual(200);
  const wide = object(Object.fromEntries([..."abcdefghijklmnop"].map((key) => [key, { $ref: "#" }])));
  expect(JSON.stringify(read(wide).blank).length).toBeLessThan(10_000);
});

/** The paths in `value` that no field could show. */
function unshown(value, schema, document, path) {
  const shapes = shapesOf(schema, document);
  const shape = shapes[bestShape(shapes, value, document)];
  if (!shape) return [path];
  if (shape.control !== "object" && shape.control !== "array") return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    const named = membersOf(shape.schema).find((member) => member.key === key)?.schema ?? entrySchema(shape.schema);
    return unshown(
      inner,
      shape.control === "array" ? itemSchema(shape.schema, Number(key)) : named,
      document,
      `${path}.${key}`,
    );
  });
}

const seed = 20270102;
const CONTROLS = ["choice", "file", "string", "number", "boolean", "object", "array", "null"];

/** Reads a schema as a form would, to some levels down, and checks each shape on the way. */
function checkShapes(schema, document, depth) {
  const shapes = shapesOf(schema, document).slice(0, 8);
  for (const shape of shapes) {
    expect(CONTROLS).toContain(shape.control);
    expect(shapeName(shape, document)).toBeTypeOf("string");
    const blank = blankOf(shape, document);
    if (blank !== undefined) expect(canShow(shapes[bestShape(shapes, blank, document)], blank)).toBe(true);
    if (depth === 0) continue;
    const members = membersOf(shape.schema).map((member) => member.schema);
    const inner = { object: [...members, entrySchema(shape.schema)], array: [itemSchema(shape.schema, 0)] };
    for (const one of inner[shape.control] ?? []) checkShapes(one, document, depth - 1);
  }
}

test("any schema, also a faulty one, gives controls that have names and can show their blank values", () => {
  const tagged = { oneOf: [object({ kind: { const: { toString: 1 } } }), object({ kind: { const: null } })] };
  const worded = object({ a: { type: "string", title: "A", default: "x", enum: ["x"], enumNames: ["X"] } });
  const valid = [...randomSchemas(60, seed), PETS, tagged, worded];
  const mutants = fc.sample(mutantsOf(valid, fc.constantFrom("file", "constructor")), { seed, numRuns: 400 });
  for (const schema of [...valid, ...JSON.parse(JSON.stringify(mutants))]) {
    const document = new SchemaDocument(schema);
    checkShapes(document.root, document, 1);
  }
});

test.skipIf(!corpus)("fields show a sample of each real tool's input", () => {
  const lists = readdirSync(join(corpus, "tools")).filter((name) => name.endsWith(".json"));
  const tools = lists.flatMap((name) => JSON.parse(readFileSync(join(corpus, "tools", name), "utf8")).tools);
  expect(tools.length).toBeGreaterThan(100);
  const paths = tools.flatMap(({ name, inputSchema }) => {
    const { document, blank } = read(inputSchema);
    return [sample(inputSchema), blank].flatMap((value) => unshown(value, document.root, document, name));
  });
  expect(paths).toEqual([]);
});
