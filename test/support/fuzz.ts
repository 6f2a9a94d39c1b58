import fc from "fast-check";

/** The settings of a seeded property. `FUZZ_RUNS` replaces the usual number of cases, for a longer run by hand. */
export const runs = (usual, seed) => ({ seed, numRuns: Number(process.env.FUZZ_RUNS ?? usual) });

/** Short text of these pieces. */
export const madeOf = (...pieces) => fc.string({ unit: fc.constantFrom(...pieces) });

/** Text of these pieces, of any length up to `maxLength`. */
export const textOf = (pieces, maxLength) => fc.string({ unit: fc.constantFrom(...pieces), maxLength, size: "max" });
