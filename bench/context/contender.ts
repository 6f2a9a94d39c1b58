// One side of the chat and of the tool run, in a process of its own. toolnexus-gen has no setting for its context.
import { answerOf, chatTools, promptOf, report } from "../../test/support/long-chat.ts";
import { expose } from "../harness.ts";
import { HAZARDS, IMAGE_BYTES, TOOL_TURNS } from "./work.ts";

interface Contender {
  ask(prompt: string): Promise<string>;
  /** How many messages are stored, where that can be read. */
  stored?(): Promise<number>;
}
type Model = { baseUrl: string; style: string; model: string };

const maxTurns = TOOL_TURNS + 1;

// With `fetch` loaded, every request uses undici. A change of transport on the way would weigh on the start of the chat.
await fetch("data:,");

async function vercel({ baseUrl, style, model: name }: Model, providerOptions = {}): Promise<Contender> {
  const { generateText, jsonSchema, stepCountIs, tool } = await import("ai");
  const settings = { baseURL: `${baseUrl}/v1`, apiKey: "bench-key" };
  const model =
    style === "anthropic"
      ? (await import("@ai-sdk/anthropic")).createAnthropic(settings)(name)
      : (await import("@ai-sdk/openai")).createOpenAI(settings).chat(name);
  const tools = Object.fromEntries(
    chatTools().extraTools.map(({ name, description, inputSchema }) => [
      name,
      tool({ description, inputSchema: jsonSchema(inputSchema), execute: ({ n }) => report(n) }),
    ]),
  );
  const options = { model, tools, providerOptions, stopWhen: stepCountIs(maxTurns), telemetry: { isEnabled: false } };
  const messages = [];
  Object.assign(globalThis, { AI_SDK_LOG_WARNINGS: false });
  return {
    async ask(content) {
      messages.push({ role: "user", content });
      const { text, responseMessages } = await generateText({ ...options, messages });
      messages.push(...responseMessages);
      return text;
    },
  };
}

const setUps: Record<string, (model: Model, store: string) => Promise<Contender>> = {
  async ours(model, store) {
    const { createClient, createToolkit } = await import("toolnexus-gen");
    const toolkit = await createToolkit(chatTools(HAZARDS, IMAGE_BYTES));
    const client = createClient({ ...model, store, maxTurns });
    return {
      async ask(prompt) {
        const { text, pending } = await client.ask(prompt, { toolkit, id: "chat" });
        return pending[0] ? (await client.resume("chat", { toolkit, answers: { [pending[0].id]: true } })).text : text;
      },
      stored: async () => (await client.store.load("chat")).messages.length,
    };
  },
  async served(model, store) {
    const { connect, createClient, createToolkit } = await import("toolnexus-gen");
    const toolkit = await createToolkit({ ...chatTools(HAZARDS, IMAGE_BYTES), waitFor: () => true });
    const { url } = await toolkit.serve("127.0.0.1:0", {
      a2a: { name: crypto.randomUUID(), store },
      client: createClient(model),
    });
    const agent = await connect(url);
    return { ask: async (prompt) => (await agent.$send(prompt, { contextId: "chat" })).text };
  },
  ai: (model) => vercel(model),
  aiCached: (model) => vercel(model, { anthropic: { cacheControl: { type: "ephemeral" } } }),
};

let contender: Contender;
let turn = 0;

expose({
  async setUp(name: string, model: Model, store: string) {
    contender = await setUps[name](model, store);
  },
  async toolRun() {
    if ((await contender.ask("Go through all the reports.")) !== "Done.") throw new Error("A wrong answer.");
  },
  /** Goes on with the chat up to `end`, or with `mayFail` until the model refuses it for length. Gives the turn. */
  async chat(end: number, mayFail: boolean) {
    try {
      for (; turn < end; turn++) {
        if ((await contender.ask(promptOf(turn))) !== answerOf(turn))
          throw new Error(`A wrong answer at turn ${turn}.`);
      }
    } catch (error) {
      if (!mayFail || !/too long|context length/.test(String(error))) throw error;
    }
    if (contender.stored && (await contender.stored()) !== turn * 4) throw new Error("The chat lost a message.");
    return turn;
  },
});
