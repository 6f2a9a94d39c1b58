import { MiB } from "../../core/limits.js";
import { endOfTurn } from "../../core/turn.js";
import { CATCH_UP_MS } from "./exchange.js";

const MIN_GAIN = 8 * MiB;

/**
 * The time that a stream's reader has while it is past a limit. A task can make events much faster than they can be
 * written, so the reader is judged by whether its backlog shrinks: by `MIN_GAIN` in each period of `CATCH_UP_MS`.
 */
export class CatchUp {
  readonly #backlogBytes: () => number;
  readonly #drop: () => void;
  /** What the backlog must shrink from: its peak in the first period, and then its size at each period's start. */
  #mark = 0;
  #isFirstPeriod = true;
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(backlogBytes: () => number, drop: () => void) {
    this.#backlogBytes = backlogBytes;
    this.#drop = drop;
    // Nothing can be written until the burst of this turn is over, however long that takes.
    void endOfTurn().then(() => {
      if (!this.#stopped) this.#timer = setInterval(() => this.#judge(), CATCH_UP_MS).unref();
    });
  }

  /** Call it when the backlog may have grown. */
  grew(): void {
    if (this.#isFirstPeriod) this.#mark = Math.max(this.#mark, this.#backlogBytes());
  }

  stop(): void {
    this.#stopped = true;
    clearInterval(this.#timer);
  }

  #judge(): void {
    const bytes = this.#backlogBytes();
    if (bytes > this.#mark - MIN_GAIN) this.#drop();
    this.#mark = bytes;
    this.#isFirstPeriod = false;
  }
}
