import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { ConfigError } from "../../core/errors.js";
import { asObject, isObject, tryJson } from "../../core/json.js";
import { checkOptions, type OptionTable } from "../../core/options.js";
import { messageOf } from "../../core/text.js";
import type { Usage } from "../../core/usage.js";
import { toolCall } from "../../loop/model.js";
import type { ModelStyle } from "../../loop/options.js";
import { addUsage, usageOf } from "../../loop/usage.js";
import { PromptCache } from "./cache.js";
import { traitsOf } from "./models.js";
import { type Block, type PlacedBlock, readPrompt, signature, tokensOf } from "./prompt.js";
import { type ModelAnswer, RENDERERS, send } from "./replies.js";
import { type BrokenRule, refusalOf } from "./rules.js";
import type { MockModel, MockModelOptions, MockModelRequest, MockScript, MockTurn } from "./types.js";

const OPTIONS: OptionTable<MockModelOptions> = {
  style: "string",
  model: "string",
  contextWindow: "positive",
  thinking: "boolean",
  record: "boolean",
  raw: "function",
};

const TURN: OptionTable<MockTurn> = {
  text: "string",
  calls: "list",
  reasoning: "string",
  stop: "string",
  usage: "object",
  model: "string",
  status: "positive",
};

const USAGE: OptionTable<Usage> = {
  inputTokens: "count",
  outputTokens: "count",
  totalTokens: "count",
  cacheReadTokens: "count",
  cacheWriteTokens: "count",
  reasoningTokens: "count",
};

function styleOf(path: string): ModelStyle {
  return /\/messages\b/.test(path) ? "anthropic" : /\/responses\b/.test(path) ? "openai-responses" : "openai";
}

function checkedTurn(given: MockTurn | string): MockTurn {
  const turn = typeof given === "string" ? { text: given } : given;
  checkOptions(turn, TURN, "a turn of mockModel()");
  checkOptions(turn.usage ?? {}, USAGE, "a turn's usage");
  for (const call of turn.calls ?? []) checkOptions(call, { name: "string", args: "any", id: "string" }, "a call");
  return turn;
}

/** What a script may want to know of a request, whatever its format. */
function summaryOf(blocks: readonly Block[]): Pick<MockModelRequest, "system" | "tools" | "prompt" | "results"> {
  const ofKind = (list: readonly Block[], kind: Block["kind"]) => list.filter((block) => block.kind === kind);
  const latest = blocks.slice(blocks.findLastIndex(({ role }) => role === "assistant") + 1);
  return {
    system: ofKind(blocks, "system")
      .map(({ text }) => text)
      .join("\n"),
    tools: ofKind(blocks, "tool").map(({ name = "" }) => name),
    prompt: blocks.findLast(({ kind, role }) => kind === "text" && role === "user")?.text ?? "",
    results: ofKind(latest, "result").map(({ text }) => text),
  };
}

