// Generated clients are compiled and then run against servers that others wrote.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { SDK_VARIANTS, sdkAgent } from "../support/a2a-peers.js";
import { everything, fakeMcp, HTTP_VARIANTS, sdkServer, sdkStdio } from "../support/mcp-peers.js";
import { cli, node, project, root, tsx, writeFiles } from "../support/project.js";
import { compile } from "../support/truth.js";
import { contents, generateIn } from "./support.js";

/** Compiles a project, runs its `main.ts`, and gives the lines that it prints. */
async function run(cwd, env) {
  expect(await compile(cwd)).toEqual([]);
  const { stdout, stderr } = await tsx(["main.ts"], { cwd, env });
  expect(stderr).toBe("");
  return stdout.trim().split("\n");
}

const main = (names, body) =>
  `import * as all from "./generated/index.js";\n${names.map((name) => `{ await using client = all.create${name}Client();\n${body} }`).join("\n")}`;

test("A2A agents on both majors of the SDK, with both bindings, streamed and polled", async () => {
  const agents = await Promise.all(SDK_VARIANTS.map(sdkAgent));
  const names = agents.map((_, i) => `A${i}`);
  const body = 'console.log((await client.helloWorld("it")).text, (await client.quote({ task: "it" })).text);';
  const cwd = project({ "main.ts": main(names, body) });
  for (const [i, { url, cardUrl }] of agents.entries())
    await generateIn(cwd, { sources: [i % 2 ? url : cardUrl], name: names[i] });
  expect(await run(cwd)).toEqual(names.map(() => "echo: it echo: it"));
  for (const { messages } of agents)
    expect(messages.map(({ metadata }) => metadata.skillId)).toEqual(["hello-world", "quote"]);
});

test("MCP servers on both majors of the SDK, over each HTTP transport", async () => {
  const names = HTTP_VARIANTS.map((_, i) => `M${i}`);
  const cwd = project({
    "main.ts": main(names, "console.log((await client.add({ a: 1, b: 2 })).data.sum.toFixed(1));"),
  });
  for (const [i, variant] of HTTP_VARIANTS.entries())
    await generateIn(cwd, { sources: [(await sdkServer(variant)).url], name: names[i] });
  expect(await run(cwd)).toEqual(names.map(() => "3.0"));
});

test("server-everything, from its command", async () => {
  const body = `console.log((await client.echo({ message: "hi" })).text);
    console.log(typeof (await client.getStructuredContent({ location: "Chicago" })).data.temperature.toFixed);`;
  const cwd = project({ "main.ts": main(["Everything"], body) });
  expect((await cli(["--name", "everything", "--", everything.command, ...everything.args], { cwd })).code).toBe(0);
  expect(await run(cwd)).toEqual(["Echo: hi", "function"]);
});

test("any name and any text survive the trip from tool list to call", async () => {
  const object = (properties = {}, required = []) => ({ type: "object", properties, required });
  const values = ["x\ny", "c:\\d", "${z}", "`\u2028"];
  const description = "Reads src/*/index.ts every */5 minutes\n@ts-expect-error";
  const plain = [
    "API-get-page",
    "3d.render",
    "delete",
    "typeof",
    "repo_list-open_prs",
    "then",
    "__proto__",
    "text",
    "Text",
  ];
  const tools = [
    {
      name: "run",
      inputSchema: object({ function: { type: "string" }, tab: { type: "string" } }, ["function", "tab"]),
    },
    { name: "tabs", inputSchema: object() },
    {
      name: "it's",
      description,
      inputSchema: object({ 'a"b': { enum: values, default: "*/" }, ["__proto__"]: { type: "number" } }),
    },
    {
      name: "find",
      inputSchema: object(
        { q: { type: "string" }, nick: { type: "string" }, limit: { type: "integer", default: 20 } },
        ["q"],
      ),
    },
    ...plain.map((name) => ({ name, inputSchema: { type: "object" } })),
  ];
  const server = await fakeMcp({ tools });
  const body = `await client.run({ function: "f", tab: "t" });
    await client.tabs();
    ${values.map((value) => `await client.itS({ 'a"b': ${JSON.stringify(value)} });`).join("\n")}
    const nick = process.env.NO_SUCH_VARIABLE;
    await client.find({ q: "q", nick });
    await client.apiGetPage(); await client._3dRender(); await client.delete(); await client.typeof();
    await client.repoListOpenPrs(); await client.then_(); await client.proto(); await client.text();
    // @ts-expect-error
    void (() => client.run({ function: "f" }));
    // @ts-expect-error
    void (() => client.find({ q: "q", limt: 1 }));
    console.log(JSON.stringify(all.agent.contract.operations[2]));`;
  const cwd = project({ "main.ts": main(["Agent"], body) });
  await generateIn(cwd, { sources: [server.url], name: "agent" });
  const [printed] = await run(cwd);
  expect(printed).toContain(JSON.stringify(tools[2].inputSchema));
  expect(JSON.parse(printed).description).toBe(description);
  expect(server.calls().map((call) => [call.name, call.arguments])).toEqual([
    ["run", { function: "f", tab: "t" }],
    ["tabs", {}],
    ...values.map((value) => ["it's", { 'a"b': value }]),
    ["find", { q: "q" }],
    ...plain.slice(0, -1).map((name) => [name, {}]),
  ]);
  expect(contents(cwd)["agent.ts"]).toContain("@default 20");
});

