// A task as a chat shows it, in no protocol's words. It is made from the task alone, so any node gives the same.

import { asText } from "../../core/json.js";
import { safeMediaType } from "../../loop/messages.js";
import { isFinal, isPaused, type Message, type Part, type Task } from "../../protocols/a2a/model.js";
import { textOf } from "../../protocols/a2a/parts.js";
import {
  approvalsAsked,
  approvalsGiven,
  CHAT_LOG,
  type ChatEntry,
  entriesOf,
  type UserApproval,
} from "../../tasks/chat/log.js";
import { ANSWER } from "../../tasks/writer.js";
import type { ChatPrompt } from "./input.js";

/** What each piece of a reply has. Its `id` stays the same as the task goes on. */
interface Placed {
  id: string;
  /** The model's turn that it belongs to, or what else sets it apart. */
  step: string;
}

/** A tool call. While it is `asking`, it waits for the user's approval. */
export interface ToolPiece extends Placed {
  type: "tool";
  name: string;
  args: unknown;
  state: "running" | "asking" | "done" | "failed" | "denied";
  output?: string | undefined;
  approval?: ({ id: string } & Partial<UserApproval>) | undefined;
}

/** Text, which only grows unless its run starts again. */
export type TextPiece = Placed & { type: "text"; text: string };

/** A file or data that a skill gave. */
export type AttachmentPiece = Placed & ({ type: "file"; file: ChatFile } | { type: "data"; data: unknown });

/** One piece of a reply. */
export type Piece = TextPiece | ToolPiece | AttachmentPiece;

/** A file, whose bytes are a `data:` URL. */
export interface ChatFile {
  url: string;
  mediaType: string;
  filename: string | undefined;
}

/** What a task is doing, while it is not writing. */
export interface ChatStatus {
  status: string | null;
  waitingFor: string | null;
}

/** What the agent has said to one message of the user. A task has one more for each question that it asks. */
export interface ChatReply {
  id: string;
  taskId: string;
  prompt: ChatPrompt;
  pieces: Piece[];
  status: ChatStatus;
  /** Why the task failed, as far as its caller may know. */
  error?: string | undefined;
}

/** What is shown of a call that failed. Its own words are the operator's to read. */
export const CALL_FAILED = "The call failed, or did not finish.";

/** The status of a reply with nothing to tell. */
const IDLE: ChatStatus = { status: null, waitingFor: null };

/** A part's file, if it is one. */
export function fileOf({ raw, url, mediaType: declared, filename }: Part): ChatFile | undefined {
  const mediaType = safeMediaType(declared);
  const address = raw === undefined ? url : `data:${mediaType};base64,${raw}`;
  return address === undefined ? undefined : { url: address, mediaType, filename };
}

/** Builds a task's replies, from its oldest message on. */
class ReplyBuilder {
  readonly replies: ChatReply[] = [];
  /** By the ids of their calls and approvals. */
  readonly tools = new Map<string, ToolPiece>();
  turns = 0;

  get reply(): ChatReply {
    return this.replies.at(-1) as ChatReply;
  }

  begin(taskId: string, { messageId, metadata, parts }: Message): void {
    const id = this.replies.length === 0 ? taskId : `${taskId}:${this.replies.length}`;
    const prompt = { id: asText(metadata?.chatMessageId) ?? messageId, parts };
    this.replies.push({ id, taskId, prompt, pieces: [], status: IDLE });
  }

  addParts(name: string, parts: Part[], separator = ""): void {
    const { id: replyId, pieces } = this.reply;
    const step = `${replyId}:${name}`;
    const text = textOf(parts, separator);
    if (text) pieces.push({ type: "text", id: step, step, text });
    parts.forEach((part, i) => {
      const [file, id] = [fileOf(part), `${step}:${i}`];
      if (file) pieces.push({ type: "file", id, step, file });
      else if (part.data !== undefined) pieces.push({ type: "data", id, step, data: part.data });
    });
  }

