import { SMALL_BYTES, weigh } from "./memory.js";
import type { Scope } from "./scope.js";
import { Shares } from "./shares.js";
import { endOfTurn } from "./turn.js";

/** Shares that can be waited for. */
export class Pool extends Shares {
  /** Each tries to take what it waits for. */
  readonly waiters = new Set<() => void>();
}

/** What one piece of work holds of a `Pool`. Work that is alone there is always let in, so that it can finish. */
export class Reservation {
  readonly #pool: Pool;
  readonly #owner: string;
  #amount = 0;
  #closed = false;

  constructor(pool: Pool, owner: string) {
    this.#pool = pool;
    this.#owner = owner;
  }

  /** Grows to `amount` if there is room, and says whether it holds that much. */
  tryCover(amount: number): boolean {
    const more = amount - this.#amount;
    if (more <= 0 || this.#closed) return true;
    if (this.#pool.total > this.#amount && !this.#pool.fits(this.#owner, more)) return false;
    this.#pool.add(this.#owner, more);
    this.#amount = amount;
    return true;
  }

  /** Waits until it holds `amount`, or until `scope` stops. It holds nothing meanwhile, so no two wait for each other. */
  async cover(amount: number, scope?: Scope): Promise<void> {
    this.release();
    if (this.tryCover(amount)) return;
    const { waiters } = this.#pool;
    let attempt = () => {};
    const covered = new Promise<void>((resolve) => {
      attempt = () => {
        if (this.tryCover(amount) && waiters.delete(attempt)) resolve();
      };
    });
    waiters.add(attempt);
    await (scope ? scope.race(covered) : covered).finally(() => waiters.delete(attempt));
  }

  /** Releases it for good: what is asked of it later is not counted. */
  close(): void {
    this.#closed = true;
    this.release();
  }

  release(): void {
    if (this.#amount === 0) return;
    const pool = this.#pool;
    pool.add(this.#owner, -this.#amount);
    this.#amount = 0;
    for (const attempt of pool.waiters) {
      if (pool.total >= pool.limit) break;
      attempt();
    }
  }
}

/** Room on the heap that can be asked for, as a `Reservation` gives it. */
export type Room = Pick<Reservation, "tryCover" | "cover">;

/**
 * `value`, or an equal one once `room` covers it. It waits outside the heap, so whoever awaits this must not hold on
 * to it.
 */
export function holdWithin<T>(room: Room | undefined, value: T, scope: Scope): T | Promise<T> {
  const bytes = weigh(value);
  if (!room || bytes < SMALL_BYTES || room.tryCover(bytes)) return value;
  const { serialize, deserialize } = process.getBuiltinModule("node:v8");
  const packed = serialize(value);
  // What had the room before is on the heap until its replies have left, at the end of the turn.
  return room
    .cover(bytes, scope)
    .then(endOfTurn)
    .then(() => {
      scope.check();
      return deserialize(packed);
    });
}

/**
 * What `read` gives, once `room` covers it. Its size is known only by reading it, so where there is
 * no room it is let go, and read again later.
 */
export async function readWithin<T>(room: Room | undefined, read: () => Promise<T>, scope?: Scope): Promise<T> {
  if (!room) return read();
  for (;;) {
    let value: T | undefined = await read();
    const bytes = weigh(value);
    if (bytes < SMALL_BYTES || room.tryCover(bytes)) return value;
    value = undefined;
    await room.cover(bytes, scope);
  }
}
