import type { Call, TaskRef } from "../../client/connection.js";
import { LimitError, ProtocolError, ToolnexusError } from "../../core/errors.js";
import { asObject } from "../../core/json.js";
import { Scope } from "../../core/scope.js";
import { INTERNAL_ERROR } from "../json-rpc.js";
import type { Verb } from "./dialects.js";
import { APPROVAL, isPaused, type Message, type Task } from "./model.js";
import type { AgentRouter } from "./router.js";
import { Tracker } from "./tracker.js";
import type { AgentRequest, AgentRoute } from "./wire.js";

const FIRST_POLL_MS = 10;
const LAST_POLL_MS = 1000;
// Each wait is this share of the time that has passed, so that a result is never seen much later than it was ready.
const POLL_SHARE = 0.25;
const FIRST_RETRY_MS = 50;
const LAST_RETRY_MS = 2000;
/** Enough for about fifteen seconds, in which an agent can restart. */
const WATCH_RETRIES = 12;
// A read that is silent for this long may be on a dead connection, and is made again.
const SILENCE_MS = 30_000;
// After an error in its stream, a task that stands still for this long and this many reads is taken to have died.
const REVIVAL_MS = 2000;
const REVIVAL_READS = 3;
// How long an aborted call listens for its task's id, and then for the answer to its cancel request.
const CANCEL_MS = 1000;
// How much longer it listens for the id where that need not keep the process alive.
const LATE_MS = 4000;
// How much of the wait for the id the caller shares.
const PATIENCE_MS = 200;

function isTransient(error: unknown): error is ToolnexusError {
  if (!(error instanceof ToolnexusError)) return false;
  const { code, status = 0, rpcCode } = error;
  const busy = status === 408 || status === 429 || (status >= 500 && status !== 501);
  return (
    busy || rpcCode === INTERNAL_ERROR || code === "unreachable" || code === "connection-lost" || code === "timeout"
  );
}

/** The requests of one call about one task: its send, then streams or polls until it settles. */
export class TaskCall {
  readonly tracker: Tracker;
  polls = 0;
  readonly #router: AgentRouter;
  readonly #call: Call;
  readonly #started = performance.now();
  #saved: void | Promise<void> = undefined;
  /** A task's history holds what was uploaded, so reads ask for none. */
  #historyLength: 0 | undefined = 0;
  #canceled: Promise<void> | undefined;
  /** The error that the agent ended its stream with, until the task shows life again. */
  #fault: { error: ToolnexusError; changes: number; reads: number; at: number } | undefined;

  constructor(router: AgentRouter, call: Call, earlier?: Tracker) {
    this.#router = router;
    this.#call = call;
    this.tracker = new Tracker(call, earlier);
  }

