import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { deadUrl, flood, listen } from "../support/http.js";
import { cli, project, tempDir, writeFiles } from "../support/project.js";
import { card, contents } from "./support.js";

test("writes a client, its snapshot and the index, and says how to use them", async () => {
  const cwd = tempDir();
  writeFiles(cwd, { "desk.json": card("Video Desk", "hello-world") });
  const { code, stdout } = await cli(["desk.json"], { cwd });
  expect(code).toBe(0);
  expect(Object.keys(contents(cwd))).toEqual(["index.ts", "video-desk.contract.json", "video-desk.ts"]);
  for (const file of Object.keys(contents(cwd))) expect(stdout).toContain(join("generated", file));
  expect(stdout).toContain('import { createVideoDeskClient } from "./generated/video-desk.ts";');
  expect(stdout).toContain('await client.helloWorld("...");');
  expect(stdout).toContain("npm install toolnexus-gen");
  expect(JSON.stringify(contents(cwd))).not.toContain(JSON.stringify(cwd).slice(1, -1));

  const installed = project({ "desk.json": card("Video Desk", "hello-world") });
  expect((await cli(["desk.json"], { cwd: installed })).stdout).not.toContain("npm install");
  expect(contents(installed)).toEqual(contents(cwd));
});

test("remove deletes one peer, and the index with the last", async () => {
  const cwd = project({ "a.json": card("a"), "b.json": card("b"), "generated/mine.ts": "// mine" });
  await cli(["a.json", "b.json"], { cwd });
  expect((await cli(["remove", "a"], { cwd })).code).toBe(0);
  expect(Object.keys(contents(cwd))).toEqual(["b.contract.json", "b.ts", "index.ts", "mine.ts"]);
  expect(contents(cwd)["index.ts"]).not.toContain("./a.");
  expect(await cli(["remove", "bb"], { cwd })).toMatchObject({ code: 1, stderr: expect.stringContaining('mean "b"') });
  writeFileSync(join(cwd, "generated/b.ts"), "// taken over");
  await cli(["--out", "generated", "remove", "b"], { cwd });
  expect(contents(cwd)).toEqual({ "b.ts": "// taken over", "mine.ts": "// mine" });
});

test("runs that share a folder leave an index of all their peers", async () => {
  const names = ["a", "b", "c", "d"];
  const cwd = project(Object.fromEntries(names.map((name) => [`${name}.json`, card(name)])));
  await Promise.all(names.map((name) => cli([`${name}.json`], { cwd })));
  for (const name of names) expect(contents(cwd)["index.ts"]).toContain(`./${name}.ts`);
});

test("--help and --version", async () => {
  expect(await cli(["--help"])).toMatchObject({ code: 0, stdout: expect.stringMatching(/--only GLOB.*\bcheck\b/s) });
  expect((await cli(["remove", "-h"])).stdout).toContain("remove <name>");
  const { version } = JSON.parse(readFileSync("package.json", "utf8"));
  expect((await cli(["--version"])).stdout).toBe(`${version}\n`);
});

test.for([
  [[], "holds no snapshots"],
  [["a.json", "--ot", "x"], 'Did you mean "--out"'],
  [["a.json", "--out"], "--out"],
  [["a.json", "--header", "s3cret-value"], "'Name: value'"],
  [["a.json", "--header", "Authorization: Bearer "], "single quotes"],
  [["a.json", "--timeout", "soon"], "milliseconds"],
  [["a.json", "--name", "../up"], "cannot name a peer"],
  [["a.json", "--name", "index"], "cannot name a peer"],
  [["a.json", "--only", "grete"], 'Did you mean "greet"'],
  [["--"], "must follow"],
  [["chekc"], 'Did you mean "check"'],
  [["remove"], "Name the peer"],
])("wrong usage exits 2: %j", async ([args, message]) => {
  const cwd = project({ "a.json": card("a") });
  const { code, stderr } = await cli(args, { cwd });
  expect({ code, stderr }).toEqual({ code: 2, stderr: expect.stringContaining(message) });
  expect(stderr).not.toContain("s3cret");
  expect(existsSync(join(cwd, "generated"))).toBe(false);
});

describe("a peer that fails gives one message, exit 1, and leaves earlier output alone", () => {
  test.for([
    ["an unreachable host", undefined, /reach|refused/i],
    ["a 401", (_, response) => response.writeHead(401).end("\u001b[2Jno"), /401.*login/s],
    ["an HTML page", (_, response) => response.end("<!doctype html><p>Welcome"), /HTML/],
    ["broken JSON", (_, response) => response.end('{"name": "a", "skills": ['), /not valid JSON/],
    ["an oversized reply", flood, /64 MiB/],
    ["silence", () => {}, /300 ms/],
  ])("%s", async ([what, handler, cause]) => {
    const cwd = project({ "a.json": card("a") });
    await cli(["a.json"], { cwd });
    const before = contents(cwd);
    const url = handler ? await listen(handler) : await deadUrl();
    const limit = what === "silence" ? ["--timeout", "300"] : [];
    const { code, stdout, stderr } = await cli([`${url}/card.json`, ...limit], { cwd });
    expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
    expect(stderr).toMatch(/^error: [^\p{Cc}]+\n$/u);
    expect(stderr).toMatch(cause);
    expect(stderr).toContain(url);
    expect(contents(cwd)).toEqual(before);
  });
});

test("a folder in the way of one file leaves the others unwritten", async () => {
  const cwd = project({ "a.json": card("a") });
  mkdirSync(join(cwd, "generated/index.ts"), { recursive: true });
  expect(await cli(["a.json"], { cwd })).toMatchObject({ code: 1, stderr: expect.stringContaining("index.ts") });
  expect(existsSync(join(cwd, "generated/a.ts"))).toBe(false);
});

test("--verify compiles the output first", async () => {
  const cwd = project({ "a.json": card("a") });
  expect(await cli(["a.json", "--verify"], { cwd })).toMatchObject({ code: 0, stderr: "" });
  expect(contents(cwd)["a.ts"]).toContain("greet:");
});
