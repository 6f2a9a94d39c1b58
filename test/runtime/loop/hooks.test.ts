import { context, trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { expect, onTestFinished, test, vi } from "vitest";
import { collect, rejection } from "../../support/http.js";
import { failure, STYLES, scriptedModel } from "../../support/model.js";
import { rawTool, tools } from "./support.js";

const ADD = [{ calls: [["add", { a: 1, b: 2 }]] }, "Done."];

async function addWith(hooks, toolkitOptions, runOptions) {
  const model = await scriptedModel(ADD);
  const { toolkit, ran } = await tools([], toolkitOptions);
  const result = await model.client({ hooks }).run("Go.", { toolkit, ...runOptions });
  return { ran, result, shown: model.requests[1]?.json.messages.at(-1).content };
}

test("every hook and tool sees the caller", async () => {
  const hooks = { beforeModel: vi.fn(), afterModel: vi.fn(), beforeTool: vi.fn(), afterTool: vi.fn() };
  const model = await scriptedModel([{ calls: [["who"]] }, "Done."]);
  const { toolkit } = await tools([rawTool("who", (_, { caller }) => ({ output: caller.id }))]);
  const caller = { id: "ada" };
  const { toolCalls } = await model.client({ hooks }).ask("Go.", { toolkit, caller, id: "c" });
  expect(toolCalls[0].output).toBe("ada");
  for (const hook of Object.values(hooks))
    expect(hook.mock.calls[0][0]).toMatchObject({ caller, conversationId: "c", turn: 1 });
});

test.each([
  [{ beforeTool: () => ({ deny: "Not today." }) }, [], "Error: The call was denied, and did not run: Not today."],
  [{ beforeTool: ({ args }) => ({ args: { ...args, b: 40 } }) }, [["add", 1, 40]], "41"],
  [{ beforeTool: () => ({ args: { a: "x" } }) }, [], expect.stringContaining("do not fit")],
  [{ beforeTool: (event) => ({ ...event, deny: false }) }, [["add", 1, 2]], "3"],
  [{ beforeTool: async () => ({ output: "cached" }) }, [], "cached"],
  [{ afterTool: ({ result }) => ({ output: `<${result.output}>` }) }, [["add", 1, 2]], "<3>"],
  [{ afterTool: () => ({ output: undefined, isError: true }) }, [["add", 1, 2]], "Error: 3"],
  [
    { afterTool: () => ({ deny: "Secret." }) },
    [["add", 1, 2]],
    "Error: The call ran, but its result is withheld: Secret.",
  ],
])("tool hooks deny and rewrite (%#)", async (hooks, ran, shown) => {
  expect(await addWith(hooks)).toMatchObject({ ran, shown });
});

test("an approval shows and covers the rewritten arguments, and the hook is asked once", async () => {
  const beforeTool = vi.fn(({ args }) => ({ args: { a: args.a * 10, b: 0 } }));
  const waitFor = vi.fn(() => true);
  expect((await addWith({ beforeTool }, { approve: ["add"] }, { waitFor })).ran).toEqual([["add", 10, 0]]);
  expect(waitFor.mock.calls[0][0].args).toEqual({ a: 10, b: 0 });
  expect(beforeTool).toHaveBeenCalledOnce();
});

test("beforeModel rewrites one request, and not the conversation", async () => {
  const model = await scriptedModel(["Ok."]);
  const beforeModel = ({ messages }) => ({ system: "Short.", messages: messages.slice(-1), params: { seed: 1 } });
  const client = model.client({ hooks: { beforeModel } });
  await client.ask("One.", { id: "c" });
  expect((await client.ask("Two.", { id: "c" })).messages).toHaveLength(4);
  expect(model.requests[1].json).toMatchObject({ seed: 1, messages: [{ content: "Short." }, { content: "Two." }] });
});

test.each(STYLES)("%s: text that afterModel replaced is not streamed, stored or replayed", async (style) => {
  const model = await scriptedModel([{ text: "Card 4111.", calls: [["now"]] }, "It is 4111."], style);
  const { toolkit } = await tools();
  const client = model.client({
    hooks: { afterModel: ({ message }) => ({ text: message.content.replace("4111", "XXXX") }) },
  });
  const events = await collect(client.stream("Go.", { toolkit, id: "c" }));
  expect(events.filter(({ type }) => type === "text").map(({ text }) => text)).toEqual(["Card XXXX.", "It is XXXX."]);
  expect(JSON.stringify([events, await client.store.load("c"), model.requests[1].json])).not.toMatch(/(Card|is) 4111/);
  expect(model.requests[1].body).toMatch(/Card XXXX.*call_0_0.*call_0_0/);
});

test.each([
  ["beforeModel", () => ({ deny: "No." }), "No."],
  ["afterModel", () => ({ deny: "No." }), "No."],
  ["beforeTool", () => ({ denied: "No." }), 'Unknown option "denied"'],
  ["afterModel", ({ message }) => ({ message: { ...message, content: "" } }), "It takes: deny, text."],
  ["beforeTool", () => Promise.reject(new Error("Policy is down.")), "Policy is down."],
])("%s can stop the run before any tool", async (name, hook, words) => {
  const { toolkit, ran } = await tools();
  const client = (await scriptedModel(ADD)).client({ hooks: { [name]: hook } });
  expect([(await rejection(client.run("Go.", { toolkit }))).message, ran]).toEqual([
    expect.stringContaining(words),
    [],
  ]);
});

test("onMetric hears of everything, with no content, and may throw", async () => {
  const events = [];
  const onMetric = (event) => Promise.reject(new Error(`Metric ${events.push(event)} failed.`));
  const model = await scriptedModel([failure(500, { "retry-after": "0" }), ...ADD, failure(400)]);
  const client = model.client({ onMetric });
  await client.run("PRIVATE", { toolkit: (await tools()).toolkit });
  await rejection(client.run("PRIVATE"));
  expect(events).toMatchObject([
    { type: "retry", turn: 1, status: 500 },
    { type: "model", turn: 1, usage: { totalTokens: 15 }, ms: expect.any(Number) },
    { type: "tool", tool: "add", isError: false },
    { type: "model", turn: 2 },
    { type: "run", status: "done", usage: { totalTokens: 30 } },
    { type: "model", error: "http" },
    { type: "run", status: "failed", error: "http" },
  ]);
  expect(JSON.stringify(events)).not.toContain("PRIVATE");
});

test("a run, its model calls and its tools are spans of one trace, with no content", async () => {
  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  onTestFinished(() => {
    trace.disable();
    context.disable();
  });
  const model = await scriptedModel(
    [ADD[0], "PRIVATE", failure(400, {}, { error: { message: "PRIVATE" } })],
    "anthropic",
  );
  const client = model.client({ systemPrompt: "PRIVATE" });
  await client.ask("PRIVATE", { toolkit: (await tools()).toolkit, id: "c" });
  await rejection(client.run("PRIVATE"));
  const spans = exporter.getFinishedSpans();
  const [chat, tool, , run, failed] = spans;
  expect(spans.slice(0, 4).map(({ name }) => name)).toEqual([
    "chat test-model",
    "execute_tool add",
    "chat test-model",
    "invoke_agent",
  ]);
  for (const span of [chat, tool]) expect(span.parentSpanContext.spanId).toBe(run.spanContext().spanId);
  expect(chat.attributes).toMatchObject({
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "anthropic",
    "gen_ai.response.model": "test-model-1",
    "gen_ai.usage.input_tokens": 10,
    "gen_ai.conversation.id": "c",
  });
  expect([run.attributes["gen_ai.usage.output_tokens"], failed.attributes["error.type"]]).toEqual([10, "http"]);
  expect(JSON.stringify(spans.map(({ attributes, events, status }) => [attributes, events, status]))).not.toMatch(
    /PRIVATE|test-key/,
  );
});

test("a history that beforeModel trims is sent as trimmed, turn after turn", async () => {
  const model = await scriptedModel(["Ok."]);
  const client = model.client({ hooks: { beforeModel: ({ messages }) => ({ messages: messages.slice(-3) }) } });
  for (const prompt of "abcd") await client.ask(prompt, { id: "c" });
  const sent = model.requests.map(({ json }) => json.messages.map(({ content }) => content).join(" "));
  expect(sent).toEqual(["a", "a Ok. b", "b Ok. c", "c Ok. d"]);
});
