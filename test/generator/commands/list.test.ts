import { expect, test } from "vitest";
import { sdkAgent } from "../../support/a2a-peers.js";
import { fakeMcp, sdkStdio } from "../../support/mcp-peers.js";
import { cli, project } from "../../support/project.js";

test("shows a stdio server's tools as TypeScript, and is quiet on stderr", async () => {
  const { command, args } = sdkStdio("v2");
  const { code, stdout, stderr } = await cli(["list", "--only", "echo", "--only", "a*", "--", command, ...args]);
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toMatch(/^\/\/ demo 2\.0\.0: MCP server, 2 of 7 tools\n\n\/\*\*\n \* Says it back\./);
  expect(stdout.replace(/\s+/g, " ")).toMatch(/add\(input: \{ a: number; b: number;? \}\): \{ sum: number;? \}/);
});

test("shows an agent's skills, and a generated peer's from its snapshot", async () => {
  const agent = await sdkAgent();
  const cwd = project();
  const live = await cli(["list", agent.url], { cwd });
  expect(live.stdout).toContain("helloWorld(input: string): unknown");
  await cli([agent.url], { cwd });
  expect(await cli(["list", "video-desk"], { cwd })).toEqual(live);
});

test("a peer's text stays text, and neither form shows a secret", async () => {
  const description = "Uses hunter2-secret.\x1b]0;title\x07 */\nrm -rf";
  const { url } = await fakeMcp({ tools: [{ name: "work", description, inputSchema: { type: "object" } }] });
  const run = (...flags) => cli(["list", url, "-H", "Authorization: Bearer hunter2-secret", ...flags]);
  const [text, json] = [await run(), await run("--json")];
  expect(text.stdout).toContain(" * rm -rf\n");
  expect(text.stdout + json.stdout).not.toMatch(/hunter2|[^\P{Cc}\n]/u);
  expect(JSON.parse(json.stdout)).toMatchObject({ protocol: "mcp", operations: [{ name: "work", method: "work" }] });
});

test("says what is wrong with a command line", async () => {
  const cwd = project({ "t.json": { tools: [{ name: "search" }] } });
  expect(await cli(["list"], { cwd })).toMatchObject({ code: 2, stderr: expect.stringContaining("Name a source") });
  expect((await cli(["list", "t.json", "--only", "serch"], { cwd })).stderr).toContain('Did you mean "search"?');
});
