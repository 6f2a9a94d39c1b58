import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { connect } from "toolnexus-gen";
import { describe, expect, it, onTestFinished } from "vitest";
import { fakeServer, rejection } from "../../support/http.js";
import { sdkServer } from "../../support/mcp-peers.js";
import { cli, project, root } from "../../support/project.js";

const main = join(root, "dist/cli/main.js");

async function serving(cwd, args = ["--addr", "127.0.0.1:0"], env = {}) {
  const child = spawn(process.execPath, [main, "serve", ...args], { cwd, env: { ...process.env, ...env } });
  onTestFinished(() => void child.kill("SIGKILL"));
  const exited = once(child, "exit");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => {
      output += chunk;
    });
  }
  await expect.poll(() => output, { timeout: 30_000 }).toMatch(/Listening on \S+\n/);
  return { child, exited, url: /Listening on (\S+)/.exec(output)[1], output: () => output };
}

describe("toolnexus-gen serve", () => {
  it("is a gateway behind auth, from a config file alone", async () => {
    const peer = await sdkServer("v2");
    const serve = { addr: "127.0.0.1:${DESK_PORT}", auth: { bearer: { ann: "${ANN_TOKEN}" } } };
    const cwd = project({ "other.json": { mcpServers: { peer: { url: peer.url } }, mcpServer: {}, serve } });
    const { url, output } = await serving(cwd, ["--config", "other.json"], {
      DESK_PORT: "0",
      ANN_TOKEN: "token-of-ann",
    });
    expect((await rejection(connect(`${url}/mcp`))).code).toBe("unauthorized");
    const tools = await connect(`${url}/mcp`, { headers: { authorization: "Bearer token-of-ann" } });
    expect((await tools.$call("peer_echo", { text: "hi" })).text).toContain("hi");
    await tools.$close();
    expect(output()).not.toContain("token-of-ann");
  });

  it("serves MCP over stdio, with nothing else on standard output", async () => {
    const cwd = project({
      "toolnexus.json": { mcpServers: { peer: { url: (await sdkServer("v2")).url } }, mcpServer: { name: "gate" } },
    });
    const client = new Client({ name: "test", version: "1" });
    const errors = [];
    client.onerror = (error) => errors.push(error);
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args: [main, "serve", "--stdio"], cwd }),
    );
    onTestFinished(() => client.close());
    expect((await client.callTool({ name: "peer_echo", arguments: { text: "hi" } })).content[0].text).toContain("hi");
    expect([client.getServerVersion().name, errors]).toEqual(["gate", []]);
    expect(await cli(["serve", "--stdio"], { cwd })).toMatchObject({ code: 0, stdout: "" });
  });

  it.skipIf(process.platform === "win32")("hands a running task over to the next process on SIGTERM", async () => {
    const choices = [{ message: { role: "assistant", content: "finished" }, finish_reason: "stop" }];
    const model = await fakeServer(() => (model.requests.length > 1 ? { choices } : undefined));
    const cwd = project({
      "skills/greet/SKILL.md": "---\nname: greet\ndescription: Greets.\n---\nGreet.",
      "toolnexus.json": {
        skillsDir: "skills",
        client: { baseUrl: model.url, style: "openai", model: "m", apiKey: "test-key" },
        a2a: { store: "file:state" },
        serve: { drainTimeout: 50 },
      },
    });
    const first = await serving(cwd);
    const { id } = await (await connect(first.url)).greet.submit("hi");
    await expect.poll(() => model.requests.length, { timeout: 30_000 }).toBe(1);
    first.child.kill("SIGTERM");
    expect(await first.exited).toEqual([0, null]);

    const second = await serving(cwd);
    expect((await (await connect(second.url)).greet.task(id).result()).text).toBe("finished");
  });

  it.each([
    [["--stdio", "--addr", "127.0.0.1:0"], {}, 2, /not both/],
    [["--addr", "nowhere"], {}, 2, /HOST:PORT/],
    [[], undefined, 1, /no toolnexus.json/],
    [["--addr", "0.0.0.0:0"], { mcpServer: {} }, 1, /serve\.auth/],
    [[], {}, 1, /what to serve/],
    [[], { mcpServer: {}, serve: { auth: { bearer: { ann: "${UNSET_TOKEN}" } } } }, 1, /UNSET_TOKEN/],
  ])("refuses %j with the config %j", async (args, config, code, message) => {
    const cwd = project(config && { "toolnexus.json": config });
    expect(await cli(["serve", ...args], { cwd })).toEqual({
      code,
      stdout: "",
      stderr: expect.stringMatching(message),
    });
  });
});
