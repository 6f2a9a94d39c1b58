import type { Pending } from "../core/pause.js";
import type { Room } from "../core/reservation.js";
import type { Scope } from "../core/scope.js";
import type { Caller } from "../core/tool.js";
import type { Artifact, Message, Task, TaskEvent } from "../protocols/a2a/model.js";
import type { Webhook } from "./push/webhook.js";
import type { TaskCounts } from "./stores/search.js";
import type { ListPlace, StoreQuery } from "./stores/store.js";
import type { ActionOptions } from "./trail.js";
import type { TaskTransitions } from "./transitions.js";

/** Who asks, and for how long they listen. */
export interface TaskRequest {
  /** Absent on a server with no `auth`, where all callers are one. */
  caller?: Caller | undefined;
  /** Anyone may call, so the callers that count as one are strangers to each other. */
  anonymous?: boolean | undefined;
  /** Stops the waiting when the caller hangs up, and never the task. The call then rejects with its reason. */
  scope?: Scope | undefined;
  /** Is asked for room on the heap before a large task is kept for this request. */
  room?: Room | undefined;
  /** What a new task starts with: a chat's log. */
  artifacts?: Artifact[] | undefined;
  /** The request's headers, read only for their trace context. */
  headers?: Record<string, unknown> | undefined;
  /** For a send: a webhook to add to its task. */
  webhook?: Webhook | undefined;
}

/** What a send answers with. */
export type SendResult = Extract<TaskEvent, { type: "task" | "message" }>;

/** Which of a caller's tasks to list. */
export interface TaskQuery extends Pick<StoreQuery, "contextId" | "state" | "after"> {
  pageSize: number;
  pageToken?: string | undefined;
  /** Gives the part of each task that is wanted, so that the rest is not held. */
  shown?: ((task: Task) => Task) | undefined;
}

/** Some of a caller's tasks, newest status first. A page of large tasks is shorter than was asked for. */
export interface TaskPage {
  tasks: Task[];
  /** Empty on the last page. */
  nextPageToken: string;
  totalSize: number;
}

/** An approval that a task waits for, as the operator sees it. */
export interface TaskApproval extends Pending {
  taskId: string;
  caller?: Caller | undefined;
}

/**
 * The tasks of one served agent. It knows nothing of HTTP or dialects. Tasks and events that it hands out must not be
 * changed. A request that is refused rejects with a `TaskError`.
 */
export interface TaskService {
  /** Opens the store and takes up unfinished work. The other methods wait for it by themselves. */
  ready(): Promise<void>;
  /** Whether tasks can be accepted now: the store answers, and `stop` was not called. */
  healthy(): Promise<boolean>;
  /**
   * Starts a task, or answers the question of the one that `message.taskId` names. Resolves once the task is stored,
   * or with `wait` once it has ended or paused.
   */
  send(message: Message, wait: boolean, request: TaskRequest): Promise<SendResult>;
  /** As `send`, giving one message, or the task and then its updates. Resolves after the update that settles it. */
  stream(message: Message, onEvent: (event: TaskEvent) => void, request: TaskRequest): Promise<void>;
  /** Gives the task as it is, then its updates. Resolves after an update that settles it. */
  subscribe(id: string, onEvent: (event: TaskEvent) => void, request: TaskRequest): Promise<void>;
  get(id: string, request: TaskRequest): Promise<Task>;
  list(query: TaskQuery, request: TaskRequest): Promise<TaskPage>;
  cancel(id: string, request: TaskRequest): Promise<Task>;
  webhooks(id: string, request: TaskRequest): Promise<Webhook[]>;
  /** Adds a webhook to a task, or replaces the one that has its id. */
  setWebhook(id: string, webhook: Webhook, request: TaskRequest): Promise<void>;
  deleteWebhook(id: string, webhookId: string, request: TaskRequest): Promise<void>;
  /** For a chat: as `get`, with the task's log. */
  read(id: string, request: TaskRequest): Promise<Task>;
  /** For a chat: gives the task with its log, at the start and after each update. Resolves once it has settled. */
  watch(id: string, onChange: (task: Task) => void, request: TaskRequest): Promise<void>;
  /** For a chat: the `limit` tasks of a conversation that have changed last. */
  inConversation(contextId: string, limit: number, request: TaskRequest): Promise<ListPlace[]>;
  /** For the operator: the approvals that tasks wait for. */
  pending(): Promise<TaskApproval[]>;
  /**
   * For the operator: answers what a task waits for, with one answer for all of it, as `waitFor` would give, or with
   * answers by pending id. Resolves to the task once it has ended or paused again.
   */
  resume(id: string, answers: boolean | string | Record<string, unknown>, options?: ActionOptions): Promise<Task>;
  /** @internal How many tasks there are, on all nodes together. It reads no task. */
  counts(): Promise<TaskCounts>;
  /** @internal For the operator: runs `work` on the tasks of all callers, once the store is open. */
  operate<T>(work: (transitions: TaskTransitions) => Promise<T>): Promise<T>;
  /**
   * Accepts no more, gives running tasks `drainMs` to end, then stops them: with a durable store they are left for
   * the next process, and otherwise they fail. Every open call settles, and nothing stays running.
   */
  stop(drainMs: number): Promise<void>;
}
