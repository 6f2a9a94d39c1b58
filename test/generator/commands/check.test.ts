import { appendFileSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { fakeAgent } from "../../support/a2a-peers.js";
import { fakeServer } from "../../support/http.js";
import { fakeMcp } from "../../support/mcp-peers.js";
import { cli, corpus, project, writeFiles } from "../../support/project.js";
import { object } from "../diff/support.js";

const number = { type: "number" };
const refund = (keys, more = {}) => ({ name: "refund", inputSchema: object(keys), ...more });
const USER_CODE = `import { createBillingClient } from "../generated/billing.js";
const billing = createBillingClient();
await billing.refund({});
await billing.refund({ amount: 1 });
`;
// Says on stderr whether the compiler was loaded.
const PROBE = `process.on("exit", () => {
  const { cache } = process.getBuiltinModule("node:module").createRequire(import.meta.url);
  if (Object.keys(cache).some((path) => /typescript/.test(path))) console.error("compiler loaded");
});`;

/** A project with the client of a live MCP server, whose `tools` the test can change. */
async function billing(files = {}) {
  const tools = [refund({ amount: number })];
  const state = { down: false };
  const server = await fakeMcp({ tools, answer: (_, response) => (state.down ? response.destroy() : undefined) });
  const dir = project({ "src/billing.ts": USER_CODE, "probe.js": PROBE, ...files });
  const probe = { NODE_OPTIONS: `--import ${pathToFileURL(join(dir, "probe.js"))}` };
  const run = (args, env = {}) => cli(args, { cwd: dir, env: { ...probe, ...env } });
  expect(await run([server.url, "--name", "billing"])).toMatchObject({ code: 0 });
  return { dir, tools, state, server, run, read: (name) => readFileSync(join(dir, "generated", name), "utf8") };
}

describe("check", () => {
  test("passes an unchanged peer and safe changes, writing nothing and loading no compiler", async () => {
    const { tools, run, read } = await billing();
    expect(await run(["check"])).toEqual({ code: 0, stdout: "billing: unchanged\n", stderr: "" });
    const snapshot = read("billing.contract.json");
    tools[0] = refund({ amount: number, a: number, b: number }, { description: "Pays back." });
    const { code, stdout, stderr } = await run(["check"]);
    expect([code, stderr]).toEqual([0, ""]);
    expect(stdout).toBe(`billing: 3 safe changes

  Descriptions
    refund(): the operation has a new description
      + Pays back.

  Safe
    refund(): "a", "b" are new optional inputs

Nothing breaks. To take the changes, run \`toolnexus-gen update billing\`.
`);
    expect(read("billing.contract.json")).toBe(snapshot);
  });

  test("fails on a breaking change, and names the calling line in text, JSON and annotations", async () => {
    const { dir, tools, run } = await billing({ "src/a,b%.ts": USER_CODE });
    tools[0] = refund({ "amount!": number });
    const text = await run(["check"], { GITHUB_ACTIONS: "true", GITHUB_WORKSPACE: join(dir, "src") });
    expect([text.code, text.stderr]).toEqual([1, "compiler loaded\n"]);
    expect(text.stdout).toContain('src/billing.ts:3  refund(): "amount" is now required\n');
    expect(text.stdout).not.toContain("billing.ts:4");
    expect(text.stdout).toContain(
      '\n::error file=a%2Cb%25.ts,line=3,col=15,title=Breaking change in billing::refund(): "amount" is now required\n',
    );

    const json = await run(["check", "billing", "--json"], { GITHUB_ACTIONS: "true", GITHUB_WORKSPACE: dir });
    expect(json.stderr).toContain("::error file=src/billing.ts,line=3");
    const calls = ["src/a,b%.ts", "src/billing.ts"].map((file) => ({ file, line: 3, column: 15 }));
    const change = {
      severity: "breaking",
      operation: "refund",
      method: "refund",
      side: "input",
      path: "amount",
      calls,
    };
    expect(JSON.parse(json.stdout)).toEqual({
      ok: false,
      stale: [],
      peers: [
        {
          name: "billing",
          status: "breaking",
          changes: [{ ...change, message: '"amount" is now required' }],
          warnings: [],
        },
      ],
    });
  });

  test("tells stale output from a peer that cannot be reached, and goes on with the other peers", async () => {
    const { dir, state, run, server, read } = await billing({
      "notes.json": { tools: [{ name: "list", inputSchema: {} }, refund({})] },
    });
    await run(["notes.json"]);
    writeFiles(dir, { "generated/billing.ts": read("billing.ts").replaceAll("\n", "\r\n") });
    state.down = true;
    const asked = server.requests.length;
    expect(await run(["check", "--offline"])).toMatchObject({
      code: 0,
      stdout: "The output of 2 peers is up to date.\n",
    });
    expect(server.requests).toHaveLength(asked);

    const down = await run(["check"]);
    expect(down.code).toBe(1);
    expect(down.stdout).toMatch(/^billing: unreachable\n {2}.+\nnotes: unchanged\nFailed: could not read billing\.\n$/);

    appendFileSync(join(dir, "generated/notes.ts"), "// edited\n");
    rmSync(join(dir, "generated/index.ts"));
    const stale = await run(["check", "notes"]);
    expect(stale.code).toBe(1);
    expect(stale.stdout).toMatch(
      /stale: generated\/notes.ts is not what .*\nstale: generated\/index.ts is missing.*\nFailed: 2 stale files/,
    );
    expect(JSON.parse((await run(["check", "--json"])).stdout)).toMatchObject({
      stale: [{ file: "generated/notes.ts" }, { file: "generated/index.ts" }],
      peers: [{ status: "unreachable", error: { code: expect.any(String) } }, { status: "unchanged" }],
    });
  });

  test("reads peers side by side", async () => {
    const waiting = [];
    let isHeld = false;
    const { url } = await fakeServer(async ({ path }) => {
      // Neither card is given until both have been asked for.
      if (isHeld) await new Promise((go) => waiting.push(go) === 2 && waiting.map((each) => each()));
      return { name: path.slice(1, 2), url: `${url}/rpc`, skills: [] };
    });
    const cwd = project();
    await cli([`${url}/a.json`, `${url}/b.json`], { cwd });
    isHeld = true;
    expect(await cli(["check"], { cwd })).toMatchObject({ code: 0, stdout: "a: unchanged\nb: unchanged\n" });
  });

  test("--url compares another deployment, whose address is no change", async () => {
    const skills = [{ id: "greet" }];
    const [production, staging] = [
      await fakeAgent(
        () => {},
        () => ({ skills: [{ id: "greet" }] }),
      ),
      await fakeAgent(
        () => {},
        () => ({ skills }),
      ),
    ];
    const cwd = project();
    await cli([production.url], { cwd });
    expect(await cli(["check", "--url", staging.url], { cwd })).toMatchObject({
      code: 0,
      stdout: "greeter: unchanged\n",
    });
    skills.pop();
    const { code, stdout } = await cli(["check", "greeter", "--url", staging.url], { cwd });
    expect(code).toBe(1);
    expect(stdout).toMatch(/greet\(\): the operation was removed\n\n {2}Your calls\n {4}None was found/);
  });

  test("holds a peer's first output schema to the overlay's, under the overlay's method name", async () => {
    const operations = { refund: { method: "payBack", output: object({ "total!": number }) } };
    const { tools, run } = await billing({ "toolnexus.json": { generate: { peers: { billing: { operations } } } } });
    expect((await run(["check"])).stdout).toBe("billing: unchanged\n");
    tools[0].outputSchema = object({ "total!": { type: "string" } });
    expect((await run(["check"])).stdout).toContain('payBack(): output "total" changed from number to string');
  });

  test("a snapshot is stale once the config names another source", async () => {
    const { dir, run } = await billing();
    const moved = await fakeMcp({ tools: [refund({ amount: number })] });
    writeFiles(dir, { "toolnexus.json": { mcpServers: { billing: { url: moved.url } } } });
    expect(await run(["check"])).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("has another source than the config"),
    });
    await run(["update"]);
    expect((await run(["check"])).code).toBe(0);
  });

  test("a peer's words stay text, and hidden ones are shown", async () => {
    const { tools, run } = await billing();
    const attack = "x\n::stop-commands::a\r\x1b[2J##[error]y\u202e\u{e0041}";
    tools[0] = refund({ amount: number, [`${attack}%0A!`]: number }, { description: attack });
    for (const flags of [[], ["--json"]]) {
      const { stdout, stderr } = await run(["check", ...flags], { GITHUB_ACTIONS: "true" });
      expect(stdout + stderr).not.toMatch(/^\s*::(?!error file=(src|.*\/src)\/billing.ts)|##\[|[^\P{Cc}\n]|\u202e/mu);
      expect(stdout + stderr).toContain("%250A");
      if (flags.length > 0) expect(JSON.parse(stdout).peers[0].changes.at(-1).after).toBe(attack);
      else expect(stdout).toContain("\\u{202e}\\u{e0041}");
    }
  });

  test("loads no compiler for an unchanged OpenAPI peer, and judges a changed one", async () => {
    const document = (required) => ({
      openapi: "3.1.0",
      info: { title: "pets", version: "1" },
      paths: {
        "/pets": {
          get: {
            operationId: "listPets",
            parameters: [{ name: "limit", in: "query", required, schema: number }],
            responses: { 204: { description: "" } },
          },
        },
      },
    });
    const { dir, run } = await billing({ "pets.json": document(false) });
    await run(["pets.json"]);
    expect(await run(["check", "pets"])).toEqual({ code: 0, stdout: "pets: unchanged\n", stderr: "" });
    writeFiles(dir, { "pets.json": document(true) });
    expect((await run(["check", "pets"])).stdout).toContain('listPets(): "limit" is now required');
  });

  test("refuses a command line that makes no sense", async () => {
    const { run } = await billing({ "notes.json": { tools: [{ name: "list", inputSchema: {} }] } });
    await run(["notes.json"]);
    const lines = [
      ["--url", ""],
      ["--url", "http://127.0.0.1:1"],
      ["-H", "Key: secret"],
      ["notes", "--url", "x", "--offline"],
    ];
    for (const line of lines) expect((await run(["check", ...line])).code).toBe(2);
    expect((await run(["check", "biling"])).stderr).toContain('Did you mean "billing"?');
  });

  test.skipIf(!corpus).each([
    ["github-legacy", "github", ['searchCode(): "query" is now required', "98 new operations:"]],
    [
      "antv-chart-2025",
      "antv-chart",
      ['generateLineChart(): "stack" is no longer accepted', 'in 22 operations, "theme" now also accepts "dark":'],
    ],
  ])("gives a report that can be read for %s against %s", async (before, after, expected) => {
    const list = (name) => ({ "peer.json": readFileSync(join(corpus, "tools", `${name}.json`)) });
    const cwd = project(list(before));
    await cli(["peer.json"], { cwd });
    writeFiles(cwd, list(after));
    const { code, stdout } = await cli(["check"], { cwd });
    expect(code).toBe(1);
    for (const line of expected) expect(stdout).toContain(`    ${line}\n`);
    expect(stdout).not.toMatch(/cannot be judged|too intricate|\$ref|#\//);
  });
});

describe("update", () => {
  test("shows the changes and the calls, then prints again", async () => {
    const { tools, run, read } = await billing();
    expect(await run(["update"])).toMatchObject({ code: 0, stdout: "billing: unchanged\n" });
    tools[0] = refund({ "amount!": number });
    const { code, stdout } = await run(["update", "billing", "--verify"]);
    expect(code).toBe(0);
    expect(stdout).toMatch(
      /src\/billing.ts:3 {2}refund\(\): "amount" is now required\n\nwrote +generated.billing.ts\n/,
    );
    expect(read("billing.ts")).toContain("amount: number;");
    expect(await run(["check"])).toMatchObject({ code: 0, stdout: "billing: unchanged\n" });
  });

  test("leaves the files of a peer that is down, and updates the others", async () => {
    const { dir, state, run, read } = await billing({ "notes.json": { tools: [{ name: "list", inputSchema: {} }] } });
    await run(["notes.json"]);
    const before = read("billing.contract.json");
    state.down = true;
    writeFiles(dir, { "notes.json": { tools: [{ name: "list", inputSchema: {} }, refund({})] } });
    const { code, stdout } = await run(["update", "--json"]);
    expect(code).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({
      ok: false,
      written: ["generated/notes.ts", "generated/notes.contract.json"],
      peers: [{ status: "unreachable" }, { status: "safe" }],
    });
    expect(read("billing.contract.json")).toBe(before);
  });
});

test("an agent that stops taking data breaks a skill whose input is an overlay's", async () => {
  const card = (mode) => ({
    name: "desk",
    url: "http://127.0.0.1:9",
    defaultInputModes: [mode],
    skills: [{ id: "a" }, { id: "b" }],
  });
  const operations = { a: { input: object({ n: number }) } };
  const cwd = project({
    "desk.json": card("application/json"),
    "toolnexus.json": { generate: { peers: { desk: { operations } } } },
  });
  await cli(["desk.json"], { cwd });
  writeFiles(cwd, { "desk.json": card("text/plain") });
  const { code, stdout } = await cli(["check", "--json"], { cwd });
  expect(code).toBe(1);
  expect(JSON.parse(stdout).peers[0].changes).toMatchObject([
    { method: "a", message: "the input is now sent as text" },
  ]);
});