function fail(response: ServerResponse, style: ModelStyle, { status = 400, message, code }: BrokenRule): void {
  const type = status === 429 ? "rate_limit_error" : status >= 500 ? "api_error" : "invalid_request_error";
  const body = style === "anthropic" ? { type: "error", error: { type, message } } : { error: { message, type, code } };
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

/** The provider behind a mock model's port. */
class Provider {
  readonly requests: MockModelRequest[] = [];
  readonly usage = usageOf();
  readonly #cache = new PromptCache();
  readonly #script: MockScript;
  readonly #options: MockModelOptions;
  #turns = 0;

  constructor(script: MockScript, options: MockModelOptions) {
    this.#script = script;
    this.#options = options;
  }

  async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url: path = "", headers } = incoming;
    const { contextWindow = Infinity, record = true, raw } = this.#options;
    const style = styleOf(path);
    const body = await readText(incoming);
    const json = asObject(tryJson(body));
    const blocks = readPrompt(style, json);
    const request: MockModelRequest = { style, path, headers, body, json, ...summaryOf(blocks) };
    if (record) this.requests.push(request);
    const refusal = refusalOf({ style, body, json, blocks, contextWindow });
    if (refusal) {
      request.refused = refusal.message;
      return fail(response, style, refusal);
    }
    const n = this.#turns++;
    const turn = await (raw ? raw(request, response, n) : this.#turn(request, n));
    if (!turn) return;
    if (turn.status) return fail(response, style, { status: turn.status, message: turn.text ?? "A scripted failure." });
    const answer = this.#answer(turn, n, request, blocks);
    request.usage = answer.usage;
    Object.assign(this.usage, addUsage(this.usage, answer.usage));
    send(response, RENDERERS[style](answer), json.stream === true);
  }

  async #turn(request: MockModelRequest, n: number): Promise<MockTurn> {
    const script = this.#script;
    return checkedTurn(
      typeof script === "function" ? await script(request, n) : (script[Math.min(n, script.length - 1)] as MockTurn),
    );
  }

  #answer(turn: MockTurn, n: number, { style, json }: MockModelRequest, blocks: readonly PlacedBlock[]): ModelAnswer {
    const { thinking = traitsOf(json.model).thinks || isObject(json.thinking) } = this.#options;
    const thinks = thinking && asObject(json.thinking).type !== "disabled";
    const { text = "", stop, reasoning: thought = thinks ? "" : undefined } = turn;
    const calls = (turn.calls ?? []).map(({ id, name, args }, i) => toolCall(id ?? `call_${n}_${i}`, name, args));
    const earlier = blocks.findLast(({ kind }) => kind === "reasoning");
    const reasoning =
      thought === undefined ? undefined : { text: thought, signature: signature(blocks.at(-1), earlier) };
    const { read, written } = this.#cache.use(style, json, blocks);
    const output = tokensOf([text, thought, ...calls.map((call) => call.arguments)].join(""));
    const counted = usageOf(blocks.at(-1)?.tokens, output, read, written, tokensOf(thought ?? ""));
    const usage = { ...counted, ...turn.usage };
    usage.totalTokens = usage.inputTokens + usage.outputTokens;
    return { n, model: turn.model ?? String(json.model), text, calls, reasoning, stop, usage };
  }
}

/**
 * Puts a scripted model on a loopback port. It refuses what its provider refuses, and counts tokens as it does.
 *
 * @example
 * await using model = await mockModel([{ calls: [{ name: "add", args: { a: 1, b: 2 } }] }, "It is 3."]);
 * const { text } = await createClient(model.options).run("Add 1 and 2.", { toolkit });
 */
export async function mockModel(script: MockScript, options: MockModelOptions = {}): Promise<MockModel> {
  checkOptions(options, OPTIONS, "mockModel()");
  const { style = "openai", model = "mock-model" } = options;
  if (!Object.hasOwn(RENDERERS, style)) {
    throw new ConfigError("usage", `The style of mockModel() must be one of ${Object.keys(RENDERERS).join(", ")}.`);
  }
  if (typeof script !== "function") {
    if (!Array.isArray(script) || script.length === 0) {
      throw new ConfigError("usage", "The script of mockModel() must be a list of at least one turn, or a function.");
    }
    script.forEach(checkedTurn);
  }
  const provider = new Provider(script, options);
  const server = createServer((incoming, response) => {
    // A 400, so that the client shows the script's own error and does not try again.
    provider.serve(incoming, response).catch((error) => {
      if (response.headersSent) response.destroy();
      else fail(response, style, { message: `The script failed: ${messageOf(error)}` });
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const close = () =>
    new Promise<void>((closed) => {
      server.close(() => closed()).closeAllConnections();
    });
  const { requests, usage } = provider;
  return { url, options: { baseUrl: url, style, model }, requests, usage, close, [Symbol.asyncDispose]: close };
}
