import { inspect } from "node:util";
import fc from "fast-check";
import { createClient, ToolnexusError } from "toolnexus-gen";
import { describe, expect, test, vi } from "vitest";
import { retryWait } from "../../../runtime/loop/model-errors.js";
import { runs } from "../../support/fuzz.js";
import { collect, deadUrl, fakeServer, rejection } from "../../support/http.js";
import { failure, STYLES, scriptedModel, streamOf } from "../../support/model.js";
import { frame, renderTurn } from "../../support/model-replies.js";
import { never, tools } from "./support.js";

const SSE = { "content-type": "text/event-stream" };
const AT_ONCE = { "retry-after": "0" };

const styleAt = (url) => (/messages/.test(url) ? "anthropic" : /responses/.test(url) ? "openai-responses" : "openai");

/** A client whose `fetch` answers from memory with `reply()`, and notes where it was sent. */
function offline(options, reply = (_, url) => Response.json(renderTurn(styleAt(url), "Ok.").reply)) {
  const sent = [];
  const fetch = async (url, { headers }) => sent.push({ url, headers }) && reply(sent.length, url);
  return { sent, client: createClient({ model: "m", retries: 0, fetch, ...options }) };
}

describe("retries", () => {
  test.each([408, 409, 429, 500, 529])("HTTP %i is tried twice more", async (status) => {
    const model = await scriptedModel([failure(status, AT_ONCE)]);
    expect(await rejection(model.client().run("Go."))).toMatchObject({ code: "http", status });
    expect(model.requests).toHaveLength(3);
  });

  test.each([
    ["a 400", failure(400)],
    ["a 401", failure(401)],
    ["x-should-retry: false", failure(500, { "x-should-retry": "false" })],
    ["an empty account", failure(429, {}, { error: { code: "insufficient_quota" } })],
    ["a wait of over a minute", failure(429, { "retry-after": "3600" })],
  ])("%s is not", async (_, turn) => {
    const model = await scriptedModel([turn]);
    expect(await rejection(model.client().run("Go."))).toBeInstanceOf(ToolnexusError);
    expect(model.requests).toHaveLength(1);
  });

  test.each([
    [failure(429, { "retry-after": "0.04" }), 40],
    [failure(429, { "retry-after-ms": "25", "retry-after": "9" }), 25],
    [failure(400, { "x-should-retry": "true", "retry-after": new Date(0).toUTCString() }), 0],
    [failure(429, {}, [{ error: { details: [{ retryDelay: "0.03s" }] } }]), 30],
  ])("waits as the provider asks (%#)", async (turn, ms) => {
    const times = [];
    const model = await scriptedModel((_request, _response, n) => times.push(performance.now()) && [turn, "Ok."][n]);
    const metrics = [];
    expect((await model.client({ onMetric: (event) => metrics.push(event) }).run("Go.")).turns).toBe(1);
    expect(metrics[0]).toMatchObject({ type: "retry", attempt: 1, waitMs: ms });
    expect(times[1] - times[0]).toBeGreaterThan(ms - 2);
  });

  test("backs off by itself, up to eight seconds", () => {
    vi.spyOn(Math, "random").mockReturnValue(0);
    const error = new ToolnexusError("unreachable", "");
    expect([1, 2, 3, 9].map((attempt) => retryWait(error, attempt))).toEqual([500, 1000, 2000, 8000]);
  });

  test("an abort ends the wait", async () => {
    const controller = new AbortController();
    const model = await scriptedModel([failure(429, { "retry-after": "59" })]);
    const client = model.client({ onMetric: () => controller.abort() });
    expect((await rejection(client.run("Go.", { signal: controller.signal }))).code).toBe("aborted");
  });

  test("a provider that is down is named", async () => {
    const baseUrl = await deadUrl();
    const error = await rejection(createClient({ baseUrl, model: "m", retries: 0 }).run("Go."));
    expect(error).toMatchObject({ code: "unreachable", message: expect.stringContaining(baseUrl) });
  });
});

