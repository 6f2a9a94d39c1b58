import { createOpenAI } from "@ai-sdk/openai";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Agent, OpenAIChatCompletionsModel, run } from "@openai/agents";
import { generateText, stepCountIs } from "ai";
import OpenAI from "openai";
import { createClient, toAISDK, toOpenAIAgents } from "toolnexus-gen";
import { mockModel } from "toolnexus-gen/testing";
import { describe, expect, it } from "vitest";
import { root, tempDir, writeFiles } from "../../../support/project.js";
import { CLIENTS, demoToolkit, official, served } from "../../server/mcp/support.js";
import { script, shop } from "./support.js";

const FIXED = ["search_tools", "describe_tools", "run_code"];
const caught = (call) => `await ${call}.then(({ text }) => text, (error) => [error.outcome, error.message])`;

describe.each(CLIENTS)("/mcp, to the %s client", (kind) => {
  async function connected(options, answer) {
    const { toolkit } = await demoToolkit({ approve: ["primes"] });
    const { url } = await served(toolkit, { ...options, mcp: { toolMode: "code", ...options.mcp } });
    const { tools, call } = await official(kind, url, { answer });
    return { tools, call, runCode: async (code) => (await call("run_code", { code })).content[0].text };
  }

  it("runs scripts as the caller, under the client's hooks, and keeps the server's details from them", async () => {
    const seen = [];
    const client = createClient({
      model: "m",
      baseUrl: "http://127.0.0.1:1",
      hooks: { beforeTool: ({ name }) => void seen.push(name) },
    });
    const mcp = { tools: ["add", "who", "crash", "primes"] };
    const { tools, call, runCode } = await connected({ client, mcp, auth: () => ({ id: "ann" }) });
    expect(tools.map(({ name }) => name)).toEqual(FIXED);
    expect((await call("describe_tools", { names: ["add"] })).content[0].text).toMatch(/const tools.*sum: number/s);
    const code = `return [${["who", "crash", "primes"].map((name) => caught(`tools.${name}()`))}]`;
    expect(JSON.parse(await runCode(code))).toEqual([
      "ann",
      ["unknown", "crash failed. The call may have taken effect."],
      ["not-sent", "primes needs the operator's approval, which was not given."],
    ]);
    expect(seen).toEqual(["describe_tools", "run_code", "who", "crash", "primes"]);
    expect(await runCode("await tools.greet()")).toContain("Property 'greet' does not exist");
    expect(await runCode("await tools.who(); return 'a'.repeat(9e6)")).toMatch(/maxOutput.*who\(\{\}\) took effect/s);
  });

  it("puts a script's questions to the client, and lets the script catch a refusal", async () => {
    const answers = [{ action: "accept", content: { answer: "Ann" } }, { action: "decline" }];
    const { runCode } = await connected({}, () => answers.shift());
    expect(JSON.parse(await runCode(`return [${caught("tools.greet()")}, ${caught("tools.greet()")}]`))).toEqual([
      "Hello-state, Ann",
      ["answered", expect.stringContaining("was declined")],
    ]);
  });

  it("gives no structured content that would hide a script's log", async () => {
    const { call } = await connected({});
    expect((await call("run_code", { code: "return { a: 1 }" })).structuredContent).toEqual({ a: 1 });
    const logged = await call("run_code", { code: "console.log('seen'); return { a: 1 }" });
    expect(logged.structuredContent).toBeUndefined();
    expect(logged.content[0].text).toBe('{"a":1}\n\nLog:\nseen');
  });

  it("reports rising progress, though each call of a script counts from its own start", async () => {
    const { call } = await connected({});
    const reports = [];
    // A client drops the reports that come with the result.
    const code = "await tools.steps(); await tools.steps(); await tools.hang()";
    const stop = new AbortController();
    const onprogress = ({ progress, total }) => reports.push([progress, total]) === 4 && stop.abort();
    await expect(call("run_code", { code }, { onprogress, signal: stop.signal })).rejects.toThrow();
    expect(reports).toEqual([
      [1, undefined],
      [5, 10],
      [6, undefined],
      [7, 12],
    ]);
  });

  it("tells a client that cannot be asked what has taken effect", async () => {
    const { runCode } = await connected({});
    expect(await runCode("await tools.who(); await tools.greet()")).toMatch(/needs an answer.*who\(\{\}\) took/s);
  });
});

it("the command puts an editor's servers behind three tools, and leaves itself out", async () => {
  const dir = tempDir();
  const server = (name, ...args) => ({
    command: process.execPath,
    args: [`${root}/node_modules/@modelcontextprotocol/${name}/dist/index.js`, ...args],
  });
  const args = [`${root}/dist/cli/main.js`, "serve", "--stdio", "--tool-mode", "code", "--config", `${dir}/mcp.json`];
  const self = { command: process.execPath, args };
  writeFiles(dir, {
    "a.txt": "one\ntwo",
    "mcp.json": { mcpServers: { files: server("server-filesystem", dir), self } },
  });
  const { tools, call } = await official("2.x legacy", new StdioClientTransport({ ...self, stderr: "ignore" }));
  expect(tools.map(({ name }) => name)).toEqual(FIXED);
  expect((await call("search_tools", { query: "" })).content[0].text).toMatch(/^- files .*$/);
  const code = `const { text } = await tools.files.readTextFile({ path: ${JSON.stringify(`${dir}/a.txt`)} });
    return { lines: text.split("\\n") };`;
  expect((await call("run_code", { code })).structuredContent).toEqual({ lines: ["one", "two"] });
});

describe("other frameworks", () => {
  const code = `await tools.add({ a: 1, b: 2 }); return (await tools.sendMail({ to: "a" })).text`;
  const frameworks = {
    async "the AI SDK"(toolkit, { url }) {
      const model = createOpenAI({ baseURL: url, apiKey: "k" }).chat("m");
      await generateText({
        model,
        prompt: "Go",
        tools: toAISDK(toolkit, { toolMode: "code" }),
        stopWhen: stepCountIs(3),
      });
    },
    async "the Agents SDK"(toolkit, { url }) {
      const model = new OpenAIChatCompletionsModel(new OpenAI({ baseURL: url, apiKey: "k" }), "m");
      await run(new Agent({ name: "a", model, tools: toOpenAIAgents(toolkit, { toolMode: "code" }) }), "Go");
    },
  };

  it.each(Object.keys(frameworks))("%s runs a script, whose approvals go to waitFor or stop it", async (name) => {
    for (const waitFor of [() => true, undefined]) {
      const { toolkit, names } = await shop({ approve: ["send_mail"], waitFor });
      await using model = await mockModel([script(code), "Done."]);
      await frameworks[name](toolkit, model);
      expect(model.requests[0].tools).toEqual(FIXED);
      const stopped = /stopped for an approval.*add\(.*took effect\n.*sendMail\(.*did not run/s;
      expect(model.requests[1].results[0]).toMatch(waitFor ? "Sent to a." : stopped);
      expect(names()).toEqual(waitFor ? ["add", "send_mail"] : ["add"]);
    }
  });
});
