import type { TaskState } from "../../client/task-state.js";
import { ToolnexusError } from "../../core/errors.js";
import type { Caller } from "../../core/tool.js";
import type { Usage } from "../../core/usage.js";
import type { ConversationStore } from "../../loop/conversations/store.js";
import type { ChatMessage } from "../../loop/messages.js";
import { isFinal, type Task } from "../../protocols/a2a/model.js";
import type { PushState } from "./push-state.js";
import type { OperatorLogs, SearchMatches, StateCounts, TaskSearch } from "./search.js";

/** The version of the form in which tasks are stored. */
export const FORMAT = 1;

/** One day, in milliseconds. */
export const DAY = 86_400_000;

/** The default `maxBytes` of the file store and of Redis. */
export const MAX_DURABLE_BYTES = 8 * 2 ** 30;

/** A task with what is needed to go on with it. All of it is plain JSON, and a store keeps all of it. */
export interface StoredTask extends Task {
  format: number;
  /** How many times it has been written. */
  revision: number;
  contextId: string;
  /** Whose it is. Absent on a server with no `auth`. */
  caller?: Caller | undefined;
  /** The skill that does it, once that is settled. */
  skill?: string | undefined;
  /** In milliseconds since 1970. */
  createdAt?: number | undefined;
  /** Who did what to it and when, and why it failed. */
  trail?: unknown[] | undefined;
  /** The tokens that the loop had used for it when it last paused or ended. */
  usage?: Usage | undefined;
  /** Set once it has failed: where a retry goes on from. */
  retry?: unknown;
  /** Its turns, once it has ended in a store that keeps no conversations. */
  turns?: readonly ChatMessage[] | undefined;
  /** Marks a row that is no task: what is left of a deleted one, or a log of the operator's. */
  placeholder?: boolean | undefined;
  /** How many runs have begun on its latest message. Any but the last was cut off. */
  starts?: number | undefined;
  /** Set while it waits for an answer: the time at which it stops waiting, in milliseconds since 1970. */
  pausedUntil?: number | undefined;
  /** Set while it waits for an approval. */
  held?: boolean | undefined;
  /** Set from its end until `onTask` has finished with that. */
  undelivered?: boolean | undefined;
  /** Its webhooks, encrypted, and the `notices` that they have yet to be sent. */
  push?: PushState | undefined;
  /** Where its run stands. */
  work?: unknown;
}

/** Which of a caller's tasks to list. */
export interface StoreQuery {
  contextId?: string | undefined;
  state?: TaskState | undefined;
  /** Only tasks whose status changed at or after this time, in milliseconds since 1970. */
  after?: number | undefined;
  /** Only tasks that come after this one in the list's order. */
  cursor?: ListPlace | undefined;
  limit: number;
}

/** A place in a list of tasks, which runs from the newest status to the oldest, and then from the highest id. */
export interface ListPlace {
  at: number;
  id: string;
}

/** The tasks that a query found. `total` ignores its `cursor` and `limit`. */
export interface TaskMatches {
  places: ListPlace[];
  total: number;
}

/**
 * Where one process keeps its tasks. `get` and `save` are enough to start with: in place of a member that is left
 * out, the server remembers in memory what it has saved since it started.
 */
export interface TaskStore {
  /** @internal What paused tasks may hold together, where the store does not refuse more by itself. */
  readonly maxPausedBytes?: number;
  get(id: string): Promise<StoredTask | undefined>;
  /** Replaces the task with this id. Once it resolves, the task counts as safe. Nothing changes `task` afterwards. */
  save(task: StoredTask): Promise<void>;
  /** The tasks of the caller with the id `owner`, which is empty on a server with no `auth`. */
  list?(owner: string, query: StoreQuery): Promise<TaskMatches>;
  /** The ids of the callers that have tasks. With `list`, it lets the operator list those from before a restart. */
  callers?(): Promise<string[]>;
  /** Deletes a task, for the operator. Default: a placeholder is saved over it. */
  delete?(id: string): Promise<void>;
  /** @internal The tasks of all callers. A store that has this has every other list too, and `conversations`. */
  search?(query: TaskSearch): Promise<SearchMatches>;
  /** @internal */
  counts?(): Promise<StateCounts>;
  /** @internal */
  readonly logs?: OperatorLogs;
  /** The id of the task of `owner` whose first message has this id. */
  findByMessage?(owner: string, messageId: string): Promise<string | undefined>;
  /** The tasks that have not ended, oldest first. Read once, at the start. A generator need not hold them all. */
  unfinished?(): Promise<StoredTask[]> | AsyncIterable<StoredTask>;
  /** @internal In place of `unfinished`, for a store whose callers expect a list from that. */
  eachUnfinished?(): AsyncIterable<StoredTask> | Iterable<StoredTask>;
  /** The ids of the tasks that have `undelivered` set. Read once, at the start. */
  undelivered?(): Promise<string[]>;
  /** Clears a task's `undelivered`. Default: the task is saved again without it. */
  markDelivered?(id: string): Promise<void>;
  /** The ids of the ended tasks that have any `push.notices`. Read once, at the start. */
  unnotified?(): Promise<string[]>;
  /** The loop's conversations and progress. */
  readonly conversations?: ConversationStore;
  /** `false` where tasks end with the process. Default: true. */
  readonly durable?: boolean;
  /** Called before a server uses the store. */
  open?(): Promise<void>;
  /** Called when that server has stopped. */
  close?(): Promise<void>;
}

