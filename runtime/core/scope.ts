import { AbortError, TimeoutError, ToolnexusError } from "./errors.js";
import { LONGEST_DELAY } from "./limits.js";

type Listener = (reason: ToolnexusError) => void;

const bySignal = new WeakMap<AbortSignal, Scope>();

/**
 * The lifetime of one piece of work: cancellation, a deadline and an idle limit. It does the job of an
 * `AbortController` at a fraction of the cost per call, and makes a real signal only when one is asked for.
 */
export class Scope {
  /** Why the work was stopped, once it has been. */
  reason: ToolnexusError | undefined;
  /** The latest request under this scope, where its socket can be told not to keep the process alive. */
  request: { socket: unknown; unref(): void } | undefined;
  #listeners: Set<Listener> | undefined;
  #cleanUps: (() => void)[] = [];
  #controller: AbortController | undefined;
  /** Kept only under an idle limit. */
  #lastProgress: number | undefined;

  /** A scope that stops when any of `parents` does. Call `close()` when its work is over. */
  constructor(...parents: (Scope | AbortSignal | undefined)[]) {
    for (const parent of parents) {
      if (parent) this.#cleanUps.push(Scope.of(parent).onAbort((reason) => this.abort(reason)));
    }
  }

  /** The one scope that follows a signal, so that any number of calls add one listener to it. */
  static of(source: Scope | AbortSignal): Scope {
    if (source instanceof Scope) return source;
    const known = bySignal.get(source);
    if (known) return known;
    const scope = new Scope();
    const stop = () => scope.abort(source.reason);
    if (source.aborted) stop();
    else source.addEventListener("abort", stop, { once: true });
    bySignal.set(source, scope);
    return scope;
  }

  /** This scope as a standard signal, for code that is not ours. */
  get signal(): AbortSignal {
    if (!this.#controller) {
      this.#controller = new AbortController();
      bySignal.set(this.#controller.signal, this);
      if (this.reason) this.#controller.abort(this.reason);
    }
    return this.#controller.signal;
  }

  /** Stops the work. A reason that is not one of our errors becomes the cause of an `AbortError`. */
  abort(reason?: unknown): void {
    if (this.reason) return;
    this.reason =
      reason instanceof ToolnexusError
        ? reason
        : new AbortError("aborted", "The call was aborted.", { outcome: "unknown", cause: reason });
    this.close();
    for (const listener of this.#listeners ?? []) listener(this.reason);
    this.#listeners = undefined;
    this.#controller?.abort(this.reason);
  }

  /** Throws the reason if the work was stopped. */
  check(): void {
    if (this.reason) throw this.reason;
  }

  /** Calls `listener` when the work is stopped, at once if it already was. Returns a function that removes it. */
  onAbort(listener: Listener): () => void {
    if (this.reason) listener(this.reason);
    else {
      this.#listeners ??= new Set();
      this.#listeners.add(listener);
    }
    return () => this.#listeners?.delete(listener);
  }

  /** Stops the work with a `TimeoutError` after `ms`. `what` names it in the message. */
  deadline(ms: number | undefined, what: string): this {
    if (ms === undefined || ms > LONGEST_DELAY || this.reason) return this;
    const timer = setTimeout(() => this.#timeOut(`${what} did not finish within ${ms} ms.`), ms);
    this.#cleanUps.push(() => clearTimeout(timer));
    return this;
  }

  /** Stops the work with a `TimeoutError` once `ms` pass without a `touch()`. */
  idleLimit(ms: number | undefined, what: string): this {
    if (ms === undefined || ms > LONGEST_DELAY || this.reason) return this;
    const look = () => {
      const left = (this.#lastProgress ?? 0) + ms - performance.now();
      if (left > 0) timer = setTimeout(look, left);
      else this.#timeOut(`${what} gave no answer for ${ms} ms.`);
    };
    let timer = setTimeout(look, ms);
    this.#lastProgress = performance.now();
    this.#cleanUps.push(() => clearTimeout(timer));
    return this;
  }

  /** Notes progress, which restarts the idle limit. */
  touch(): void {
    if (this.#lastProgress !== undefined) this.#lastProgress = performance.now();
  }

  /** Settles as `work` does, or rejects as soon as the scope stops. */
  race<T>(work: T | PromiseLike<T>): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      const forget = this.onAbort(reject);
      Promise.resolve(work).then(resolve, reject).then(forget);
    });
  }

  /** Waits `ms`, or rejects as soon as the scope stops. */
  sleep(ms: number): Promise<void> {
    let timer: ReturnType<typeof setTimeout>;
    const wait = new Promise<void>((resolve) => {
      timer = setTimeout(resolve, Math.min(ms, LONGEST_DELAY));
    });
    return this.race(wait).finally(() => clearTimeout(timer));
  }

  /** Releases timers and parents, without stopping anything. */
  close(): void {
    for (const cleanUp of this.#cleanUps) cleanUp();
    this.#cleanUps.length = 0;
  }

  #timeOut(message: string): void {
    this.abort(new TimeoutError("timeout", message, { outcome: "unknown" }));
  }
}
