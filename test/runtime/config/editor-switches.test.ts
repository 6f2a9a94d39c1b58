import { mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { loadConfig } from "toolnexus-gen";
import { expect, test } from "vitest";
import { cli, project, tempDir, tsx, writeFiles } from "../../support/project.js";
import { names, recorder, toolkitOf } from "../tools/toolkit/support.js";

function configFile(name, content) {
  const dir = tempDir();
  writeFiles(dir, { [name]: content });
  return join(dir, name);
}

async function upstream(options = {}) {
  const toolkit = await toolkitOf({ extraTools: [recorder("read"), recorder("wipe")] });
  const server = await toolkit.serve("127.0.0.1:0", { mcp: {}, ...options });
  return { url: `${server.url}/mcp`, [Symbol.asyncDispose]: () => server.stop() };
}

test.each([
  [".gemini/settings.json", { mcp: { excluded: ["b"] } }],
  [".gemini/settings.json", { mcp: { allowed: ["a", "b"], excluded: ["b"] } }],
  ["copied.json", { mcp: { allowed: ["a"] } }],
  [".gemini/settings.json", { excludeMCPServers: ["b"] }],
  [".claude.json", { disabledMcpjsonServers: ["b"] }],
  [".claude.json", { projects: { [process.cwd()]: { disabledMcpServers: ["b"] } } }],
  ["mcp.json", { mcpServers: { a: { command: "x" }, b: { command: "x", isActive: false } } }],
])("%s switches a server off with %j", async (name, keys) => {
  const { peers } = await loadConfig(
    configFile(name, { mcpServers: { a: { command: "x" }, b: { command: "x" } }, ...keys }),
  );
  expect(peers.filter(({ enabled }) => enabled).map((peer) => peer.name)).toEqual(["a"]);
});

test("a list of servers that is no list is an error", async () => {
  const file = configFile("settings.json", { mcpServers: {}, mcp: { excluded: "b" } });
  await expect(loadConfig(file)).rejects.toThrow("mcp.excluded must be a list");
});

test.each([
  ["settings.json", { tools: { exclude: ["run_shell_command", "up__wipe"] } }],
  ["settings.json", { permissions: { deny: ["Bash(rm *)", "mcp__up__wipe"] } }],
  ["opencode.json", { tools: { "up_w*": false } }],
  ["opencode.json", { permission: { up_wipe: "deny" } }],
])("%s switches a tool off with %j", async (name, keys) => {
  await using server = await upstream();
  const config = configFile(name, { mcpServers: { up: { url: server.url } }, ...keys });
  expect(names(await toolkitOf({ config }))).toEqual(["up_read"]);
});

test("$VAR is a variable in Gemini CLI's settings alone", async () => {
  const content = { mcpServers: { a: { url: "http://localhost/mcp", headers: { a: "Bearer $TOKEN ${B}" } } } };
  const headerIn = async (name) => (await loadConfig(configFile(name, content))).peers[0].source().headers.a;
  expect(await headerIn(".gemini/settings.json")).toBe("Bearer ${TOKEN} ${B}");
  expect(await headerIn("toolnexus.json")).toBe("Bearer $TOKEN ${B}");
});

test("a config object's auth function is used, and a token in its place is refused", async () => {
  await using server = await upstream({ auth: ({ headers }) => headers.authorization === "Bearer t0ken" && "me" });
  const { url } = server;
  const toolkit = await toolkitOf({ config: { mcpServers: { up: { url, auth: () => "t0ken" } } } });
  expect(await toolkit.execute("up_read", {})).toMatchObject({ isError: false });
  await expect(loadConfig({ mcpServers: { up: { url, auth: "t0ken" } } })).rejects.toThrow(/"auth".*function/);
  await expect(loadConfig({ apis: { up: { url, auht: () => "" } } })).rejects.toThrow('Did you mean "auth"');
});

test("a generated client's ${workspaceFolder} is the project's folder, wherever that is moved and run from", async () => {
  const server = `require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, method } = JSON.parse(line);
    const result = { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" },
      tools: [{ name: "where", inputSchema: { type: "object" } }], content: [{ type: "text", text: process.env.NOTES }] };
    const reply = method === "server/discover" ? { error: { code: -32601, message: "no" } } : { result };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
  });`;
  const entry = { command: "node", args: ["${workspaceFolder}/s.cjs"], env: { NOTES: "${workspaceFolder}/notes" } };
  const dir = project({
    "s.cjs": server,
    "toolnexus.json": { mcpServers: { s: entry } },
    "app/package.json": { type: "module" },
    "app/use.ts": `import { createSClient } from "../generated/s.js";
      const client = createSClient();
      console.log((await client.where()).text);
      await client.$close();`,
  });
  await cli(["toolnexus.json"], { cwd: dir });
  const elsewhere = tempDir();
  const moved = join(elsewhere, "a", "moved");
  mkdirSync(join(elsewhere, "a"));
  renameSync(dir, moved);
  const { stdout } = await tsx([join(moved, "app/use.ts")], { cwd: elsewhere });
  expect(stdout.trim()).toBe(`${moved}/notes`);
});

test.each([
  ["mcp.json", "my.notes", { permissions: { deny: ["mcp__my_notes__wipe"] } }, ["my_notes_read"]],
  ["mcp.json", "my notes", { permissions: { deny: ["mcp__my_notes"] } }, []],
  ["opencode.json", "my.notes", { tools: { "my_notes_w*": false } }, ["my_notes_read"]],
  ["opencode.json", "notes", { permission: "deny" }, []],
])("in %s, the tools of %s are switched off by %j", async (file, server, switches, left) => {
  await using notes = await upstream();
  const config = configFile(file, { mcpServers: { [server]: { url: notes.url } }, ...switches });
  expect(names(await toolkitOf({ config }))).toEqual(left);
});
