import { expect, it } from "vitest";
import { cli, tsc, writeFiles } from "../support/project.js";
import { copyOfExample } from "./copy.js";

const PACKAGES = ["@a2a-js", "@ag-ui", "@ai-sdk", "@openai", "@opentelemetry", "ai", "express"];

it("every example compiles strictly against the built declarations", { timeout: 300_000 }, async () => {
  const cwd = copyOfExample(".", PACKAGES);
  const compilerOptions = {
    strict: true,
    noUncheckedIndexedAccess: true,
    noImplicitReturns: true,
    verbatimModuleSyntax: true,
    noEmit: true,
    module: "nodenext",
    target: "esnext",
    types: ["node"],
    skipLibCheck: true,
  };
  writeFiles(cwd, { "tsconfig.json": { compilerOptions } });
  expect(await cli(["openapi/library.yaml", "--out", "openapi/generated"], { cwd })).toMatchObject({ code: 0 });
  expect(await tsc(7, [], { cwd })).toMatchObject({ code: 0, stdout: "" });
});
