import { toBase64 } from "#platform";
import { ConfigError } from "../core/errors.js";
import { asObject } from "../core/json.js";
import type { FileData } from "../core/reply.js";
import { wellFormed } from "../core/text.js";
import { BYTES, essence, typeByName } from "../http/media.js";

/** A file in a conversation. Its bytes are a `data:` URL, so that a conversation is plain JSON. */
export interface MessageFile {
  readonly name?: string | undefined;
  readonly mediaType?: string | undefined;
  readonly url: string;
}

/** A call as the model wrote it. */
export interface ModelCall {
  /** Unique within its message. */
  readonly id: string;
  readonly name: string;
  /** JSON text, which may be faulty. */
  readonly arguments: string;
  /** Set on a call of `call_tool`: the tool that runs in its place, with the arguments' `input`. */
  readonly target?: string | undefined;
}

/** A prompt. */
export interface UserMessage {
  readonly role: "user";
  readonly content: string;
  readonly files?: readonly MessageFile[] | undefined;
  /** The `key` of the run that it started. */
  readonly key?: string | undefined;
  /** Set where it takes the place of earlier runs: how many of the messages before it still count. */
  readonly rewindTo?: number | undefined;
}

/** One turn of the model. */
export interface AssistantMessage {
  readonly role: "assistant";
  readonly content: string;
  readonly toolCalls?: readonly ModelCall[] | undefined;
  /**
   * The turn as it was received, signed reasoning included. It is replayed to the same model, and to no other. `fresh`
   * says that the model refused the reasoning of the turns before it, which is then left out.
   */
  readonly native?: { from: string; data: unknown; fresh?: true } | undefined;
}

/** The result of one call. */
export interface ToolMessage {
  readonly role: "tool";
  readonly toolCallId: string;
  readonly name: string;
  readonly content: string;
  readonly isError: boolean;
  /** The arguments that the call ran with, where the operator edited the model's. */
  readonly editedArgs?: unknown;
  /** The A2A agent that was called, and the context in which the conversation's next call to it goes on. */
  readonly context?: { agent: string; id?: string | undefined } | undefined;
  readonly files?: readonly MessageFile[] | undefined;
}

/** One entry of a conversation, in the same form for every provider. To change one, copy it. */
export type ChatMessage = UserMessage | AssistantMessage | ToolMessage;

/** Files as a message holds them. */
export function messageFiles(files: readonly FileData[]): MessageFile[] {
  return files.map((file) => {
    const { name, bytes, url, mediaType = typeByName(name ?? url) } = asObject(file) as FileData;
    const about = { ...(name && { name }), ...(mediaType && { mediaType }) };
    if (bytes instanceof Uint8Array)
      return { ...about, url: `data:${safeMediaType(mediaType)};base64,${toBase64(bytes)}` };
    if (typeof url === "string") return { ...about, url };
    throw new ConfigError("usage", "A file needs either `bytes`, a Uint8Array, or a `url`.");
  });
}

/** Someone else's media type, fit to stand in a `data:` URL or a prompt. A malformed one counts as plain bytes. */
export function safeMediaType(declared: string | undefined): string {
  const mediaType = essence(String(declared));
  return /^[\w.+-]+\/[\w.+-]+$/.test(mediaType) ? mediaType : BYTES;
}

/** The result of `call`. */
export function toolMessage(call: ModelCall, content: string, isError: boolean, files?: FileData[]): ToolMessage {
  const message: ToolMessage = {
    role: "tool",
    toolCallId: call.id,
    name: call.name,
    content: wellFormed(content),
    isError,
  };
  return files?.length ? { ...message, files: messageFiles(files) } : message;
}

/** Results are stored as they come. This puts them in the order of their calls: from `start` on, or the last turn's. */
export function sortResults(
  messages: ChatMessage[],
  start = messages.findLastIndex(({ role }) => role !== "tool"),
): void {
  for (let i = start; i < messages.length; i++) {
    const turn = messages[i];
    if (turn?.role !== "assistant" || !turn.toolCalls || turn.toolCalls.length < 2) continue;
    const places = new Map(turn.toolCalls.map((call, place) => [call.id, place]));
    const results: ToolMessage[] = [];
    for (let next = i + 1; messages[next]?.role === "tool"; next++) results.push(messages[next] as ToolMessage);
    results.sort((a, b) => (places.get(a.toolCallId) ?? 0) - (places.get(b.toolCallId) ?? 0));
    for (const result of results) messages[++i] = result;
  }
}

/** The calls of the last model turn that have no result yet. */
export function openCalls(messages: readonly ChatMessage[]): ModelCall[] {
  const answered = new Set<string>();
  for (let i = messages.length - 1; i >= 0; i--) {
    const message = messages[i];
    if (message?.role === "tool") answered.add(message.toolCallId);
    else if (message?.role === "assistant") return message.toolCalls?.filter(({ id }) => !answered.has(id)) ?? [];
    else break;
  }
  return [];
}
