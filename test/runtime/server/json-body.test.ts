import fc from "fast-check";
import { expect, it } from "vitest";
import { stringifyJson } from "../../../runtime/core/json.js";
import { jsonBody } from "../../../runtime/server/http/json-body.js";

const long = "QUJD+/==".repeat(10_000);

it("writes a file's base64 as bytes, and a small reply as text", () => {
  expect(jsonBody({ raw: long }, stringifyJson)).toEqual(Buffer.from(`{"raw":"${long}"}`));
  expect(jsonBody({ raw: "QUJD" }, stringifyJson)).toBe('{"raw":"QUJD"}');
});

it("writes the same JSON, wherever long strings stand and whatever they hold", () => {
  const odd = fc.constantFrom("", "a", '"', "\\", "\n", "é", "€", "\ud800", "\x7f");
  const item = fc.oneof(
    odd.map((end) => long + end),
    fc.jsonValue(),
    fc.bigInt(),
  );
  const property = fc.property(fc.array(fc.dictionary(fc.oneof(fc.nat(9).map(String), odd), item)), (value) => {
    expect(jsonBody(value, stringifyJson).toString() === stringifyJson(value)).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});
