// AG-UI: a run's input, its events and its interrupts.

import { asList, asObject, asText, type JsonObject, stringifyJson } from "../../core/json.js";
import type { Part } from "../../protocols/a2a/model.js";
import { textOf } from "../../protocols/a2a/parts.js";
import type { Chat } from "./chat.js";
import { badRequest, type ChatInput, readBytes, readId, readObjects, readPrompt, readText, readUrl } from "./input.js";
import {
  type AttachmentPiece,
  CALL_FAILED,
  type ChatReply,
  type ChatStatus,
  fileOf,
  type Piece,
  type ToolPiece,
} from "./replies.js";
import type { ChatProtocol } from "./stream.js";

const APPROVAL_SCHEMA = {
  type: "object",
  properties: { approved: { type: "boolean" }, reason: { type: "string" } },
  required: ["approved"],
};

function readPart(given: unknown): Part {
  const { type, text, source, metadata } = asObject(given);
  if (type === "text") return readText(text);
  const { type: kind, value, mimeType } = asObject(source);
  if (kind !== "data" && kind !== "url")
    throw badRequest('A part needs "text", or a "source" of the type data or url.');
  return (kind === "data" ? readBytes : readUrl)(value, mimeType, asObject(metadata).filename);
}

/** What a `RunAgentInput` asks for. Its tools, context and state are the browser's, and are not read. */
export function readRunInput(messages: JsonObject[], { resume, forwardedProps }: JsonObject): ChatInput {
  const approvals: ChatInput["approvals"] = new Map();
  for (const { interruptId, status, payload } of readObjects(resume ?? [], '"resume"')) {
    const { approved = payload, reason } = asObject(payload);
    approvals.set(readId(interruptId, '"interruptId"'), {
      approved: status === "resolved" && approved === true,
      reason: asText(reason),
    });
  }
  const prompt = readPrompt(messages, ({ content }) =>
    Array.isArray(content) ? content.map(readPart) : [readText(content)],
  );
  return { prompt, approvals, regenerate: asObject(forwardedProps).regenerate === true };
}

/** The message that holds a call's result, once it has one. */
function resultOf({ id, state, output = "" }: ToolPiece) {
  if (state === "running" || state === "asking") return undefined;
  const content = { done: output, failed: CALL_FAILED, denied: "The call was denied." }[state];
  return { id: `${id}:result`, role: "tool", toolCallId: id, content };
}

function promptContent(parts: Part[]): unknown {
  if (!parts.some(fileOf)) return textOf(parts);
  return parts.flatMap((part): JsonObject[] => {
    const file = fileOf(part);
    if (!file) return part.text === undefined ? [] : [{ type: "text", text: part.text }];
    const source = {
      type: part.raw === undefined ? "url" : "data",
      value: part.raw ?? part.url,
      mimeType: file.mediaType,
    };
    const type = /^(image|audio|video)\//.exec(file.mediaType)?.[1] ?? "document";
    return [{ type, source, metadata: { filename: file.filename } }];
  });
}

/** A reply and its prompt as AG-UI's messages. Each step is one message of the assistant. */
function messagesOf({ prompt, pieces }: ChatReply): JsonObject[] {
  const messages: JsonObject[] = [{ id: prompt.id, role: "user", content: promptContent(prompt.parts) }];
  let said: JsonObject | undefined;
  for (const piece of pieces) {
    if (piece.type !== "text" && piece.type !== "tool") continue;
    if (said?.id !== piece.step) {
      said = { id: piece.step, role: "assistant" };
      messages.push(said);
    }
    if (piece.type === "text") said.content = piece.text;
    else {
      const call = {
        id: piece.id,
        type: "function",
        function: { name: piece.name, arguments: stringifyJson(piece.args) },
      };
      said.toolCalls = [...asList(said.toolCalls), call];
      const result = resultOf(piece);
      if (result) messages.push(result);
    }
  }
  return messages;
}

const snapshotOf = (replies: ChatReply[]) => ({ type: "MESSAGES_SNAPSHOT", messages: replies.flatMap(messagesOf) });

/** One reply as the events of one run. */
export class AgUiRun implements ChatProtocol {
  readonly trailer = "";
  readonly #chat: Chat;
  readonly #ids: { threadId: string; runId: string };
  readonly #earlier: ChatReply[] | undefined;
  /** By id, the text of the assistant's messages as the client has it. */
  readonly #texts = new Map<string, string>();
  /** The arguments of the calls that it has, and the calls that it has the results of. */
  readonly #calls = new Map<unknown, unknown>();
  readonly #results = new Set<unknown>();