/** The id of a task's or a request's caller, which is empty where there is none. */
export function ownerOf({ caller }: { caller?: Caller | undefined }): string {
  return caller?.id ?? "";
}

/** A name that a caller chose, made distinct from the same name of any other caller. */
export function ownedKey(owner: string, name: string): string {
  return `${owner.length}:${owner}:${name}`;
}

/** The caller in a key that `ownedKey` made. */
export function ownerIn(key: string): string {
  const start = key.indexOf(":") + 1;
  return key.slice(start, start + Number.parseInt(key, 10));
}

/** The key of a task's conversation. */
export function conversationKey(task: StoredTask): string {
  return ownedKey(ownerOf(task), task.contextId);
}

/** The key of the message that started a task. */
export function messageKey(task: StoredTask): string {
  return ownedKey(ownerOf(task), task.history[0]?.messageId ?? task.id);
}

let stampedAt = 0;
let stamp = "";

/** The time, as A2A writes it. Formatting costs more than the rest of a status, so it is done once a millisecond. */
export function timestamp(): string {
  const now = Date.now();
  if (now !== stampedAt) {
    stampedAt = now;
    stamp = new Date(now).toISOString();
  }
  return stamp;
}

/** When a task's status last changed, in milliseconds since 1970. */
export function changedAt({ status }: Task): number {
  return (status.timestamp === stamp ? stampedAt : Date.parse(status.timestamp ?? "")) || Date.now();
}

/** Whether a task is running or waits for its turn. */
export function isRunnable(task: StoredTask): boolean {
  return task.pausedUntil === undefined && !isFinal(task.status.state);
}

/** The order of a list of tasks. */
export function newestFirst(a: ListPlace, b: ListPlace): number {
  if (a.at !== b.at) return b.at - a.at;
  if (a.id === b.id) return 0;
  return a.id < b.id ? 1 : -1;
}

/** The order of the inbox. */
export const oldestFirst = (a: ListPlace, b: ListPlace): number => newestFirst(b, a);

/** A copy that later updates to `task` do not reach. */
export function snapshot(task: StoredTask): StoredTask {
  // Every key is named, in one order, since spreading objects of many shapes is several times slower.
  const { format, revision, id, contextId, caller, status, history, starts, pausedUntil, held, work } = task;
  const { skill, createdAt, trail, usage, retry, turns } = task;
  const artifacts = task.artifacts.map((artifact) => ({ ...artifact, parts: [...artifact.parts] }));
  return {
    format,
    revision,
    id,
    contextId,
    caller,
    status,
    artifacts,
    history,
    starts,
    pausedUntil,
    held,
    work,
    skill,
    createdAt,
    trail,
    usage,
    retry,
    turns,
  };
}

/** The next revision of a task, to be changed before it is stored. It is not `undelivered`. */
export function revise(task: StoredTask): StoredTask {
  const next = snapshot(task);
  next.revision++;
  return next;
}

/** Throws where `what` was stored in a later form than this version reads. */
export function checkFormat(format: number, what: string): void {
  if (!(format > FORMAT)) return;
  const advice = "Upgrade toolnexus-gen, or use another store.";
  throw new ToolnexusError("store", `${what} has format ${format}, and this version reads ${FORMAT}. ${advice}`);
}
