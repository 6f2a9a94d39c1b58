import type { TaskState } from "../client/task-state.js";
import { asText, type JsonSchema } from "../core/json.js";
import type { Pending } from "../core/pause.js";
import type { Conversation } from "../loop/conversations/store.js";
import type { ChatMessage } from "../loop/messages.js";
import type { RunResult } from "../loop/result.js";
import type { Message, Part, TaskStatus, TaskUpdate } from "../protocols/a2a/model.js";
import { type StoredTask, timestamp } from "./stores/store.js";

/** Where a conversation stood when a run in it paused, or `copy` for a run that is in a fork of it already. */
export type ConversationPosition = { length: number; state: unknown } | "copy";

/** A conversation as it stood when a run in it paused. */
export type ConversationSnapshot = Pick<Conversation, "messages" | "state">;

/** By pending id, what the arguments of an approval must fit. The operator's node may not have the tool. */
type InputSchemas = Record<string, unknown> | undefined;

/** What a paused task asked, by who asked it. It stays with the task for the run that takes the answer. */
export type TaskQuestion =
  | { by: "routing" }
  | { by: "input" }
  | {
      by: "code";
      state?: unknown;
      schema?: JsonSchema | undefined;
      parts: Part[];
      url?: string | undefined;
      /** What the operator put in place of the skill's input. */
      editedArgs?: unknown;
    }
  | { by: "approval"; pending: Pending[]; asked: string | undefined; inputSchemas?: InputSchemas }
  | {
      by: "loop";
      pending: Pending[];
      /** The id of the item that the caller was asked. */
      asked: string | undefined;
      inputSchemas?: InputSchemas;
      mark: ConversationPosition;
      /** The conversation itself, where the store keeps tasks and nothing else. */
      carried?: ConversationSnapshot | undefined;
    };

/** What the loop asked, or the approval that a skill's code waits for. */
export type PendingQuestion = Extract<TaskQuestion, { pending: Pending[] }>;

/** What the loop asked. */
export type LoopQuestion = Extract<TaskQuestion, { by: "loop" }>;

/** A wait for a provider or a peer that is away. Times are in milliseconds since 1970. */
export interface Outage {
  since: number;
  retryAt: number;
  /** The length of the conversation. Once that has grown, the outage is another one. */
  messages: number;
}

/** Where a task's run stands: the `work` of a stored task. */
export interface TaskCheckpoint {
  skill?: string | undefined;
  /** Where in the history the skill's input is. Default: the first message. */
  inputAt?: number | undefined;
  question?: TaskQuestion | undefined;
  /** Set where the operator answered, and not the caller. */
  answers?: Record<string, unknown> | undefined;
  outage?: Outage | undefined;
  /** Set where an operator has retried the task. */
  retried?: boolean | undefined;
  /** The trace context of the request that made it runnable. */
  trace?: Record<string, unknown> | undefined;
}

/** How a run ended. */
export interface TaskOutcome {
  state: TaskState;
  /** The status message. */
  parts?: Part[] | undefined;
  metadata?: Record<string, unknown> | undefined;
  /** The status message is the whole reply. */
  direct?: boolean | undefined;
  /** Set where the task pauses. */
  question?: TaskQuestion | undefined;
  /** Set where it pauses until a time, and needs no answer. */
  outage?: Outage | undefined;
  result?: RunResult | undefined;
  error?: unknown;
  /** What the loop has stored of the task, where it failed or where its conversation ends with the process. */
  turns?: readonly ChatMessage[] | undefined;
  /** It failed, and to run it again may repeat something that took effect. */
  unsafe?: boolean | undefined;
}

/** The status message's `metadata.waitingFor` while a task waits for a provider or a peer. */
export const OUTAGE = "outage";

/** A task's checkpoint, which is empty before its first run. */
export const checkpointOf = (task: StoredTask): TaskCheckpoint => (task.work ?? {}) as TaskCheckpoint;

/** The skill that does a task. Of one that an earlier version stored, it is known only until that ends. */
export const skillOf = (task: StoredTask): string | undefined => task.skill ?? checkpointOf(task).skill;

/** The skill that a caller's message asks for. */
export const namedSkill = (message: Message | undefined) =>
  asText(message?.metadata?.skillId) ?? asText(message?.metadata?.skill_id);

/** A failure, with what the caller is told and what `onTask` is. */
export function failure(text: string, error: unknown, result?: RunResult): TaskOutcome {
  return { state: "failed", parts: [{ text }], error, result };
}

/** A pause on a question to the caller. Our client reads `schema` and `url` from the message's metadata. */
export function asking(
  question: TaskQuestion,
  parts: Part[],
  { schema, url }: Pick<Pending, "schema" | "url">,
): TaskOutcome {
  const metadata = schema === undefined && url === undefined ? undefined : { schema, url };
  return { state: url === undefined ? "input-required" : "auth-required", parts, metadata, question };
}

/** A change of status. A message with no `taskId` is a direct reply. */
export function statusUpdate(
  { id: taskId, contextId }: Pick<StoredTask, "id" | "contextId">,
  { state, parts, metadata, direct }: TaskOutcome,
): TaskUpdate & { type: "status" } {
  const status: TaskStatus = { state, timestamp: timestamp() };
  if (parts) {
    const message: Message = { messageId: crypto.randomUUID(), role: "agent", parts, contextId };
    if (!direct) message.taskId = taskId;
    if (metadata) message.metadata = metadata;
    status.message = message;
  }
  return { type: "status", taskId, contextId, status };
}

/** The message that stands in place of a task, where its run gave a direct reply. */
export function directReply({ state, message }: TaskStatus): Message | undefined {
  return state === "completed" && message?.taskId === undefined ? message : undefined;
}
