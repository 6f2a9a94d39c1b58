import { safeToolName } from "../../client/tool-names.js";
import { asList, asObject, asText, type JsonObject, tryJson } from "../../core/json.js";
import { MiB } from "../../core/limits.js";
import type { Usage } from "../../core/usage.js";
import { toAnthropic } from "../../tools/declare.js";
import { argumentsOf, type ModelReply, type OnDelta, toolCall } from "../model.js";
import { invalidReply } from "../model-errors.js";
import { count, usageOf } from "../usage.js";
import { contentOf, type FileLimits, type PartForms } from "./files.js";
import { type Assembler, cleanStops, type Outgoing, type ProviderFormat, stopIn, textOrEmpty } from "./format.js";
import { type ItemForms, replaceText, turnItems } from "./history.js";

/** A shorter system prompt is not worth a cache entry of its own. */
const LONG_SYSTEM = 2000;
const EPHEMERAL = { type: "ephemeral" };

const STOPS = new Map<string, ModelReply["stop"]>([
  ...cleanStops("end_turn", "tool_use", "stop_sequence"),
  ["max_tokens", "maxOutputTokens"],
  ["model_context_window_exceeded", "contextWindow"],
  ["refusal", "refusal"],
  ["pause_turn", "continue"],
]);

/** The largest files that Anthropic takes. It measures their base64: 10 MiB of an image, and 32 of a whole request. */
export const ANTHROPIC_FILES: FileLimits = { image: 7.5 * MiB, pdf: 22 * MiB, side: 8000 };

/** The limit that a request must have. Claude thinks within it; other servers' models may have far less room. */
function defaultMaxTokens({ model, params, server }: Outgoing): number {
  const thinksLong = /^(xhigh|max)$/.test(textOrEmpty(asObject(params.output_config).effort));
  const room = /claude/i.test(model) ? (thinksLong ? 64_000 : 32_000) : 8192;
  return Math.min(room + count(asObject(params.thinking).budget_tokens), server.maxOutput ?? Infinity);
}

/** How the request's cache entries are marked. The user's own choice holds for all, as their lifetimes must agree. */
function cacheMark({ params, server }: Outgoing): JsonObject | undefined {
  const cache_control = "cache_control" in params ? params.cache_control : EPHEMERAL;
  return cache_control && !server.refusesCacheControl ? { cache_control } : undefined;
}

const parts: PartForms = {
  limits: ANTHROPIC_FILES,
  text: (text) => ({ type: "text", text }),
  file({ kind, mediaType, url, base64 }) {
    const source = base64 ? { type: "base64", media_type: mediaType, data: base64 } : { type: "url", url };
    return kind === "other" ? undefined : { type: kind === "image" ? "image" : "document", source };
  },
};

const blocks: ItemForms = {
  textType: "text",
  text: (text) => ({ type: "text", text }),
  isCall: (block) => block.type === "tool_use",
  call: (call) => ({
    type: "tool_use",
    id: call.id,
    name: safeToolName(call.name),
    input: argumentsOf(call) ?? {},
  }),
};

function assembler(onDelta: OnDelta): Assembler {
  const content: { block: JsonObject; json: string }[] = [];
  // Some servers give every block the same index, or none, so an index names only the latest block that has it.
  const latest = new Map<unknown, (typeof content)[number]>();
  let message: JsonObject = {};
  let usage: JsonObject = {};
  let stopped = false;
  const addDelta = (index: unknown, delta: JsonObject) => {
    const entry = latest.get(index);
    if (!entry) throw invalidReply("a piece of a block that had not started");
    const { block } = entry;
    if (delta.type === "input_json_delta") entry.json += textOrEmpty(delta.partial_json);
    else if (delta.type === "signature_delta")
      block.signature = textOrEmpty(block.signature) + textOrEmpty(delta.signature);
    else if (delta.type === "citations_delta") {
      block.citations = asList(block.citations);
      asList(block.citations).push(delta.citation);
    } else if (delta.type === "text_delta" || delta.type === "thinking_delta") {
      const key = delta.type === "text_delta" ? "text" : "thinking";
      block[key] = textOrEmpty(block[key]) + textOrEmpty(delta[key]);
      onDelta(key === "text" ? "text" : "reasoning", textOrEmpty(delta[key]));
    }
  };
  return {
    add(event) {
      if (event.type === "content_block_delta") addDelta(event.index, asObject(event.delta));
      else if (event.type === "content_block_start") {
        const block = asObject(event.content_block);
        const entry = { block, json: "" };
        content.push(entry);
        latest.set(event.index, entry);
        if (block.type === "text") onDelta("text", textOrEmpty(block.text));
      } else if (event.type === "message_start" || event.type === "message_delta") {
        const update = asObject(event.message ?? event.delta);
        message = { model: update.model ?? message.model, stop_reason: update.stop_reason ?? message.stop_reason };
        // The counts are running totals, and a null leaves one as it was.
        const known = Object.entries(asObject(update.usage ?? event.usage)).filter(([, value]) => value !== null);
        usage = { ...usage, ...Object.fromEntries(known) };
      }
      stopped = event.type === "message_stop";
      return stopped;
    },
    reply() {
      if (!stopped) return undefined;
      // Input that does not parse stays text, so that the model is told and the tool does not run.
      const whole = content.map(({ block, json }) => (json.trim() ? { ...block, input: asParsed(json) } : block));
      return { ...message, usage, content: whole };
    },
    usage: () => usage,
  };
}

