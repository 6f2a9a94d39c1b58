import fc from "fast-check";

const key = fc.constantFrom("a", "b", "c", "kind", "x-y", "class", "2nd", "it's");
const scalar = fc.constantFrom("red", "green", "a\nb", 1, -2.5, true, false, null);
const scalarType = fc.constantFrom("string", "number", "integer", "boolean", "null");
const some = (item, maxLength = 3) => fc.array(item, { minLength: 1, maxLength });
const withKeys = (required, optional = {}) =>
  fc.record({ ...required, ...optional }, { requiredKeys: Object.keys(required) });

/** Schemas of draft-07 and 2020-12. `refs` may stand anywhere, and `innerRefs` only inside an object or an array. */
function schemas(depth, refs, innerRefs) {
  const leaves = [
    withKeys({ type: scalarType }, { nullable: fc.boolean(), minLength: fc.nat(4) }),
    withKeys({ type: fc.uniqueArray(scalarType, { minLength: 1, maxLength: 3 }) }),
    withKeys({ enum: some(scalar) }, { type: scalarType }),
    withKeys({ const: fc.oneof(scalar, fc.constant({ a: [1, "b"] })) }),
    fc.constantFrom(true, {}, { type: "object" }, { type: "array" }),
    ...refs.map(($ref) => fc.constant({ $ref })),
  ];
  if (depth === 0) return fc.oneof(...leaves);
  const inner = schemas(depth - 1, innerRefs, innerRefs);
  const same = schemas(depth - 1, refs, innerRefs);
  const keys = { properties: fc.dictionary(key, inner, { minKeys: 1, maxKeys: 3 }) };
  const required = fc.uniqueArray(key, { maxLength: 2 });
  const objectType = { type: fc.constantFrom("object", "object", ["object", "null"]) };
  const object = withKeys(
    { ...objectType, ...keys },
    { required, additionalProperties: fc.oneof(fc.boolean(), inner) },
  );
  const part = fc.oneof(
    object,
    withKeys(keys, { required }),
    withKeys({ required }),
    ...refs.map(($ref) => fc.constant({ $ref })),
  );
  const array = { type: fc.constant("array") };
  return fc.oneof(
    fc.oneof(...leaves),
    { weight: 3, arbitrary: object },
    withKeys({ ...objectType, additionalProperties: inner }),
    withKeys({ ...array, items: inner }),
    withKeys({ ...array, prefixItems: some(inner) }, { items: fc.oneof(fc.boolean(), inner), minItems: fc.nat(2) }),
    withKeys({ ...array, items: some(inner) }, { additionalItems: fc.oneof(fc.boolean(), inner) }),
    withKeys({ anyOf: some(same) }),
    withKeys({ oneOf: some(same) }),
    withKeys({ allOf: some(same, 2) }),
    withKeys({ ...objectType, allOf: some(part) }),
    withKeys({ ...objectType, ...keys, oneOf: some(part) }),
    withKeys({ ...objectType, ...keys, if: withKeys({ required }), else: withKeys(keys) }),
  );
}

/** Seeded random schemas, with definitions that refer to each other and to the root. */
export function randomSchemas(count, seed) {
  const all = ["#", "#/$defs/A", "#/$defs/B"];
  const $defs = fc.record({ A: schemas(2, [], all), B: schemas(2, ["#/$defs/A"], all) });
  const whole = fc
    .tuple(schemas(3, all.slice(1), all), $defs)
    .map(([root, $defs]) => ({ ...(root === true ? {} : root), $defs }));
  return JSON.parse(JSON.stringify(fc.sample(whole, { numRuns: count, seed })));
}