  /** Sends a message, once. With `stream`, this lasts as long as the stream does. */
  async send(message: Message, stream: boolean): Promise<void> {
    const { tracker } = this;
    const call = this.#call;
    const answering = message.taskId !== undefined;
    const uploads = message.parts.some(({ raw }) => raw !== undefined);
    let named = false;
    if (answering) tracker.answering();
    call.taskId = message.taskId;
    try {
      await this.#deliver({
        verb: stream ? "stream" : "send",
        message,
        // A task that is polled right after an answer cannot be told from one that has asked again.
        wait: answering,
        configuration: call.options.configuration,
        push: call.options.push,
        historyLength: uploads ? 0 : undefined,
        callHeaders: call.options.headers,
        caller: call.options.caller,
        requirements: call.operation?.requirements,
        scope: new Scope(),
        onSend() {
          call.scope.check();
          call.sent = true;
        },
        onResult: (result, route, streamed) => {
          tracker.take(result, route, streamed);
          if (call.taskId && !named) {
            named = true;
            this.#checkpoint();
          }
          return tracker.settled || endsStream(result) || call.scope.reason !== undefined;
        },
      });
      const { task, message: last } = tracker;
      if (task && last) {
        // Some agents never finish a task that they have answered with a message, and others have more to say.
        if (task.id) await this.request("get", task.id, 0).catch(() => {});
        tracker.endWith(last);
      } else if (uploads && task?.id) await this.#readLastMessage(task.id);
    } catch (error) {
      call.scope.check();
      // Once there is a task, what its stream failed to say can be read from it.
      if (!tracker.task?.id || !(error instanceof ProtocolError || isTransient(error))) throw error;
      if (error.code === "rpc") this.#fault = { error, changes: tracker.changes, reads: 0, at: performance.now() };
    }
    call.scope.check();
    if (!tracker.task?.id && !tracker.message) {
      throw new ProtocolError("invalid-reply", "The agent ended its stream without a task or a message.", {
        outcome: "unknown",
      });
    }
    if (this.#saved) await this.#saved;
  }

  /** Follows a task until it settles: by a stream where the agent has them, else by polling. */
  async watch(taskId: string, pollEvery: number | undefined): Promise<void> {
    const { tracker } = this;
    if (!tracker.task) await this.request("get", taskId, 2);
    let streams = true;
    while (!tracker.settled || tracker.gap) {
      if (!tracker.settled && streams && this.#router.streaming) streams = await this.#subscribe(taskId);
      if (!tracker.settled) {
        this.#checkFault();
        const backOff = Math.max(FIRST_POLL_MS, (performance.now() - this.#started) * POLL_SHARE);
        await this.#call.scope.sleep(pollEvery ?? Math.min(LAST_POLL_MS, backOff));
        this.polls++;
      } else if (!tracker.gap) return;
      await this.request("get", taskId, WATCH_RETRIES);
    }
  }

  /** Gets or cancels a task. Both are safe to repeat, and are tried `retries` more times after a passing fault. */
  async request(verb: Extract<Verb, "get" | "cancel">, taskId: string, retries: number): Promise<Task> {
    const { tracker } = this;
    const { scope } = this.#call;
    for (let attempt = 0; ; attempt++) {
      try {
        await this.#follow(verb, taskId, verb === "get" ? this.#historyLength : undefined);
        // Some agents read 0 as "all", and send none unless they are asked.
        if (tracker.task?.history.length) this.#historyLength = undefined;
        else if (verb === "get") await this.#readLastMessage(taskId);
        if (tracker.task && !tracker.message) return tracker.task;
        throw new ProtocolError("invalid-reply", "The agent did not answer with the task.", { outcome: "unknown" });
      } catch (error) {
        if (attempt >= retries || !isTransient(error)) throw error;
        await scope.sleep(Math.max(error.retryAfter ?? 0, Math.min(LAST_RETRY_MS, FIRST_RETRY_MS * 2 ** attempt)));
      }
    }
  }

  /** Cancels the task of a call that was aborted, as far as the agent allows in a moment. */
  cancelIfAborted(): Promise<void> | undefined {
    const { taskId, scope: outer, options } = this.#call;
    if (this.#canceled || !taskId || !outer.reason || !cancels(this.#call)) return this.#canceled;
    // An operator may take days. The caller has only stopped waiting, and has the task's id in its error.
    const timedOut = outer.reason.code === "timeout" || asObject(outer.reason.cause).name === "TimeoutError";
    if (timedOut && this.tracker.task?.status.message?.metadata?.waitingFor === APPROVAL) return undefined;
    const scope = new Scope().deadline(CANCEL_MS, "The cancel request");
    const close = () => scope.close();
    this.#canceled = this.#router
      .request({
        verb: "cancel",
        taskId,
        callHeaders: options.headers,
        caller: options.caller,
        requirements: this.#call.operation?.requirements,
        scope,
        onResult: () => true,
      })
      .then(close, close);
    return this.#canceled;
  }

  /** Makes a send's request. A task can be cancelled only by its id, so after an abort it stays open to learn that. */
  #deliver(request: AgentRequest): Promise<void> {
    const call = this.#call;
    const sending = this.#router.request(request);
    return new Promise((resolve, reject) => {
      const forget = call.scope.onAbort((reason) => {
        if (!call.sent || call.taskId || !cancels(call)) return request.scope.abort(reason);
        const giveUp = () => request.scope.abort(reason);
        let listening = setTimeout(() => {
          const open = request.scope.request;
          if (!open?.socket) return giveUp();
          open.unref();
          listening = setTimeout(giveUp, LATE_MS).unref();
        }, CANCEL_MS);
        const patience = setTimeout(reject, PATIENCE_MS, reason);
        const cancel = () => {
          clearTimeout(patience);
          clearTimeout(listening);
          return this.cancelIfAborted();
        };
        sending.then(cancel, cancel);
      });
      sending.then(resolve, reject).then(forget);
    });
  }

  /** Some agents give their answer or their question only as the last message of the history. */
  async #readLastMessage(taskId: string): Promise<void> {
    const { task } = this.tracker;
    if (!task || task.history.length > 0 || task.status.message?.parts.length) return;
    const { state } = task.status;
    if (isPaused(state) || (state === "completed" && task.artifacts.length === 0)) await this.#follow("get", taskId, 1);
  }

  /** An agent whose work crashed may leave its task `working` for ever. */
  #checkFault(): void {
    const fault = this.#fault;
    if (fault?.changes !== this.tracker.changes) return;
    if (++fault.reads > REVIVAL_READS && performance.now() - fault.at > REVIVAL_MS) throw fault.error;
  }

  /** Resolves to whether another subscription is worth trying. */
  async #subscribe(taskId: string): Promise<boolean> {
    this.tracker.gap = true;
    try {
      await this.#follow("subscribe", taskId);
      return true;
    } catch (error) {
      this.#call.scope.check();
      if (error instanceof LimitError) throw error;
      return isTransient(error);
    }
  }

  /** Bytes count as progress on the scope that they arrive under, so a poll with no news gets one of its own. */
  async #follow(verb: Verb, taskId: string, historyLength?: number): Promise<void> {
    const scope = new Scope(this.#call.scope).idleLimit(SILENCE_MS, "The agent");
    const onResult = (result: unknown, route: AgentRoute, streamed: boolean) => {
      this.tracker.take(result, route, streamed && verb === "subscribe");
      return verb !== "subscribe" || this.tracker.settled || endsStream(result);
    };
    try {
      const { headers: callHeaders, caller } = this.#call.options;
      const requirements = this.#call.operation?.requirements;
      await this.#router.request({ verb, taskId, historyLength, callHeaders, caller, requirements, scope, onResult });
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

/** In 0.3 a stream says which update is its last, and some agents leave it open after that. */
function endsStream(result: unknown): boolean {
  return asObject(result).final === true;
}

function cancels({ detached, scope }: Call): boolean {
  return !detached && scope.reason?.code !== "closed";
}
