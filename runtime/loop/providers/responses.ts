import { safeToolName } from "../../client/tool-names.js";
import { asList, asObject, asText, type JsonObject } from "../../core/json.js";
import type { Usage } from "../../core/usage.js";
import { toOpenAIResponses } from "../../tools/declare.js";
import { argumentText, type ModelReply, type OnDelta, toolCall } from "../model.js";
import { invalidReply, reportedError } from "../model-errors.js";
import { count, usageOf } from "../usage.js";
import { cacheKey, chat, OPENAI_FILES } from "./chat.js";
import { contentOf, type PartForms, withErrorPrefix } from "./files.js";
import { type Assembler, type ProviderFormat, stopIn, textOrEmpty } from "./format.js";
import { type ItemForms, replaceText, turnItems } from "./history.js";

// These refuse to be asked for their reasoning.
const NEVER_REASONS = /^(ft:)?(chatgpt-|gpt-[34]|gpt-5-chat)/;

const parts: PartForms = {
  limits: OPENAI_FILES,
  text: (text) => ({ type: "input_text", text }),
  file({ kind, name, url, base64 }) {
    if (kind === "image") return { type: "input_image", image_url: url, detail: "auto" };
    if (kind !== "pdf") return undefined;
    return base64 ? { type: "input_file", filename: name, file_data: url } : { type: "input_file", file_url: url };
  },
};

const items: ItemForms = {
  textType: "message",
  text: (text, item) =>
    item
      ? { ...item, content: [{ type: "output_text", text, annotations: [] }] }
      : { type: "message", role: "assistant", content: text },
  isCall: (item) => item.type === "function_call",
  call: (call) => ({
    type: "function_call",
    call_id: call.id,
    name: safeToolName(call.name),
    arguments: argumentText(call),
  }),
};

const streamed: ItemForms = { ...items, text: (text) => items.text(text, { type: "message", role: "assistant" }) };

function isBareReasoning(item: unknown): boolean {
  const { type, encrypted_content, content } = asObject(item);
  return type === "reasoning" && !encrypted_content && asList(content).length === 0;
}

function assembler(onDelta: OnDelta): Assembler {
  const output: unknown[] = [];
  let last: JsonObject | undefined;
  let text = "";
  return {
    add(event) {
      const type = textOrEmpty(event.type);
      if (type === "response.output_text.delta") {
        text += textOrEmpty(event.delta);
        onDelta("text", textOrEmpty(event.delta));
      } else if (/^response\.reasoning(_summary)?_text\.delta$/.test(type))
        onDelta("reasoning", textOrEmpty(event.delta));
      else if (type === "response.output_item.done") output.push(event.item);
      else if (type === "error") throw reportedError(event);
      else if (/^response\.(completed|incomplete|failed)$/.test(type)) {
        last = asObject(event.response);
        // Some servers end every stream as completed, and give the real status inside.
        if (type !== "response.completed") last.status = type.slice("response.".length);
      }
      return last !== undefined;
    },
    reply() {
      if (!last) return undefined;
      // Some servers leave the items out of the last event, some send them only there, and some send text only in pieces.
      const whole = asList(last.output).length > output.length ? asList(last.output) : output;
      const lacksText = text !== "" && !whole.some((item) => asObject(item).type === "message");
      return { ...last, output: lacksText ? replaceText(whole, text, streamed) : whole };
    },
    usage: () => last?.usage,
  };
}

const STOPS = new Map<string, ModelReply["stop"]>([
  ["max_output_tokens", "maxOutputTokens"],
  ["max_tokens", "maxOutputTokens"],
  ["content_filter", "contentFilter"],
]);

function stopOf(reply: JsonObject, sent: JsonObject, refused: boolean): ModelReply["stop"] {
  const { status = "completed", usage, incomplete_details } = reply;
  if (refused) return "refusal";
  if (status === "queued" || status === "in_progress") throw invalidReply("a response that has not finished");
  if (status === "incomplete") return stopIn(STOPS, asObject(incomplete_details).reason) ?? "maxOutputTokens";
  if (status !== "completed") return "unknownStop";
  // llama.cpp and Ollama call a reply completed even where the limit cut it.
  const limit = count(sent.max_output_tokens);
  return limit > 0 && count(asObject(usage).output_tokens) >= limit ? "maxOutputTokens" : undefined;
}

function readUsage(usage: JsonObject): Usage {
  const input = asObject(usage.input_tokens_details);
  return usageOf(
    usage.input_tokens,
    usage.output_tokens,
    input.cached_tokens,
    input.cache_write_tokens,
    asObject(usage.output_tokens_details).reasoning_tokens,
  );
}

/** OpenAI's Responses, with nothing stored at the provider. */
export const responses: ProviderFormat = {
  provider: chat.provider,
  baseUrl: chat.baseUrl,
  path: (base) => `${base.replace(/\/(responses|chat\/completions)$/, "")}/responses`,
  headers: {},
  keyHeader: chat.keyHeader,
  historyField: "input",
  fields(request) {
    const { model, server, system, maxOutputTokens, format } = request;
    return {
      instructions: system || undefined,
      max_output_tokens: maxOutputTokens,
      store: false,
      include: NEVER_REASONS.test(model) || server.refusesInclude ? undefined : ["reasoning.encrypted_content"],
      text: format && { format: { type: "json_schema", name: "answer", schema: format, strict: false } },
      prompt_cache_key: cacheKey(request),
    };
  },
  learn(said) {
    if (/["']include["']|Encrypted content is not supported/.test(said)) return { refusesInclude: true };
    return /text\.format|response_format|json.schema|grammar/i.test(said) ? { refusesJsonMode: true } : undefined;
  },
  callId: /^.{1,64}$/s,
  declare: toOpenAIResponses,

  user: (message) => [{ role: "user", content: contentOf(message, parts) }],
  // Nothing is stored, so reasoning that is only an id cannot be found again, nor can the items that belong to it.
  assistant: (message, native) => turnItems(message, asList(native).some(isBareReasoning) ? undefined : native, items),
  results: (results) =>
    results.map((result) => ({
      type: "function_call_output",
      call_id: result.toolCallId,
      output: contentOf(withErrorPrefix(result), parts),
    })),
  withText: (native, text) => replaceText(native, text, items),

  assembler,
  usage: readUsage,
  decode(reply, sent) {
    if (reply.error || reply.status === "failed") throw reportedError(reply.error);
    if (!Array.isArray(reply.output)) return undefined;
    const output = reply.output.map(asObject);
    const messages = output.filter(({ type = "message" }) => type === "message");
    // Commentary is what the model says on the way, and no part of an answer that follows it.
    const answers = messages.filter((item) => item.phase !== "commentary");
    const content = (answers.length > 0 ? answers : messages).flatMap((item) =>
      typeof item.content === "string" ? [{ text: item.content } as JsonObject] : asList(item.content).map(asObject),
    );
    return {
      text: content.map((part) => textOrEmpty(part.text ?? part.refusal)).join(""),
      calls: output.filter(items.isCall).map((item) => toolCall(item.call_id, item.name, item.arguments)),
      // Reasoning with nothing after it is refused in the next request.
      native: output.some((item) => item.type !== "reasoning") ? output : undefined,
      usage: readUsage(asObject(reply.usage)),
      model: asText(reply.model),
      stop: stopOf(
        reply,
        sent,
        content.some((part) => part.type === "refusal"),
      ),
    };
  },
};