test("an editor's file, with a comment and a variable in a header", async () => {
  const { url, requests } = await fakeMcp();
  const config = `{/* team */"servers":{"s":{"type":"http","url":"${url}","headers":{"x-key":"\${DEMO_KEY}"}},}}`;
  const cwd = project({
    ".vscode/mcp.json": config,
    "main.ts": main(["S"], "console.log((await client.work()).text);"),
  });
  expect(await cli([".vscode/mcp.json"], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("DEMO_KEY"),
  });
  expect((await cli([".vscode/mcp.json"], { cwd, env: { DEMO_KEY: "first-value" } })).code).toBe(0);
  expect(requests[0].headers["x-key"]).toBe("first-value");
  expect(JSON.stringify(contents(cwd))).not.toContain("first-value");
  expect(await run(cwd, { DEMO_KEY: "second-value" })).toEqual(["ok"]);
  expect(requests.at(-1).headers["x-key"]).toBe("second-value");
});

test("a config's peers are written all or none, and --name picks one", async () => {
  const mcpServers = {
    good: { url: (await fakeMcp()).url },
    bad: { command: "no-such-program" },
    off: { command: "x", disabled: true },
  };
  const cwd = project({ "mcp.json": { mcpServers } });
  expect(await cli(["mcp.json"], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no-such-program"),
  });
  expect((await cli(["mcp.json", "--name", "good"], { cwd })).code).toBe(0);
  expect(Object.keys(contents(cwd))).toEqual(["good.contract.json", "good.ts", "index.ts"]);
});

test("a config's saved card with another address calls that address", async () => {
  const { url } = await sdkAgent();
  const cwd = project({
    "card.json": { name: "x", url: "http://127.0.0.1:9/", skills: [{ id: "quote" }] },
    "toolnexus.json": { agents: { desk: { card: "card.json", url } } },
    "main.ts": main(["Desk"], 'console.log((await client.quote("it")).text);'),
  });
  expect((await cli(["toolnexus.json"], { cwd })).code).toBe(0);
  expect(await run(cwd)).toEqual(["echo: it"]);
});

test("credentials are typed by the card's schemes, and a card with no address requires one", async () => {
  const securitySchemes = {
    "api key": { type: "apiKey", in: "header", name: "X-Key" },
    login: { type: "http", scheme: "basic" },
  };
  const cwd = project({
    "main.ts": `import { createAClient } from "./generated/a.js";
      const url = "http://127.0.0.1:9";
      createAClient({ url, credentials: { "api key": "k", login: { username: "u", password: "p" } } });
      // @ts-expect-error
      createAClient({ url, credentials: { login: "u:p" } });
      // @ts-expect-error
      createAClient({ url, credentials: { other: "k" } });
      // @ts-expect-error
      createAClient({});`,
  });
  await generateIn(cwd, { document: { name: "a", skills: [], securitySchemes } });
  expect(await compile(cwd)).toEqual([]);
});

test("generating from a card, and calling its client, load no compiler and no MCP code", async () => {
  const cwd = project({
    "hooks.js": `import { appendFileSync } from "node:fs";
      export const load = (url, context, next) => (appendFileSync("loaded.txt", url + "\\n"), next(url, context));`,
    // The compiler is CommonJS, whose loading the hooks do not see.
    "watch.js": `import { appendFileSync } from "node:fs"; import { createRequire, register } from "node:module";
      import { pathToFileURL } from "node:url";
      register("./hooks.js", import.meta.url);
      const required = () => Object.keys(createRequire(import.meta.url).cache);
      process.on("exit", () => appendFileSync("loaded.txt", required().map((file) => pathToFileURL(file)).join("\\n")));`,
    "call.js": `import { readFileSync } from "node:fs"; import { bind } from "toolnexus-gen/client/a2a";
      await bind(JSON.parse(readFileSync("generated/video-desk.contract.json", "utf8"))).helloWorld("it");`,
  });
  /** Which of the words that mark A2A, MCP and the compiler are in the code that a run loads. */
  async function loaded(...args) {
    writeFiles(cwd, { "loaded.txt": "" });
    expect((await node(["--import", pathToFileURL(join(cwd, "watch.js")).href, ...args], { cwd })).code).toBe(0);
    const files = readFileSync(join(cwd, "loaded.txt"), "utf8").match(/^file:.*/gm);
    const code = files.map((url) => readFileSync(fileURLToPath(url), "utf8")).join("");
    return ["message/send", "tools/list", "createSourceFile"].filter((word) => code.includes(word));
  }
  const command = join(root, "dist/cli/main.js");
  expect(await loaded(command, (await sdkAgent()).url)).toEqual([]);
  expect(await loaded("call.js")).toEqual(["message/send"]);
  expect(
    await loaded(
      command,
      (await fakeMcp({ tools: [{ name: "list", inputSchema: { type: "object" } }] })).url,
      "--verify",
    ),
  ).toEqual(["tools/list", "createSourceFile"]);
});

test("a server with a relative path is found wherever the client runs", async () => {
  const [script, variant] = sdkStdio("v2").args;
  const cwd = project({
    "tools/server.js": `import ${JSON.stringify(pathToFileURL(script))};`,
    "src/main.ts": `import { createDemoClient } from "../generated/demo.js";
      console.log((await createDemoClient().add({ a: 1, b: 2 })).data.sum);`,
  });
  expect((await cli(["--", process.execPath, "tools/server.js", variant], { cwd })).code).toBe(0);
  for (const from of [join(cwd, "src"), join(cwd, "..")]) {
    expect(await tsx([join(cwd, "src/main.ts")], { cwd: from })).toEqual({ code: 0, stdout: "3\n", stderr: "" });
  }
});
