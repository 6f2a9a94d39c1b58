import { describe, expect, test } from "vitest";
import { HttpError } from "../../../../runtime/core/errors.js";
import { refusalOf } from "../../../../runtime/loop/context/refusal.js";
import {
  asksForSummary,
  chatScript,
  chatTools,
  oversizedImage,
  promptOf,
  report,
  SUMMARY,
} from "../../../support/long-chat.js";
import { STYLES } from "../../../support/model.js";
import { PNG, rawTool, tools } from "../support.js";
import { call, exchange, modelFor, storeOld } from "./support.js";

const hello = (request) => (asksForSummary(request) ? SUMMARY : "Hello.");
const image = (bytes) => ({
  mediaType: "image/png",
  url: `data:image/png;base64,${Buffer.from(bytes).toString("base64")}`,
});

test.each([
  [
    "This model's maximum context length is 128000 tokens. However, your messages resulted in 130500 tokens.",
    128000,
    130500,
  ],
  [
    "Input tokens exceed the configured limit of 272,000 tokens. Your messages resulted in 300,000 tokens.",
    272000,
    300000,
  ],
  ["Your input exceeds the context window of this model.", undefined, undefined],
  ["prompt is too long: 210000 tokens > 200000 maximum", 200000, 210000],
  ["input length and `max_tokens` exceed context limit: 198000 + 8192 > 200000", 200000, undefined],
  ["The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).", 1048576, 1200000],
  ["request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it", 8192, 9000],
  ["Prompt contains 40000 tokens, too large for model with 32768 maximum context length", 32768, 40000],
  ["Input is too long for requested model.", undefined, undefined],
])("%s", (said, window, tokens) => {
  const error = new HttpError("http", "Refused.", { status: 400, peerWords: said });
  expect(refusalOf(error)).toEqual({ cause: "length", window, tokens });
});

describe.each(STYLES)("%s answers after", (style) => {
  const many = Array.from({ length: 300 }, (_, n) => exchange(n, { content: report(n, 3000) })).flat();
  test.each([
    ["a huge result", exchange(0, { content: report(0, 3_000_000) })],
    ["an oversized image", exchange(0, { files: [image(oversizedImage(100))] })],
    ["too many results", many],
    [
      "a huge prompt",
      [
        { role: "user", content: report(0, 500_000) },
        { role: "assistant", content: "Yes." },
      ],
    ],
    ["a result with no call", exchange(0, { content: "x" }).toSpliced(1, 1)],
    ["a call with no result", [...exchange(0).slice(0, 2), ...exchange(1, { content: "x" })]],
  ])("%s", async (_, messages) => {
    const model = await modelFor(hello, { style, contextWindow: 16_000 });
    const client = model.client();
    await storeOld(client.store, "old", messages);
    expect((await client.ask("Hi.", { id: "old" })).text).toBe("Hello.");
    const sent = model.requests.length;
    const again = await model.client({ store: client.store }).ask("Hi again.", { id: "old" });
    expect(model.requests).toHaveLength(sent + 1);
    expect(again.messages.slice(0, -4)).toEqual(messages);
  });
});

test("a result's file that the server refuses is named, and the prompt's is still sent", async () => {
  const pdf = { name: "a.pdf", mediaType: "application/pdf", bytes: Buffer.from("%PDF-1.7") };
  const { toolkit } = await tools([rawTool("get", () => ({ output: "Here.", files: [pdf] }))]);
  const model = await modelFor(({ body }, n) =>
    body.includes("file_data") ? { status: 400 } : n ? "Done." : call("get"),
  );
  const result = await model.client().run("Go.", { toolkit, files: [{ mediaType: "image/png", bytes: PNG }] });
  expect([result.text, model.steps]).toEqual(["Done.", ["files"]]);
  expect(model.requests.at(-1).results[0]).toContain(
    'File "a.pdf" (application/pdf) was attached, but cannot be shown',
  );
  expect(model.requests.at(-1).body).toContain("image_url");
});

test("a body that is too large, with no word on tokens, is made smaller until it passes", async () => {
  const model = await modelFor((request) => (request.body.length > 30_000 ? { status: 413 } : chatScript()(request)));
  const { toolkit } = await tools(chatTools().extraTools);
  const client = model.client();
  for (let n = 0; n < 20; n++) expect((await client.ask(promptOf(n), { toolkit, id: "c" })).status).toBe("done");
  expect(model.steps.filter((step) => step === "refused")).toHaveLength(1);
});

