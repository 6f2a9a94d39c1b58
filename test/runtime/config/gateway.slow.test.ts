import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { SignJWT } from "jose";
import { connect as connectTo } from "toolnexus-gen";
import { expect, onTestFinished, test, vi } from "vitest";
import { sdkAgent } from "../../support/a2a-peers.js";
import { rejection } from "../../support/http.js";
import { sdkStdio } from "../../support/mcp-peers.js";
import { scriptedModel } from "../../support/model.js";
import { project, root } from "../../support/project.js";
import { hasRedis, startRedis } from "../../support/redis.js";

/** Runs the built `serve` command in `cwd`, until `stop` or the test's end. */
async function served(cwd, env) {
  const child = spawn(process.execPath, [join(root, "dist/cli/main.js"), "serve"], { cwd, env });
  const exited = once(child, "exit");
  const stop = async () => void (child.kill() && (await exited));
  onTestFinished(stop);
  const said = [];
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => said.push(text));
  const base = await vi.waitFor(
    () => /http:\/\/127\.0\.0\.1:\d+/.exec(said.join(""))?.[0] ?? expect.unreachable(said.join("")),
    50_000,
  );

  return { base, stop, said };
}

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
  const { base } = await served(cwd, env);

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

test.skipIf(!hasRedis("the test of a config with Redis"))(
  "an agent behind JWTs keeps its tasks and conversations in Redis",
  async () => {
    const redis = await startRedis();
    onTestFinished(redis.stop);
    const model = await scriptedModel(["First.", "Second."]);
    const jwt = { issuer: "https://login.example", audience: "desk", secret: "${JWT_SECRET}" };
    const cwd = project({
      "toolnexus.json": {
        skillsDir: "skills",
        client: { ...model.options, maxTokens: 77 },
        a2a: { name: "desk", store: "${REDIS_URL}" },
        serve: { addr: "127.0.0.1:0", auth: { jwt } },
      },
      "skills/note/SKILL.md": "---\ndescription: Takes a note\n---\nNote it.",
    });
    const secret = "a-secret-that-is-long-enough-for-hmac";
    const env = { ...process.env, JWT_SECRET: secret, REDIS_URL: redis.url };
    const clientFor = async ({ base }, sub, aud = "desk") => {
      const claims = new SignJWT({ sub, aud, iss: jwt.issuer }).setExpirationTime("5m");
      const token = await claims.setProtectedHeader({ alg: "HS256" }).sign(Buffer.from(secret));
      const client = await connectTo(base, { headers: { authorization: `Bearer ${token}` } });
      onTestFinished(() => client.$close());
      return client;
    };

    const first = await served(cwd, env);
    const { taskId, contextId } = await (await clientFor(first, "ada")).note("Milk.");
    expect((await rejection(clientFor(first, "ada", "other").then((client) => client.note("x")))).code).toBe(
      "unauthorized",
    );
    await first.stop();

    const second = await served(cwd, env);
    const ada = await clientFor(second, "ada");
    expect((await ada.note.task(taskId).result()).text).toBe("First.");
    await rejection((await clientFor(second, "bob")).note.task(taskId).result());
    expect((await ada.note("Eggs.", { contextId })).text).toBe("Second.");
    expect(model.requests[1].body).toMatch(/"max_tokens":77.*Milk.*First.*Eggs/);
    expect([...first.said, ...second.said].join("")).not.toContain(secret);
  },
  120_000,
);
