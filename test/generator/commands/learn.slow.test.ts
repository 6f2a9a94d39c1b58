import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createToolkit } from "toolnexus-gen";
import { expect, it } from "vitest";
import { cli, project, root, STRICT, tsc, writeFiles } from "../../support/project.js";
import { contents } from "../support.js";

/** A server whose tools answer with the `reply` that they are given, or with the file reply.json. */
const SERVER = `
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const text = JSON.stringify(params?.arguments?.reply) ?? readFileSync(new URL("reply.json", import.meta.url), "utf8");
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "shop", version: "1" } },
    "tools/list": { tools: ["find", "count"].map((name) => ({ name, inputSchema: { type: "object" } })) },
    "tools/call": { content: [{ type: "text", text }] },
  }[method];
  const answer = result ? { result } : { error: { code: -32601, message: "No such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}`;
const CLIENT = 'import { contract, createShopClient } from "./generated/shop.ts";\n';
const program = (file) => ["--", process.execPath, "--import", import.meta.resolve("tsx"), file];

async function shop(files = {}) {
  const cwd = project({ "server.js": SERVER, "reply.json": { id: 1, name: "planted" }, ...files });
  writeFiles(cwd, { "toolnexus.json": { mcpServers: { shop: { command: "node", args: [join(cwd, "server.js")] } } } });
  const run = async (args, code = 0) => {
    const result = await cli(args, { cwd });
    expect(result, result.stdout + result.stderr).toMatchObject({ code });
    return result;
  };
  const learn = (reply) => run(["learn", "shop", "find", "--input", JSON.stringify({ reply })]);
  return { cwd, run, learn, first: await run(["toolnexus.json"]), module: () => contents(cwd)["shop.ts"] };
}

it("learns from one call, keeps that through every command, and removes it with the peer", async () => {
  const { cwd, run, learn, first, module } = await shop({
    "use.ts": `import { createShopClient } from "./generated/shop.js";
      export const name: string | undefined = (await createShopClient().find()).data.name;`,
    "tsconfig.json": { compilerOptions: STRICT },
  });
  expect(first.stdout).toMatch(/2 of 2 results are untyped.*\n {2}toolnexus-gen learn -- <command>/);
  await learn({ id: 1, name: "planted" });
  await learn({ id: 2 });
  expect(module()).toContain("Learnt from 2 samples");
  expect(await tsc(7, [], { cwd })).toMatchObject({ code: 0, stdout: "" });
  const files = contents(cwd);
  expect(JSON.stringify(files)).not.toContain("planted");
  expect((await run(["toolnexus.json"])).stdout).toContain("1 of 2 results is untyped");
  for (const args of [[], ["update"], ["check"]]) await run(args);
  expect(contents(cwd)).toEqual(files);

  const toolkit = await createToolkit({ config: join(cwd, "toolnexus.json") });
  const { outputSchema } = toolkit.get("shop_find");
  await toolkit.close();
  expect(outputSchema).toMatchObject({ required: ["id"], properties: { name: { type: "string" } } });

  await run(["remove", "shop"]);
  expect(contents(cwd)).toEqual({});
});

it("learns the same from single calls in any order", async () => {
  const replies = [{ id: 1, name: "x" }, { id: 2 }, { id: 3, name: null }];
  const learnt = async (order) => {
    const { cwd, learn } = await shop();
    for (const reply of order) await learn(reply);
    return contents(cwd)["shop.learnt.jsonl"];
  };
  const [forwards, backwards] = await Promise.all([learnt(replies), learnt(replies.toReversed())]);
  expect(forwards).toContain('"name?":"null|string"');
  expect(backwards).toBe(forwards);
});

