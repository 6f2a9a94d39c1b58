import fc from "fast-check";
import { expect, it } from "vitest";
import { jsonForm, parseJson, stringifyJson } from "../../../runtime/core/json.js";
import { fromPlainJson, loggable, toPlainJson } from "../../../runtime/core/plain-json.js";
import { circular } from "../../support/values.js";

const ID = 7100000000000000123n;

it.each([
  ["9007199254740991", 9007199254740991],
  ["9007199254740992", 9007199254740992n],
  [" [ -9007199254740993\n]", [-9007199254740993n]],
  [`["${ID}","a ${ID} b","x\\"${ID}n",${ID}]`, [`${ID}`, `a ${ID} b`, `x"${ID}n`, ID]],
  [`[0.12345678901234567890,${ID}.5,1e30,${ID}e-3,${ID}]`, [0.12345678901234568, 7.1e18, 1e30, 7.1e15, ID]],
  [`{"a":1,"a":${ID}}`, { a: ID }],
  [`[${"9".repeat(400)}]`, [BigInt("9".repeat(400))]],
  [`["${ID}",1e30,0.12345678901234567]`, [`${ID}`, 1e30, 0.12345678901234566]],
])("reads %s", (text, value) => {
  expect(parseJson(text)).toEqual(value);
});

it("keeps every value, wherever a long integer stands in the text", () => {
  const long = fc.bigInt({ min: 2n ** 53n, max: 2n ** 70n }).chain((n) => fc.constantFrom(n, -n));
  const property = fc.property(fc.string(), long, fc.dictionary(fc.string(), fc.string()), (text, id, rest) => {
    const value = [text, { id }, rest];
    expect(parseJson(stringifyJson(value))).toEqual(value);
    expect(fromPlainJson(JSON.parse(JSON.stringify(toPlainJson({ value }))))).toEqual({ value });
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

it("reads long digits in quotes at any depth", () => {
  expect(parseJson(`${"[".repeat(1e5)}"${ID}"${"]".repeat(1e5)}`).length).toBe(1);
});

it("keeps __proto__ as a key", () => {
  const text = `{"__proto__":{"id":${ID}},"isLosslessNumber":true}`;
  const value = parseJson(text);
  expect(Object.getPrototypeOf(value)).toBe(Object.prototype);
  expect(stringifyJson(fromPlainJson(toPlainJson(value)))).toBe(text);
});

it("refuses an endless integer, endless nesting and a value that holds itself", () => {
  expect(() => parseJson(`[${"9".repeat(1e6)}]`)).toThrow("limit of 4300 digits");
  expect(() => parseJson(`${"[".repeat(1e5)}${ID}${"]".repeat(1e5)}`)).toThrow(RangeError);
  expect(() => stringifyJson({ id: ID, more: circular() })).toThrow();
});

it("does not take a rounded number for an exact integer", () => {
  expect(jsonForm({ id: ID, size: 1e20, at: new Date(0) })).toEqual({ id: ID, size: 1e20, at: new Date(0).toJSON() });
});

it("lets JSON.stringify write an event with all its digits", () => {
  const event = loggable({ args: { id: ID } });
  expect(event).toEqual({ args: { id: ID } });
  expect(JSON.stringify(event)).toMatch(new RegExp(`^{"args":{"id":"?${ID}"?}}$`));
});
