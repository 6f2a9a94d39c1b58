import { safeToolName } from "../../client/tool-names.js";
import { asList, asObject, asText, isObject, type JsonObject, stringifyJson } from "../../core/json.js";
import { MiB } from "../../core/limits.js";
import { shortHash } from "../../core/text.js";
import type { Usage } from "../../core/usage.js";
import { toOpenAI } from "../../tools/declare.js";
import { argumentText, type ModelReply, type OnDelta, toolCall } from "../model.js";
import { cutShort, invalidReply, reportedError } from "../model-errors.js";
import { count, usageOf } from "../usage.js";
import { contentOf, type FileLimits, filesAfter, type PartForms, textOf, withErrorPrefix } from "./files.js";
import { type Assembler, cleanStops, type Outgoing, type ProviderFormat, stopIn, textOrEmpty } from "./format.js";

const STOPS = new Map<string, ModelReply["stop"]>([
  ...cleanStops("stop", "tool_calls", "function_call"),
  // From servers that pass on their model's own word.
  ...cleanStops("eos", "eos_token", "end_turn", "stop_sequence", "tool_use"),
  ["refusal", "refusal"],
  ["length", "maxOutputTokens"],
  ["max_tokens", "maxOutputTokens"],
  ["model_length", "contextWindow"],
  ["content_filter", "contentFilter"],
]);

/** The largest files that OpenAI takes. */
export const OPENAI_FILES: FileLimits = { image: 20 * MiB, pdf: 32 * MiB, side: Infinity };

const parts: PartForms = {
  limits: OPENAI_FILES,
  text: (text) => ({ type: "text", text }),
  file({ kind, name, url, base64 }) {
    if (kind === "image") return { type: "image_url", image_url: { url } };
    return kind === "pdf" && base64 ? { type: "file", file: { filename: name, file_data: url } } : undefined;
  },
};

/** The fields of `object` besides the `known` ones, without those that hold nothing. */
function extras(object: JsonObject, known: string[]): JsonObject | undefined {
  let found: [string, unknown][] | undefined;
  for (const key in object) {
    const value = object[key];
    if (known.includes(key) || value === null || (Array.isArray(value) && value.length === 0)) continue;
    found ??= [];
    found.push([key, value]);
  }
  return found && Object.fromEntries(found);
}

interface StreamedCall {
  fields: JsonObject;
  id: string | undefined;
  name: string;
  arguments: string;
}

// Unknown fields that come in pieces. Any other, such as a channel's name, is sent whole with each chunk.
const PIECEWISE = /^(refusal|reasoning|reasoning_content|reasoning_text|thinking)$/;

/** The text of a message's content, which some servers give as a list of parts. */
function textIn(content: unknown): string {
  if (!Array.isArray(content)) return textOrEmpty(content);
  return content.map((part) => textOrEmpty(asObject(part).text)).join("");
}

/** Adds a piece of a list such as `reasoning_details`, where pieces of one entry share its type and index. */
function addEntry(list: unknown[], piece: unknown): void {
  const last = list.at(-1);
  if (!isObject(last) || !isObject(piece)) return void list.push(piece);
  const key = ["text", "summary"].find((name) => name in last);
  if (!key || piece.index === undefined || piece.index !== last.index || piece.type !== last.type) {
    return void list.push(piece);
  }
  const given = Object.fromEntries(Object.entries(piece).filter(([, value]) => value !== null && value !== ""));
  list[list.length - 1] = { ...last, ...given, [key]: textOrEmpty(last[key]) + textOrEmpty(piece[key]) };
}

/** Puts the chunks of Chat Completions together. */
class ChatAssembler implements Assembler {
  readonly #onDelta: OnDelta;
  readonly #fields = new Map<string, unknown>();
  readonly #calls: StreamedCall[] = [];
  readonly #byIndex = new Map<unknown, StreamedCall>();
  #content = "";
  #hasDelta = false;
  #finish: unknown;
  #usage: unknown;
  #model: unknown;

  constructor(onDelta: OnDelta) {
    this.#onDelta = onDelta;
  }

  add(event: JsonObject): boolean {
    this.#usage = event.usage ?? this.#usage;
    this.#model ||= event.model;
    const choice = asObject(asList(event.choices)[0]);
    const { finish_reason, index, error } = choice;
    if (error) throw reportedError(error);
    if (index) return false;
    this.#finish ||= finish_reason;
    // A server that cannot stream may send its whole reply as one event.
    const delta = choice.delta === undefined && !this.#hasDelta ? choice.message : choice.delta;
    if (!isObject(delta)) return false;
    this.#hasDelta = true;
    for (const key in delta) {
      const value = delta[key];
      if (key === "content") {
        const text = textIn(value);
        this.#content += text;
        this.#onDelta("text", text);
      } else if (key === "tool_calls") for (const piece of asList(value)) this.#addCall(asObject(piece));
      else if (key !== "role" && value !== null) this.#addField(key, value);
    }
    this.#onDelta("reasoning", textOrEmpty(delta.reasoning_content ?? delta.reasoning));
    return false;
  }

