// None of these would end, or stay within the stack, if the work outgrew the schemas.
import { expect, test } from "vitest";
import { contractOf, lines, object, schemaLines } from "./support.js";

const string = { type: "string" };
const number = { type: "number" };
const range = (length, make) => Array.from({ length }, (_, i) => make(i));
const ref = (name) => ({ $ref: `#/$defs/${name}` });
const defining = (length, make) => ({ ...ref(0), $defs: { ...range(length, make) } });

test("a chain of 10,000 definitions is followed to its end", () => {
  const chain = (last) => defining(10_001, (i) => (i < 10_000 ? object({ next: ref(i + 1) }) : last));
  const [line, ...more] = schemaLines("input", chain(string), chain(number));
  expect(line).toMatch(/^breaking: "next\.next.{1,80}" changed from string to number$/);
  expect(more).toEqual([]);
});

test("definitions that double at each level are compared once each", () => {
  const doubling = (last) => defining(101, (i) => (i < 100 ? object({ a: ref(i + 1), b: ref(i + 1) }) : last));
  const changes = schemaLines("input", doubling(string), doubling({ type: ["string", "null"] }));
  expect(new Set(changes.map((line) => line.replace(/".*"/, "…")))).toEqual(new Set(["safe: … now also accepts null"]));
});

test("choices that multiply out are refused if they change, and passed over if they do not", () => {
  const knot = (n) => ({
    allOf: range(60, (i) => ({ anyOf: [{ required: [`a${i}`] }, { required: [`b${i + n}`] }] })),
  });
  expect(schemaLines("input", object({ v: knot(0) }), object({ v: knot(1) }))).toEqual([
    'breaking: "v" changed, and its schema is too intricate to judge',
  ]);
  expect(schemaLines("input", object({ v: knot(0) }), object({ v: knot(0), w: string }))).toEqual([
    'safe: "w" is a new optional input',
  ]);
});

test("one such operation does not spoil the verdict on the next", () => {
  const contract = (n) => ({
    ...contractOf({}),
    operations: [
      {
        name: "a",
        method: "a",
        input: { allOf: range(60, (i) => ({ anyOf: [{ required: [`a${i}`] }, { minProperties: n }] })) },
      },
      { name: "b", method: "b", input: object({ v: { enum: range(n, (i) => i) } }) },
    ],
  });
  expect(lines(contract(1), contract(2)).at(-1)).toBe('safe: "v" now also accepts 1');
});

test("a schema that is its own alternative is not judged", () => {
  const loop = (other) => defining(1, () => ({ anyOf: [ref(0), other] }));
  expect(schemaLines("output", loop(string), loop(number))).toEqual([
    "breaking: the output changed, and its schema is too intricate to judge",
  ]);
});

test("a union of 1,500 variants, in another order and with one more, is judged", () => {
  const variants = range(1501, (i) => object({ "type!": { const: `t${i}` }, value: string }));
  const [before, after] = [{ oneOf: variants.slice(1) }, { oneOf: variants.toReversed() }];
  expect(schemaLines("input", before, structuredClone(after))).toEqual([
    'safe: the input now also accepts an object whose "type" is "t0"',
  ]);
});

test("an enum of 50,000 members gives one short line", () => {
  const members = range(50_000, String);
  expect(schemaLines("input", { enum: members }, { enum: members.slice(100) })).toEqual([
    'breaking: the input no longer accepts "0", "1", "2", "3", "4", "5" or 94 more',
  ]);
});

test("a large definition that a thousand keys describe in their own words is judged", () => {
  const keys = () => ({ ...range(1000, (i) => ({ ...ref("E"), description: `Key ${i}.` })) });
  const schema = (size) => ({ ...object(keys()), $defs: { E: { enum: range(size, String) } } });
  expect(schemaLines("input", schema(2000), schema(2001)).join()).toMatch(
    /^safe: "0" now also accepts "2000"(?!.*breaking)/,
  );
});

test("a flood of changes is cut short, and says so", () => {
  const wide = (schema) => object(Object.fromEntries(range(5000, (i) => [`k${i}`, { ...schema }])));
  const changes = schemaLines("input", wide(string), wide(number));
  expect(changes).toHaveLength(201);
  expect(changes.at(-1)).toBe("breaking: the input has more breaking changes than these 200");
});

test("a pattern that backtracks for ever is stopped", () => {
  const values = range(50, (i) => `${"a".repeat(40 + i)}!`);
  const keys = (make) => object(Object.fromEntries(values.map((value) => [value, make(value)])));
  const changes = schemaLines(
    "input",
    keys((value) => ({ enum: [value] })),
    keys(() => ({ ...string, pattern: "^(a+)+$" })),
  );
  expect(changes.filter((line) => line.startsWith("breaking"))).toHaveLength(50);
});

test("keywords that hold nonsense are read without a throw", () => {
  const junk = [null, 7, "x", true, [], [null], [[1]], {}, { a: null }];
  const keywords =
    "type enum const required properties patternProperties additionalProperties propertyNames items prefixItems allOf anyOf oneOf not if $ref minimum exclusiveMinimum maxItems pattern format multipleOf description unevaluatedProperties dependencies";
  for (const keyword of keywords.split(" ")) {
    for (const value of junk) {
      const odd = () => ({ [keyword]: structuredClone(value) });
      expect(schemaLines("input", object({ v: odd() }), object({ v: odd(), w: odd() }))).toEqual([
        'safe: "w" is a new optional input',
      ]);
      expect(schemaLines("output", object({ v: { enum: ["a", 1] } }), object({ v: odd() }))).not.toEqual([]);
    }
  }
});
