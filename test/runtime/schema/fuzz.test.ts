// The readers of answers and of stored shapes, on input that nobody thought of.
import fc from "fast-check";
import { expect, it } from "vitest";
import { adaptJson } from "../../../runtime/schema/adapt.js";
import { readAnswer, readApproval, readForm } from "../../../runtime/schema/answer.js";
import { inferSchemas } from "../../../runtime/schema/learn/infer.js";
import { readShape, writeShape } from "../../../runtime/schema/learn/stored.js";
import { createCheck } from "../../../runtime/schema/validate.js";
import { runs } from "../../support/fuzz.js";
import { randomSchemas } from "../../support/random-schemas.js";

const RUNS = runs(300, 1);

const word = fc.constantFrom("yes", "no", "red", "1", "", "null", "a, b");
const key = fc.constantFrom("approved", "reason", "args", "a", "kind", "__proto__");
const value = fc.oneof(word, fc.boolean(), fc.jsonValue({ maxDepth: 1 }));
const answer = fc.oneof(value, fc.json({ maxDepth: 1 }), fc.dictionary(key, value));

it("an answer gives a value that fits its question, or a problem", async () => {
  const questions = randomSchemas(30, 1).map((json) => [adaptJson(json), createCheck(json)]);
  const property = fc.asyncProperty(answer, fc.constantFrom(...questions), async (given, [schema, check]) => {
    const { value, problem } = await readAnswer(given, schema);
    expect(problem ?? check(value)).toBe(problem);
    expect(["object", "boolean", "undefined"]).toContain(typeof readForm(given, schema.json));
  });
  await fc.assert(property, RUNS);
});

it("only a plain yes approves", () => {
  const property = fc.property(answer, (given) => {
    const isKnown = (name) => ["approved", "reason", "args"].includes(name);
    const isYes = given === true || given === "yes" || given === "true";
    const isApproval = given?.approved === true && Object.keys(given).every(isKnown);
    expect(readApproval(given).approved).toBe(isYes || isApproval);
  });
  fc.assert(property, RUNS);
});

it("a stored shape is refused, or gives a schema and is written as it is read", () => {
  const kinds = fc.constantFrom("string", "null|number", "any", "absent", "", "text", 5, null);
  const tag = fc.constantFrom("", "", 'type="a"', 'type="b"', 'type=""', "ok=true", "type=a");
  const field = fc.constantFrom("id", "type", "name?", "size~?", "*", "*?", "", "__proto__");
  const { shape } = fc.letrec((tie) => ({
    shape: fc.oneof(
      { maxDepth: 3 },
      kinds,
      fc.record(
        {
          is: kinds,
          items: tie("shape"),
          empty: fc.boolean(),
          objects: fc.dictionary(tag, fc.dictionary(field, tie("shape"), { maxKeys: 3 }), { maxKeys: 2 }),
        },
        { requiredKeys: [] },
      ),
    ),
  }));
  const property = fc.property(shape, (stored) => {
    let read;
    try {
      read = readShape(stored);
    } catch (error) {
      expect(error.message).toBe("This is no shape.");
      return;
    }
    expect(writeShape(readShape(writeShape(read)))).toEqual(writeShape(read));
    expect(inferSchemas(new Map([["get", read]])).schemas.get("get")).toBeTypeOf("object");
  });
  fc.assert(property, RUNS);
});
