import { readdirSync } from "node:fs";
import { join } from "node:path";
import { discover } from "toolnexus-gen/generator";
import { expect, test } from "vitest";
import { corpus } from "../../support/project.js";
import { randomSchemas } from "../../support/random-schemas.js";
import { checkTruth, contractOf, falseClaims } from "../../support/truth.js";

const compilers = [{ version: 5 }, { version: 7, resolution: "bundler" }];

test("the truth test notices a type that is too narrow, and one that is too wide", async () => {
  const contract = contractOf([{ type: "string" }]);
  const claim = (value, fits) => ({ contract, type: "T0Input", value, fits });
  const faults = await falseClaims([claim("1", true), claim('"a"', false), claim('"b"', true), claim("2", false)]);
  expect(faults.map(({ value }) => value)).toEqual(["1", '"a"']);
});

test.skipIf(!corpus)("the types of the corpus are true", { timeout: 240_000 }, async () => {
  const files = readdirSync(corpus, { recursive: true }).filter((file) => file.endsWith(".json"));
  const peers = await Promise.allSettled(files.map((file) => discover({ file: join(corpus, file) })));
  const contracts = peers.flatMap(({ value }) => value?.contract ?? []);
  const { faults, valid, invalid } = await checkTruth(contracts, { compilers });
  expect(faults).toEqual([]);
  expect(Math.min(valid, invalid)).toBeGreaterThan(1000);
});

test("the types of random schemas are true", { timeout: 240_000 }, async () => {
  const seed = 1;
  const { faults, valid, invalid } = await checkTruth([contractOf(randomSchemas(400, seed))], {
    seed,
    tries: 8,
    compilers,
  });
  expect(faults).toEqual([]);
  expect(Math.min(valid, invalid)).toBeGreaterThan(500);
});
