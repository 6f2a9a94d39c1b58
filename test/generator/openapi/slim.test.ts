import { readFileSync } from "node:fs";
import { join } from "node:path";
import { generate } from "toolnexus-gen/generator";
import { mock } from "toolnexus-gen/testing";
import { expect, it } from "vitest";
import { createReplyCheck } from "../../../runtime/schema/reply-check.js";
import { sample } from "../../../runtime/schema/sample/sample.js";
import { slimContract } from "../../../templates/slim-contract.js";
import { linkedApi } from "../../support/linked-api.js";
import { cli, project, STRICT, tsc, writeFiles } from "../../support/project.js";
import { randomSchemas } from "../../support/random-schemas.js";

/** The slim module of `get0`, and a call of it that is answered with `body`. */
async function slimClient(document, config = {}) {
  const cwd = project({ "shop.json": document, "toolnexus.json": config });
  const [source, out] = [join(cwd, "shop.json"), join(cwd, "generated")];
  await generate({ sources: [source], out, config: join(cwd, "toolnexus.json"), only: ["get0"], slim: true });
  const module = await import(join(out, "shop.ts"));
  const call = (body) => module.createShopClient({ fetch: async () => Response.json(body), onMismatch() {} }).get0();
  const faults = async (body) => (await call(body)).mismatches.map(({ path }) => path);
  return {
    module,
    call,
    faults,
    comment: /Replies are checked.*\./.exec(readFileSync(join(out, "shop.ts"), "utf8"))[0],
  };
}

/** A reply in which `value` is the thing that `depth` references lead to. */
const nested = (depth, value) => (depth === 1 ? value : { id: 1, link1: nested(depth - 1, value) });

it("checks replies as deep as the module says, and only the kind of what lies deeper", async () => {
  const { call, faults, comment } = await slimClient(linkedApi(400));
  expect(comment).toBe("Replies are checked through 4 references.");
  expect(await faults({ id: 1, description: 5 })).toEqual(["description"]);
  expect(await faults(nested(4, { id: "x" }))).toEqual(["link1.link1.link1.id"]);
  expect(await faults(nested(5, []))).toEqual(["link1.link1.link1.link1"]);
  expect(await call(nested(5, { id: "x" }))).toMatchObject({ data: nested(5, { id: "x" }), mismatches: [] });
});

it("gives a good reply as it came, and reads a null at the last level that it checks as the whole client does", () => {
  const link = (name) => ({ $ref: `#/$defs/${name}` });
  const counts = { good: 0, dropped: 0 };
  for (const schema of randomSchemas(Number(process.env.FUZZ_RUNS ?? 100), 1)) {
    const { $defs: others, ...Deep } = JSON.parse(JSON.stringify(schema).replaceAll('"#"', '"#/$defs/Deep"'));
    const upper = {
      First: { properties: { next: link("Second") } },
      Second: { properties: { deep: link("Deep"), long: link("Long") } },
      Long: { pattern: "x".repeat(100_000) },
    };
    const operations = [{ name: "get", method: "get", output: link("First") }];
    const whole = { name: "shop", protocol: "http", operations, $defs: { ...upper, ...others, Deep } };
    const { contract, depth } = slimContract(whole);
    expect(depth).toBe(2);
    const [byWhole, bySlim] = [whole, contract].map(({ $defs }) => createReplyCheck(link("First"), $defs));
    const good = sample(schema);
    for (const deep of good === undefined ? [null] : [good, null]) {
      const reply = { next: { deep } };
      expect(bySlim(reply), JSON.stringify({ schema, deep })).toEqual(byWhole(reply));
      counts["deep" in byWhole(reply).value.next ? "good" : "dropped"]++;
    }
  }
  expect(Math.min(counts.good, counts.dropped)).toBeGreaterThan(20);
});

it("checks all of a small API", async () => {
  const { faults, comment } = await slimClient(linkedApi(40));
  expect(comment).toBe("Replies are checked in full.");
  expect(await faults(nested(8, { id: "x" }))).toEqual([`${"link1.".repeat(7)}id`]);
});

it("reads a bigint at any depth", async () => {
  const { call } = await slimClient(linkedApi(400), { generate: { int64: "bigint" } });
  expect((await call(nested(5, { id: 7 }))).data.link1.link1.link1.link1).toEqual({ id: 7n });
});

it("keeps all the schemas of an input, and the whole contract for mocks", async () => {
  const document = linkedApi(400);
  const { get } = document.paths["/things/0"];
  document.paths["/things/0"] = { post: { ...get, requestBody: get.responses[200] } };
  const { module } = await slimClient(document);
  const client = module.createShopClient({ fetch: () => expect.unreachable() });
  await expect(client.get0({ body: nested(6, { id: 2 ** 60 }) })).rejects.toThrow("is past 2^53");
  expect(JSON.stringify(client.$contract)).not.toContain("About ");
  expect(JSON.stringify(module.contract)).toContain("About ");
  expect((await mock(module.contract).get0()).mismatches).toEqual([]);
});

it("compiles, lasts through update, and ends when the source is generated without it", async () => {
  const cwd = project({ "shop.json": linkedApi(3), "tsconfig.json": { compilerOptions: STRICT } });
  const isSlim = () => readFileSync(join(cwd, "generated/shop.ts"), "utf8").includes("bind(slimContract");
  await cli(["shop.json", "--slim"], { cwd });
  expect(await tsc(7, ["--noUnusedLocals"], { cwd })).toMatchObject({ code: 0, stdout: "" });
  expect(await cli(["check"], { cwd })).toMatchObject({ code: 0 });
  writeFiles(cwd, { "shop.json": linkedApi(4) });
  expect([(await cli(["update"], { cwd })).code, isSlim()]).toEqual([0, true]);
  expect([(await cli(["shop.json"], { cwd })).code, isSlim()]).toEqual([0, false]);
});

it("is refused for a source that is no OpenAPI document", async () => {
  const cwd = project({ "tools.json": { tools: [{ name: "find", inputSchema: { type: "object" } }] } });
  const { code, stderr } = await cli(["tools.json", "--slim"], { cwd });
  expect([code, stderr]).toEqual([2, expect.stringContaining("--slim is for OpenAPI documents")]);
});
