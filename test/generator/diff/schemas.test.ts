import { describe, expect, test } from "vitest";
import { object, schemaLines } from "./support.js";

const string = { type: "string" };
const number = { type: "number" };
const integer = { type: "integer" };
const list = (items, rest = {}) => ({ type: "array", items, ...rest });
const card = object({ "type!": { const: "card" }, "number!": string });
const bank = object({ "type!": { const: "bank" }, "iban!": string });
const cash = object({ "type!": { const: "cash" } });

/** The changes to the key `v`, as an input and as an output. */
function both(before, after) {
  return ["input", "output"].map((side) => schemaLines(side, object({ v: before }), object({ v: after })).join(" | "));
}

describe("a change is judged by its direction", () => {
  test.each([
    [
      "another type",
      string,
      number,
      'breaking: "v" changed from string to number',
      'breaking: output "v" changed from string to number',
    ],
    [
      "null is added",
      string,
      { type: ["string", "null"] },
      'safe: "v" now also accepts null',
      'breaking: output "v" may now be null',
    ],
    [
      "null is taken away",
      { type: ["string", "null"] },
      string,
      'breaking: "v" no longer accepts null',
      'safe: output "v" can no longer be null',
    ],
    [
      "integer to number",
      integer,
      number,
      'safe: "v" changed from integer to number',
      'breaking: output "v" changed from integer to number',
    ],
    [
      "an enum grows",
      { enum: ["a"] },
      { enum: ["a", "b"] },
      'safe: "v" now also accepts "b"',
      'breaking: output "v" may now be "b"',
    ],
    [
      "an enum shrinks",
      { enum: [1, 2, 3] },
      { enum: [1] },
      'breaking: "v" no longer accepts 2 or 3',
      'safe: output "v" can no longer be 2 or 3',
    ],
    [
      "text becomes an enum",
      string,
      { enum: ["a", "b"] },
      'breaking: "v" is now limited to "a" or "b"',
      'safe: output "v" is now limited to "a" or "b"',
    ],
    [
      "a bound rises",
      { ...number, minimum: 0 },
      { ...number, minimum: 1 },
      'breaking: "v" now has minimum 1 (was 0)',
      'safe: output "v" now has minimum 1 (was 0)',
    ],
    [
      "a bound goes",
      { ...string, maxLength: 9 },
      string,
      'safe: "v" no longer has maxLength 9',
      'breaking: output "v" no longer has maxLength 9',
    ],
    [
      "a format comes",
      string,
      { ...string, format: "email" },
      'breaking: "v" now has format "email"',
      'safe: output "v" now has format "email"',
    ],
    [
      "a wider format",
      { ...integer, format: "int32" },
      { ...integer, format: "int64" },
      'safe: "v" now has format "int64" (was "int32")',
      'breaking: output "v" now has format "int64" (was "int32")',
    ],
    [
      "a finer step",
      { ...integer, multipleOf: 10 },
      { ...integer, multipleOf: 5 },
      'safe: "v" now has multipleOf 5 (was 10)',
      'breaking: output "v" now has multipleOf 5 (was 10)',
    ],
    [
      "anything gets a type",
      {},
      string,
      'breaking: "v" changed from anything to string',
      'safe: output "v" changed from anything to string',
    ],
    [
      "a key becomes required",
      object({ a: string }),
      object({ "a!": string }),
      'breaking: "v.a" is now required',
      'safe: output "v.a" is now always present',
    ],
    [
      "a key becomes optional",
      object({ "a!": string }),
      object({ a: string }),
      'safe: "v.a" is now optional',
      'breaking: output "v.a" may now be missing',
    ],
    [
      "a new optional key",
      object({ a: string }),
      object({ a: string, b: string }),
      'safe: "v.b" is a new optional input',
      'safe: output "v.b" is new',
    ],
    [
      "a new required key",
      object({ a: string }),
      object({ a: string, "b!": string }),
      'breaking: "v.b" is now required',
      'safe: output "v.b" is new',
    ],
    [
      "a key goes",
      object({ a: string, b: string }),
      object({ a: string }),
      'breaking: "v.b" is no longer accepted',
      'breaking: output "v.b" is no longer returned',
    ],
    [
      "a key of a closed object",
      object({ a: string }, { additionalProperties: false }),
      object({ a: string, b: string }, { additionalProperties: false }),
      'safe: "v.b" is a new optional input',
      'safe: output "v.b" is new',
    ],
    [
      "an item's key",
      list(object({ "id!": integer })),
      list(object({ "id!": string })),
      'breaking: "v[].id" changed from integer to string',
      'breaking: output "v[].id" changed from integer to string',
    ],
    [
      "a tuple's place",
      { type: "array", items: [string, integer] },
      { type: "array", prefixItems: [string, number] },
      'safe: "v[1]" changed from integer to number',
      'breaking: output "v[1]" changed from integer to number',
    ],
    [
      "a map's values",
      { type: "object", additionalProperties: integer },
      { type: "object", additionalProperties: number },
      'safe: "v.*" changed from integer to number',
      'breaking: output "v.*" changed from integer to number',
    ],
    [
      "a new variant",
      { oneOf: [card, bank] },
      { oneOf: [cash, bank, card] },
      'safe: "v" now also accepts an object whose "type" is "cash"',
      'breaking: output "v" may now be an object whose "type" is "cash"',
    ],
    [
      "a variant goes",
      { anyOf: [card, bank] },
      card,
      'breaking: "v" no longer accepts an object whose "type" is "bank"',
      'safe: output "v" can no longer be an object whose "type" is "bank"',
    ],
    [
      "inside a variant",
      { oneOf: [card, bank] },
      { oneOf: [object({ "type!": { const: "bank" }, "iban!": string, "bic!": string }), card] },
      'breaking: "v.bic" is now required (where "type" is "bank")',
      'safe: output "v.bic" is new (where "type" is "bank")',
    ],
    [
      "a default",
      { ...integer, default: 1 },
      { ...integer, default: 2 },
      'safe: "v" now has the default 2 (was 1)',
      'safe: output "v" now has the default 2 (was 1)',
    ],
    [
      "a description",
      { ...string, description: "a" },
      { ...string, description: "b" },
      'safe: "v" has a new description',
      'safe: output "v" has a new description',
    ],
    [
      "a deprecation",
      string,
      { ...string, deprecated: true },
      'safe: "v" is now deprecated',
      'safe: output "v" is now deprecated',
    ],
  ])("%s", (_, before, after, input, output) => {
    expect(both(before, after)).toEqual([input, output]);
  });
});