it("learns across processes and threads that are killed, and has no key in its temporary files", async () => {
  const { cwd, run, module } = await shop({
    "call.js": `${CLIENT}
      export async function call(reply) {
        const shop = createShopClient();
        await shop.find({ reply });
        await shop.$close();
      }`,
    "child.js": `await (await import("./call.js")).call({ planteda: 1, plantedb: 1 }); process.kill(process.pid, "SIGKILL");`,
    "main.js": `
      import { fork } from "node:child_process";
      import { once } from "node:events";
      import { cpSync } from "node:fs";
      await once(fork("child.js"), "exit");
      await once(fork(${JSON.stringify(join(root, "node_modules/vitest/vitest.mjs"))}, ["run", "--globals", "--pool=threads"], { execArgv: [] }), "exit");
      cpSync(process.env.TOOLNEXUS_LEARN.replace(/^\\w+:/, ""), "recordings", { recursive: true });
      process.exit(3);`,
    "thread.test.js": `import { call } from "./call.js"; test("a call", () => call({ plantedc: 1 }));`,
  });
  await run(["learn", ...program("main.js")], 3);
  expect(module()).toMatch(/Learnt from 2 samples.*\nexport type FindOutput = \{\s+\[key: string\]: number/);
  const recordings = readdirSync(join(cwd, "recordings")).map((name) => readFileSync(join(cwd, "recordings", name)));
  expect(recordings).toHaveLength(2);
  expect(recordings.join() + JSON.stringify(contents(cwd))).not.toContain("planted");
});

it("learns nothing from mocks, which give what was learnt", async () => {
  const { cwd, run, learn } = await shop({
    "main.js": `${CLIENT}
      import { mock, serveMock } from "toolnexus-gen/testing";
      console.log(typeof (await mock(contract).find()).data.id);
      const server = await serveMock(contract);
      const shop = createShopClient({ url: server.url });
      await shop.find();
      await Promise.all([shop.$close(), server.close()]);`,
  });
  await learn({ id: 1 });
  const files = contents(cwd);
  expect(await run(["learn", ...program("main.js")])).toMatchObject({ stdout: "number\n", stderr: /No reply came/ });
  expect(contents(cwd)).toEqual(files);
});

it("--check names the field and the calling line, and writes nothing", async () => {
  const main = `${CLIENT}const shop = createShopClient();\nawait shop.find();\nawait shop.count({ reply: [1] });\nawait shop.$close();`;
  const { cwd, run } = await shop({ "main.js": main });
  await run(["learn", ...program("main.js")]);
  const files = contents(cwd);
  await run(["learn", "--check", ...program("main.js")]);
  writeFiles(cwd, { "reply.json": { id: "1", name: "x" } });
  const { stdout } = await run(["learn", "--check", ...program("main.js")], 1);
  expect(stdout.match(/main\.js:.*/g)).toEqual(['main.js:3  find(): "id" in the result is a string, and was a number']);
  expect(contents(cwd)).toEqual(files);
});

it("merges what two branches learnt of one operation", async () => {
  const { cwd, run, learn, module } = await shop({ ".gitignore": "node_modules" });
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], { cwd, stdio: "pipe" });
  // The module is printed from the other files, and is left out here.
  const commit = () => [git("add", ".", ":!generated/shop.ts"), git("commit", "-m", "Learn")];
  git("init", "-b", "main");
  await learn({ id: 1 });
  commit();
  git("checkout", "-b", "other");
  await learn({ id: 1, colour: "red" });
  commit();
  git("checkout", "main");
  await learn({ id: 1, size: 2 });
  commit();
  git("merge", "other", "-m", "Merge");
  await run([]);
  expect(module()).toMatch(/colour\?: string.*id: number.*size\?: number/s);
});

it("refuses wrong usage, a missing program, and a file that is damaged or too new", async () => {
  const { cwd, run } = await shop();
  await run(["learn", "shop"], 2);
  expect((await run(["learn", "shpo", "find"], 1)).stderr).toContain('"shop"');
  expect((await run(["learn", "--", "no-such-program"], 1)).stderr).toContain("there is no such program");
  writeFiles(cwd, { "generated/shop.learnt.jsonl": '{"formatVersion":2}' });
  expect((await run([], 1)).stderr).toContain("Upgrade toolnexus-gen");
  writeFiles(cwd, { "generated/shop.learnt.jsonl": "{" });
  expect((await run([], 1)).stderr).toMatch(/Line 1 of .*shop.learnt.jsonl is damaged/);
});
