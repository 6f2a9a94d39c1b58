// Servers that copy a provider's format, and fall short of it.
import { createClient } from "toolnexus-gen";
import { expect, test } from "vitest";
import { rejection } from "../../support/http.js";
import { failure, scriptedModel, streamOf } from "../../support/model.js";
import { runIn, tools } from "./support.js";

const caps = ({ max_tokens, max_completion_tokens }) => [max_tokens, max_completion_tokens];
const wantsNewer = failure(400, {}, { error: { message: "Use 'max_completion_tokens' instead of 'max_tokens'." } });

test("a reply's limit goes by its older name, until a server asks for the newer", async () => {
  const model = await scriptedModel(["Ok.", wantsNewer, "Ok.", "Ok.", wantsNewer]);
  const client = model.client({ maxTokens: 50, retries: 0 });
  await client.run("Go.");
  await client.run("Go.", { maxTokens: 7 });
  await client.run("Go.");
  expect((await rejection(client.run("Go."))).status).toBe(400);
  const none = undefined;
  expect(model.requests.map(({ json }) => caps(json))).toEqual([
    [50, none],
    [7, none],
    [none, 7],
    [none, 50],
    [none, 50],
  ]);
});

test("OpenAI itself gets the newer name at once", async () => {
  const sent = [];
  const fetch = async (_, { body }) => {
    sent.push(caps(JSON.parse(body)));
    return Response.json({ choices: [{ message: { content: "Ok." } }] });
  };
  await createClient({ style: "openai", model: "m", apiKey: "test-key", fetch, maxTokens: 9 }).run("Go.");
  expect(sent).toEqual([[undefined, 9]]);
});

test("Responses: text that comes only in pieces is the answer", async () => {
  const pieces = ["Hel", "lo."].map((delta) => ({ type: "response.output_text.delta", delta }));
  const model = await scriptedModel(
    [streamOf([...pieces, { type: "response.completed", response: {} }])],
    "openai-responses",
  );
  expect(await runIn("streamed", model.client(), "Go.")).toMatchObject({ status: "done", text: "Hello." });
});

test("Responses: a list in params keeps the request for sealed reasoning", async () => {
  const model = await scriptedModel(["Ok."], "openai-responses");
  await model.client({ params: { include: ["file_search_call.results"] } }).run("Go.");
  expect(model.requests[0].json.include).toEqual(["reasoning.encrypted_content", "file_search_call.results"]);
});

test.each([0, undefined])("Anthropic: no block is lost where each has the index %s", async (index) => {
  const call = (id, a) => [
    { type: "content_block_start", index, content_block: { type: "tool_use", id, name: "add", input: {} } },
    { type: "content_block_delta", index, delta: { type: "input_json_delta", partial_json: `{"a":${a},"b":1}` } },
  ];
  const model = await scriptedModel(
    [streamOf([...call("u1", 1), ...call("u2", 2), { type: "message_stop" }]), "Ok."],
    "anthropic",
  );
  const { toolkit } = await tools();
  const { toolCalls } = await runIn("streamed", model.client(), "Go.", { toolkit });
  expect(toolCalls.map(({ output }) => output)).toEqual(["2", "3"]);
});

test("runs that fork from one history each send their own", async () => {
  const model = await scriptedModel(["Ok."]);
  const client = model.client();
  const { messages: history } = await client.run("First.");
  for (const prompt of ["Left.", "Right."]) await client.run(prompt, { history });
  await client.run("Short.", { history: history.slice(0, 1) });
  expect(model.requests.map(({ json }) => json.messages.map(({ content }) => content).join(" "))).toEqual([
    "First.",
    "First. Ok. Left.",
    "First. Ok. Right.",
    "First. Short.",
  ]);
});

test.each([
  ["a stream with nothing in it", streamOf(["[DONE]"]), "connection-lost"],
  [
    "calls that are announced and not there",
    () => ({ choices: [{ message: {}, finish_reason: "tool_calls" }] }),
    "invalid-reply",
  ],
])("Chat: %s is no answer", async (_, turn, code) => {
  const model = await scriptedModel([turn]);
  expect((await rejection(model.client({ retries: 0 }).run("Go."))).code).toBe(code);
});

test.each([
  ["openai", streamOf([{ choices: [{ message: { content: "Hi." }, finish_reason: "stop" }] }])],
  ["openai-responses", () => ({ output: [{ type: "message", content: "Hi." }] })],
  ["openai-responses", () => ({ output: [{ role: "assistant", content: [{ type: "output_text", text: "Hi." }] }] })],
])("%s: text in a looser form is not lost (%#)", async (style, turn) => {
  expect((await (await scriptedModel([turn], style)).client().run("Go.")).text).toBe("Hi.");
});

test("Chat: tokens that only the total holds count as output", async () => {
  const usage = { prompt_tokens: 10, completion_tokens: 5, total_tokens: 115 };
  const model = await scriptedModel([() => ({ choices: [{ message: { content: "Hi." } }], usage })]);
  expect((await model.client().run("Go.")).usage).toMatchObject({ outputTokens: 105, totalTokens: 115 });
});
