// What both protocols read from a request.

import { asText, isObject, type JsonObject } from "../../core/json.js";
import type { Part } from "../../protocols/a2a/model.js";
import type { UserApproval } from "../../tasks/chat/log.js";
import { HttpRefusal } from "../http/refusal.js";

const MAX_ID_LENGTH = 200;
const DATA_URL = /^data:([^;,]{0,255})(?:;[^,]{0,500})?;base64,/;

/** A message of the user. */
export interface ChatPrompt {
  id: string;
  parts: Part[];
}

/** All that is believed of what a browser sends. */
export interface ChatInput {
  /** The user's last message, unless a reply follows it. */
  prompt: ChatPrompt | undefined;
  /** The prompt is to be answered again. */
  regenerate: boolean;
  /** By the id of each approval. */
  approvals: Map<string, UserApproval>;
}

/** The refusal of a request that is not as its protocol says. */
export const badRequest = (why: string) => new HttpRefusal("INVALID_PARAMS", why);

/** An id that a client chose. */
export function readId(value: unknown, what: string): string {
  if (typeof value === "string" && value !== "" && value.length <= MAX_ID_LENGTH) return value;
  throw badRequest(`${what} must be text of 1 to ${MAX_ID_LENGTH} characters.`);
}

/** A list of objects, such as the messages that a client sent. */
export function readObjects(list: unknown, what: string): JsonObject[] {
  if (Array.isArray(list) && list.every(isObject)) return list;
  throw badRequest(`${what} must be a list of objects.`);
}

/** The user's last message, unless a reply follows it. `partsOf` reads its content. */
export function readPrompt(messages: JsonObject[], partsOf: (message: JsonObject) => Part[]): ChatPrompt | undefined {
  const last = messages.findLast(({ role }) => role === "user" || role === "assistant");
  if (last?.role !== "user") return undefined;
  const parts = partsOf(last).filter(({ text }) => text !== "");
  if (parts.length === 0) throw badRequest("The user's message has no text and no file.");
  return { id: readId(last.id, 'A message\'s "id"'), parts };
}

/** Text as a part. */
export function readText(text: unknown): Part {
  if (typeof text !== "string") throw badRequest('A text part needs "text".');
  return { text };
}

/** A file's bytes as a part. */
export function readBytes(raw: unknown, mediaType: unknown, filename: unknown): Part {
  if (typeof raw !== "string" || /[^A-Za-z\d+/]/.test(raw.replace(/==?$/, "")) || raw.length % 4 !== 0) {
    throw badRequest("A file's bytes must be in base64.");
  }
  return { raw, mediaType: asText(mediaType), filename: asText(filename) };
}

/** A file's URL as a part. One that is not a `data:` URL is told to the model, and never fetched. */
export function readUrl(given: unknown, mediaType: unknown, filename: unknown): Part {
  const url = asText(given) ?? "";
  const [start, declared] = DATA_URL.exec(url) ?? [];
  if (start) return readBytes(url.slice(start.length), mediaType || declared, filename);
  if (!/^https?:\/\//i.test(url)) throw badRequest("A file's URL must be http:, https:, or data: with base64.");
  return { url, mediaType: asText(mediaType), filename: asText(filename) };
}
