// The command's small readers, on input that nobody thought of.
import fc from "fast-check";
import { expect, it } from "vitest";
import { pairsInput } from "../../generator/terminal/pairs.js";
import { revealed } from "../../generator/terminal/style.js";
import { itemLines, readDuration } from "../../generator/terminal/tasks.js";
import { IMPORT_EXTENSIONS, importStyleOf, indexModule } from "../../templates/index-module.js";
import { madeOf, runs } from "../support/fuzz.js";
import { randomSchemas } from "../support/random-schemas.js";

const RUNS = runs(300, 1);

it("key=value words give an input, are text, or are refused as wrong usage", () => {
  const key = madeOf("a", "b", "kind", "x-y", ".", "[", "]", "__proto__", "constructor");
  const word = fc.oneof(
    fc.tuple(key, fc.oneof(fc.json(), fc.string())).map((pair) => pair.join("=")),
    fc.string(),
  );
  const property = fc.property(fc.constantFrom(...randomSchemas(30, 1)), fc.array(word), (input, words) => {
    let result;
    try {
      result = pairsInput({}, { input }, words);
    } catch (error) {
      expect(error.code, error.stack).toBe("usage");
    }
    if (result) expect(Object.getPrototypeOf(result)).toBe(Object.prototype);
  });
  fc.assert(property, RUNS);
});

it("any text comes back from key=value where the key takes text", () => {
  const input = { properties: { body: { properties: { name: { type: "string" } } } } };
  const property = fc.property(fc.oneof(fc.json(), fc.string({ unit: "binary" })), (name) => {
    expect(pairsInput({}, { input }, [`body.name=${name}`])).toEqual({ body: { name } });
  });
  fc.assert(property, RUNS);
});

it("a key with more dots than any input has levels is wrong usage", () => {
  expect(() => pairsInput({}, { input: {} }, [`${"a.".repeat(50_000)}a=1`])).toThrow(/more than 256 levels/);
});

it("an age is its amount in its unit, and nothing else is an age", () => {
  const units = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
  const property = fc.property(madeOf("1", "90", ".", "-", "e", " "), madeOf(..."smhdx"), (amount, unit) => {
    const ms = readDuration(amount + unit);
    if (/^\d{1,6}$/.test(amount) && units[unit]) expect(ms).toBeDefined();
    if (ms !== undefined) expect(ms).toBe(Math.abs(amount) * units[unit]);
  });
  fc.assert(property, RUNS);
});

it("the arguments of an approval can be read back from its lines", () => {
  const text = fc.oneof(fc.string({ unit: "binary" }), madeOf("\\", "u{41}", "\n", "\u202e", "\u2028", "…", '"'));
  const property = fc.property(fc.dictionary(text, text, { noNullPrototype: true }), (args) => {
    const [, line, ...more] = itemLines({ id: "1", kind: "approval", tool: "run", args });
    expect([revealed(line), more]).toEqual([line, []]);
    const json = line
      .replace("    │ ", "")
      .replace(/\\\\|\\u\{(\w+)\}/g, (whole, hex) => (hex ? String.fromCodePoint(Number.parseInt(hex, 16)) : whole));
    expect(JSON.parse(json)).toEqual(args);
  });
  fc.assert(property, RUNS);
});

it("an index tells the style that it was written in", () => {
  const style = fc.record(
    { extension: fc.constantFrom(...IMPORT_EXTENSIONS), chosen: fc.boolean(), unchecked: fc.boolean() },
    { noNullPrototype: true },
  );
  const property = fc.property(fc.array(fc.stringMatching(/^[a-z][\w-]*$/), { minLength: 1 }), style, (peers, used) => {
    expect(importStyleOf(indexModule(peers, used))).toEqual(used);
  });
  fc.assert(property, RUNS);
});
