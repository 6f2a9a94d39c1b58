// What the providers are sent: checked against their SDKs' types, and against the rules that types cannot state.
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { z } from "zod";
import { scriptedModel } from "../../support/model.js";
import { root, tempDir, tsc, writeFiles } from "../../support/project.js";
import { MODES, PNG, rawTool, runIn, tools } from "./support.js";

const bytes = (text) => new TextEncoder().encode(text);
const FILES = [
  { name: "a.png", bytes: PNG },
  { name: "b.pdf", mediaType: "application/pdf", bytes: bytes("%PDF") },
  { name: "c.csv", mediaType: "Text/CSV; charset=utf-8", bytes: bytes("é,1") },
  { name: "d.zip", mediaType: "application/zip", bytes: bytes("PK") },
  { url: "https://example.com/e.jpg?size=2" },
  { url: "https://example.com/f.pdf" },
];

/** The last request of a conversation that uses everything. */
async function richRequest(style, mode) {
  const calls = [["shot"], ["fail"], ["silent"], ["add", '{"a":'], ["no such.tool"]];
  const model = await scriptedModel([{ text: "Looking.", calls }, { text: "" }, '{"ok":true}'], style);
  const { toolkit } = await tools([
    rawTool("shot", () => ({ output: "Here.", files: FILES })),
    rawTool("fail", () => ({ output: "Broken.", isError: true, files: FILES.slice(0, 1) })),
    rawTool("silent", () => ({})),
  ]);
  const client = model.client({ systemPrompt: "Be brief.", maxOutputTokens: 100 });
  await runIn(mode, client, "Look.", { toolkit, id: "c", files: FILES });
  await runIn(mode, client, "Well?", { toolkit, id: "c", outputSchema: z.object({ ok: z.boolean() }) });
  await runIn(mode, client, "Bare.", { outputSchema: z.object({ ok: z.boolean() }) });
  return { ...model.requests[2], bare: model.requests[3].json };
}

test("request bodies compile as the vendors' own types", async () => {
  const types = {
    openai: "OpenAI.Chat.ChatCompletionCreateParams",
    "openai-responses": "OpenAI.Responses.ResponseCreateParams",
    anthropic: "Anthropic.MessageCreateParams",
  };
  const lines = ['import type OpenAI from "openai";', 'import type Anthropic from "@anthropic-ai/sdk";'];
  for (const [style, mode] of MODES) {
    const { json, bare } = await richRequest(style, mode);
    for (const body of [json, bare]) lines.push(`(${JSON.stringify(body, null, 1)}) satisfies ${types[style]};`);
    lines.push("// @ts-expect-error", `(${JSON.stringify({ ...json, max_token: 1 })}) satisfies ${types[style]};`);
  }
  const dir = tempDir();
  const compilerOptions = { strict: true, noEmit: true, skipLibCheck: true, module: "nodenext", types: [] };
  writeFiles(dir, { "bodies.mts": lines.join("\n"), "tsconfig.json": { compilerOptions } });
  symlinkSync(join(root, "node_modules"), join(dir, "node_modules"), "junction");
  expect(await tsc(7, ["-p", dir])).toMatchObject({ code: 0, stdout: "" });
});

test("Chat: results are text and follow their calls, with files after all of them", async () => {
  const { json, path } = await richRequest("openai", "streamed");
  expect(path).toBe("/v1/chat/completions");
  expect(json).toMatchObject({ max_tokens: 100, stream_options: { include_usage: true } });
  const [, prompt, turn, ...rest] = json.messages;
  expect(json.messages.map(({ role }) => role).join(" ")).toBe(
    "system user assistant tool tool tool tool tool user user",
  );
  expect(rest.slice(0, 5).map((result) => result.tool_call_id)).toEqual(turn.tool_calls.map(({ id }) => id));
  expect(rest.slice(0, 3).map(({ content }) => content)).toEqual(["Here.", "Error: Broken.", "(empty)"]);
  expect(turn.tool_calls.slice(3).map((call) => call.function)).toEqual([
    { name: "add", arguments: "{}" },
    { name: "no_such_tool", arguments: "{}" },
  ]);
  expect(prompt.content).toEqual([
    { type: "text", text: "Look." },
    { type: "image_url", image_url: { url: "data:image/png;base64,iVBORw0KGgo=" } },
    { type: "file", file: { filename: "b.pdf", file_data: "data:application/pdf;base64,JVBERg==" } },
    { type: "text", text: '[File "c.csv" (text/csv)]\né,1' },
    { type: "text", text: expect.stringMatching(/d\.zip.*cannot be shown/) },
    { type: "image_url", image_url: { url: "https://example.com/e.jpg?size=2" } },
    { type: "text", text: expect.stringContaining("is at https://example.com/f.pdf") },
  ]);
  // A provider is not made to fetch a URL that a tool gave.
  const images = rest[5].content.filter(({ type }) => type === "image_url");
  expect(images.map(({ image_url }) => image_url.url.slice(0, 5))).toEqual(["data:", "data:"]);
});

