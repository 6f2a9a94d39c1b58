import fc from "fast-check";

const odd = fc.oneof(
  fc.jsonValue({ maxDepth: 2 }),
  fc.constantFrom(null, "", "__proto__", "../..", -1, 1e308, [[]], JSON.parse('{"__proto__":{"polluted":1}}')),
  // `String()` throws on this one.
  fc.constant({ toString: 1 }),
);

const pathsIn = (value) =>
  typeof value === "object" && value
    ? Object.keys(value).flatMap((key) => [[key], ...pathsIn(value[key]).map((path) => [key, ...path])])
    : [];

const changed = (value, [key, ...rest], leaf) =>
  Object.assign(Array.isArray(value) ? [...value] : { ...value }, {
    [key]: rest.length > 0 ? changed(value[key], rest, leaf) : leaf,
  });

/** One of the `valid` values, with one member left out or replaced by `leaves` or other odd JSON. */
export const mutantsOf = (valid, ...leaves) =>
  fc
    .constantFrom(...valid)
    .chain((value) =>
      fc
        .tuple(fc.constantFrom(...pathsIn(value)), fc.option(fc.oneof(odd, ...leaves), { nil: undefined }))
        .map(([path, leaf]) => changed(value, path, leaf)),
    );
