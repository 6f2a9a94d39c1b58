// The AI SDK's UI messages and their stream, which `useChat` sends and reads.

import { asList, asObject, asText, type JsonObject, tryJson } from "../../core/json.js";
import type { Part } from "../../protocols/a2a/model.js";
import { badRequest, type ChatInput, readId, readPrompt, readText, readUrl } from "./input.js";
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

const TOOL_STATES = {
  running: "input-available",
  asking: "approval-requested",
  done: "output-available",
  failed: "output-error",
  denied: "output-denied",
} as const;

const partsIn = (message: JsonObject | undefined) => asList(message?.parts).map(asObject);

/** A result as data, where it is JSON. It is `null` where results are not shown. */
const outputOf = ({ output }: ToolPiece) => (output === undefined ? null : (tryJson(output) ?? output));

function readPart({ type, text, url, mediaType, filename, data }: JsonObject): Part {
  if (type === "text") return readText(text);
  if (type === "file") return readUrl(url, mediaType, filename);
  if (asText(type)?.startsWith("data-") && data !== undefined) return { data };
  throw badRequest("A user's message may have text, file and data parts.");
}

/** What a request of `useChat` asks for. */
export function readUiRequest(messages: JsonObject[], trigger: unknown): ChatInput {
  const approvals: ChatInput["approvals"] = new Map();
  for (const { state, approval } of messages.flatMap(partsIn)) {
    const { id, approved, reason } = asObject(approval);
    if (state === "approval-responded")
      approvals.set(readId(id, "An approval's id"), { approved: approved === true, reason: asText(reason) });
  }
  const prompt = readPrompt(messages, (message) => partsIn(message).map(readPart));
  if (!prompt && messages.at(-1)?.role !== "assistant")
    throw badRequest('"messages" must end in a message of the user.');
  return { prompt, approvals, regenerate: trigger === "regenerate-message" };
}

function attachmentOf(piece: AttachmentPiece): JsonObject {
  if (piece.type === "data") return { type: "data-result", id: piece.id, data: piece.data };
  return { type: "file", url: piece.file.url, mediaType: piece.file.mediaType };
}

function uiPart(piece: Piece): JsonObject {
  if (piece.type === "text") return { type: "text", text: piece.text, state: "done" };
  if (piece.type !== "tool") return attachmentOf(piece);
  const { id: toolCallId, name, args: input, state, approval } = piece;
  // A call that is still running has no state in which it could keep its approval.
  const isAnswered = approval?.approved !== undefined && state !== "running";
  return {
    type: `tool-${name}`,
    toolCallId,
    state: TOOL_STATES[state],
    input,
    output: state === "done" ? outputOf(piece) : undefined,
    errorText: state === "failed" ? CALL_FAILED : undefined,
    approval: state === "asking" || isAnswered ? approval : undefined,
    providerExecuted: true,
  };
}

/** A reply and its prompt as `UIMessage`s. */
export function uiMessages({ id, taskId, prompt, pieces, status, error }: ChatReply): JsonObject[] {
  const asked = prompt.parts.map((part) => {
    const file = fileOf(part);
    if (file) return { type: "file", ...file };
    return part.text === undefined ? { type: "data-input", data: part.data } : { type: "text", text: part.text };
  });
  const parts = pieces.flatMap((piece, i) =>
    piece.step === pieces[i - 1]?.step ? [uiPart(piece)] : [{ type: "step-start" }, uiPart(piece)],
  );
  return [
    { id: prompt.id, role: "user", parts: asked },
    { id, role: "assistant", metadata: { taskId, ...status, error }, parts },
  ];
}

/** One reply as a UI message stream. */
export class UiMessageStream implements ChatProtocol {
  readonly trailer = "data: [DONE]\n\n";
  readonly #messages: JsonObject[];
  /** The client's own parts of the reply, until each is matched with a piece. */
  #had: JsonObject[] = [];
  #step: string | undefined;
  #isStepOpen = false;

  /** After an approval, the client adds to the one of its `messages` that is the reply. Otherwise it starts afresh. */
  constructor(messages: JsonObject[] = []) {
    this.#messages = messages;
  }

  begin(reply: ChatReply | undefined): JsonObject[] {
    this.#had = partsIn(this.#messages.findLast(({ id }) => id === reply?.id));
    this.#messages.length = 0;
    return [{ type: "start", messageId: reply?.id, messageMetadata: reply && { taskId: reply.taskId } }];
  }

  known(piece: Piece): string | undefined {
    const at = this.#had.findIndex((part) => {
      if (piece.type === "text")
        return part.type === "text" && typeof part.text === "string" && piece.text.startsWith(part.text);
      return piece.type === "file" ? part.url === piece.file.url : (part.toolCallId ?? part.id) === piece.id;
    });
    const [part] = at < 0 ? [] : this.#had.splice(at, 1);
    if (!part) return undefined;
    this.#step = piece.step;
    // A call's state is sent again, which only replaces the one that the client has.
    return piece.type === "text" ? String(part.text) : "";
  }

  step(step: string): JsonObject[] {
    if (step === this.#step) return [];
    const events = [...this.#finishStep(), { type: "start-step" }];
    this.#step = step;
    this.#isStepOpen = true;
    return events;
  }

  textStart = (id: string) => ({ type: "text-start", id });
  textDelta = (id: string, delta: string) => ({ type: "text-delta", id, delta });
  textEnd = (id: string) => ({ type: "text-end", id });
  attachment = attachmentOf;
  status = (messageMetadata: ChatStatus) => ({ type: "message-metadata", messageMetadata });
  error = (errorText: string) => ({ type: "error", errorText });

  tool(piece: ToolPiece, isNew: boolean): JsonObject[] {
    const { id: toolCallId, name: toolName, args: input, state, approval } = piece;
    const events: JsonObject[] = [];
    // The call may have been shown without its arguments, and whoever approves it must see them.
    // `providerExecuted` keeps the page's `onToolCall` from running it too.
    if (isNew || (state === "asking" && piece.step === this.#step))
      events.push({ type: "tool-input-available", toolCallId, toolName, input, providerExecuted: true });
    if (state === "asking") events.push({ type: "tool-approval-request", toolCallId, approvalId: approval?.id });
    if (state === "done") events.push({ type: "tool-output-available", toolCallId, output: outputOf(piece) });
    if (state === "failed") events.push({ type: "tool-output-error", toolCallId, errorText: CALL_FAILED });
    if (state === "denied") events.push({ type: "tool-output-denied", toolCallId });
    return events;
  }

  end(reply: ChatReply | undefined, canceled: boolean): JsonObject[] {
    const finishReason = reply?.pieces.some((piece) => piece.type === "tool" && piece.state === "asking")
      ? "tool-calls"
      : "stop";
    return [...this.#finishStep(), canceled ? { type: "abort" } : { type: "finish", finishReason }];
  }

  #finishStep(): JsonObject[] {
    return this.#isStepOpen ? [{ type: "finish-step" }] : [];
  }
}
