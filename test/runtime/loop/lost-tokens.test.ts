// A provider bills a reply that fails on the way, so its tokens count.
import { createClient, subAgent } from "toolnexus-gen";
import { expect, test } from "vitest";
import { rejection } from "../../support/http.js";
import { failure, scriptedModel, streamOf } from "../../support/model.js";
import { rawTool, tools } from "./support.js";

const START = { type: "message_start", message: { usage: { input_tokens: 100, output_tokens: 1 } } };
const CHAT_USAGE = { prompt_tokens: 100, completion_tokens: 1 };
const FAILED = { error: { code: "server_error" }, usage: { input_tokens: 100, output_tokens: 1 } };
const LOST = { inputTokens: 100, outputTokens: 1 };

test.each([
  ["anthropic", "is cut short", streamOf([START])],
  ["anthropic", "ends in an error", streamOf([START, { type: "error", error: { type: "overloaded_error" } }])],
  ["openai", "is cut short", streamOf([{ choices: [{ delta: { content: "Ha" } }], usage: CHAT_USAGE }])],
  ["openai", "is given up", () => ({ choices: [{ message: {}, finish_reason: "abort" }], usage: CHAT_USAGE })],
  ["openai-responses", "fails", streamOf([{ type: "response.failed", response: FAILED }])],
])("%s: a reply that %s has used its tokens", async (style, _, turn) => {
  const events = [];
  const client = (await scriptedModel([turn], style)).client({ retries: 0, onMetric: (event) => events.push(event) });
  expect((await rejection(client.run("Go."))).usage).toMatchObject(LOST);
  expect(events).toMatchObject([
    { type: "model", usage: LOST },
    { type: "run", usage: LOST },
  ]);
});

test("they add to those of the retry", async () => {
  const events = [];
  const model = await scriptedModel([streamOf([START]), "Ok."], "anthropic");
  const { usage } = await model.client({ onMetric: (event) => events.push(event) }).run("Go.");
  expect([usage.totalTokens, events.find(({ type }) => type === "model").usage.totalTokens]).toEqual([116, 116]);
});

test("an AI SDK model that finishes with an error has used its tokens", async () => {
  const doGenerate = async () => ({ content: [], finishReason: "error", usage: LOST });
  const model = { specificationVersion: "v2", provider: "test", modelId: "m", doGenerate };
  expect((await rejection(createClient({ model }).run("Go."))).usage).toMatchObject(LOST);
});

test("a sub-agent that fails says what it has used", async () => {
  const model = await scriptedModel([{ calls: [["now"]] }, failure(403)]);
  const helper = subAgent("helper", { does: "Helps.", uses: ["now"], client: model.client() });
  const { toolkit } = await tools([helper.asTool()]);
  const result = await toolkit.execute("helper", { task: "Go." });
  expect(result).toMatchObject({ isError: true, metadata: { usage: { totalTokens: 15 } } });
});

test("a sub-agent's tokens and its own tools' calls are measured by the toolkit that holds it, once each", async () => {
  const model = await scriptedModel([{ calls: [["own"], ["now"]] }, "Done."]);
  const { toolkit } = await tools();
  const uses = [rawTool("own", () => ({})), toolkit.get("now")];
  toolkit.register(subAgent("helper", { does: "Helps.", uses, client: model.client() }).asTool());
  const measured = [];
  toolkit.meter.listen(({ tool, usage }) => measured.push(tool ?? usage.totalTokens));
  await toolkit.execute("helper", { task: "Go." });
  expect(measured.sort()).toEqual([15, 15, "helper", "now", "own"]);
});

test("a refusal is read by the provider's words, and not by its address", async () => {
  const model = await scriptedModel(["One.", failure(404)], "anthropic");
  const client = model.client({ baseUrl: `${model.url}/thinking/v1` });
  await client.ask("Go.", { id: "c" });
  expect(await rejection(client.ask("Again.", { id: "c" }))).toMatchObject({ status: 404 });
  expect(model.requests).toHaveLength(2);
});
