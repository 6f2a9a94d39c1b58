import { cpSync, existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { globSync } from "tinyglobby";
import { expect, it } from "vitest";
import { cli, linkPackages, project, root, STRICT, tsc, tsx } from "../support/project.js";

const pages = ["README.md", ...globSync("docs/**/*.md", { cwd: root })];
const read = (page) => readFileSync(join(root, page), "utf8");
// What the manual's examples import besides this package.
const PACKAGES = [
  "undici",
  "ai",
  "openai",
  "@ai-sdk",
  "@openai",
  "@opentelemetry",
  "fastify",
  "hono",
  "@hono",
  "express",
  "vitest",
];

it("every TypeScript block in the manual compiles", { timeout: 300_000 }, async () => {
  const blocks = pages.flatMap((page) =>
    Array.from(read(page).matchAll(/^```ts\n(.*?)^```/gms), ([, code], i) => [
      `${page.replace(/\W/g, "-")}-${i + 1}.ts`,
      `${code}\nexport {};`,
    ]),
  );
  expect(blocks.length).toBeGreaterThan(20);
  const cwd = project({ ...Object.fromEntries(blocks), "tsconfig.json": { compilerOptions: STRICT } });
  linkPackages(cwd, PACKAGES);
  cpSync(join(root, "examples/quickstart/generated"), join(cwd, "generated"), { recursive: true });
  expect((await cli([join(root, "examples/openapi/library.yaml")], { cwd })).code).toBe(0);
  expect(await tsc(7, [], { cwd })).toMatchObject({ code: 0, stdout: "" });
});

it("every link in the manual leads somewhere", () => {
  const anchors = (file) =>
    Array.from(read(file).matchAll(/^#+ (.*)/gm), ([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = pages.flatMap((page) =>
    Array.from(read(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)]*))?\)/g)).flatMap(([link, path, anchor]) => {
      const file = path ? join(dirname(page), path) : page;
      return existsSync(join(root, file)) && (!anchor || anchors(file).includes(anchor)) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

it("the quick start runs, and its committed output is what the command prints today", async () => {
  const generated = "examples/quickstart/generated/video-desk.ts";
  const before = read(generated);
  const { code, stdout } = await tsx(["examples/quickstart/run.ts"]);
  expect([code, stdout]).toEqual([0, expect.stringContaining("The quote is 40500 cents, in 2 days.")]);
  expect(read(generated)).toBe(before);
});
