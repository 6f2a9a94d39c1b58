import { Scope } from "../core/scope.js";
import type { Usage } from "../core/usage.js";
import type { Budget } from "./options.js";
import type { RunLimit } from "./result.js";
import type { RunState } from "./transcript.js";
import { addUsage } from "./usage.js";

const DEFAULT_MAX_TURNS = 25;

/** Holds one run to its budget. A sub-agent's tracker also charges its parent's, and is bound by it. */
export class BudgetTracker {
  readonly maxTurns: number;
  /** Whether it was this run's own `timeout` that stopped it. */
  timedOut = false;
  /** Is told the run's tokens whenever they grow. */
  onUsage: ((usage: Usage) => void) | undefined;
  readonly #budget: Budget;
  readonly #state: RunState;
  readonly #scope: Scope;
  readonly #parent: BudgetTracker | undefined;
  #clock: Scope | undefined;
  #since = 0;
  // Parallel sub-agents can each stop the clock, and it runs again once all have started it.
  #stops = 1;

  constructor(budget: Budget, state: RunState, scope: Scope, parent: BudgetTracker | undefined) {
    this.maxTurns = budget.maxTurns ?? parent?.maxTurns ?? DEFAULT_MAX_TURNS;
    this.#budget = budget;
    this.#state = state;
    this.#scope = scope;
    this.#parent = parent;
  }

  /** Counts tokens, here and in every run above. */
  charge(usage: Usage): void {
    this.#state.usage = addUsage(this.#state.usage, usage);
    this.onUsage?.(this.#state.usage);
    this.#parent?.charge(usage);
  }

  /** The limit that forbids another model call, if one does. */
  reached(): RunLimit | undefined {
    if (this.#outOfTokens()) return "maxTotalTokens";
    return this.#state.turns >= this.maxTurns ? "maxTurns" : undefined;
  }

  /** Starts the clock, or lets it go on. */
  start(): void {
    const { timeout } = this.#budget;
    this.#stops--;
    if (this.#stops > 0 || timeout === undefined) return;
    this.#since = performance.now();
    this.#clock = new Scope().deadline(Math.max(0, Math.ceil(timeout - this.#state.ms)), "The run");
    this.#clock.onAbort((reason) => {
      this.timedOut = !this.#scope.reason;
      this.#scope.abort(reason);
    });
  }

  /** Notes the time that was used so far, so that a resumed run gets only the rest. */
  recordTime(): void {
    if (!this.#clock) return;
    const now = performance.now();
    this.#state.ms += now - this.#since;
    this.#since = now;
  }

  /** Stops the clock. */
  stop(): void {
    this.#stops++;
    this.recordTime();
    this.#clock?.close();
    this.#clock = undefined;
  }

  /** Waits for a person, with this clock and those above it stopped. */
  async untimed<T>(work: () => Promise<T>): Promise<T> {
    this.stop();
    try {
      return await (this.#parent ? this.#parent.untimed(work) : work());
    } finally {
      this.start();
    }
  }

  #outOfTokens(): boolean {
    const spent = this.#state.usage.totalTokens >= (this.#budget.maxTotalTokens ?? Number.POSITIVE_INFINITY);
    return spent || (this.#parent ? this.#parent.#outOfTokens() : false);
  }
}