describe.each(STYLES)("%s", (style) => {
  const { events } = renderTurn(style, { text: "Grüße ☀ 𝄞", calls: [["add", { a: 1, b: 2 }]] });
  // Chat is whole at its finish reason, before the usage and [DONE].
  const whole = events.length - (style === "openai" ? 2 : 0);

  test("a stream that ends anywhere before its last event fails, and runs nothing", async () => {
    const { toolkit, ran } = await tools();
    for (let length = 0; length < whole; length++) {
      const model = await scriptedModel([streamOf(events.slice(0, length))], style);
      const client = model.client({ retries: 0 });
      expect((await rejection(client.ask("Go.", { toolkit, id: "c" }))).code).toBe("connection-lost");
      expect(await client.store.load("c")).toBeUndefined();
    }
    expect(ran).toEqual([]);
  });

  test("a broken connection is tried again, unless a listener has seen its text", async () => {
    const broken = (_, response) => {
      response.writeHead(200, SSE).write(events.slice(0, 4).map(frame).join(""), () => response.destroy());
    };
    const model = await scriptedModel([broken, "Whole.", broken], style);
    expect((await model.client().run("Go.")).text).toBe("Whole.");
    expect((await rejection(collect(model.client().stream("Go.")))).code).toBe("connection-lost");
    expect(model.requests).toHaveLength(3);
  });

  test("a reply that drips a byte at a time, with CRLF and comments, reads the same", async () => {
    const text = `: hello\n\n${events.map(frame).join(": busy\n\n")}`.replaceAll("\n", "\r\n");
    const drops = Array.from(new TextEncoder().encode(text), (byte) => Uint8Array.of(byte));
    const { client } = offline(
      { style, baseUrl: "http://127.0.0.1" },
      () => new Response(ReadableStream.from(drops), { headers: SSE }),
    );
    const result = await client.run("Go.", { toolkit: (await tools()).toolkit, maxTurns: 1 });
    expect([result.text, result.toolCalls[0].output]).toEqual(["Grüße ☀ 𝄞", "3"]);
  });

  test("a stall ends at idleTimeout, and endless pings at the run's timeout", async () => {
    const stall = (_, response) => void response.writeHead(200, SSE).write(frame(events[0]));
    const pings = (_, response) => {
      const timer = setInterval(() => response.write(frame({ type: "ping" })), 5);
      response.on("close", () => clearInterval(timer)).writeHead(200, SSE);
    };
    for (const turn of [never, stall]) {
      const client = (await scriptedModel([turn], style)).client({ idleTimeout: 40, retries: 0 });
      expect((await rejection(client.run("Go."))).code).toBe("timeout");
    }
    expect((await (await scriptedModel([pings], style)).client().run("Go.", { timeout: 60 })).limit).toBe("timeout");
  });

  test("a stream that stays open after its last event is not waited for", async () => {
    const text = renderTurn(style, "Ok.").events.map(frame).join("");
    const model = await scriptedModel([(_, response) => void response.writeHead(200, SSE).write(text)], style);
    expect((await model.client().run("Go.")).text).toBe("Ok.");
  });

  test.each([
    ["an error in a 200", () => ({ error: { message: "No credit.", code: 402 } }), "http", "No credit."],
    ["an error in a stream", streamOf([events[0], { type: "error", error: { message: "Oops." } }]), "failed", "Oops."],
    ["a frame that is not JSON", streamOf([events[0], "{oops"]), "invalid-reply", "not valid JSON"],
    ["a web page", (_, response) => void response.end("<html>"), "invalid-reply", "an HTML page"],
    ["another format", () => ({ candidates: [] }), "invalid-reply", 'Check "style"'],
    [
      "endless nesting",
      (_, response) => void response.end(`{"a":${"[".repeat(9999)}${"]".repeat(9999)}}`),
      "limit",
      "nested",
    ],
  ])("%s fails the run", async (_, turn, code, words) => {
    const error = await rejection((await scriptedModel([turn], style)).client().run("Go."));
    expect(error).toMatchObject({ code, message: expect.stringContaining(words) });
  });

  test("no damage to a reply crashes or hangs the loop", async () => {
    const { toolkit } = await tools();
    const { reply } = renderTurn(style, { text: "Hello", calls: [["add", { a: 1, b: 2 }], ["now"]] });
    const odd = [
      null,
      -1,
      1e99,
      "",
      "__proto__",
      [],
      [null],
      [[]],
      {},
      true,
      { toString: 1 },
      JSON.parse('{"__proto__":{"polluted":1}}'),
    ];
    const edits = fc.array(
      fc.tuple(fc.nat(), fc.oneof(fc.constantFrom(undefined, ...odd), fc.jsonValue({ maxDepth: 2 }))),
      { maxLength: 4 },
    );
    const places = (value) =>
      Object.entries(value).flatMap(([key, item]) => [
        [value, key],
        ...(item && typeof item === "object" ? places(item) : []),
      ]);
    const property = fc.asyncProperty(edits, fc.boolean(), async (changes, streamed) => {
      const damaged = structuredClone(streamed ? events : reply);
      for (const [at, value] of changes) {
        const all = places(damaged);
        const [holder, key] = all[at % all.length];
        holder[key] = structuredClone(value);
      }
      const body = streamed
        ? damaged.map((event) => frame(event === "[DONE]" ? event : `${JSON.stringify(event)}`)).join("")
        : JSON.stringify(damaged);
      const { client } = offline(
        { style, baseUrl: "http://127.0.0.1" },
        () => new Response(body, { headers: streamed ? SSE : {} }),
      );
      const outcome = await client.ask("Go.", { toolkit, id: "c", maxTurns: 2, onEvent() {} }).catch((error) => error);
      if (outcome instanceof Error) expect(outcome).toBeInstanceOf(ToolnexusError);
      else expect([typeof outcome.text, Number.isSafeInteger(outcome.usage.totalTokens)]).toEqual(["string", true]);
      expect({}.polluted).toBeUndefined();
    });
    await fc.assert(property, runs(300, 7));
  });
});

