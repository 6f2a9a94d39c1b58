import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { cli, linkPackages, project, STRICT, tsc, tsx } from "../support/project.js";
import { createDesk } from "./desk.js";
import { releases } from "./releases.js";

// What the programs import besides this package.
const PACKAGES = "@a2a-js @ai-sdk @hono @openai @opentelemetry ai express fastify hono openai undici vitest".split(" ");

const CALLER = `import { createDeskClient, createStockClient, createToolsClient } from "./generated/index.js";
await using tools = createToolsClient();
const cents: number = (await createDeskClient().quote({ items: 2 })).data.cents;
const quoted: string = (await tools.skillQuote({ items: 1 })).text;
const left: number = (await createStockClient().getStock({ item: "tea" })).data.left;
console.log(cents, quoted, left);
// @ts-expect-error The input has its type.
export const wrong = () => createDeskClient().quote({ items: "two" });
`;

/** A project that has a release's generated folder, and the options that run a command there against a live desk. */
async function projectOf(release) {
  const server = await (await createDesk()).serve();
  onTestFinished(() => server.stop());
  const cwd = project({ "main.ts": CALLER, "tsconfig.json": { compilerOptions: STRICT } });
  cpSync(join(release.dir, "generated"), join(cwd, "generated"), { recursive: true });
  return { cwd, env: { DESK_URL: server.url } };
}

async function expectCallsToWork(options) {
  expect(await tsc(7, [], options)).toMatchObject({ code: 0, stdout: "" });
  expect(await tsx(["main.ts"], options)).toMatchObject({ code: 0, stdout: '500 {"cents":250} 3\n' });
}

describe.each(releases)("what users of $name have", (release) => {
  it("its generated modules compile and call their peers as they are", async () => {
    await expectCallsToWork(await projectOf(release));
  });

  it("its snapshots match their peers, and print modules that take the same calls", async () => {
    const options = await projectOf(release);
    expect(await cli([], options)).toMatchObject({ code: 0 });
    const { code, stdout } = await cli(["check", "--json"], options);
    const peers = ["desk", "stock", "tools"].map((name) => ({ name, status: "unchanged" }));
    expect({ code, ...JSON.parse(stdout) }).toMatchObject({ code: 0, stale: [], peers });
    await expectCallsToWork(options);
  });

  it("the programs of its manual and its examples compile", { timeout: 300_000 }, async () => {
    const text = readFileSync(join(release.dir, "programs.txt"), "utf8");
    const files = text.split(/^-- (?=\S+ --$)/m).slice(1);
    expect(files.length).toBeGreaterThan(60);
    const cwd = project({
      ...Object.fromEntries(files.map((file) => file.match(/^(\S+) --\n(.*)/s).slice(1))),
      "tsconfig.json": { compilerOptions: STRICT },
    });
    linkPackages(cwd, PACKAGES);
    // The manual's programs use the clients of the quick start and of the OpenAPI example.
    cpSync(join(cwd, "examples/quickstart/generated"), join(cwd, "manual/generated"), { recursive: true });
    for (const out of ["manual/generated", "examples/openapi/generated"]) {
      expect(await cli(["examples/openapi/library.yaml", "--out", out], { cwd })).toMatchObject({ code: 0 });
    }
    expect(await tsc(7, [], { cwd })).toMatchObject({ code: 0, stdout: "" });
  });
});
