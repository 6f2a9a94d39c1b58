import { printClient } from "toolnexus-gen/generator";
import { expect, test } from "vitest";
import { signatures } from "../../../generator/print.js";
import { contractOf, falseClaims } from "../../support/truth.js";

const string = { type: "string" };
const number = { type: "number" };
const ref = (name) => ({ $ref: `#/$defs/${name}` });
const object = (properties, more = {}) => ({ type: "object", properties, required: Object.keys(properties), ...more });
const range = (length, make) => Array.from({ length }, (_, i) => make(i));
const chain = (length, make) => ({
  ...ref("D0"),
  $defs: Object.fromEntries(range(length, (i) => [`D${i}`, make(ref(`D${i + 1}`))])),
});

/** A schema's type on one line, and after it the named types that it uses. */
function typeOf(schema) {
  const lines = signatures(contractOf([schema])).map((line) => line.replace(/\s+/g, " "));
  return lines.join("; ").replace(/^t0\(input\??: (.*)\): unknown/, "$1");
}

test.for([
  [{ type: ["string", "null"] }, "string | null"],
  [{ type: "ARRAY", items: { type: ["INTEGER"], nullable: true } }, "(number | null)[]"],
  [{ type: "integer", nullable: true }, "number | null"],
  [{ type: "string", enum: ["a", 1, null] }, '"a"'],
  [{ const: { a: [1] } }, "{ a: [1]; }"],
  [{ anyOf: [{ not: {} }, string] }, "string"],
  [{ type: "array", items: { anyOf: [string, number] } }, "(string | number)[]"],
  [{ type: "array", prefixItems: [string, number], items: false, minItems: 1 }, "[string, number?]"],
  [{ type: "array", items: [string], additionalItems: number, minItems: 1 }, "[string, ...number[]]"],
  [{ type: "object" }, "{ [key: string]: unknown }"],
  [{ type: "object", additionalProperties: false }, "{ [key: string]: never }"],
  [{ type: "object", patternProperties: { "^x-": string } }, "{ [key: string]: string }"],
  [object({ a: string }, { additionalProperties: number }), "{ a: string; [key: string]: number | string; }"],
  [object({}, { propertyNames: { enum: ["a"] }, additionalProperties: number }), "{ a?: number | undefined; }"],
  [{ allOf: [object({ a: string }), object({ b: number })] }, "{ a: string; b: number; }"],
  [object({ a: string }, { if: true, else: object({ b: number }) }), "{ a: string; b?: unknown; }"],
  [object({ a: string }, { dependencies: { a: ["b"] } }), "{ a: string; b?: unknown; }"],
  [object({ next: { anyOf: [{ $ref: "#" }, { type: "null" }] } }), "{ next: T0Input | null; }"],
  [{ ...string, ...ref("a b"), $defs: { "a b": { enum: ["x"] } } }, 'AB; type AB = "x"'],
  [{ $ref: "#here", definitions: { a: { $anchor: "here", ...number } } }, "T0InputHere; type T0InputHere = number"],
  [{ $ref: "http://127.0.0.1:9/schema.json" }, "unknown"],
  [{ ...ref("A"), $defs: { A: ref("B"), B: ref("A") } }, "unknown"],
  [{ type: "text", properties: 3, required: true, enum: "a" }, "unknown"],
  [{ ...string, enum: [] }, "string"],
])("%j is %s", ([schema, type]) => {
  expect(typeOf(schema)).toBe(type);
});

test("what a type cannot say goes in its doc comment", () => {
  const size = { type: "integer", description: "How many", minimum: 1, default: 2, examples: [3], deprecated: true };
  expect(typeOf(object({ size }))).toContain(
    "/** * How many * @integer * @minimum 1 * @default 2 * @example 3 * @deprecated */",
  );
});