  /** `messages` are the client's. One that has none is first given `earlier`, the chat so far. */
  constructor(chat: Chat, runId: string, messages: JsonObject[], earlier?: ChatReply[]) {
    this.#chat = chat;
    this.#ids = { threadId: chat.id, runId };
    this.#earlier = earlier;
    for (const { id, role, content, toolCalls, toolCallId } of messages) {
      const text = role === "assistant" && asText(content);
      if (text && typeof id === "string") this.#texts.set(id, text);
      for (const call of asList(toolCalls).map(asObject)) this.#calls.set(call.id, asObject(call.function).arguments);
      if (role === "tool") this.#results.add(toolCallId);
    }
  }

  begin(reply: ChatReply | undefined): JsonObject[] {
    const started = { type: "RUN_STARTED", ...this.#ids };
    for (const id of this.#texts.keys()) if (!id.startsWith(`${reply?.id}:`)) this.#texts.delete(id);
    if (!this.#earlier || !reply) return [started];
    const earlier = this.#earlier.splice(0).filter(({ id }) => id !== reply.id);
    return [started, snapshotOf([...earlier, { ...reply, pieces: [] }])];
  }

  known(piece: Piece): string | undefined {
    if (piece.type === "text") return this.#texts.get(piece.id);
    if (piece.type !== "tool" || !this.#calls.has(piece.id)) return undefined;
    return this.#results.has(piece.id) ? piece.state : "running";
  }

  step = () => [];
  textStart = (messageId: string) => ({ type: "TEXT_MESSAGE_START", messageId, role: "assistant" });
  textEnd = (messageId: string) => ({ type: "TEXT_MESSAGE_END", messageId });
  status = (value: ChatStatus) => ({ type: "CUSTOM", name: "status", value });
  error = (message: string) => ({ type: "RUN_ERROR", message });

  textDelta(messageId: string, delta: string): JsonObject {
    this.#texts.set(messageId, (this.#texts.get(messageId) ?? "") + delta);
    return { type: "TEXT_MESSAGE_CONTENT", messageId, delta };
  }

  attachment(piece: AttachmentPiece): JsonObject {
    return { type: "CUSTOM", name: piece.type, value: piece.type === "file" ? piece.file : piece.data };
  }

  tool(piece: ToolPiece, isNew: boolean): JsonObject[] {
    const { id: toolCallId, step: parentMessageId, name: toolCallName, args, state } = piece;
    const delta = stringifyJson(args);
    const events: JsonObject[] = [];
    // The call may have been shown without its arguments, and whoever approves it must see them.
    if (isNew || (state === "asking" && delta !== this.#calls.get(toolCallId))) {
      this.#calls.set(toolCallId, delta);
      events.push(
        { type: "TOOL_CALL_START", toolCallId, toolCallName, parentMessageId },
        { type: "TOOL_CALL_ARGS", toolCallId, delta },
        { type: "TOOL_CALL_END", toolCallId },
      );
    }
    const result = resultOf(piece);
    if (result) events.push({ type: "TOOL_CALL_RESULT", messageId: result.id, toolCallId, content: result.content });
    return events;
  }

  async end(reply: ChatReply | undefined, canceled: boolean): Promise<JsonObject[]> {
    const pieces = reply?.pieces ?? [];
    const interrupts = pieces.flatMap((piece) => {
      if (piece.type !== "tool" || piece.state !== "asking") return [];
      const { id: toolCallId, name, args, approval } = piece;
      const message = `Allow the call of ${name}?`;
      return {
        id: approval?.id,
        reason: "tool_call",
        toolCallId,
        message,
        responseSchema: APPROVAL_SCHEMA,
        metadata: { name, args },
      };
    });
    const outcome =
      interrupts.length > 0 ? { type: "interrupt", interrupts } : { type: canceled ? "cancelled" : "success" };
    const finished = { type: "RUN_FINISHED", ...this.#ids, outcome };
    // Events cannot take back the words of a run that was cut off.
    const texts = new Map(pieces.map((piece) => [piece.id, piece.type === "text" && piece.text]));
    const isStale = [...this.#texts].some(([id, text]) => texts.get(id) !== text);
    return isStale ? [snapshotOf(await this.#chat.replies()), finished] : [finished];
  }
}