test("Responses: nothing is stored, tools are not strict, and results go by call_id", async () => {
  const { json, path } = await richRequest("openai-responses", "plain");
  expect(path).toBe("/v1/responses");
  expect(json).toMatchObject({ store: false, include: ["reasoning.encrypted_content"], max_output_tokens: 100 });
  expect(json.instructions).toMatch(/^Be brief/);
  expect(json.tools.map(({ strict }) => strict)).toEqual(Array(5).fill(false));
  const of = (type) => json.input.filter((item) => item.type === type);
  expect(of("function_call_output").map((item) => item.call_id)).toEqual(
    of("function_call").map((item) => item.call_id),
  );
  expect(
    of("function_call_output")[0]
      .output.slice(0, 3)
      .map(({ type }) => type),
  ).toEqual(["input_text", "input_image", "input_file"]);
});

test("Anthropic: all results are in the next message, and no text is blank", async () => {
  const { json, path, headers, body } = await richRequest("anthropic", "plain");
  expect([path, headers["x-api-key"], headers["anthropic-version"]]).toEqual([
    "/v1/messages",
    "test-key",
    "2023-06-01",
  ]);
  expect(json.messages.map(({ role }) => role)).toEqual(["user", "assistant", "user", "user"]);
  const [, turn, { content: results }] = json.messages;
  expect(results.map((result) => result.tool_use_id)).toEqual(turn.content.slice(1).map(({ id }) => id));
  expect(results.map((result) => result.is_error)).toEqual([undefined, true, undefined, true, true]);
  expect(results[0].content[1]).toEqual({
    type: "image",
    source: { type: "base64", media_type: "image/png", data: "iVBORw0KGgo=" },
  });
  expect(results[1].content.map(({ type }) => type)).toEqual(["text", "text"]);
  expect(turn.content[4].input).toEqual({});
  expect(body).not.toMatch(/"(text|content)":""/);
});

test("Anthropic always gets max_tokens, with room for a thinking budget", async () => {
  const model = await scriptedModel(["Ok."], "anthropic");
  await model.client().run("Go.");
  await model.client().run("Go.", { params: { thinking: { type: "enabled", budget_tokens: 10_000 } } });
  expect(model.requests.map(({ json }) => json.max_tokens)).toEqual([8192, 18_192]);
});

test("params of the run outrank the client's, add to the tools, and remove a default", async () => {
  const model = await scriptedModel(['{"ok":true}'], "openai-responses");
  const { toolkit } = await tools();
  const client = model.client({ params: { temperature: 1, top_p: 0.5, include: undefined } });
  const params = { temperature: 0, tools: [{ type: "web_search" }], text: { verbosity: "low" } };
  await client.run("Go.", { params, toolkit });
  await client.run("Go.", { params: { text: params.text }, outputSchema: z.object({ ok: z.boolean() }) });
  const [first, second] = model.requests.map(({ json }) => json);
  expect(first).toMatchObject({
    temperature: 0,
    top_p: 0.5,
    tools: [{ name: "add" }, { name: "now" }, { type: "web_search" }],
  });
  expect(first).not.toHaveProperty("include");
  expect(second.text).toMatchObject({ verbosity: "low", format: { type: "json_schema" } });
});

test("a provider is not made to fetch a remote caller's URL", async () => {
  const model = await scriptedModel(["Ok."]);
  await model.client().run("Look.", { served: true, files: [{ name: "x.png", url: "http://intranet.test/x.png" }] });
  expect(model.requests[0].json.messages).toEqual([
    { role: "user", content: "Look.\n[x.png is at http://intranet.test/x.png]" },
  ]);
});

test("half a character in a tool's output does not reach the provider", async () => {
  const model = await scriptedModel([{ calls: [["cut"]] }, "Ok."]);
  const { toolkit } = await tools([rawTool("cut", () => ({ output: "𝄞𝄞".slice(0, 3) }))]);
  await model.client().run("Go.", { toolkit });
  expect(model.requests[1].json.messages.at(-1).content).toBe("𝄞\uFFFD");
});
