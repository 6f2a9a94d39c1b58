import fc from "fast-check";
import { expect, test } from "vitest";
import { fits, selectNames } from "../../../runtime/config/filter.js";

test("a pattern fits what the same regular expression does", () => {
  const made = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 6 });
  const property = fc.property(made("a", "b", "/", "*"), made("a", "b", "/"), (pattern, name) => {
    expect(fits(pattern, name)).toBe(new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(name));
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("except outranks only, and an entry that fits nothing is an error", () => {
  const names = ["read", "read_all", "write"];
  expect(selectNames(names, { only: ["read*"], except: ["*_all"] }, "s")).toEqual(["read"]);
  expect(selectNames(names, { only: [] }, "s")).toEqual([]);
  expect(() => selectNames(names, { except: ["wirte"] }, "s")).toThrow(
    'in "except" of s matches nothing. Did you mean "write"?',
  );
});
