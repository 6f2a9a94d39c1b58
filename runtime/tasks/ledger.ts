import { isFinal, type Message, type Task } from "../a2a/model.js";
import { messageOf, oneLine } from "../core/text.js";
import type { Backend, Lease } from "../stores/backend.js";
import { warn } from "../stores/persist.js";
import { DAY, type StoredTask } from "../stores/store.js";
import type { TaskEnd, TaskServiceOptions } from "./options.js";
import { isRetracted } from "./output.js";
import { type Outcome, statusUpdate, type Work, workOf } from "./work.js";

/** A task without what only the server may know. */
export function publicTask({ id, contextId, status, artifacts, history }: Task): Task {
  return { id, contextId, status, artifacts: artifacts.filter((artifact) => !isRetracted(artifact)), history };
}

/** The operator's only news of a failure, where there is no `onTask`. */
function logFailure({ id, error }: TaskEnd): void {
  if (error !== undefined) console.error(`Task ${id} failed: ${oneLine(messageOf(error))}`);
}

/** Moves tasks from one stored state to the next. A move from a state that is no longer the stored one does nothing. */
export class Ledger {
  readonly backend: Backend;
  /** Calls of `onTask` that have not finished. */
  readonly reports = new Set<Promise<unknown>>();
  readonly #onTask: (end: TaskEnd) => unknown;
  readonly #pauseTimeout: number;

  constructor(backend: Backend, { onTask = logFailure, pauseTimeout = 7 * DAY }: TaskServiceOptions) {
    this.backend = backend;
    this.#onTask = onTask;
    this.#pauseTimeout = Math.min(pauseTimeout, 36_500 * DAY);
  }

  /** The write that ends or pauses a task, which is safe to try again. It gives the new task if it took effect. */
  settling(task: StoredTask, outcome: Outcome, work: Work = {}, by?: Lease): () => Promise<StoredTask | undefined> {
    const { question, result, error } = outcome;
    const { format, id, contextId, caller, artifacts, history } = task;
    const update = statusUpdate(task, outcome);
    const { status } = update;
    const next: StoredTask = { format, revision: task.revision + 1, id, contextId, status, artifacts, history };
    // Claims are for the run, and are not kept after it.
    if (caller) next.caller = question ? caller : { id: caller.id };
    if (question) {
      next.work = { skill: work.skill, inputAt: work.inputAt, question } satisfies Work;
      next.pausedUntil = Date.now() + this.#pauseTimeout;
      next.held = question.by === "loop" && question.pending.some(({ kind }) => kind === "approval");
    }
    const onStored = () => {
      if (isFinal(status.state))
        this.#report({ id, task: publicTask(next), state: status.state, result, error, caller });
    };
    return async () => ((await this.backend.replace(next, [update], onStored, by)) ? next : undefined);
  }

  /** Queues a paused task again, with the caller's `message` or the operator's `work.answers`. */
  async reopen(
    task: StoredTask,
    { message, caller = task.caller, ...work }: Work & { message?: Message; caller?: StoredTask["caller"] },
  ): Promise<StoredTask | undefined> {
    const { format, id, contextId, artifacts, history, status } = task;
    const update = statusUpdate(task, { state: "submitted" });
    const next: StoredTask = {
      format,
      revision: task.revision + 1,
      id,
      contextId,
      caller,
      status: update.status,
      artifacts,
      history: message ? [...history, ...(status.message ? [status.message] : []), message] : history,
      work: { ...workOf(task), ...work },
    };
    return (await this.backend.replace(next, [update], () => {})) ? next : undefined;
  }

  #report(end: TaskEnd): void {
    const harmless = (error: unknown) => warn("onTask threw", error);
    try {
      const returned = this.#onTask(end);
      if (!(returned instanceof Promise)) return;
      const report: Promise<unknown> = returned.catch(harmless).then(() => this.reports.delete(report));
      this.reports.add(report);
    } catch (error) {
      harmless(error);
    }
  }
}
