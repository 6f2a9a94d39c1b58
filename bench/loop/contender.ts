// One library's loop, in a process of its own. The peers get ready JSON Schemas, which is their fastest setting and
// skips checking the arguments; toolnexus-gen checks them with zod.
import { expose, repeat } from "../harness.ts";
import { ANSWER, CALLS, counter, toolSpecs } from "./work.ts";

const [name = "", url = ""] = process.argv.slice(2);
const baseURL = `${url}/v1`;
const WIDTH = 8;
const prompt = "Search everything.";

/** Each gives a function that does one run, and resolves to its text: as it was streamed, where it was. */
const setUps: Record<string, (specs: ReturnType<typeof toolSpecs>) => Promise<(stream: boolean) => Promise<unknown>>> =
  {
    async ours(specs) {
      const { createClient, createToolkit, defineTool } = await import("toolnexus-gen");
      const extraTools = specs.map(({ name, description, schema, run }) =>
        defineTool({ name, description, inputSchema: schema, run }),
      );
      const toolkit = await createToolkit({ extraTools });
      const client = createClient({ baseUrl: baseURL, model: "m", apiKey: "bench-key" });
      return async (stream) => {
        if (!stream) return (await client.run(prompt, { toolkit })).text;
        let text = "";
        for await (const event of client.stream(prompt, { toolkit })) if (event.type === "text") text += event.text;
        return text;
      };
    },

    async ai(specs) {
      const { generateText, streamText, jsonSchema, stepCountIs, tool } = await import("ai");
      const { createOpenAI } = await import("@ai-sdk/openai");
      const model = createOpenAI({ baseURL, apiKey: "bench-key" }).chat("m");
      const tools = Object.fromEntries(
        specs.map(({ name, description, json, run }) => [
          name,
          tool({ description, inputSchema: jsonSchema(json), execute: run }),
        ]),
      );
      const options = { model, tools, prompt, stopWhen: stepCountIs(25), telemetry: { isEnabled: false } };
      return async (stream) => {
        if (!stream) return (await generateText(options)).text;
        let text = "";
        for await (const piece of streamText(options).textStream) text += piece;
        return text;
      };
    },

    async "@openai/agents"(specs) {
      const { Agent, OpenAIChatCompletionsModel, Runner, setTracingDisabled, tool } = await import("@openai/agents");
      const { OpenAI } = await import("openai");
      setTracingDisabled(true);
      const model = new OpenAIChatCompletionsModel(new OpenAI({ baseURL, apiKey: "bench-key" }), "m");
      const tools = specs.map(({ name, description, json, run }) =>
        tool({ name, description, parameters: json, execute: run }),
      );
      const agent = new Agent({ name: "bench", model, tools });
      const runner = new Runner({ tracingDisabled: true });
      return async (stream) => {
        if (!stream) return (await runner.run(agent, prompt, { maxTurns: 25 })).finalOutput;
        let text = "";
        const result = await runner.run(agent, prompt, { maxTurns: 25, stream: true });
        for await (const { type, data } of result) {
          if (type === "raw_model_stream_event" && data.type === "output_text_delta") text += data.delta;
        }
        return text;
      };
    },

    async openai(specs) {
      const { OpenAI } = await import("openai");
      const { completions } = new OpenAI({ baseURL, apiKey: "bench-key" }).chat;
      const tools = specs.map(({ name, description, json, run }) => ({
        type: "function",
        function: { name, description, parameters: json, parse: JSON.parse, function: run },
      }));
      return async (stream) => {
        const body = { model: "m", messages: [{ role: "user", content: prompt }], tools, stream };
        const runner = completions.runTools(body, { maxChatCompletions: 25 });
        if (!stream) return runner.finalContent();
        let text = "";
        runner.on("content", (piece: string) => {
          text += piece;
        });
        await runner.done();
        return text;
      };
    },
  };

let run: (stream: boolean) => Promise<unknown>;

async function runs(times: number, stream: boolean): Promise<void> {
  counter.calls = 0;
  await repeat(times, WIDTH, async () => {
    if ((await run(stream)) !== ANSWER) throw new Error(`${name} gave a wrong answer.`);
  });
  if (counter.calls !== times * CALLS) throw new Error(`${name} made ${counter.calls} calls in ${times} runs.`);
}

expose({
  runs,
  async setUp(tools: number) {
    run = await setUps[name](toolSpecs(tools));
  },
  /** CPU milliseconds per run, over at least `ms` of CPU, so that a round's fixed costs weigh the same on all. */
  async round(ms: number, stream: boolean) {
    // Connections close while the others have their turn.
    await runs(WIDTH, stream);
    const before = process.cpuUsage();
    for (let done = WIDTH; ; done += WIDTH) {
      await runs(WIDTH, stream);
      const { user, system } = process.cpuUsage(before);
      if (user + system >= ms * 1000) return (user + system) / 1000 / done;
    }
  },
});
