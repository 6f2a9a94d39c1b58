import type { Log } from "../core/log.js";
import type { Meter } from "../core/meter.js";
import { loggable } from "../core/plain-json.js";
import type { Secrets } from "../core/secrets.js";
import { messageOf, oneLine } from "../core/text.js";
import { isFinal, type Message, type Task, type TaskStatus } from "../protocols/a2a/model.js";
import { CallerSeal, publicCaller } from "./caller-seal.js";
import { CHAT_LOG } from "./chat/log.js";
import { checkpointOf, statusUpdate, type TaskCheckpoint, type TaskOutcome } from "./checkpoint.js";
import { EndOutbox, type EndReceiver } from "./end-outbox.js";
import type { TaskEnd, TaskServiceOptions } from "./options.js";
import type { PushOutbox } from "./push/outbox.js";
import type { Backend, Lease } from "./stores/backend.js";
import { DAY, revise, type StoredTask } from "./stores/store.js";
import { isRetracted } from "./writer.js";

/** A task without what only the server may know. */
export function publicTask({ id, contextId, status, artifacts, history }: Task): Task {
  const shown = artifacts.filter((artifact) => artifact.artifactId !== CHAT_LOG && !isRetracted(artifact));
  return { id, contextId, status, artifacts: shown, history };
}

/** The milliseconds since a task's status was set, perhaps by the clock of another node. */
export const inStateFor = ({ status }: Task) => Math.max(0, Date.now() - Date.parse(status.timestamp ?? "")) || 0;

/** The next revision of a task, with a new status and nothing left of its last run or pause. */
function withStatus(task: StoredTask, status: TaskStatus): StoredTask {
  const next = revise(task);
  next.status = status;
  next.starts = next.pausedUntil = next.held = next.work = undefined;
  return next;
}

function receiverOf(onTask: (end: TaskEnd) => unknown, log: Log): EndReceiver {
  return async (task, { result, error, repeat }) => {
    const { id, status } = task;
    const caller = publicCaller(task.caller);
    try {
      await onTask(loggable({ id, task: publicTask(task), state: status.state, result, error, caller, repeat }));
    } catch (thrown) {
      log.fault("onTask threw", thrown, id);
    }
  };
}

/** Moves tasks from one stored state to the next. A move from a state that is no longer the stored one does nothing. */
export class TaskTransitions {
  readonly backend: Backend;
  /** Absent where no one is to be told of ends. */
  readonly ends: EndOutbox | undefined;
  /** Absent where this process sends no push notifications. */
  pushes: PushOutbox | undefined;
  /** Told of each task that has been paused until `retryAt`. */
  onOutage: (id: string, retryAt: number) => void = () => {};
  readonly callers: CallerSeal;
  readonly meter: Meter | undefined;
  readonly #log: Log;
  readonly #pauseTimeout: number;

  constructor(backend: Backend, log: Log, secrets: Secrets, options: TaskServiceOptions) {
    const { onTask, claimsKey, pauseTimeout = 7 * DAY } = options;
    this.callers = new CallerSeal(claimsKey, backend.durable, secrets, log);
    this.backend = backend;
    this.meter = options.meter;
    this.#log = log;
    this.ends = onTask && new EndOutbox(backend, log, receiverOf(onTask, log));
    this.#pauseTimeout = Math.min(pauseTimeout, 36_500 * DAY);
  }

  /** The write that ends or pauses a task, which is safe to try again. It gives the new task if it took effect. */
  settleWrite(
    task: StoredTask,
    outcome: TaskOutcome,
    checkpoint: TaskCheckpoint = {},
    by?: Lease,
  ): () => Promise<StoredTask | undefined> {
    const { question, outage, result, error } = outcome;
    const { id, caller } = task;
    const update = statusUpdate(task, outcome);
    const { status } = update;
    const next = withStatus(task, status);
    // The caller's claims are needed only while the task may still run.
    if (caller && !question && !outage) next.caller = { id: caller.id };
    if (outage) {
      // An answer that the run could not use yet is kept for the next try.
      next.work = { ...checkpoint, question: question ?? checkpoint.question, outage } satisfies TaskCheckpoint;
      next.pausedUntil = outage.retryAt;
    } else if (question) {
      next.work = { skill: checkpoint.skill, inputAt: checkpoint.inputAt, question } satisfies TaskCheckpoint;
      next.pausedUntil = Date.now() + this.#pauseTimeout;
      next.held = "pending" in question && question.pending.some(({ kind }) => kind === "approval");
    }
    if (this.ends && this.backend.durable && isFinal(status.state)) next.undelivered = true;
    const onStored = () => {
      this.pushes?.wake(id);
      if (outage) this.onOutage(id, outage.retryAt);
      if (!isFinal(status.state)) return;
      this.meter?.record({ type: "end", skill: checkpoint.skill ?? checkpointOf(task).skill, state: status.state });
      if (this.ends) void this.ends.deliver({ ...next, caller }, { result, error, repeat: false });
      else if (error !== undefined) this.#log.report(`Task ${id} failed: ${oneLine(messageOf(error))}`);
    };
    return async () => ((await this.backend.replace(next, [update], onStored, by)) ? next : undefined);
  }

  /** Queues a paused task again, with the caller's `message` or the operator's `answers`. */
  async reopen(
    task: StoredTask,
    checkpoint: TaskCheckpoint,
    message?: Message,
    caller = task.caller,
  ): Promise<StoredTask | undefined> {
    const { history, status } = task;
    const update = statusUpdate(task, { state: "submitted" });
    const next = withStatus(task, update.status);
    next.caller = caller;
    next.work = { ...checkpointOf(task), ...checkpoint };
    if (message) next.history = status.message ? [...history, status.message, message] : [...history, message];
    const on = checkpointOf(task).outage ? "outage" : task.held ? "approval" : "answer";
    const onStored = () => this.meter?.record({ type: "wait", on, ms: inStateFor(task) });
    return (await this.backend.replace(next, [update], onStored)) ? next : undefined;
  }
}
