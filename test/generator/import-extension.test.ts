import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { importStyle } from "../../generator/import-extension.js";
import { cli, project } from "../support/project.js";

const tsconfig = (compilerOptions) => ({ "tsconfig.json": { compilerOptions } });
const commonjs = { "package.json": "{}" };
const bundler = { module: "esnext", moduleResolution: "Bundler" };

it.each([
  ["no tsconfig", {}, "ts"],
  ["Deno", { "deno.json": "{}" }, "ts"],
  ["type stripping", tsconfig({ module: "nodenext", rewriteRelativeImportExtensions: true }), "ts"],
  ["compiled ESM", tsconfig({ module: "NodeNext" }), "js"],
  ["compiled CommonJS", { ...commonjs, ...tsconfig({ module: "nodenext" }) }, "none"],
  ["a bundler", tsconfig({ ...bundler, noEmit: true }), "none"],
  ["a bundler's rules, and compiled all the same", tsconfig({ ...bundler, outDir: "dist" }), "js"],
  [
    "a shared base",
    {
      "tsconfig.json": '{ /* ours */ "extends": ["./strict", "base"], }',
      "strict.json": '{ "compilerOptions": { "module": "nodenext" } }',
      "node_modules/base/tsconfig.json": JSON.stringify({ compilerOptions: bundler }),
    },
    "none",
  ],
  ["a base that is not installed", { "tsconfig.json": '{ "extends": "missing" }' }, "js"],
])("a project with %s", async (_, files, extension) => {
  const cwd = project({ "package.json": '{ "type": "module" }', ...files });
  expect(await importStyle(join(cwd, "src/generated"))).toMatchObject({ extension });
});

it("--import-extension lasts through later runs, and the default follows the tsconfig", async () => {
  const cwd = project({ "tools.json": '{"tools":[{"name":"ping","inputSchema":{"type":"object"}}]}' });
  const index = () => readFileSync(join(cwd, "generated/index.ts"), "utf8");
  await cli(["tools.json", "--name", "a"], { cwd });
  expect(index()).toContain('"./a.ts"');
  writeFileSync(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions: bundler }));
  expect((await cli([], { cwd })).stdout).toContain('from "./generated/a";');
  expect(index()).toContain('"./a"');
  await cli(["tools.json", "--name", "b", "--import-extension", "js"], { cwd });
  await cli(["remove", "a"], { cwd });
  expect(index()).toContain('"./b.js"');
  expect(await cli(["check"], { cwd })).toMatchObject({ code: 0 });
  expect(await cli(["--import-extension", "mjs"], { cwd })).toMatchObject({ code: 2 });
});
