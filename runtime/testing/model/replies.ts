// A model's turn in each provider's format, whole and as a stream.
import type { ServerResponse } from "node:http";
import { type JsonObject, stringifyJson, tryJson } from "../../core/json.js";
import type { Usage } from "../../core/usage.js";
import type { ModelCall } from "../../loop/messages.js";
import type { ModelStyle } from "../../loop/options.js";

/** A turn with nothing left open. `n` numbers its ids. */
export interface ModelAnswer {
  n: number;
  model: string;
  text: string;
  calls: readonly ModelCall[];
  reasoning?: { text: string; signature: string } | undefined;
  stop?: string | undefined;
  usage: Usage;
  /** Cuts the text into the pieces of a stream. */
  split?: (text: string) => string[];
}

/** A reply, and the events that stand for it in a stream. */
export interface Rendered {
  reply: JsonObject;
  events: (JsonObject | string)[];
}

function halves(text: string): string[] {
  const characters = [...text];
  const middle = characters.length >> 1;
  return [characters.slice(0, middle).join(""), characters.slice(middle).join("")].filter(Boolean);
}

function chat({ n, model, text, calls, reasoning, stop, usage: used, split = halves }: ModelAnswer): Rendered {
  const tool_calls = calls.map(({ id, ...call }) => ({ id, type: "function", function: call }));
  const finish_reason = stop ?? (calls.length > 0 ? "tool_calls" : "stop");
  const usage = {
    prompt_tokens: used.inputTokens,
    completion_tokens: used.outputTokens,
    total_tokens: used.totalTokens,
    prompt_tokens_details: { cached_tokens: used.cacheReadTokens, cache_write_tokens: used.cacheWriteTokens },
    completion_tokens_details: { reasoning_tokens: used.reasoningTokens },
  };
  const thought = reasoning?.text ? { reasoning_content: reasoning.text } : {};
  const message = { role: "assistant", content: text || null, ...thought, ...(calls.length > 0 && { tool_calls }) };
  const head = { id: `chatcmpl-${n}`, created: 1, model, object: "chat.completion.chunk" };
  const chunk = (delta: JsonObject, finish: string | null = null) => ({
    ...head,
    choices: [{ index: 0, delta, finish_reason: finish }],
  });
  return {
    reply: { ...head, object: "chat.completion", usage, choices: [{ index: 0, message, finish_reason }] },
    events: [
      chunk({ role: "assistant", content: "", ...thought }),
      ...split(text).map((content) => chunk({ content })),
      ...calls.flatMap(({ id, name, arguments: args }, index) => [
        chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }),
        ...halves(args).map((piece) => chunk({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ]),
      chunk({}, finish_reason),
      { ...head, choices: [], usage },
      "[DONE]",
    ],
  };
}

function responses({ n, model, text, calls, reasoning, stop, usage: used, split = halves }: ModelAnswer): Rendered {
  // Each item, and the events between its start and its end.
  const items: [JsonObject, JsonObject[]][] = [];
  if (reasoning) {
    const summary = reasoning.text ? [{ type: "summary_text", text: reasoning.text }] : [];
    items.push([
      { type: "reasoning", id: `rs_${n}`, summary, encrypted_content: reasoning.signature },
      summary.flatMap((part) => [
        { type: "response.reasoning_summary_part.added", summary_index: 0, part: { ...part, text: "" } },
        { type: "response.reasoning_summary_text.delta", summary_index: 0, delta: part.text },
      ]),
    ]);
  }
  if (text) {
    const part = { type: "output_text", text, annotations: [] };
    items.push([
      { type: "message", id: `msg_${n}`, role: "assistant", status: "completed", content: [part] },
      [
        { type: "response.content_part.added", content_index: 0, part: { ...part, text: "" } },
        ...split(text).map((delta) => ({ type: "response.output_text.delta", content_index: 0, delta })),
      ],
    ]);
  }
  for (const { id, ...call } of calls) {
    items.push([
      { type: "function_call", id: `fc_${id}`, call_id: id, status: "completed", ...call },
      halves(call.arguments).map((delta) => ({ type: "response.function_call_arguments.delta", delta })),
    ]);
  }
  const status = stop ? "incomplete" : "completed";
  const incomplete_details = stop ? { reason: stop === "length" ? "max_output_tokens" : stop } : null;
  const usage = {
    input_tokens: used.inputTokens,
    output_tokens: used.outputTokens,
    total_tokens: used.totalTokens,
    input_tokens_details: { cached_tokens: used.cacheReadTokens, cache_write_tokens: used.cacheWriteTokens },
    output_tokens_details: { reasoning_tokens: used.reasoningTokens },
  };
  const output = items.map(([item]) => item);
  const reply = {
    id: `resp_${n}`,
    object: "response",
    created_at: 1,
    model,
    status,
    incomplete_details,
    output,
    usage,
  };
  return {
    reply,
    events: [
      { type: "response.created", response: { ...reply, status: "in_progress", output: [] } },
      ...items.flatMap(([item, between], output_index) => [
        {
          type: "response.output_item.added",
          output_index,
          item: { ...item, content: [], arguments: "", summary: [] },
        },
        ...between.map((event) => ({ ...event, output_index, item_id: item.id })),
        { type: "response.output_item.done", output_index, item },
      ]),
      { type: `response.${status}`, response: reply },
    ],
  };
}

function anthropic({ n, model, text, calls, reasoning, stop, usage: used, split = halves }: ModelAnswer): Rendered {
  // Each block, what it starts a stream without, and its deltas.
  const blocks: [JsonObject, JsonObject, JsonObject[]][] = [];
  if (reasoning) {
    const { text: thinking, signature } = reasoning;
    const deltas = [
      { type: "thinking_delta", thinking },
      { type: "signature_delta", signature },
    ];
    blocks.push([{ type: "thinking", thinking, signature }, { thinking: "", signature: "" }, deltas]);
  }
  if (text) {
    blocks.push([{ type: "text", text }, { text: "" }, split(text).map((text) => ({ type: "text_delta", text }))]);
  }
  for (const { id, name, arguments: json } of calls) {
    const deltas = halves(json).map((partial_json) => ({ type: "input_json_delta", partial_json }));
    blocks.push([{ type: "tool_use", id, name, input: tryJson(json) ?? json }, { input: {} }, deltas]);
  }
  const stop_reason = stop === "length" ? "max_tokens" : (stop ?? (calls.length > 0 ? "tool_use" : "end_turn"));
  const usage = {
    input_tokens: used.inputTokens - used.cacheReadTokens - used.cacheWriteTokens,
    cache_read_input_tokens: used.cacheReadTokens,
    cache_creation_input_tokens: used.cacheWriteTokens,
    output_tokens: used.outputTokens,
    output_tokens_details: { thinking_tokens: used.reasoningTokens },
  };
  const head = { id: `msg_${n}`, type: "message", role: "assistant", model };
  return {
    reply: { ...head, content: blocks.map(([block]) => block), stop_reason, usage },
    events: [
      { type: "message_start", message: { ...head, content: [], usage: { ...usage, output_tokens: 1 } } },
      ...blocks.flatMap(([block, blank, deltas], index) => [
        { type: "content_block_start", index, content_block: { ...block, ...blank } },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
      {
        type: "message_delta",
        delta: { stop_reason },
        usage: { input_tokens: null, output_tokens: used.outputTokens },
      },
      { type: "message_stop" },
    ],
  };
}

/** How each format writes a turn. */
export const RENDERERS: Record<ModelStyle, (answer: ModelAnswer) => Rendered> = {
  openai: chat,
  "openai-responses": responses,
  anthropic,
};

/** One event as it is sent. */
export function frame(event: JsonObject | string): string {
  if (typeof event === "string") return `data: ${event}\n\n`;
  return `${event.type ? `event: ${event.type}\n` : ""}data: ${stringifyJson(event)}\n\n`;
}

/** Sends a turn. */
export function send(response: ServerResponse, { reply, events }: Rendered, stream: boolean): void {
  response.writeHead(200, { "content-type": stream ? "text/event-stream" : "application/json" });
  if (stream) for (const event of events) response.write(frame(event));
  response.end(stream ? undefined : stringifyJson(reply));
}
