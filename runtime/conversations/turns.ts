import type { Scope } from "../core/scope.js";
import type { ConversationStore } from "./store.js";

/** Lets one holder at a time have each key, in the order of asking. A key that is free costs no memory. */
export class Queues {
  readonly #last = new Map<string, Promise<unknown>>();

  /** Waits for the key, or until `scope` stops. Gives the function that passes it on. */
  async enter(key: string, scope?: Scope): Promise<() => void> {
    const before = this.#last.get(key);
    let leave = () => {};
    const left = new Promise<void>((resolve) => {
      leave = resolve;
    });
    // One who gives up waiting must not let the next one in early.
    const mine = (before ? before.then(() => left) : left).then(() => {
      if (this.#last.get(key) === mine) this.#last.delete(key);
    });
    this.#last.set(key, mine);
    try {
      if (before) await (scope ? scope.race(before) : before);
    } catch (error) {
      leave();
      throw error;
    }
    return leave;
  }
}

const queues = new WeakMap<ConversationStore, Queues>();

/** Waits until no other run is in the conversation, in this process or another. Gives the function that leaves it. */
export async function takeTurnIn(store: ConversationStore, id: string, scope: Scope): Promise<() => Promise<void>> {
  const queue = queues.get(store) ?? new Queues();
  queues.set(store, queue);
  const leave = await queue.enter(id, scope);
  try {
    const unlock = await store.lock?.(id, scope);
    return async () => {
      try {
        await unlock?.();
      } catch {
        // The run's outcome is stored by now, and must reach its caller.
      }
      leave();
    };
  } catch (error) {
    leave();
    throw scope.reason ?? error;
  }
}
