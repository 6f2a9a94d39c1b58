import { readFileSync } from "node:fs";
import { join } from "node:path";
import { printClient } from "toolnexus-gen/generator";
import { expect, test } from "vitest";
import { readSnapshot } from "../../../generator/snapshot.js";
import { SHOP } from "../../runtime/protocols/openapi/support.js";
import { cli, project, writeFiles } from "../../support/project.js";
import { randomSchemas } from "../../support/random-schemas.js";
import { checkTruth, compile, contractOf, falseClaims } from "../../support/truth.js";

const compilers = [{ version: 5 }, { version: 7, resolution: "bundler" }];
const api = (schemas) => contractOf(schemas, { protocol: "http", http: {} });

test("the types of random schemas are true", { timeout: 240_000 }, async () => {
  const { faults, valid, invalid } = await checkTruth([api(randomSchemas(200, 1))], { tries: 8, compilers });
  expect(faults).toEqual([]);
  expect(Math.min(valid, invalid)).toBeGreaterThan(250);
});

test("defaults, tuples, maps and odd keys come out right", async () => {
  const text = { type: "string" };
  const list = (items) => ({ type: "array", items });
  const cases = [
    [{ type: "object", properties: { n: { type: "number", default: 1 } } }, "{}", '{ n: "1" }'],
    [{ type: "object" }, "{ any: 1 }", "1"],
    [{ const: null }, "null", "0"],
    [{ type: "array", prefixItems: [text], items: { type: "number" }, minItems: 1 }, '["a", 1, 2]', '["a", "b"]'],
    [list({ type: "array", prefixItems: [text, text], items: false, minItems: 1 }), '[["a"], ["a", "b"]]', '["a"]'],
    [list(list(list(text))), '[[["a"]]]', '[["a"]]'],
    [list({ type: ["string", "null"] }), '["a", null]', '"a"'],
    [{ anyOf: [text, list({ $ref: "#" })] }, '["a", ["b"]]', "[1]"],
    [
      { type: "object", properties: { a: text }, additionalProperties: { type: "number" } },
      '{ a: "", b: 1 }',
      "{ b: true }",
    ],
    [
      { type: "object", properties: { $ref: text, $defs: text, "1e21": text } },
      '{ $ref: "", "1e21": "" }',
      "{ $def: 1 }",
    ],
    [
      { type: "object", properties: { 'a"\n': { ...text, description: "*/ x\n@ts-ignore" } } },
      '{ "a\\"\\n": "" }',
      "{ a: 1 }",
    ],
  ];
  const contract = api(cases.map(([schema]) => schema));
  const claims = cases.flatMap(([, good, bad], i) => [
    { contract, type: `T${i}Input`, value: good, fits: true },
    { contract, type: `T${i}Input`, value: bad, fits: false },
  ]);
  expect(await falseClaims(claims, compilers)).toEqual([]);
});

test("the command's bundle prints what the unbundled library does", async () => {
  const schemas = randomSchemas(60, 3).map((schema, i) => [
    `S${i}`,
    JSON.stringify(schema).replaceAll('"#', `"#/components/schemas/S${i}`),
  ]);
  const reply = (name) => ({
    200: { content: { "application/json": { schema: { $ref: `#/components/schemas/${name}` } } } },
  });
  const cwd = project({
    "random.json": {
      openapi: "3.1.0",
      paths: Object.fromEntries(schemas.map(([name]) => [`/${name}`, { get: { responses: reply(name) } }])),
      components: { schemas: Object.fromEntries(schemas.map(([name, json]) => [name, JSON.parse(json)])) },
    },
  });
  expect(await cli([SHOP, "random.json"], { cwd })).toMatchObject({ code: 0 });
  for (const name of ["pet-shop", "random"]) {
    const { contract } = readSnapshot(join(cwd, `generated/${name}.contract.json`));
    // The digest holds the version, which only the build knows.
    const body = (module) => module.replace(/Digest: \w+/, "");
    expect(body(readFileSync(join(cwd, `generated/${name}.ts`), "utf8"))).toBe(body(await printClient(contract)));
  }
});

test("a caller of a generated client is held to the document", async () => {
  const cwd = project();
  await cli([SHOP], { cwd });
  writeFiles(cwd, {
    "caller.ts": `import { createPetShopClient } from "./generated/pet-shop.js";
      const shop = createPetShopClient({ url: "http://127.0.0.1:1", credentials: { key: "k" } });
      await shop.listPets();
      const { data: pet } = await shop.addPet({ body: { name: "Rex", pin: "1", nick: null } });
      export const amount: number | undefined = pet.food?.kind === "dry" ? pet.food.grams : pet.food?.tins;
      export const receipt: string = (await shop.order({ body: { item: pet.id } })).data;
      const { files } = await shop.getPhoto({ id: pet.id });
      await shop.uploadPhotos({ id: pet.id, body: { cover: { bytes: new Uint8Array() }, more: files } });
      // @ts-expect-error readOnly
      await shop.addPet({ body: { id: "1", name: "Rex" } });
      // @ts-expect-error writeOnly
      pet.pin;
      // @ts-expect-error the tag is of the other branch
      await shop.addPet({ body: { name: "Rex", food: { kind: "wet", grams: 1 } } });
      // @ts-expect-error a 204 has no data
      (await shop.getPet({ id: "1" })).data.name;
      // @ts-expect-error the path needs an id
      await shop.getPet();
      // @ts-expect-error misspelt
      await shop.listPets({ limt: 1 });
      // @ts-expect-error a file is not text
      await shop.putPhoto({ id: "1", body: "bytes" });`,
  });
  expect(await compile(cwd)).toEqual([]);
});
