// A peer's schema can make a check run without end, by its references or by its patterns. These bound both.
import { bounded } from "#platform";
import { ValidationError } from "../core/errors.js";
import type { SchemaObject } from "../core/json.js";
import { asObject, isDeeperThan, stringifyJson } from "../core/json.js";
import { MAX_DEPTH } from "../core/limits.js";
import { messageOf, oneLine } from "../core/text.js";

const CHECK_MS = 1000;
const CHECK_MS_PER_CHARACTER = 0.001;
const FREE_REFS = 100_000;
const REFS_PER_CHARACTER = 10;
// Anchored, with no group or choice and at most one repeat: such a pattern cannot backtrack far.
const PLAIN_PATTERN = /^\^[^*+?{(|]*(?:(?:[*+]|\{\d+,?\d*\})[^*+?{(|]*)?$/;
const NEEDS_CLOCK = new Error("A pattern needs a time limit.");

/** Says so where a value is nested too deep to be checked. */
export function depthProblem(value: unknown): string | undefined {
  return isDeeperThan(value, MAX_DEPTH) ? `The value is nested more than ${MAX_DEPTH} levels deep.` : undefined;
}

/** Whether a pattern of `schema` itself may backtrack for longer than a value's size explains. */
export function backtracks({ pattern = "^", patternProperties }: SchemaObject): boolean {
  return [String(pattern), ...Object.keys(asObject(patternProperties))].some((each) => !PLAIN_PATTERN.test(each));
}

/** The work that checking one value may take. */
export class CheckBudget {
  readonly #value: unknown;
  #timed = false;
  #refs = 0;
  #size: number | undefined;

  constructor(value: unknown) {
    this.#value = value;
  }

  /** Runs a check, which must be safe to repeat. Throws a `ValidationError` (`invalid-schema`) where it cannot end. */
  run<T>(check: () => T): T {
    try {
      this.#refs = 0;
      return this.#timed ? bounded(check, CHECK_MS + this.#measure() * CHECK_MS_PER_CHARACTER) : check();
    } catch (cause) {
      if (cause === NEEDS_CLOCK) return this.run(check);
      throw new ValidationError("invalid-schema", `The schema cannot be applied: ${oneLine(messageOf(cause))}`);
    }
  }

  /** Counts one reference that is followed. The value is measured only once there have been many. */
  follow(): void {
    if (++this.#refs > FREE_REFS && this.#refs > FREE_REFS + this.#measure() * REFS_PER_CHARACTER) {
      throw new Error("its references multiply.");
    }
  }

  /** Call it before a pattern that backtracks. A time limit is costly, so the check starts again under one only then. */
  needClock(): void {
    if (this.#timed) return;
    this.#timed = true;
    throw NEEDS_CLOCK;
  }

  #measure(): number {
    this.#size ??= stringifyJson(this.#value).length;
    return this.#size;
  }
}