describe("what cannot be judged is breaking, on both sides", () => {
  test.each([
    ["a pattern", { ...string, pattern: "^a+$" }, { ...string, pattern: "^a*$" }],
    ["not", { ...string, not: { const: "a" } }, { ...string, not: { const: "b" } }],
    [
      "a condition",
      ...["a", "b"].map((key) => ({ type: "object", if: { required: ["x"] }, else: { required: [key] } })),
    ],
    ["a reference to another document", { $ref: "a.json" }, { $ref: "b.json" }],
    ["an object as a constant", { const: { a: 1 } }, { const: { a: 2 } }],
  ])("%s", (_, before, after) => {
    for (const line of both(before, after)) expect(line).toMatch(/^breaking: /);
  });

  test("but not where it stays as it was, beside a safe change", () => {
    const rules = { not: { required: ["a", "b"] }, oneOf: [{ required: ["a"] }, { required: ["b"] }] };
    const before = object({ a: string, b: string }, rules);
    const after = object({ a: string, b: string, c: string }, structuredClone(rules));
    expect(both(before, after)).toEqual(['safe: "v.c" is a new optional input', 'safe: output "v.c" is new']);
  });
});

describe("rewriting is no change", () => {
  test.each([
    ["enum members in another order", { enum: ["a", "b"] }, { enum: ["b", "a"], type: "string" }],
    ["an enum as constants", { enum: ["a", "b"] }, { oneOf: [{ const: "b" }, { const: "a" }] }],
    [
      "anyOf with null",
      { anyOf: [{ ...string, description: "x" }, { type: "null" }] },
      { type: ["null", "string"], description: "x" },
    ],
    ["slips that the validator passes over", { type: "STRING", enum: [], maxLength: "5" }, string],
    ["nullable", { ...string, nullable: true }, { type: ["string", "null"] }],
    [
      "an exclusive bound of draft 4",
      { ...number, minimum: 1, exclusiveMinimum: true },
      { ...number, exclusiveMinimum: 1 },
    ],
    ["a bound on integers", { ...integer, exclusiveMinimum: 0 }, { ...integer, minimum: 1 }],
    [
      "the range that zod adds",
      integer,
      { ...integer, minimum: Number.MIN_SAFE_INTEGER, maximum: Number.MAX_SAFE_INTEGER },
    ],
    ["a limit that limits nothing", list(string), list(string, { minItems: 0, uniqueItems: false })],
    ["allOf", object({ "a!": string, b: number }), { allOf: [object({ "a!": string }), object({ b: number })] }],
    ["variants in another order", { oneOf: [card, bank, cash] }, { oneOf: [cash, card, bank] }],
    [
      "variants that differ deep down",
      { anyOf: [list(list(string)), list(list(number))] },
      { anyOf: [list(list(number)), list(list(string))] },
    ],
    ["titles and extensions", { ...string, title: "A", "x-a": 1 }, { ...string, title: "B", $comment: "c" }],
    ["line ends in a description", { description: "a\r\nb " }, { description: "a\nb" }],
    [
      "unevaluatedProperties",
      object({ a: string }, { additionalProperties: false }),
      { allOf: [object({ a: string })], unevaluatedProperties: false },
    ],
  ])("%s", (_, before, after) => {
    expect([both(before, after), both(after, before)].flat()).toEqual(["", "", "", ""]);
  });

  test("many variants that each hold the one before, in another order", () => {
    const variants = () => Array.from({ length: 12 }, (_, n) => object({ ...Array.from({ length: n }, () => string) }));
    expect(both({ anyOf: variants() }, { anyOf: variants().reverse() })).toEqual(["", ""]);
  });

  test("a recursive type that is renamed and unrolled", () => {
    const node = (next) => object({ "id!": string, next });
    const before = node({ $ref: "#" });
    const after = { $ref: "#/definitions/N", definitions: { N: node(node({ $ref: "#/definitions/N" })) } };
    expect([...schemaLines("input", before, after), ...schemaLines("output", before, after)]).toEqual([]);
  });
});