test("what no change can mend fails with the provider's words, and is not paid for", async () => {
  const model = await modelFor(["Hello.", { status: 400, text: "Unknown parameter: 'x'." }], { contextWindow: 2000 });
  const client = model.client();
  await client.ask(report(0, 3000), { id: "c" });
  await expect(client.ask(report(0, 100_000), { id: "c" })).rejects.toThrow("maximum context length");
  await expect(client.ask("Hi.", { id: "c" })).rejects.toThrow("Unknown parameter");
  expect(model.requests).toHaveLength(3);
  expect((await client.store.load("c")).messages).toHaveLength(2);
});

test("a window that was learnt for one model does not bind another", async () => {
  const small = await modelFor(hello, { contextWindow: 4000 });
  const large = await modelFor(hello, { model: "large" });
  const { store } = small.client();
  await storeOld(store, "c", exchange(0, { content: report(0, 40_000) }));
  await small.client({ store }).ask("Hi.", { id: "c" });
  await large.client({ store }).ask("Hi.", { id: "c" });
  expect(small.requests.at(-1).body.length).toBeLessThan(6000);
  expect(large.requests[0].body.length).toBeGreaterThan(40_000);
});

describe("a server that truncates in silence", () => {
  const truncating = (script) =>
    modelFor((request) => {
      const tokens = Math.ceil(request.body.length / 4);
      const turn = tokens > 4096 ? "Nonsense." : script(request);
      return { ...(typeof turn === "string" ? { text: turn } : turn), usage: { inputTokens: Math.min(tokens, 4096) } };
    });

  test("is reported, and asked again with less", async () => {
    const warnings = [];
    const onWarning = (line) => warnings.push(line);
    const { toolkit } = await tools([rawTool("get", () => ({ output: report(0, 40_000) }))], { onWarning });
    const model = await truncating(({ results }) => (results.length > 0 ? "Done." : call("get")));
    const client = model.client();
    expect((await client.ask("Go.", { toolkit, id: "c" })).text).toBe("Done.");
    expect((await client.ask("Again.", { toolkit, id: "c" })).text).toBe("Done.");
    expect(model.steps.filter((step) => step === "truncated")).toHaveLength(1);
    expect(warnings).toEqual([expect.stringContaining("dropped a part of a request")]);
  });

  test("gives no success where the prompt cannot fit", async () => {
    const { toolkit } = await tools([], { onWarning() {} });
    const result = await (await truncating(hello)).client().run(report(0, 60_000), { toolkit });
    expect(result).toMatchObject({ status: "incomplete", limit: "contextWindow" });
  });

  test("is noticed where its count stops growing, even in text of a token a character", async () => {
    const { toolkit } = await tools([], { onWarning() {} });
    const model = await modelFor((request) => ({
      text: hello(request),
      usage: { inputTokens: Math.min(request.body.length, 8000) },
    }));
    const client = model.client();
    for (let n = 0; n < 20; n++) await client.ask(report(n, 1300), { toolkit, id: "c" });
    expect(model.steps.slice(0, 2)).toEqual(["truncated", "summarized"]);
    expect(model.steps.lastIndexOf("truncated")).toBe(0);
    expect(model.requests.at(-1).body.length).toBeLessThan(8000);
  });

  test("is noticed where its count is exactly the window", async () => {
    const { toolkit } = await tools([], { onWarning() {} });
    const model = await modelFor([{ text: "Nonsense.", usage: { inputTokens: 8192 } }]);
    const result = await model.client({ context: { window: 8192 } }).run(report(0, 11_000), { toolkit });
    expect([result.limit, model.steps]).toEqual(["contextWindow", ["truncated"]]);
  });

  test("is not suspected where a count falls by an earlier run's reasoning", async () => {
    const turn = (inputTokens, outputTokens) => ({ usage: { inputTokens, outputTokens } });
    const model = await modelFor([
      { ...call("now"), ...turn(2000, 3000) },
      { text: "Noon.", ...turn(5050, 10) },
      { text: "Hello.", ...turn(3100, 10) },
    ]);
    const [client, { toolkit }] = [model.client(), await tools()];
    for (const length of [8000, 4000]) await client.ask(report(0, length), { toolkit, id: "c" });
    expect([model.requests.length, model.steps]).toEqual([3, []]);
  });

  test("is not suspected where text takes few tokens", async () => {
    const model = await modelFor([{ text: "Hello.", usage: { inputTokens: 2000 } }]);
    expect((await model.client().run(`row${" ".repeat(97)}`.repeat(1000))).status).toBe("done");
    expect(model.steps).toEqual([]);
  });
});
