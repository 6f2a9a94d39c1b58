import { LimitError } from "../core/errors.js";
import { asText, isDeeperThan, isObject, type JsonObject, stringifyJson, tryJson } from "../core/json.js";
import { MAX_DEPTH } from "../core/limits.js";
import { toPlainJson } from "../core/plain-json.js";
import type { Scope } from "../core/scope.js";
import type { Secrets } from "../core/secrets.js";
import { wellFormedJson } from "../core/text.js";
import type { Usage } from "../core/usage.js";
import type { ToolSet } from "../tools/toolkit/tool-set.js";
import type { AssistantMessage, ChatMessage, ModelCall } from "./messages.js";
import type { RunLimit } from "./result.js";

/** Takes a piece of a reply as it arrives. */
export type OnDelta = (type: "text" | "reasoning", text: string) => void;

/** Takes the tokens that a provider had counted for a reply which then failed. It bills them all the same. */
export type OnLostUsage = (usage: Usage) => void;

/** The tools that a request declares. `revision` changes whenever they do. */
export type ToolList = Pick<ToolSet, "tools" | "revision">;

/** One call of a model, in no provider's words. */
export interface ModelRequest {
  system: string;
  messages: readonly ChatMessage[];
  /** The conversation's first message, which stands for it even where a hook has trimmed `messages`. */
  first: ChatMessage;
  toolkit: ToolList | undefined;
  maxOutputTokens: number | undefined;
  /** The shape of the answer, where it is an object: the only kind that providers' JSON modes take. */
  format: JsonObject | undefined;
  params: JsonObject;
  stream: boolean;
}

/** A model's answer, in no provider's words. */
export interface ModelReply {
  text: string;
  calls: ModelCall[];
  /** What must be replayed besides the text and the calls. */
  native: unknown;
  /** Set where the turn was made without the reasoning of earlier ones. */
  fresh?: true;
  usage: Usage;
  model: string | undefined;
  /** Set where the turn is not whole: what cut it short, or `continue` where the provider asks for it back. */
  stop: RunLimit | "continue" | undefined;
}

/** All that the loop knows of a provider. */
export interface Model {
  readonly name: string;
  /** As OpenTelemetry names it. */
  readonly provider: string;
  /** Marks the turns that may be replayed as they came. */
  readonly origin: string;
  /** What its requests carry, where this package sends them. */
  readonly secrets?: Secrets;
  /** One attempt. It touches `scope` on progress. */
  call(request: ModelRequest, scope: Scope, onDelta: OnDelta, onLost: OnLostUsage): Promise<ModelReply>;
  /** `native` with its text replaced. */
  withText(native: unknown, text: string): unknown;
}

/** The most calls in one turn. */
const MAX_CALLS = 1024;

/** A call from the fields that a provider sent. Some send no id, and some send the arguments already parsed. */
export function toolCall(id: unknown, name: unknown, args: unknown): ModelCall {
  const text = typeof args === "string" ? args : (stringifyJson(args ?? {}) as string);
  return { id: asText(id) ?? "", name: asText(name) ?? "", arguments: text };
}

/** Whether `value`, parsed from `text`, is nested more than `levels` deep. A short text cannot be. */
export function isTooDeep(value: unknown, text: string, levels: number): boolean {
  return text.length > 2 * levels && isDeeperThan(value, levels);
}

/** A call's arguments, or `undefined` where they are not a JSON object. No text at all is an empty object. */
export function argumentsOf(call: ModelCall): JsonObject | undefined {
  const args = call.arguments.trim() === "" ? {} : tryJson(call.arguments);
  return isObject(args) && !isTooDeep(args, call.arguments, MAX_DEPTH) ? args : undefined;
}

/** A call's arguments for a later request. Many servers refuse a history that holds faulty JSON. */
export function argumentText(call: ModelCall): string {
  return call.arguments.trim() !== "" && argumentsOf(call) ? wellFormedJson(call.arguments) : "{}";
}

/**
 * A reply as a message. One that was cut short keeps its text alone: its calls must not run even where they parse,
 * and half a signed block would be refused in every later request.
 */
export function assistantMessage({ text, calls, native, fresh, stop }: ModelReply, from: string): AssistantMessage {
  if (stop && stop !== "continue") return { role: "assistant", content: text };
  if (calls.length > MAX_CALLS) {
    throw new LimitError("limit", `The model made more than ${MAX_CALLS} calls in one turn.`, { outcome: "answered" });
  }
  const ids = new Set<string>();
  const toolCalls = calls.map((call) => {
    const id = call.id && !ids.has(call.id) ? call.id : `call_${crypto.randomUUID().replaceAll("-", "")}`;
    ids.add(id);
    return { ...call, id };
  });
  return {
    role: "assistant",
    content: text,
    ...(toolCalls.length > 0 && { toolCalls }),
    ...((native !== undefined || fresh) && { native: toPlainJson({ from, data: native, ...(fresh && { fresh }) }) }),
  };
}

/** Keeps what `make` gives for a toolkit until its tools change. */
export function perToolSet<T, Tools extends ToolList = ToolList>(make: (toolkit: Tools) => T): (toolkit: Tools) => T {
  const made = new WeakMap<Tools, { revision: number; value: T }>();
  return (toolkit) => {
    let entry = made.get(toolkit);
    if (entry?.revision !== toolkit.revision) {
      entry = { revision: toolkit.revision, value: make(toolkit) };
      made.set(toolkit, entry);
    }
    return entry.value;
  };
}
