import { LLMock } from "@copilotkit/aimock";
import { createClient } from "toolnexus-gen";
import { afterAll, beforeAll, expect, test } from "vitest";
import { MODES, runIn, tools } from "./support.js";

const mock = new LLMock({ port: 0, host: "127.0.0.1", chunkSize: 3 });
const results = ({ messages }) => messages.filter(({ role }) => role === "tool").map(({ content }) => content);
const toolCalls = [
  { name: "add", arguments: '{"a":1,"b":2}' },
  { name: "now", arguments: "{}" },
];

beforeAll(async () => {
  mock.on({ userMessage: "Work." }, (request) => {
    const seen = results(request);
    if (seen.length === 0) return { toolCalls };
    if (seen.length === 2) return { content: "One more.", toolCalls: [{ name: "add", arguments: '{"a":3,"b":4}' }] };
    return { content: `Got ${seen.join(", ")} ✓` };
  });
  mock.on({ userMessage: "Think." }, { content: "42", reasoning: "Six times seven." });
  mock.on({ userMessage: "Ramble." }, { content: "On and", finishReason: "length" });
  await mock.start();
});
afterAll(() => mock.stop());

const clientFor = (style) =>
  createClient({ baseUrl: `${mock.url}/v1`, style, model: "some-model", apiKey: "mock-key" });

test.each(MODES)("%s, %s: parallel and serial calls", async (style, mode) => {
  const { toolkit, ran } = await tools();
  const result = await runIn(mode, clientFor(style), "Work.", { toolkit });
  expect(result).toMatchObject({ status: "done", text: "Got 3, noon, 7 ✓", turns: 3, toolCallCount: 3 });
  expect(ran).toHaveLength(3);
});

test.each(MODES)("%s, %s: reasoning stays out of the answer", async (style, mode) => {
  const heard = { text: "", reasoning: "" };
  const onEvent = ({ type, text }) => {
    if (text) heard[type] += text;
  };
  const result = await runIn(mode, clientFor(style), "Think.", mode === "streamed" ? { onEvent } : {});
  expect(result.text).toBe("42");
  if (mode === "streamed") expect(heard).toEqual({ text: "42", reasoning: "Six times seven." });
});

test.each(MODES)("%s, %s: a cut answer is incomplete", async (style, mode) => {
  const result = await runIn(mode, clientFor(style), "Ramble.");
  expect(result).toMatchObject({ status: "incomplete", limit: "maxOutputTokens", text: "On and" });
});

test("a 429 is tried again", async () => {
  mock.nextRequestError(429, { message: "Slow down." });
  expect((await clientFor("anthropic").run("Think.")).text).toBe("42");
});
