import type { TaskState } from "../client/task-state.js";
import type { Meter } from "../core/meter.js";
import type { OptionTable } from "../core/options.js";
import type { Caller } from "../core/tool.js";
import type { Usage } from "../core/usage.js";
import type { LlmClient } from "../loop/client.js";
import type { RunResult } from "../loop/result.js";
import type { Task } from "../protocols/a2a/model.js";
import type { TaskHandler } from "./context.js";
import type { PerCallerLimits, StoreOption } from "./stores/backend.js";

/** What an agent with no name is called. */
export const DEFAULT_NAME = "toolnexus-agent";

/** What callers see of the loop's tool calls. `true` shows every tool's name and progress. */
export type ShowTools =
  | boolean
  | {
      /** The tools to show, by name or glob. Default: all. */
      only?: string[] | undefined;
      /** Shows their arguments too. */
      args?: boolean | undefined;
      /** Shows their results too, but never the text of a failure. */
      results?: boolean | undefined;
    };

/** What the user of a chat sees, and may approve. Each default is that of the `a2a` profile. */
export interface ChatProfile {
  /** What the chat shows of the loop's tool calls. */
  showTools?: ShowTools | undefined;
  /** Lets the user approve calls: of all tools, or of these, by name or glob. The rest are the operator's to approve. */
  delegateApprovals?: boolean | string[] | undefined;
}

/** The part of the `a2a` profile that says how tasks are run and kept. */
export interface TaskOptions {
  /** The skills to serve. Default: all. */
  skills?: string[] | undefined;
  /** The tools that the loop may use, by name or glob. Default: all but the built-in ones. */
  tools?: string[] | undefined;
  /** What a task's stream shows of the loop's tool calls. Default: nothing. */
  showTools?: ShowTools | undefined;
  /** `"memory"` (the default), `"file:<dir>"`, a `redis://` URL, or a store. */
  store?: StoreOption | undefined;
  /** With a shared store: whether this node only accepts tasks, only works on them, or does both (the default). */
  role?: "accept" | "work" | "both" | undefined;
  /** How many tasks this process runs at once. Default: 256. */
  concurrency?: number | undefined;
  /** How many more may wait for their turn. Default: 10,000. */
  maxQueued?: number | undefined;
  /** The bytes that queued and running tasks may hold. Default: 256 MiB, or the memory store's `maxBytes`. */
  maxQueuedBytes?: number | undefined;
  /** Each caller's share of the running slots, the queue, the memory and the rate. */
  perCaller?: PerCallerLimits | undefined;
  /** How many may wait for an answer before new tasks are refused. Default: 100,000, or less on a small heap. */
  maxPaused?: number | undefined;
  /** How many milliseconds a task waits for an answer before it fails. Default: 7 days. */
  pauseTimeout?: number | undefined;
  /** Encrypts callers' secret claims in the store, so that every process with this key has them. `${VAR}` expands. */
  claimsKey?: string | undefined;
  /** Does every task, in place of skills and the loop. */
  handler?: TaskHandler | undefined;
  /** Lets callers approve their own tasks' tool calls: all of them, or those for which the function says so. */
  delegateApprovals?: boolean | ((caller: Caller | undefined) => boolean) | undefined;
}

/** What each of `TaskOptions` must be. */
export const TASK_OPTION_TABLE: OptionTable<TaskOptions> = {
  skills: "list",
  tools: "list",
  showTools: "any",
  store: "any",
  role: "any",
  concurrency: "positive",
  maxQueued: "any",
  maxQueuedBytes: "positive",
  perCaller: "any",
  maxPaused: "positive",
  pauseTimeout: "positive",
  claimsKey: "string",
  handler: "function",
  delegateApprovals: "any",
};

/** The keys of `TaskOptions`. */
export const TASK_OPTIONS = Object.keys(TASK_OPTION_TABLE) as (keyof TaskOptions)[];

/** A task that has ended, as `onTask` is told of it. */
export interface TaskEnd {
  id: string;
  task: Task;
  state: TaskState;
  /** The loop's result, where the loop did the work and got as far as one. */
  result: RunResult | undefined;
  /** The tokens that the loop used for it, however it ended. */
  usage?: Usage | undefined;
  /** Why it failed, in full but for the toolkit's secrets. The caller was told less. */
  error?: unknown;
  caller?: Caller | undefined;
  /**
   * Whether `onTask` may have been told of this end before, by a process that stopped. A repeat has no `result`, only
   * the `id` of its caller, and as its `error` what the caller was told.
   */
  repeat: boolean;
}

/** What `createTaskService` takes besides the toolkit. */
export interface TaskServiceOptions extends TaskOptions {
  /** The agent's name, which keeps its tasks apart from another agent's in a shared store. */
  name?: string | undefined;
  client?: LlmClient | undefined;
  chat?: ChatProfile | undefined;
  /** Anyone may call, so only its conversation tells one caller's task from another's. */
  anonymous?: boolean | undefined;
  onTask?: ((end: TaskEnd) => unknown) | undefined;
  /** @internal Hears how long tasks wait and work, and how they end. */
  meter?: Meter | undefined;
}
