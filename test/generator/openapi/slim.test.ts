import { readFileSync } from "node:fs";
import { join } from "node:path";
import { generate } from "toolnexus-gen/generator";
import { mock } from "toolnexus-gen/testing";
import { expect, it } from "vitest";
import { linkedApi } from "../../support/linked-api.js";
import { cli, project, STRICT, tsc, writeFiles } from "../../support/project.js";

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
