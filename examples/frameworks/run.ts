// One toolkit, driven by the Vercel AI SDK and by the OpenAI Agents SDK. Run it with: npx tsx run.ts
import { createOpenAI } from "@ai-sdk/openai";
import { Agent, OpenAIProvider, Runner } from "@openai/agents";
import { generateText, stepCountIs } from "ai";
import { createToolkit, defineTool, toAISDK, toOpenAIAgents } from "toolnexus-gen";
import { z } from "zod";
import { startModel } from "./model.js";

const provider = await startModel();
const refund = defineTool({
  name: "refund",
  description: "Pays a customer back.",
  inputSchema: z.object({ amount: z.number() }),
  run: ({ amount }) => `Refunded ${amount}.`,
});
const prompt = "Refund my order.";

const trusting = await createToolkit({ extraTools: [refund] });
const model = createOpenAI(provider).chat("any");
const { text } = await generateText({ model, prompt, tools: toAISDK(trusting), stopWhen: stepCountIs(5) });
console.log(`AI SDK: ${text}`);

// A call that needs approval interrupts the run, in the framework's own way.
const careful = await createToolkit({ extraTools: [refund], approve: ["refund"] });
const agent = new Agent({ name: "Support", tools: toOpenAIAgents(careful) });
const modelProvider = new OpenAIProvider({ ...provider, useResponses: false });
const runner = new Runner({ modelProvider, tracingDisabled: true });
const { state, interruptions } = await runner.run(agent, prompt);
for (const interruption of interruptions) {
  console.log(`Approving ${interruption.name} ${interruption.arguments}`);
  state.approve(interruption);
}
console.log(`Agents SDK: ${(await runner.run(agent, state)).finalOutput}`);
