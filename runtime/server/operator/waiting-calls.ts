import type { SchemaObject } from "../../core/json.js";
import type { Pending } from "../../core/pause.js";
import type { Scope } from "../../core/scope.js";

const ANSWER_MS = 3_600_000;

/** A call's approval or question, as the operator is asked it. */
export interface WaitingCall extends Pending {
  /** The schema of `args`, which an edit must fit. */
  inputSchema?: SchemaObject | undefined;
  since: string;
  expiresAt: string;
}

/**
 * The calls that wait for the operator and belong to no task: those of `/mcp`, and those that are being tried. Each is
 * an open request, so it is known only to the process that has it, and ends with it.
 */
export class WaitingCalls {
  /** Called each time that a call starts to wait. */
  onWaiting: (() => void) | undefined;
  readonly #open = new Map<string, { call: WaitingCall; settle(answer: unknown): void }>();

  /**
   * Resolves to the operator's answer, or to `undefined` after an hour or once `scope` stops. `onAsked` is given the
   * call as it is listed.
   */
  ask(asked: Omit<WaitingCall, "since" | "expiresAt">, scope: Scope, onAsked?: (call: WaitingCall) => void) {
    const now = Date.now();
    const call = { ...asked, since: new Date(now).toISOString(), expiresAt: new Date(now + ANSWER_MS).toISOString() };
    return new Promise<unknown>((resolve) => {
      if (scope.reason) return resolve(undefined);
      const settle = (answer?: unknown) => {
        this.#open.delete(call.id);
        clearTimeout(timer);
        forget();
        resolve(answer);
      };
      const timer = setTimeout(settle, ANSWER_MS).unref();
      const forget = scope.onAbort(() => settle());
      this.#open.set(call.id, { call, settle });
      onAsked?.(call);
      this.onWaiting?.();
    });
  }

  /** Oldest first. */
  list(): WaitingCall[] {
    return Array.from(this.#open.values(), ({ call }) => call);
  }

  /** The call that waits under this id, and the function that answers it. */
  find(id: string) {
    return this.#open.get(id);
  }
}