  /** Adds a question, with where to sign in, or a task's last words. */
  addMessage(message: Message): void {
    if (approvalsAsked(message).length > 0) return;
    const url = asText(message.metadata?.url);
    this.addParts(message.messageId, url ? [...message.parts, { text: url }] : message.parts, "\n");
  }

  addEntry(entry: ChatEntry): void {
    if (entry.type === "turn") this.addParts(`turn-${++this.turns}`, [{ text: entry.text }]);
    else if (entry.type === "call") this.#addTool(entry, `turn-${this.turns}`);
    else if (entry.type === "approval") {
      const call = this.tools.get(entry.callId ?? "");
      const tool = call && this.reply.pieces.includes(call) ? call : this.#addTool(entry, `approval-${entry.at}`);
      this.tools.set(entry.id, Object.assign(tool, { args: entry.args, approval: { id: entry.id } }));
    } else if (entry.type === "result") {
      const tool = this.tools.get(entry.id);
      if (tool?.state === "running")
        Object.assign(tool, { state: entry.isError ? "failed" : "done", output: entry.output });
    }
  }

  addAnswers(given: Record<string, UserApproval>): void {
    for (const [id, answer] of Object.entries(given)) {
      const tool = this.tools.get(id);
      if (tool) Object.assign(tool, { approval: { id, ...answer }, state: answer.approved ? "running" : "denied" });
    }
  }

  #addTool({ id, name, args = {} }: { id: string; name: string; args: unknown }, step: string): ToolPiece {
    const { id: replyId, pieces } = this.reply;
    const tool: ToolPiece = {
      type: "tool",
      id: `${replyId}:${id}`,
      step: `${replyId}:${step}`,
      name,
      args,
      state: "running",
    };
    pieces.push(tool);
    this.tools.set(id, tool);
    return tool;
  }
}

/** How many messages a task had when a skill last sent an artifact, where the log or the artifact's id tells. */
function sentAt(entries: ChatEntry[]): (artifactId: string) => number {
  const noted = new Map(entries.flatMap((entry) => (entry.type === "artifact" ? [[entry.id, entry.at]] : [])));
  return (artifactId) => noted.get(artifactId) ?? Number(/^artifact-(\d+)-\d+$/.exec(artifactId)?.[1]);
}

/** A task's replies, oldest first. */
export function repliesOf(task: Task): ChatReply[] {
  const { history, status } = task;
  const built = new ReplyBuilder();
  const entries = entriesOf(task);
  const artifacts = task.artifacts.filter(({ artifactId }) => artifactId !== CHAT_LOG && artifactId !== ANSWER);
  const timeOf = sentAt(entries);
  let next = 0;
  history.forEach((message, i) => {
    const before = history[i - 1];
    if (i > 0 && message.role === "agent") built.addMessage(message);
    else if (approvalsAsked(before).length > 0) built.addAnswers(approvalsGiven(before, message));
    else built.begin(task.id, message);
    while (entries[next]?.at === i + 1) built.addEntry(entries[next++] as ChatEntry);
    for (const { artifactId, parts } of artifacts) {
      if ((timeOf(artifactId) || history.length) === i + 1) built.addParts(artifactId, parts);
    }
  });
  if (built.replies.length === 0) return [];

  const { state, message } = status;
  const answer = task.artifacts.find(({ artifactId }) => artifactId === ANSWER);
  // It has the name that it keeps if it turns out not to be the last turn.
  if (answer) built.addParts(`turn-${built.turns + 1}`, answer.parts);
  if (state === "failed") built.reply.error = textOf(message?.parts) || "The task failed.";
  else if (message && (isFinal(state) || isPaused(state))) built.addMessage(message);
  else
    built.reply.status = {
      status: textOf(message?.parts) || null,
      waitingFor: asText(message?.metadata?.waitingFor) ?? null,
    };
  const asked = approvalsAsked(message);
  for (const [id, tool] of built.tools) {
    if (asked.includes(id)) Object.assign(tool, { state: "asking", approval: { id } });
    else if (isFinal(state) && tool.state === "running") tool.state = state === "completed" ? "done" : "failed";
  }
  return built.replies;
}
