import type { Scope } from "../core/scope.js";
import { endOfTurn } from "../core/turn.js";
import {
  applyUpdate,
  isSettled,
  type Task,
  type TaskEvent,
  type TaskStatus,
  type TaskUpdate,
} from "../protocols/a2a/model.js";
import { CHAT_LOG } from "./chat/log.js";
import { directReply } from "./checkpoint.js";
import type { SendResult } from "./service.js";
import { type StoredTask, snapshot } from "./stores/store.js";
import { publicTask } from "./transitions.js";

/** How long a new task's stream waits to learn whether the answer is a direct reply, which takes the task's place. */
const BUFFER_MS = 15;

/** How a task is followed. */
export interface SubscriptionOptions {
  scope?: Scope | undefined;
  /** Told of the task and of each update. */
  onEvent?: ((event: TaskEvent) => void) | undefined;
  /** Given the whole task, at the start and after each update. It is one object, which later updates change. */
  onChange?: ((task: Task) => void) | undefined;
  /** The caller has not seen the task, so a direct reply may stand in its place. */
  unseen?: boolean | undefined;
  /** Goes on past the status that the task has at the start, even if that is a pause. */
  pastPause?: boolean | undefined;
  /** Default: the task has ended or waits for its caller. */
  until?: ((status: TaskStatus) => boolean) | undefined;
}

/** Follows one task for one request. It keeps the updates that arrive before `follow` is given the task. */
export class TaskSubscription {
  /** Ends `follow` with the task as it stands. */
  release: () => void = () => {
    this.#released = true;
  };
  #released = false;
  #early: TaskUpdate[] = [];
  #take = (update: TaskUpdate): void => {
    this.#early.push(update);
  };

  readonly watcher = (update: TaskUpdate): void => this.#take(update);

  /** Resolves to the task, or its direct reply, once it settles. Rejects if `scope` stops or `onEvent` throws. */
  follow(start: StoredTask, options: SubscriptionOptions): Promise<SendResult> {
    const { scope, onEvent, onChange, unseen, pastPause, until } = options;
    const task = snapshot(start);
    const settles = (status: TaskStatus) => (until ? until(status) : isSettled(status.state));
    let buffered: TaskEvent[] | undefined = onEvent && [{ type: "task", task: publicTask(start) }];
    let timer: ReturnType<typeof setTimeout> | undefined;
    let removeAbortListener: (() => void) | undefined;
    let ended = false;

    return new Promise<SendResult>((resolve, reject) => {
      const end = () => {
        ended = true;
        clearTimeout(timer);
        removeAbortListener?.();
      };
      const fail = (error: unknown) => {
        end();
        reject(error);
      };
      const emit = (event?: TaskEvent) => {
        const events = buffered ?? [];
        buffered = undefined;
        try {
          for (const earlier of events) onEvent?.(earlier);
          if (event) onEvent?.(event);
        } catch (error) {
          fail(error);
        }
      };
      const finish = (last?: TaskUpdate) => {
        const message = unseen && (buffered || !onEvent) ? directReply(task.status) : undefined;
        const result: SendResult = message ? { type: "message", message } : { type: "task", task: publicTask(task) };
        if (message) buffered = undefined;
        if (onEvent) emit(message ? result : last);
        end();
        resolve(result);
      };
      this.release = () => {
        if (!ended) finish();
      };
      this.#take = (update) => {
        if (ended) return;
        applyUpdate(task, update);
        onChange?.(task);
        if (update.type === "artifact" && update.artifact.artifactId === CHAT_LOG) return;
        if (update.type === "status" && settles(update.status)) finish(update);
        else if (buffered && update.type === "status" && !update.status.message) buffered.push(update);
        else if (onEvent) emit(update);
      };

      onChange?.(task);
      if (!pastPause && settles(task.status)) return finish();
      if (onEvent && !unseen) emit();
      for (const update of this.#early.splice(0)) this.#take(update);
      if (this.#released) this.release();
      if (ended) return;
      const startTimer = () => {
        if (buffered && !ended) timer = setTimeout(emit, BUFFER_MS);
      };
      // A quick task is over by then, and is spared the timer.
      if (buffered) void endOfTurn().then(startTimer);
      removeAbortListener = scope?.onAbort(fail);
    });
  }
}