test.each([
  ["openai", { error: { code: 502, message: "Upstream." } }],
  ["openai", { choices: [{ delta: { content: "Half" }, finish_reason: "abort" }] }],
  ["openai-responses", { type: "response.failed", response: { error: { code: "server_error" } } }],
  ["anthropic", { type: "error", error: { type: "overloaded_error", message: "Overloaded" } }],
])("%s: a passing fault inside a stream is tried again", async (style, event) => {
  const model = await scriptedModel([streamOf([event]), "Ok."], style);
  expect((await model.client().run("Go.")).text).toBe("Ok.");
});

describe("keys", () => {
  const keys = {
    OPENAI_API_KEY: "key-of-openai",
    ANTHROPIC_API_KEY: "key-of-anthropic",
    OPENROUTER_API_KEY: "key-of-openrouter",
  };

  // The hosts are never contacted: `offline` answers in their place.
  test.each([
    [{}, "key-of-openai"],
    [{ style: "anthropic" }, "key-of-anthropic"],
    [{ baseUrl: "https://openrouter.ai/api/v1" }, "key-of-openrouter"],
    [{ baseUrl: "https://api.anthropic.com/v1", style: "openai" }, "key-of-anthropic"],
    [{ style: "openai", headers: { Authorization: "Bearer key-of-mine" } }, "key-of-mine"],
    [{ baseUrl: "http://127.0.0.1:11434/v1" }, undefined],
    [{ baseUrl: "http://api.openai.com/v1" }, undefined],
    [{ baseUrl: "https://api.anthropic.com.example.test", style: "anthropic" }, undefined],
  ])("%o is sent %s", async (options, key) => {
    for (const [name, value] of Object.entries(keys)) vi.stubEnv(name, value);
    const { client, sent } = offline(options);
    await client.run("Go.");
    expect(JSON.stringify(sent).match(/key-of-\w+/g) ?? [undefined]).toEqual([key]);
  });

  test("a key is not sent to a provider that nobody named", () => {
    expect(() => offline({ apiKey: "key-of-someone" })).toThrow('pass "style" or "baseUrl"');
    expect(() => offline({ apiKey: "key-of-someone", style: "openai", baseUrl: undefined })).toThrow("has no value");
  });

  test("a missing key is named, and variables are read at call time", async () => {
    vi.stubEnv("OPENAI_API_KEY", undefined);
    expect((await rejection(offline({}).client.run("Go."))).message).toContain("OPENAI_API_KEY is not set");
    const { client, sent } = offline({ baseUrl: "${MODEL_URL}", apiKey: "${MODEL_KEY}" });
    vi.stubEnv("MODEL_URL", "http://127.0.0.1/deployments/x/?api-version=1");
    vi.stubEnv("MODEL_KEY", "late-key");
    await client.run("Go.");
    expect(sent).toMatchObject([
      {
        url: "http://127.0.0.1/deployments/x/chat/completions?api-version=1",
        headers: { authorization: "Bearer late-key" },
      },
    ]);
  });

  test("a redirect to another origin gets nothing", async () => {
    const other = await fakeServer(() => ({}));
    const model = await scriptedModel([failure(307, { location: other.url })], "anthropic");
    expect((await rejection(model.client().run("Go."))).code).toBe("origin");
    expect(other.requests).toEqual([]);
  });

  test.each(STYLES)(
    "%s: a key that the provider echoes is in no error, and not in the printed client",
    async (style) => {
      const apiKey = `sk-planted-${style}`;
      const error = { message: `Bad key ${apiKey}` };
      for (const turn of [failure(401, {}, { error }), () => ({ error }), streamOf([`oops ${apiKey}`])]) {
        const client = (await scriptedModel([turn], style)).client({ apiKey });
        expect(inspect([await rejection(client.run("Go.")), client], { depth: 9, showHidden: true })).not.toContain(
          apiKey,
        );
      }
    },
  );
});