function asParsed(json: string): unknown {
  const input = tryJson(json);
  return typeof input === "object" && input !== null ? input : json;
}

function readUsage(usage: JsonObject): Usage {
  const read = count(usage.cache_read_input_tokens);
  const written = count(usage.cache_creation_input_tokens);
  const thinking = asObject(usage.output_tokens_details).thinking_tokens;
  return usageOf(count(usage.input_tokens) + read + written, usage.output_tokens, read, written, thinking);
}

/** Anthropic's Messages. */
export const anthropic: ProviderFormat = {
  provider: "anthropic",
  baseUrl: "https://api.anthropic.com",
  path: (base) => `${base.replace(/\/v1(\/messages)?$/, "")}/v1/messages`,
  headers: { "anthropic-version": "2023-06-01" },
  keyHeader: (key) => ({ "x-api-key": key }),
  historyField: "messages",
  // Its JSON mode refuses most schemas as people write them, so the answer's shape is asked for in words only.
  fields(request) {
    const { system, maxOutputTokens = defaultMaxTokens(request) } = request;
    // The mark at the top follows the conversation as it grows. Those on the prompt and the tools serve a new one.
    const mark = cacheMark(request);
    const marked = mark && system.length >= LONG_SYSTEM;
    return {
      system: marked ? [{ type: "text", text: system, ...mark }] : system || undefined,
      max_tokens: maxOutputTokens,
      ...mark,
    };
  },
  afterTools: cacheMark,
  learn(said) {
    if (said.includes("cache_control")) return { refusesCacheControl: true };
    const most = /max_tokens: \d+ (?:>|\\u003e) (\d+)/.exec(said)?.[1];
    return most ? { maxOutput: Number(most) } : undefined;
  },
  prefersStream: true,
  callId: /^[\w-]{1,64}$/,
  declare: toAnthropic,

  user: (message) => [{ role: "user", content: contentOf(message, parts) }],
  assistant(message, native) {
    // It sends blank text blocks, and refuses them.
    const content = turnItems(message, native, blocks).filter(
      ({ type, text }) => type !== "text" || textOrEmpty(text).trim(),
    );
    return content.length > 0 ? [{ role: "assistant", content }] : [];
  },
  results(results) {
    const content = results.map((result) => ({
      type: "tool_result",
      tool_use_id: result.toolCallId,
      // An error's content may be text only.
      content: contentOf(result, result.isError ? { ...parts, file: () => undefined } : parts),
      is_error: result.isError || undefined,
    }));
    return [{ role: "user", content }];
  },
  withText: (native, text) => replaceText(native, text, blocks),

  assembler,
  usage: readUsage,
  decode(reply) {
    // Ollama has no list for an empty reply.
    if (!Array.isArray(reply.content) && !(reply.type === "message" && !reply.content)) return undefined;
    const content = asList(reply.content).map(asObject);
    return {
      text: content.map((block) => (block.type === "text" ? textOrEmpty(block.text) : "")).join(""),
      calls: content.filter(blocks.isCall).map((block) => toolCall(block.id, block.name, block.input)),
      native: content,
      usage: readUsage(asObject(reply.usage)),
      model: asText(reply.model),
      stop: stopIn(STOPS, reply.stop_reason),
    };
  },
};