test("a definition is declared once where it means one thing, and per operation where it does not", async () => {
  const tool = (leaf) =>
    object(
      { a: ref("Same"), b: ref("Outer") },
      { $defs: { Same: string, Outer: object({ c: ref("Leaf") }), Leaf: leaf } },
    );
  const module = await printClient(
    contractOf([tool(string), tool(number), ref("Common")], { $defs: { Common: number } }),
  );
  expect(module.match(/(?<=export type )\w*(Same|Outer|Leaf|Common)/g)).toEqual([
    ...["Common", "Same", "T0InputLeaf", "T0InputOuter", "T1InputLeaf", "T1InputOuter"],
  ]);
});

test("every reference by anchor is followed, however many there are", () => {
  const $defs = { ...range(300, (i) => ({ $anchor: `a${i}`, const: i })) };
  expect(typeOf({ anyOf: range(300, (i) => ({ $ref: `#a${i}` })), $defs })).toContain("type T0InputA299 = 299");
});

const nested = (depth, wrap) => range(depth, () => 0).reduce(wrap, string);
const HOSTILE = [
  chain(40, (next) => object({ a: next, b: next })),
  chain(40, (next) => ({ allOf: [next, next, object({ a: string })] })),
  chain(40, (next) => ({ anyOf: [next, next, object({ a: string })] })),
  chain(3000, (next) => ({ anyOf: [next, string] })),
  chain(3000, (next) => object({ next })),
  { allOf: range(40, (i) => ({ anyOf: [object({ [`a${i}`]: string }), object({ [`b${i}`]: string })] })) },
  nested(40, (inner) => object({ a: inner }, { additionalProperties: number })),
  nested(40, (inner) => ({ type: "object", required: ["a", "b"], additionalProperties: inner })),
  nested(40, (inner) => ({ allOf: [{ prefixItems: [string, string] }, { items: inner }] })),
  { anyOf: [{ type: "null" }, { prefixItems: [string, { prefixItems: [{ $ref: "#" }] }] }] },
  nested(40, (inner) => ({ anyOf: [true, { if: inner }] })),
  object(
    { a: ref("Object"), b: ref("PeerClient"), c: ref("T0Input") },
    { $defs: { Object: string, PeerClient: string, T0Input: string } },
  ),
];

test("schemas that expand without end give output in proportion, which compiles", async () => {
  const contracts = HOSTILE.map((schema) => contractOf([schema]));
  for (const contract of contracts) {
    expect((await printClient(contract)).length).toBeLessThan(2000 + 6 * JSON.stringify(contract).length);
  }
  const inherited = contractOf([{ type: "object", properties: { constructor: string, toString: number } }]);
  const claim = (value, fits) => ({ contract: inherited, type: "T0Input", value, fits });
  const claims = [claim("{}", true), claim("{ constructor: 1 }", false)];
  expect(await falseClaims(claims, [{ version: 5 }, { version: 7 }], [...contracts, inherited])).toEqual([]);
});

test("an object with only keys that arrays have takes no array and no string", async () => {
  const sized = { type: "object", properties: { length: number, filter: true, unit: string } };
  const contract = contractOf([object({ a: sized })]);
  const claim = (value, fits) => ({ contract, type: "T0Input", value: `{ a: ${value} }`, fits });
  const claims = [
    claim("{ length: 1 }", true),
    claim("{}", true),
    ...["[]", '"a"', "{ lenth: 1 }"].map((value) => claim(value, false)),
  ];
  expect(await falseClaims(claims, [{ version: 7 }])).toEqual([]);
});

test("a signature names no type by the generated module's import", () => {
  const input = object({ file: { type: "object", format: "binary" }, note: { const: "nexus.TextInput" } });
  const [line] = signatures(contractOf([input], { protocol: "http" }));
  expect(line).toMatch(/ file: FileData;\s+note: "nexus.TextInput"/);
});

test("operations that repeat a key with a long type each name it, also where only one takes a bigint", async () => {
  const long = object(Object.fromEntries(range(8, (i) => [`key${i}`, string])));
  const map = { type: "object", required: ["first"], additionalProperties: long };
  const inputs = [object({ map }), object({ map, count: { type: "integer" } })];
  const module = await printClient(contractOf(JSON.parse(JSON.stringify(inputs))));
  expect(module.match(/(?<=first: )\w+/g)).toEqual(["T0InputValue", "T1InputValue"]);
});
