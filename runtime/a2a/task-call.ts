import type { Call, TaskRef } from "../client/connection.js";
import { ProtocolError, ToolnexusError } from "../core/errors.js";
import { Scope } from "../core/scope.js";
import type { Verb } from "./dialects.js";
import type { Message, Task } from "./model.js";
import type { Router } from "./router.js";
import { Tracker } from "./tracker.js";
import type { Route } from "./wire.js";

const FIRST_POLL_MS = 10;
const LAST_POLL_MS = 1000;
// Each wait is this share of the time that has passed, so that a result is never seen much later than it was ready.
const POLL_SHARE = 0.25;
const FIRST_RETRY_MS = 50;
const LAST_RETRY_MS = 2000;
/** Enough for about fifteen seconds, in which an agent can restart. */
const WATCH_RETRIES = 12;
// How long an aborted call waits for its task's id, and then for the answer to its cancel request.
const CANCEL_MS = 1000;

function isTransient(error: unknown): error is ToolnexusError {
  if (!(error instanceof ToolnexusError)) return false;
  const { code, status = 0, rpcCode } = error;
  const busy = status === 408 || status === 429 || (status >= 500 && status !== 501);
  return busy || rpcCode === -32603 || code === "unreachable" || code === "connection-lost";
}

/** The requests of one call about one task: its send, then streams or polls until it settles. */
export class TaskCall {
  readonly tracker: Tracker;
  polls = 0;
  readonly #router: Router;
  readonly #call: Call;
  readonly #started = performance.now();
  #saved: void | Promise<void> = undefined;

  constructor(router: Router, call: Call) {
    this.#router = router;
    this.#call = call;
    this.tracker = new Tracker(call);
  }

  /** Sends a message, once. With `stream`, this lasts as long as the stream does. */
  async send(message: Message, stream: boolean): Promise<void> {
    const { tracker } = this;
    const call = this.#call;
    const answering = message.taskId !== undefined;
    // A task can be cancelled only by its id, so after an abort the request stays open a moment to learn that.
    const wire = new Scope();
    const forget = call.scope.onAbort((reason) => {
      if (call.taskId || !cancels(call)) wire.abort(reason);
      else wire.deadline(CANCEL_MS, "The send");
    });
    let first = true;
    const onResult = (result: unknown, route: Route, streamed: boolean) => {
      const named = !first && call.taskId;
      // A stream that answers a question may open with the task as it was, still paused.
      tracker.take(result, route, answering && streamed && first);
      first = false;
      if (call.taskId && !named) this.#checkpoint();
      return tracker.settled || call.scope.reason !== undefined;
    };
    // What came before the answer is known only from a snapshot.
    tracker.gap = answering;
    call.taskId = message.taskId;
    call.sent = true;
    try {
      // An answer waits, since a task that is polled at once cannot be told from one that has asked again.
      const { headers: callHeaders } = call.options;
      await this.#router.request({
        verb: stream ? "stream" : "send",
        message,
        wait: answering,
        callHeaders,
        scope: wire,
        onResult,
      });
      // A message that ends the exchange is the reply, whatever state the task was left in.
      if (tracker.message && !(tracker.task && tracker.settled)) tracker.task = undefined;
    } catch (error) {
      if (!tracker.task?.id || !isTransient(error)) throw error;
    } finally {
      forget();
      wire.close();
    }
    call.scope.check();
    if (!tracker.task?.id && !tracker.message) {
      throw new ProtocolError("invalid-reply", "The agent ended its stream without a task or a message.", {
        outcome: "unknown",
      });
    }
    await this.#saved;
  }

  /** Follows a task until it settles: by a stream where the agent has them, else by polling. */
  async watch(taskId: string, pollEvery: number | undefined): Promise<void> {
    const { tracker } = this;
    const { scope } = this.#call;
    this.#call.taskId = taskId;
    if (!tracker.task) await this.request("get", taskId, 2);
    let streams = true;
    while (!tracker.settled) {
      const before = tracker.changes;
      if (streams && this.#router.streaming) streams = await this.#subscribe(taskId);
      if (tracker.settled) break;
      const backOff = Math.min(LAST_POLL_MS, Math.max(FIRST_POLL_MS, (performance.now() - this.#started) * POLL_SHARE));
      await scope.sleep(pollEvery ?? (tracker.changes > before ? FIRST_POLL_MS : backOff));
      this.polls++;
      await this.request("get", taskId, WATCH_RETRIES);
    }
    if (tracker.gap) await this.request("get", taskId, WATCH_RETRIES);
  }

  /** Gets or cancels a task. Both are safe to repeat, and are tried `retries` more times after a passing fault. */
  async request(verb: Extract<Verb, "get" | "cancel">, taskId: string, retries: number): Promise<Task> {
    const { tracker } = this;
    const { scope } = this.#call;
    for (let attempt = 0; ; attempt++) {
      try {
        await this.#follow(verb, taskId);
        if (tracker.task && !tracker.message) return tracker.task;
        throw new ProtocolError("invalid-reply", "The agent did not answer with the task.", { outcome: "unknown" });
      } catch (error) {
        if (attempt >= retries || !isTransient(error)) throw error;
        await scope.sleep(Math.max(error.retryAfter ?? 0, Math.min(LAST_RETRY_MS, FIRST_RETRY_MS * 2 ** attempt)));
      }
    }
  }

  /** Cancels the task of a call that was aborted, as far as the agent allows in a moment. */
  async cancelIfAborted(): Promise<void> {
    const { taskId, scope, options } = this.#call;
    if (!taskId || !scope.reason || !cancels(this.#call)) return;
    const brief = new Scope().deadline(CANCEL_MS, "The cancel request");
    const request = {
      verb: "cancel",
      taskId,
      callHeaders: options.headers,
      scope: brief,
      onResult: () => true,
    } as const;
    await this.#router.request(request).catch(() => {});
    brief.close();
  }

  /** Resolves to whether another subscription is worth trying. */
  async #subscribe(taskId: string): Promise<boolean> {
    const { tracker } = this;
    const { scope } = this.#call;
    tracker.gap = true;
    try {
      await this.#follow("subscribe", taskId);
      return true;
    } catch (error) {
      scope.check();
      if (Object(error).code === "limit") throw error;
      return isTransient(error);
    } finally {
      tracker.message = undefined;
    }
  }

  /** Bytes count as progress on the scope that they arrive under, so a poll with no news gets one of its own. */
  async #follow(verb: Verb, taskId: string): Promise<void> {
    const scope = new Scope(this.#call.scope);
    const onResult = (result: unknown, route: Route) => {
      this.tracker.take(result, route);
      return verb !== "subscribe" || this.tracker.settled;
    };
    try {
      await this.#router.request({ verb, taskId, callHeaders: this.#call.options.headers, scope, onResult });
    } finally {
      scope.close();
    }
  }

  #checkpoint(): void {
    const { checkpoint, taskId = "" } = this.#call;
    if (!checkpoint) return;
    const ref: TaskRef = { taskId, contextId: this.tracker.task?.contextId };
    const saving = (async () => checkpoint(ref))();
    // It is awaited once the send is over.
    saving.catch(() => {});
    this.#saved = saving;
  }
}

function cancels({ detached, scope }: Call): boolean {
  return !detached && scope.reason?.code !== "closed";
}
