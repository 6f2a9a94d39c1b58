import { setTimeout as sleep } from "node:timers/promises";
import { defined, isObject, type JsonObject, parseJson, stringifyJson } from "../../core/json.js";
import type { Pending } from "../../core/pause.js";
import type { Scope } from "../../core/scope.js";
import type { TaskService } from "../../tasks/service.js";
import type { SharedCalls } from "../../tasks/stores/search.js";
import type { WaitingCall } from "./generated/operator.js";

const ANSWER_MS = 3_600_000;
const POLL_MS = 500;

/** A call's approval or question. `inputSchema` is the schema of `args`, which an edit must fit. */
type Asked = Pending & { inputSchema?: JsonObject | undefined };

/** A call as the operator's API has it: with its caller's id, and none of their claims. */
function listed({ id, kind, prompt, caller, tool, args, inputSchema, schema, data, url }: Asked): WaitingCall {
  const now = Date.now();
  const times = { since: new Date(now).toISOString(), expiresAt: new Date(now + ANSWER_MS).toISOString() };
  const question = { schema: isObject(schema) ? schema : undefined, data, url };
  const call = { id, kind, prompt, caller: caller?.id, ...times, tool, args, inputSchema, ...question };
  return defined(call as WaitingCall);
}

/**
 * The calls that wait for the operator and belong to no task: those of `/mcp`, and those that are being tried. Each is
 * an open request, and ends with its process. Where nodes share a store, any of them lists and answers it.
 */
export class WaitingCalls {
  /** Called each time that a call starts to wait. */
  onWaiting: (() => void) | undefined;
  readonly #open = new Map<string, { call: WaitingCall; settle(answer: unknown): void }>();
  readonly #service: () => TaskService | undefined;

  /** `service` gives the server's tasks, where it has any. */
  constructor(service: () => TaskService | undefined) {
    this.#service = service;
  }

  /**
   * Resolves to the operator's answer, or to `undefined` after an hour or once `scope` stops. `onAsked` is given the
   * call once it is listed.
   */
  ask(asked: Asked, scope: Scope, onAsked?: (call: WaitingCall) => void): Promise<unknown> {
    const call = listed(asked);
    return new Promise((resolve) => {
      if (scope.reason) return resolve(undefined);
      const settled = new AbortController();
      const settle = (answer?: unknown) => {
        this.#open.delete(call.id);
        settled.abort();
        clearTimeout(timer);
        forget();
        resolve(answer);
      };
      const timer = setTimeout(settle, ANSWER_MS).unref();
      const forget = scope.onAbort(() => settle());
      this.#open.set(call.id, { call, settle });
      void this.#share(call, settled.signal, onAsked);
      this.onWaiting?.();
    });
  }

  /** The oldest `limit` calls, and how many there are. */
  async list(limit: number): Promise<{ items: WaitingCall[]; total: number }> {
    const shared = await this.#shared((calls) => calls.list(limit));
    if (shared) return { items: shared.calls.map((json) => parseJson(json)), total: shared.total };
    return { items: [...this.#open.values()].slice(0, limit).map(({ call }) => call), total: this.#open.size };
  }

  /** The call that waits under this id. */
  async find(id: string): Promise<WaitingCall | undefined> {
    const own = this.#open.get(id);
    if (own) return own.call;
    const json = await this.#shared((calls) => calls.find(id));
    return json ? parseJson(json) : undefined;
  }

  /** Resumes a call. Gives `false` where it has been answered or given up. */
  async answer(id: string, answer: unknown): Promise<boolean> {
    const isFirst = (await this.#shared((calls) => calls.answer(id, stringifyJson(answer)))) ?? this.#open.has(id);
    if (isFirst) this.#open.get(id)?.settle(answer);
    return isFirst;
  }

  /** Gives `undefined` where the store is this process's alone. */
  async #shared<T>(work: (calls: SharedCalls) => Promise<T>): Promise<T | undefined> {
    return this.#service()?.operate(async ({ backend: { admin } }) => admin.calls && work(admin.calls));
  }

  /** Keeps a call in the shared store until it is `settled`, and takes an answer that another node leaves there. */
  async #share(call: WaitingCall, settled: AbortSignal, onAsked?: (call: WaitingCall) => void): Promise<void> {
    const { id } = call;
    // A store that is away is asked again. It drops a call by itself, once that is no longer held.
    const hold = () => this.#shared((calls) => calls.hold(id, () => stringifyJson(call))).catch(() => null);
    let answer = await hold();
    if (!settled.aborted) onAsked?.(call);
    while (answer === null && !settled.aborted) {
      answer = await sleep(POLL_MS, undefined, { ref: false, signal: settled }).then(hold, () => null);
    }
    if (answer) this.#open.get(id)?.settle(parseJson(answer));
    await this.#shared((calls) => calls.release(id)).catch(() => {});
  }
}
