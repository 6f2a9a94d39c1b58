import type { Log } from "../core/log.js";
import type { Meter } from "../core/meter.js";
import { loggable } from "../core/plain-json.js";
import type { Secrets } from "../core/secrets.js";
import { messageOf, oneLine } from "../core/text.js";
import type { Caller } from "../core/tool.js";
import { traceContext } from "../core/trace.js";
import type { Usage } from "../core/usage.js";
import { isFinal, isPaused, type Message, type Task, type TaskStatus } from "../protocols/a2a/model.js";
import { textOf } from "../protocols/a2a/parts.js";
import { CallerSeal, publicCaller, taskSecrets } from "./caller-seal.js";
import {
  asking,
  checkpointOf,
  namedSkill,
  skillOf,
  statusUpdate,
  type TaskCheckpoint,
  type TaskOutcome,
} from "./checkpoint.js";
import { EndOutbox, type EndReceiver } from "./end-outbox.js";
import { TaskError } from "./errors.js";
import type { TaskEnd, TaskServiceOptions } from "./options.js";
import type { PushOutbox } from "./push/outbox.js";
import { type RetryPoint, retryPointOf } from "./retry.js";
import type { Backend, Lease } from "./stores/backend.js";
import { changedAt, DAY, revise, type StoredTask } from "./stores/store.js";
import { actionEntry, answerEntries, extendTrail, failureEntry, type TrailAction } from "./trail.js";
import { carriedTurns } from "./turns.js";
import { isPublic } from "./writer.js";

/** A task without what only the server may know. */
export function publicTask({ id, contextId, status, artifacts, history }: Task): Task {
  return { id, contextId, status, artifacts: artifacts.filter(isPublic), history };
}

/** The milliseconds since a task's status was set, perhaps by the clock of another node. */
export const inStateFor = ({ status }: Task) => Math.max(0, Date.now() - Date.parse(status.timestamp ?? "")) || 0;

/** The next revision of a task, with a new status and nothing left of its last run or pause. */
function withStatus(task: StoredTask, status: TaskStatus): StoredTask {
  const next = revise(task);
  next.status = status;
  next.starts = next.pausedUntil = next.held = next.work = next.retry = undefined;
  return next;
}

function receiverOf(onTask: (end: TaskEnd) => unknown, log: Log): EndReceiver {
  return async (task, { result, error, repeat }) => {
    const { id, status, usage } = task;
    const caller = publicCaller(task.caller);
    try {
      await onTask(loggable({ id, task: publicTask(task), state: status.state, result, usage, error, caller, repeat }));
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
  /** Tasks outlast the process and conversations do not, so a task must hold its own turns. */
  readonly carriesTurns: boolean;
  /** The tokens used so far by each task that runs here, which a cancel stores without waiting for the run. */
  readonly usage = new Map<string, Usage>();
  readonly #secrets: Secrets;
  readonly #log: Log;
  readonly #pauseTimeout: number;

  constructor(backend: Backend, log: Log, secrets: Secrets, options: TaskServiceOptions) {
    const { onTask, claimsKey, pauseTimeout = 7 * DAY } = options;
    this.callers = new CallerSeal(claimsKey, backend.durable, secrets, log);
    this.backend = backend;
    this.meter = options.meter;
    this.carriesTurns = backend.durable && !backend.keepsProgress;
    this.#secrets = secrets;
    this.#log = log;
    this.ends = onTask && new EndOutbox(backend, log, receiverOf(onTask, log));
    this.#pauseTimeout = Math.min(pauseTimeout, 36_500 * DAY);
  }

  /** The write that ends or pauses a task, which is safe to try again. It gives the new task if it took effect. */
  settleWrite(
    task: StoredTask,
    outcome: TaskOutcome,
    checkpoint: TaskCheckpoint = checkpointOf(task),
    by?: Lease,
  ): () => Promise<StoredTask | undefined> {
    const { question, outage, result, error } = outcome;
    const { id, caller } = task;
    const update = statusUpdate(task, outcome);
    const { status } = update;
    const next = withStatus(task, status);
    next.skill = checkpoint.skill ?? skillOf(task);
    next.usage = result?.usage ?? this.usage.get(id) ?? task.usage;
    if (this.carriesTurns && isFinal(status.state)) next.turns = outcome.turns ?? carriedTurns(task);
    if (status.state === "failed") {
      next.retry = retryPointOf(task, checkpoint, outcome);
      const secrets = taskSecrets(this.callers.open(caller), caller, this.#secrets);
      extendTrail(next, [failureEntry(error ?? textOf(outcome.parts), secrets)]);
    }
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
      this.meter?.record({ type: "end", skill: next.skill, state: status.state });
      if (this.ends) void this.ends.deliver({ ...next, caller }, { result, error, repeat: false });
      else if (error !== undefined) this.#log.report(`Task ${id} failed: ${oneLine(messageOf(error))}`);
    };
    return async () => ((await this.backend.replace(next, [update], onStored, by)) ? next : undefined);
  }

  /** Queues a paused task again, with an answer in a `message` or in the checkpoint. `by` names an operator. */
  async reopen(
    task: StoredTask,
    checkpoint: TaskCheckpoint,
    { message, caller = task.caller, by }: { message?: Message; caller?: Caller | undefined; by?: string } = {},
  ): Promise<StoredTask | undefined> {
    const { history, status } = task;
    const update = statusUpdate(task, { state: "submitted" });
    const next = withStatus(task, update.status);
    next.caller = caller;
    next.work = { ...checkpointOf(task), ...checkpoint };
    if (message) next.history = status.message ? [...history, status.message, message] : [...history, message];
    if (message || by !== undefined) extendTrail(next, answerEntries(task, next, by));
    const on = checkpointOf(task).outage ? "outage" : task.held ? "approval" : "answer";
    const onStored = () => this.meter?.record({ type: "wait", on, ms: inStateFor(task) });
    return (await this.backend.replace(next, [update], onStored)) ? next : undefined;
  }

  /** Cancels a task. Throws where it has ended. */
  cancel(task: StoredTask, who: Omit<TrailAction, "action">): Promise<StoredTask | undefined> {
    const { state, message } = task.status;
    if (isFinal(state)) throw new TaskError("TASK_NOT_CANCELABLE", "The task has ended.");
    const last = { ...task };
    // A question goes into the history, as it does when it is answered.
    if (message && isPaused(state)) {
      last.history = [...task.history, message];
      extendTrail(last, [{ type: "said", index: task.history.length, at: changedAt(task) }]);
    }
    extendTrail(last, [actionEntry({ action: "cancel", ...who })]);
    return this.settleWrite(last, { state: "canceled" })();
  }

  /** Takes a failed task back to where it stopped: into the queue, or to the question that got no answer in time. */
  async retry(task: StoredTask, who: Omit<TrailAction, "action">): Promise<StoredTask | undefined> {
    const named = namedSkill(task.history[0]);
    const { caller = task.caller, work = { skill: named }, unanswered } = (task.retry ?? {}) as Partial<RetryPoint>;
    const last = { ...task, caller };
    extendTrail(last, [actionEntry({ action: "retry", ...who })]);
    const { question } = work;
    if (unanswered && question?.by === "code") {
      return this.settleWrite(last, asking(question, question.parts, question), work)();
    }
    const update = statusUpdate(task, { state: "submitted" });
    const next = withStatus(last, update.status);
    next.work = { ...work, retried: true, trace: traceContext() } satisfies TaskCheckpoint;
    return (await this.backend.replace(next, [update], () => {})) ? next : undefined;
  }
}
