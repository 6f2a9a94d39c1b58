import type { Part } from "../../client/part.js";
import type { TaskState } from "../../client/task-state.js";

export type { Part };

/** One turn of a conversation. */
export interface Message {
  /** Empty where a peer left it out. */
  messageId: string;
  role: "user" | "agent";
  parts: Part[];
  contextId?: string | undefined;
  taskId?: string | undefined;
  metadata?: Record<string, unknown> | undefined;
  extensions?: string[] | undefined;
  referenceTaskIds?: string[] | undefined;
}

/** One result of a task. */
export interface Artifact {
  artifactId: string;
  parts: Part[];
  name?: string | undefined;
  description?: string | undefined;
  metadata?: Record<string, unknown> | undefined;
}

/** A state, and what the agent said with it. */
export interface TaskStatus {
  state: TaskState;
  message?: Message | undefined;
  /** ISO 8601, in UTC. */
  timestamp?: string | undefined;
}

/** An A2A task, in one shape for every dialect. */
export interface Task {
  id: string;
  contextId?: string | undefined;
  status: TaskStatus;
  artifacts: Artifact[];
  history: Message[];
  metadata?: Record<string, unknown> | undefined;
}

/** A change to a task. */
export type TaskUpdate = { taskId: string; contextId?: string | undefined } & (
  | { type: "status"; status: TaskStatus }
  | { type: "artifact"; artifact: Artifact; append: boolean; lastChunk: boolean }
);

/** What a send answers with, or a stream carries. */
export type TaskEvent = { type: "task"; task: Task } | { type: "message"; message: Message } | TaskUpdate;

/** Whether a task has ended. */
export function isFinal(state: TaskState): boolean {
  return state === "completed" || state === "failed" || state === "canceled" || state === "rejected";
}

/** Whether a task waits for its caller. */
export function isPaused(state: TaskState): boolean {
  return state === "input-required" || state === "auth-required";
}

/** Whether a task has ended or waits for its caller: nothing more happens by itself. */
export function isSettled(state: TaskState): boolean {
  return isFinal(state) || isPaused(state);
}

const positions = new WeakMap<Artifact[], Map<string, number>>();
const SEARCHED = 8;

/** Where an artifact stands in its list. A long list gets an index, so that many updates stay linear. */
function positionOf(artifacts: Artifact[], id: string): number {
  if (artifacts.length <= SEARCHED) return artifacts.findIndex((artifact) => artifact.artifactId === id);
  const index = positions.get(artifacts) ?? new Map<string, number>();
  positions.set(artifacts, index);
  for (let i = index.size; i < artifacts.length; i++) index.set((artifacts[i] as Artifact).artifactId, i);
  return index.get(id) ?? -1;
}

/** Applies a change to `task`, in place. Appended text joins the text before it, and `update` is left as it is. */
export function applyUpdate(task: Task, update: TaskUpdate): void {
  if (update.type === "status") {
    task.status = update.status;
    return;
  }
  const { artifacts } = task;
  const position = positionOf(artifacts, update.artifact.artifactId);
  const known = artifacts[position];
  if (!known || !update.append) {
    artifacts[known ? position : artifacts.length] = { ...update.artifact, parts: [...update.artifact.parts] };
    return;
  }
  const { parts, name, description, metadata } = update.artifact;
  if (name !== undefined) known.name = name;
  if (description !== undefined) known.description = description;
  if (metadata) known.metadata = { ...known.metadata, ...metadata };
  for (const part of parts) {
    const last = known.parts.at(-1);
    const isPlain = !part.metadata && !last?.metadata;
    if (last?.text !== undefined && part.text !== undefined && isPlain && last.mediaType === part.mediaType) {
      known.parts[known.parts.length - 1] = { ...last, text: last.text + part.text };
    } else known.parts.push(part);
  }
}

/** The JSON-RPC codes of A2A's errors, by the `reason` that version 1.0 gives them. */
export const ERROR_CODES = {
  TASK_NOT_FOUND: -32001,
  TASK_NOT_CANCELABLE: -32002,
  PUSH_NOTIFICATION_NOT_SUPPORTED: -32003,
  UNSUPPORTED_OPERATION: -32004,
  CONTENT_TYPE_NOT_SUPPORTED: -32005,
  INVALID_AGENT_RESPONSE: -32006,
  EXTENDED_AGENT_CARD_NOT_CONFIGURED: -32007,
  EXTENSION_SUPPORT_REQUIRED: -32008,
  VERSION_NOT_SUPPORTED: -32009,
} as const;

/** The card extension that carries skills' schemas, as `params.skills[id].inputSchema` and `.outputSchema`. */
export const TYPED_SKILLS = "urn:toolnexus:a2a:typed-skills:v1";

/** The id of the one skill on the card of an agent of ours that has none of its own. */
export const ANY_TASK = "send";

/** AdCP's extension, under which a call is one data part, `{ skill, input }`. */
export const ADCP = "https://adcontextprotocol.org/extensions/adcp/v3";

/** The key of a status message's metadata that has a `ToolActivity`. */
export const TOOL_ACTIVITY = "toolActivity";

/** The status message's `metadata.waitingFor` while a task waits for the operator. */
export const APPROVAL = "approval";
