import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { mockModel } from "toolnexus-gen/testing";
import { expect, test } from "vitest";
import { rejection } from "../../support/http.js";
import { testModel } from "../../support/model.js";

const TURN = { reasoning: "Hm.", text: "Adding 😀.", calls: [{ name: "add", args: { a: 1 }, id: "c1" }] };
const user = (content) => ({ role: "user", content });
const PATHS = { openai: "/chat/completions", "openai-responses": "/responses", anthropic: "/v1/messages" };

async function post(model, style, fields) {
  const base = style === "openai-responses" ? { input: "Hi." } : { messages: [user("Hi.")] };
  const body = JSON.stringify({ model: "m", ...(style === "anthropic" && { max_tokens: 9 }), ...base, ...fields });
  return (await fetch(model.url + PATHS[style], { method: "POST", body })).json();
}

test("the vendors' own clients read its streams", async () => {
  const { url, requests } = await testModel([TURN]);
  const options = { baseURL: url, apiKey: "test-key" };
  const messages = [user("Go.")];
  const claude = await new Anthropic(options).messages.stream({ model: "m", max_tokens: 9, messages }).finalMessage();
  expect(claude.content).toMatchObject([{ thinking: "Hm." }, { text: TURN.text }, { id: "c1", input: { a: 1 } }]);
  const chat = await new OpenAI(options).chat.completions.stream({ model: "m", messages }).finalMessage();
  expect(chat).toMatchObject({ content: TURN.text, tool_calls: [{ function: { arguments: '{"a":1}' } }] });
  const { output } = await new OpenAI(options).responses.stream({ model: "m", input: "Go." }).finalResponse();
  expect(output).toMatchObject([{ type: "reasoning" }, { content: [{ text: TURN.text }] }, { call_id: "c1" }]);
  expect(requests.map(({ prompt }) => prompt)).toEqual(["Go.", "Go.", "Go."]);
});

const chatCall = (id) => ({ role: "assistant", tool_calls: [{ id, function: { name: "a", arguments: "{}" } }] });
const chatResult = (tool_call_id) => ({ role: "tool", tool_call_id, content: "x" });
const use = (id) => ({ role: "assistant", content: [{ type: "tool_use", id, name: "a", input: {} }] });
const result = (tool_use_id) => ({ type: "tool_result", tool_use_id, content: "x" });
const fn = (name, properties = {}) => ({
  type: "function",
  function: { name, parameters: { type: "object", properties } },
});
const image = (hex, media_type) => ({
  messages: [
    user([{ type: "image", source: { type: "base64", media_type, data: Buffer.from(hex, "hex").toString("base64") } }]),
  ],
});
const LONG = "word ".repeat(2000);

test.each([
  ["openai", { messages: [chatResult("c")] }, "has no call"],
  ["openai", { messages: [chatCall("c"), user("Hi."), chatResult("c")] }, "has no result"],
  ["openai", { messages: [chatCall("c".repeat(41)), chatResult("c".repeat(41))] }, "too long"],
  ["openai", { tools: [fn("a.b")] }, "name does not match"],
  ["openai", { tools: [fn("a", { x: { pattern: "\\p{L}" } })] }, "is not a 'regex'"],
  ["openai", { tools: [fn("a", { x: { type: "array" } })] }, "missing items"],
  ["openai", { tools: Array.from({ length: 129 }, (_, i) => fn(`t${i}`)) }, "maximum length 128"],
  ["openai", { model: "gpt-6-sol", tools: [fn("a")] }, "/v1/responses"],
  ["openai", { model: "o3", max_tokens: 5 }, "max_completion_tokens"],
  ["openai", { messages: [user(LONG)] }, "maximum context length is 2000 tokens"],
  ["openai-responses", { model: "gpt-4.1", include: ["reasoning.encrypted_content"] }, "not supported"],
  ["openai-responses", { input: [{ type: "reasoning", id: "rs_1" }] }, "not persisted"],
  ["openai-responses", { input: [{ type: "function_call_output", call_id: "c", output: "x" }] }, "has no call"],
  ["openai-responses", { input: LONG }, "exceeds the context window"],
  ["anthropic", { messages: [user("half \ud83d")] }, "surrogate"],
  ["anthropic", { messages: [user(" ")] }, "non-whitespace"],
  ["anthropic", { messages: [use("c"), user([{ type: "text", text: "First." }, result("c")])] }, "has no result"],
  ["anthropic", { messages: [use("c:1"), user([result("c:1")])] }, "invalid id"],
  ["anthropic", { messages: [use("c"), user([result("c")]), use("c"), user([result("c")])] }, "must be unique"],
  [
    "anthropic",
    { messages: [user("Hi."), { role: "assistant", content: [{ type: "thinking", signature: "x" }] }] },
    "signature",
  ],
  ["anthropic", image("ffd8ffe0", "image/png"), "appears to be image/jpeg"],
  ["anthropic", image("00", "image/png"), "Could not process image"],
  ["anthropic", image("89504e470d0a1a0a0000000d4948445200002328000000010802000000", "image/png"), "8000 pixels"],
  ["anthropic", { max_tokens: undefined }, "Field required"],
  ["anthropic", { messages: [user(LONG)] }, "prompt is too long: 2500 tokens > 2000 maximum"],
])("%s, case %#: a refusal takes no turn of the script", async (style, fields, words) => {
  const model = await testModel(["First.", "Second."], { style, contextWindow: 2000 });
  expect((await post(model, style, fields)).error.message).toContain(words);
  expect(model.requests[0].refused).toContain(words);
  expect((await model.client().run("Go.")).text).toBe("First.");
});

test("Anthropic caches what is marked, and OpenAI everything, up to the first change", async () => {
  const model = await testModel(["Ok."]);
  const start = [user(LONG), { role: "assistant", content: "Ok." }];
  const marked = { cache_control: { type: "ephemeral" } };
  for (const fields of [{}, marked, marked, { ...marked, system: "New." }]) {
    await post(model, "anthropic", { messages: start, ...fields });
  }
  for (const last of ["One.", "Two."])
    await post(model, "openai", { model: "other", messages: [...start, user(last)] });
  const cached = model.requests.map(({ usage }) => `${usage.cacheReadTokens} ${usage.cacheWriteTokens}`);
  expect(cached).toEqual(["0 0", "0 2501", "2501 0", "0 2502", "0 0", "2432 0"]);
  expect(model.usage.cacheReadTokens).toBe(2501 + 2432);
});

test("a script can fail a request, and its own faults reach the test", async () => {
  const model = await testModel((_, n) => [{ status: 429, text: "Slow down." }, { txt: "Hi." }][n]);
  const client = model.client({ retries: 0 });
  expect(await rejection(client.run("Go."))).toMatchObject({ status: 429 });
  expect((await rejection(client.run("Go."))).message).toContain('Did you mean "text"?');
  for (const args of [[[]], [[{ usage: { input: 1 } }]], [["Hi."], { style: "gemini" }], [["Hi."], { window: 1 }]]) {
    expect(await rejection(mockModel(...args))).toMatchObject({ code: "usage" });
  }
});
