import type { JsonObject } from "../../core/json.js";
import { Scope } from "../../core/scope.js";
import { INTERNAL_ERROR } from "../json-rpc.js";
import { featureOf } from "./host.js";
import type { PendingRequest } from "./pending-request.js";
import type { McpSession } from "./session.js";

const MAX_OPEN = 100;
const PATIENCE_MS = 1000;

/** A legacy server's requests for roots or for a model's reply, while the client works on them. */
export class ServerRequests {
  readonly #session: McpSession;
  readonly #open = new Map<unknown, Scope>();
  /** The requests for roots that wait for the caller's next call. */
  readonly #held = new Map<unknown, () => void>();

  constructor(session: McpSession) {
    this.#session = session;
  }

  /** Sends the response. `owner` is the request of ours that it came with, where the transport tells. */
  async answer(id: unknown, method: unknown, params: JsonObject, owner: PendingRequest | undefined): Promise<void> {
    const session = this.#session;
    const refuse = (message: string) => session.tell({ id, error: { code: INTERNAL_ERROR, message } }, owner);
    if (this.#open.has(id) || this.#open.size >= MAX_OPEN) return refuse("Too many requests are open.");
    const scope = new Scope(owner?.scope);
    this.#open.set(id, scope);
    try {
      const relayed = session.host.relays(method)
        ? await this.#relay(id, String(method), params, owner, scope)
        : undefined;
      session.tell({ id, result: relayed ?? (await session.host.answer(method, params, scope, owner?.caller)) }, owner);
    } catch (error) {
      if (!scope.reason && !session.host.relays(method)) session.host.report(error);
      // The reason may name the user's model, its address or a path.
      refuse("The client could not answer.");
    } finally {
      scope.close();
      this.#open.delete(id);
      this.#held.delete(id);
    }
  }

  /** Lets the requests that wait for a call go on. */
  release(): void {
    for (const goOn of this.#held.values()) goOn();
  }

  /** Stops work on a request that the server has canceled. */
  withdraw(id: unknown): void {
    this.#open.get(id)?.abort();
  }

  close(): void {
    for (const scope of this.#open.values()) scope.abort();
  }

  /** Asks the client whose call is under way. Where any other work is too, the request may not be meant for it. */
  async #relay(id: unknown, method: string, params: JsonObject, owner: PendingRequest | undefined, scope: Scope) {
    const calls = () => (owner ? [owner] : this.#session.calls());
    // Servers ask for roots once, as they start, and keep the answer.
    while (featureOf(method) === "roots" && calls().length === 0) {
      const nextRequest = new Promise<false>((resolve) => this.#held.set(id, () => resolve(false)));
      const waits = this.#session.isIdle() ? [] : [scope.sleep(PATIENCE_MS).then(() => !this.#session.isIdle())];
      // Some list no tools until they have roots.
      if (await scope.race(Promise.race([nextRequest, ...waits]))) return undefined;
    }
    const candidates = calls();
    if (!candidates.every(({ relays }) => relays)) return undefined;
    const call = candidates.findLast(({ awaitsAnswer }) => !awaitsAnswer) ?? candidates.at(-1);
    return scope.race(call?.relay(id, method, params));
  }
}