describe("new keys", () => {
  test("break an input whose type let the key hold something else", () => {
    const before = object({ a: string }, { additionalProperties: string });
    const after = object({ a: string, n: number }, { additionalProperties: string });
    expect(schemaLines("input", before, after)[0]).toBe('breaking: "n" changed from string to number');
    expect(schemaLines("output", before, after)[0]).toBe('breaking: output "n" changed from string to number');
    expect(both({ type: "object" }, object({ n: number }))[0]).toMatch(
      /^breaking: "v.n" changed from anything to number/,
    );
  });

  test("are safe beside a pattern that they do not match", () => {
    const patternProperties = { "^x-": string };
    const [before, after] = [
      object({ a: string }, { patternProperties }),
      object({ a: string, n: number }, { patternProperties }),
    ];
    expect(schemaLines("input", before, after)).toEqual(['safe: "n" is a new optional input']);
  });

  test("are safe in an output whose unevaluated keys depend on a choice", () => {
    const schema = (keys) => ({
      anyOf: [card, bank].map((variant) => ({ allOf: [variant, object(keys)] })),
      unevaluatedProperties: false,
    });
    expect(schemaLines("output", schema({}), schema({ n: number })).join()).toMatch(
      /^safe: output "n" is new(?!.*breaking)/,
    );
  });

  test("are safe for an operation that took no input", () => {
    expect(schemaLines("input", { type: "object", properties: {} }, object({ a: string }))).toEqual([
      'safe: "a" is a new optional input',
    ]);
  });

  test("may be named like keywords, or like members of every object", () => {
    const before = JSON.parse('{"type":"object","properties":{"__proto__":{"type":"string"},"required":{}}}');
    const after = JSON.parse(
      '{"type":"object","properties":{"__proto__":{"type":"number"},"required":{},"constructor":{}}}',
    );
    expect(schemaLines("input", before, after)).toEqual([
      'breaking: "__proto__" changed from string to number',
      'safe: "constructor" is a new optional input',
    ]);
  });
});

test("a branch that overlaps another breaks the input of a oneOf, and not of an anyOf", () => {
  const short = { ...string, maxLength: 3 };
  expect(both({ anyOf: [string, number] }, { anyOf: [string, number, short] })[0]).not.toContain("breaking");
  expect(both({ oneOf: [string, number] }, { oneOf: [string, number, short] })[0]).toContain(
    'breaking: "v" may now fit more than one branch',
  );
});

test("a change in a definition is told at each place that uses it, and once for recursion", () => {
  const schema = (zip) => ({
    ...object({ from: { $ref: "#/$defs/A" }, to: { $ref: "#/$defs/A" } }),
    $defs: { A: object({ zip, careOf: { $ref: "#/$defs/A" } }) },
  });
  expect(schemaLines("input", schema(number), schema(string))).toEqual([
    'breaking: "from.zip" changed from number to string',
    'breaking: "to.zip" changed from number to string',
  ]);
});
