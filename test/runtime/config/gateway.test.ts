import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, onTestFinished, test, vi } from "vitest";
import { sdkAgent } from "../../support/a2a-peers.js";
import { sdkStdio } from "../../support/mcp-peers.js";
import { project, root } from "../../support/project.js";

test("the built command makes a gateway behind a token from a config file alone", async () => {
  const config = {
    mcpServers: { sdk: { ...sdkStdio("v1"), envFile: ".env", only: ["add"] } },
    agents: { desk: { card: (await sdkAgent()).url, only: ["hello-world"] } },
    skillsDir: "skills",
    builtins: { tools: true, root: "skills" },
    mcpServer: { tools: ["*", "grep"] },
    serve: { addr: "127.0.0.1:0", auth: { bearer: { ci: "${CI_TOKEN}" } } },
  };
  const cwd = project({
    "toolnexus.json": config,
    ".env": "A=b",
    "skills/a/SKILL.md": "---\ndescription: >\n  Folded\n---\nStep one.",
  });
  const env = { ...process.env, CI_TOKEN: "a-token-for-this-test" };
  const child = spawn(process.execPath, [join(root, "dist/cli/main.js"), "serve"], { cwd, env });
  const exited = once(child, "exit");
  onTestFinished(async () => void (child.kill() && (await exited)));
  const said = [];
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => said.push(text));
  const base = await vi.waitFor(
    () => /http:\/\/127\.0\.0\.1:\d+/.exec(said.join(""))?.[0] ?? expect.unreachable(said.join("")),
    50_000,
  );

  const connect = async (headers) => {
    const client = new Client({ name: "test", version: "1" });
    onTestFinished(() => client.close());
    await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", base), { requestInit: { headers } }));
    return client;
  };
  await expect(connect({})).rejects.toMatchObject({ code: 401 });
  const client = await connect({ authorization: `Bearer ${env.CI_TOKEN}` });
  const say = async (name, args) => (await client.callTool({ name, arguments: args })).content[0].text;
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual([
    "grep",
    "skill",
    "sdk_add",
    "desk_hello-world",
  ]);
  expect(await say("sdk_add", { a: 20, b: 22 })).toContain("42");
  expect(await say("skill", { name: "a" })).toContain("Step one.");
  expect(await say("grep", { pattern: "Step", include: "*.md" })).toBe("a/SKILL.md:5:Step one.");
});
