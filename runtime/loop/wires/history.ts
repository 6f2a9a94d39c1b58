import { asList, asObject, type JsonObject } from "../../core/json.js";
import type { AssistantMessage, ChatMessage, ModelCall, ToolMessage, UserMessage } from "../messages.js";

/** How a provider writes the three kinds of entry. Each gives a list, as one entry may be several of its items. */
export interface Encoder {
  user(message: UserMessage): unknown[];
  /** `native` is set only for a turn of this same model. */
  assistant(message: AssistantMessage, native: unknown): unknown[];
  /** All the results of one turn. */
  results(messages: ToolMessage[]): unknown[];
}

function standsAt(group: ChatMessage[], messages: readonly ChatMessage[], start: number): boolean {
  for (let i = 1; i < group.length; i++) if (group[i] !== messages[start + i]) return false;
  return true;
}

/**
 * Encodes conversations for one model. The whole history goes out with every turn, so each entry is encoded once
 * and kept for as long as its message lives. Only frozen messages are safe to keep.
 */
export function historyEncoder<T>(
  encoder: Encoder,
  origin: string,
  finish: (items: unknown[]) => T,
): (messages: readonly ChatMessage[]) => T[] {
  const kept = new WeakMap<ChatMessage, { group: ChatMessage[]; value: T | undefined }>();
  const encode = (group: ChatMessage[]): unknown[] => {
    const first = group[0] as ChatMessage;
    if (first.role === "user") return encoder.user(first);
    if (first.role === "tool") return encoder.results(group as ToolMessage[]);
    const native = first.native?.from === origin ? first.native.data : undefined;
    // Providers refuse a turn with nothing in it.
    return first.content || first.toolCalls?.length || native ? encoder.assistant(first, native) : [];
  };
  return (messages) => {
    const values: T[] = [];
    for (let start = 0, end = 1; start < messages.length; start = end++) {
      const first = messages[start] as ChatMessage;
      while (first.role === "tool" && messages[end]?.role === "tool") end++;
      let entry = kept.get(first);
      if (entry?.group.length !== end - start || !standsAt(entry.group, messages, start)) {
        const group = messages.slice(start, end);
        const items = encode(group);
        entry = { group, value: items.length > 0 ? finish(items) : undefined };
        if (group.every(Object.isFrozen)) kept.set(first, entry);
      }
      if (entry.value !== undefined) values.push(entry.value);
    }
    return values;
  };
}

/** For providers whose turn is a list of typed items: how text and calls appear among them. */
export interface ItemForms {
  textType: string;
  /** `item` is the one that is replaced, if any. */
  text(text: string, item?: JsonObject): JsonObject;
  isCall(item: JsonObject): boolean;
  call(call: ModelCall): JsonObject;
}

/** A turn as items: those received, in their order and with their unknown fields, or else plain ones. */
export function turnItems(message: AssistantMessage, native: unknown, forms: ItemForms): JsonObject[] {
  const calls = (message.toolCalls ?? []).map(forms.call);
  if (native === undefined) return message.content ? [forms.text(message.content), ...calls] : calls;
  let next = 0;
  return asList(native)
    .map(asObject)
    .map((item) => (forms.isCall(item) ? { ...item, ...calls[next++] } : item));
}

/** A turn's items with `text` in place of all the text that they had. */
export function replaceText(native: unknown, text: string, forms: ItemForms): JsonObject[] {
  const items = asList(native).map(asObject);
  const isText = (item: JsonObject) => item.type === forms.textType;
  const place = items.findIndex((item) => isText(item) || forms.isCall(item));
  const others = items.filter((item) => !isText(item));
  if (text) others.splice(place < 0 ? others.length : place, 0, forms.text(text, items.find(isText)));
  return others;
}
