import { AbortError, LimitError, ToolnexusError } from "../../core/errors.js";
import type { Log } from "../../core/log.js";
import type { Scope } from "../../core/scope.js";
import type { Secrets } from "../../core/secrets.js";
import type { ConversationStore } from "../../loop/conversations/store.js";
import type { TaskUpdate } from "../../protocols/a2a/model.js";
import type { PushStore } from "./push-state.js";
import type { BackendAdmin } from "./search.js";
import type { StoredTask, StoreQuery, TaskMatches, TaskStore } from "./store.js";

/** Hears a task's updates, in order. It must not throw. */
export type TaskWatcher = (update: TaskUpdate) => void;

/** The right to run a task. It lasts until anyone writes a later revision, or until the run returns. */
export interface Lease {
  /** The task, with all that was published. */
  readonly task: StoredTask;
  /** @internal Stops when the right is lost, or with the code `closed` when this process stops. */
  readonly scope: Scope;
  /** Refuses to save once the right is lost. */
  readonly conversations: ConversationStore;
  /** Applies an update and passes it to watchers. It is not durable until `Backend.replace` stores the task. */
  publish(update: TaskUpdate): void;
}

/**
 * The most that one caller may have. Where a limit is left out, the more a caller has of the server's own limit, the
 * more of that it must leave free for others.
 */
export interface PerCallerLimits {
  /** Tasks that run at once, and calls to `/mcp`. */
  concurrency?: number | undefined;
  /** Tasks that wait for their turn. */
  maxQueued?: number | undefined;
  /** The bytes of tasks that have not ended. */
  maxBytes?: number | undefined;
  /** New tasks in a second, and calls to `/mcp`. Default: no limit. */
  rate?: number | undefined;
}

/** What a backend is given by the server that it works for. */
export interface BackendConfig {
  /** The agent's name. */
  name: string;
  /** Set where that is only the default name. It gives what tells this program from another that has none. */
  fingerprint?: (() => string) | undefined;
  /** The skills that this process has. Absent where its handler does any. */
  skills?: string[] | undefined;
  /** Whether this process has an `onTask`. */
  deliversEnds: boolean;
  /** How many tasks to run at once: none on a node that only accepts them. */
  concurrency: number;
  maxQueued: number;
  maxQueuedBytes: number;
  maxPaused: number;
  perCaller: PerCallerLimits;
  log: Log;
  /** @internal What the server hides in errors and logs. A backend adds its own credentials. */
  secrets: Secrets;
  /** Runs a task until it ends or pauses, or until its lease stops. It does not reject. */
  run(lease: Lease): Promise<void>;
}

/**
 * Keeps tasks and decides when and where each runs: each caller's in order of arrival, and one at a time in a
 * conversation. What a run does, and what becomes of one that was cut off, is the same for every backend.
 */
export interface Backend {
  /** Whether another process can go on with a task that this one leaves. */
  readonly durable: boolean;
  /** Whether that process also has what the loop has done so far. */
  readonly keepsProgress: boolean;
  /** The tasks' webhooks. `create` stores a task's `push`, and `replace` keeps that and adds to its notices. */
  readonly push: PushStore;
  /** @internal What the operator asks of it. */
  readonly admin: BackendAdmin;
  open(): Promise<void>;
  healthy(): Promise<boolean>;
  /**
   * Stores and queues a task, and starts `watcher` on it. Where its caller has sent that message before, nothing
   * happens, and it resolves to the earlier task's id. Throws a `LimitError` when full.
   */
  create(task: StoredTask, watcher?: TaskWatcher): Promise<string | undefined>;
  /** The task as it is now. `watcher` hears every later update, perhaps before this resolves. */
  get(id: string, watcher?: TaskWatcher): Promise<StoredTask | undefined>;
  unwatch(id: string, watcher: TaskWatcher): void;
  list(owner: string, query: StoreQuery): Promise<TaskMatches>;
  /**
   * Stores `next` if the stored revision is the one before it. Then it calls `onStored`, before this process shows
   * the change to anyone, ends any lease, tells watchers of `updates`, and queues the task if it can run.
   * `by` is the lease of the run that makes this write, if a run does.
   */
  replace(next: StoredTask, updates: TaskUpdate[], onStored: () => void, by?: Lease): Promise<boolean>;
  /** The ids of paused tasks: those that wait for an approval, or some whose time is up. */
  paused(which: "held" | "overdue"): Promise<string[]>;
  /**
   * The ids of tasks that were stored as `undelivered`, and whose ends are for this process to deliver. Those that
   * it is delivering may be among them.
   */
  undelivered(): Promise<string[]>;
  /** Notes that a task's end has been delivered, unless that was the end of `revision` and it has ended again. */
  markDelivered(id: string, revision?: number): Promise<void>;
  /** Whether any process that shares the tasks has this skill. */
  hasSkill?(name: string): Promise<boolean>;
  /** Starts no more work that another process can do, and resolves when no run is left. */
  drain(): Promise<void>;
  /** Stops every run with `reason`. */
  interrupt(reason: AbortError): void;
  close(): Promise<void>;
}

/** A store that many processes share, such as `redisBackend()` gives. */
export interface SharedStore {
  /** For the server's use. */
  connect(config: BackendConfig): Backend;
}

/** Where a server keeps its tasks. */
export type StoreOption = "memory" | `file:${string}` | `redis://${string}` | (string & {}) | TaskStore | SharedStore;

/** Why a run stops when its task was canceled or taken over. */
export const leaseLost = () =>
  new AbortError("aborted", "The task was canceled, or another process took it over.", { outcome: "unknown" });

const REFUSALS = {
  queued: "Too many tasks are waiting for their turn.",
  paused: "Too many tasks are waiting for an answer.",
  bytes: "The server has no room for more unfinished tasks.",
  rate: "Too many tasks were sent in a short time.",
};

/** The limit that keeps a new task out. */
export type AdmissionLimit = keyof typeof REFUSALS;

/** The refusal of a task for which there is no room. */
export const tooMany = (which: AdmissionLimit) => new LimitError("limit", REFUSALS[which]);

/** What the operator is told of a write that failed. */
export const RETRYING = "The task store failed, and will be tried again";

const FIRST_RETRY_MS = 50;
const LAST_RETRY_MS = 1000;

/**
 * Tries `write` until it works or `scope` stops, so that work outlasts a full disk or a store that is away. It is
 * tried once even if `scope` has stopped. A `ToolnexusError` is final, unless it wraps an error of the disk.
 */
export async function persist<T>(scope: Scope, log: Log, write: () => Promise<T>): Promise<T> {
  for (let wait = FIRST_RETRY_MS; ; wait = Math.min(wait * 2, LAST_RETRY_MS)) {
    try {
      return await write();
    } catch (error) {
      if (error instanceof ToolnexusError && !(error.code === "store" && error.cause)) throw error;
      log.fault(RETRYING, error);
      await scope.sleep(wait);
    }
  }
}