  reply(closed: boolean): JsonObject | undefined {
    if (!(closed && this.#hasDelta) && !this.#finish) return undefined;
    const tool_calls = this.#calls.map(({ fields, id, ...call }) => ({ ...fields, id, function: call }));
    const message = { ...Object.fromEntries(this.#fields), content: this.#content, tool_calls };
    return { model: this.#model, usage: this.#usage, choices: [{ message, finish_reason: this.#finish }] };
  }

  usage(): unknown {
    return this.#usage;
  }

  #addField(key: string, value: unknown): void {
    const before = this.#fields.get(key);
    if (Array.isArray(value)) {
      const list = asList(before);
      for (const piece of value) addEntry(list, piece);
      this.#fields.set(key, list);
    } else this.#fields.set(key, PIECEWISE.test(key) ? textOrEmpty(before) + textOrEmpty(value) : value);
  }

  #addCall({ index, id: given, function: part, ...fields }: JsonObject): void {
    const id = asText(given);
    const { name, arguments: args } = asObject(part);
    let call = this.#byIndex.get(index) ?? (index === undefined ? this.#calls.at(-1) : undefined);
    // Some servers number every call 0, or none. A new id starts a new call; with no ids at all, a new name does.
    const isNew = id ? call?.id !== undefined && call.id !== id : asText(name) && !call?.id && call?.arguments;
    if (!call || isNew) {
      call = { fields: {}, id, name: "", arguments: "" };
      this.#calls.push(call);
      this.#byIndex.set(index, call);
    }
    call.id ??= id;
    call.name ||= textOrEmpty(name);
    call.arguments += isObject(args) ? stringifyJson(args) : textOrEmpty(args);
    for (const key in fields) if (fields[key] !== null) call.fields = { ...call.fields, [key]: fields[key] };
  }
}

/** OpenAI caches by itself. This sends the requests of one conversation to the machine that has their start. */
export const cacheKey = ({ server, first }: Outgoing): string | undefined =>
  server.official ? shortHash(first.content.slice(0, 256)) : undefined;

function readUsage(usage: JsonObject): Usage {
  const input = asObject(usage.prompt_tokens_details);
  return usageOf(
    usage.prompt_tokens,
    // Some servers, such as Gemini's, count reasoning in the total alone.
    Math.max(count(usage.completion_tokens), count(usage.total_tokens) - count(usage.prompt_tokens)),
    input.cached_tokens ?? usage.prompt_cache_hit_tokens,
    input.cache_write_tokens,
    asObject(usage.completion_tokens_details).reasoning_tokens,
  );
}

/** OpenAI's Chat Completions, and the servers that copy it. */
export const chat: ProviderFormat = {
  provider: "openai",
  baseUrl: "https://api.openai.com/v1",
  path: (base) => `${base.replace(/\/chat\/completions$/, "")}/chat/completions`,
  headers: {},
  keyHeader: (key) => ({ authorization: `Bearer ${key}` }),
  historyField: "messages",
  opening: ({ system }) => (system ? [{ role: "system", content: system }] : []),
  fields(request) {
    const { model, server, maxOutputTokens, stream, format } = request;
    // A server that does not know the newer name ignores it without a word; one that needs it says so.
    const limit = server.official || server.usesNewNames ? "max_completion_tokens" : "max_tokens";
    return {
      [limit]: maxOutputTokens,
      stream_options: stream ? { include_usage: true } : undefined,
      response_format: format && { type: "json_schema", json_schema: { name: "answer", schema: format } },
      prompt_cache_key: cacheKey(request),
      // OpenRouter's Claude caches only when it is asked to.
      cache_control: model.startsWith("anthropic/") && !server.refusesCacheControl ? { type: "ephemeral" } : undefined,
    };
  },
  learn(said) {
    if (/tools.*\/responses/is.test(said)) return { needsResponses: true };
    if (said.includes("max_completion_tokens")) return { usesNewNames: true };
    if (said.includes("cache_control")) return { refusesCacheControl: true };
    return /response_format|json.schema|grammar/i.test(said) ? { refusesJsonMode: true } : undefined;
  },
  callId: /^.{1,40}$/s,
  declare: toOpenAI,

  user: (message) => [{ role: "user", content: contentOf(message, parts) }],
  assistant({ content, toolCalls }, native) {
    const { fields, calls } = asObject(native);
    const tool_calls = toolCalls?.map((call, i) => ({
      ...asObject(asList(calls)[i]),
      id: call.id,
      type: "function",
      function: { name: safeToolName(call.name), arguments: argumentText(call) },
    }));
    return [{ role: "assistant", content: content || (tool_calls ? null : ""), ...asObject(fields), tool_calls }];
  },
  results: (results) => [
    ...results.map((result) => ({
      role: "tool",
      tool_call_id: result.toolCallId,
      content: textOf(withErrorPrefix(result)),
    })),
    ...filesAfter(results, parts),
  ],
  // The text is not part of what is kept.
  withText: (native) => native,

  assembler: (onDelta) => new ChatAssembler(onDelta),
  usage: readUsage,
  decode(reply) {
    const { message, finish_reason, error } = asObject(asList(reply.choices)[0]);
    if (error || finish_reason === "error") throw reportedError(error);
    // How vLLM and DeepSeek say that they gave up.
    if (finish_reason === "abort" || finish_reason === "insufficient_system_resource") throw cutShort();
    if (!isObject(message)) return undefined;
    const received = asList(message.tool_calls).map(asObject);
    const text = textIn(message.content) || textOrEmpty(message.refusal);
    if (!text && received.length === 0 && (finish_reason === "tool_calls" || finish_reason === "function_call")) {
      throw invalidReply('a turn that ends in tool calls, and has no "tool_calls". Check its set-up for tools');
    }
    const fields = extras(message, ["role", "content", "tool_calls", "refusal"]);
    const calls = received.map((call) => extras(call, ["id", "type", "function", "index"]) ?? null);
    return {
      text,
      calls: received.map(({ id, function: call }) => toolCall(id, asObject(call).name, asObject(call).arguments)),
      native: fields || calls.some(Boolean) ? { fields, calls } : undefined,
      usage: readUsage(asObject(reply.usage)),
      model: asText(reply.model),
      stop: asText(message.refusal) ? "refusal" : stopIn(STOPS, finish_reason),
    };
  },
};
