import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli, project, root, tsx } from "../../../support/project.js";
import { compile } from "../../../support/truth.js";

const object = (properties) => ({ type: "object", properties, required: Object.keys(properties) });
const tools = [
  { name: "add-up", inputSchema: object({ a: { type: "number" } }), outputSchema: object({ sum: { type: "number" } }) },
  { name: "say", inputSchema: object({ word: { type: "string" } }) },
];

function withFrameworks(files) {
  const cwd = project(files);
  for (const name of ["ai", "@ai-sdk", "@openai"]) {
    symlinkSync(join(root, "node_modules", name), join(cwd, "node_modules", name), "junction");
  }
  cpSync(join(root, "examples/frameworks"), cwd, { recursive: true });
  return cwd;
}

test("the frameworks accept the tools with no cast, and the AI SDK knows a client's types", async () => {
  const cwd = withFrameworks({
    "sums.json": { tools },
    "use.ts": `import { Agent } from "@openai/agents";
      import { generateText } from "ai";
      import { toAISDK, toOpenAIAgents } from "toolnexus-gen";
      import { createSumsClient } from "./generated/sums.js";
      const client = createSumsClient({ url: "http://127.0.0.1:1" });
      new Agent({ name: "a", tools: toOpenAIAgents(client) });
      const { staticToolResults } = await generateText({ model: "m", prompt: "", tools: toAISDK(client), activeTools: ["addUp"] });
      for (const result of staticToolResults) {
        if (result.toolName === "say") result.input.word.trim();
        else result.output.data.sum.toFixed(result.input.a);
        // @ts-expect-error only one of the tools has it
        result.input.word;
      }
      // @ts-expect-error no such tool
      await generateText({ model: "m", prompt: "", tools: toAISDK(client), activeTools: ["add"] });`,
  });
  await cli(["sums.json"], { cwd });
  expect(await compile(cwd)).toEqual([]);
});

test("the example runs", async () => {
  const { code, stdout } = await tsx(["run.ts"], { cwd: withFrameworks({}) });
  expect([code, stdout]).toEqual([
    0,
    'AI SDK: Refunded 20.\nApproving refund {"amount":20}\nAgents SDK: Refunded 20.\n',
  ]);
});
