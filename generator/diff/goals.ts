import type { Finding, Step } from "./change.js";

/** How far apart two schemas are. */
export type Level = typeof SAME | typeof SAFE | typeof BREAKING;
export const SAME = 0;
export const SAFE = 1;
export const BREAKING = 2;

/** Something that a goal needs, which the best of `options` decides. */
export interface Choice {
  /** Likeliest first. */
  options: Goal[];
  /** Where the options look, from the goal's place. */
  step?: Step | undefined;
  /** The variant of a union that the options are about. */
  variant?: string | undefined;
  /** What to say where no option is better than this finding. Without it, the first option speaks for itself. */
  otherwise?: Finding | undefined;
}

/** The level of a choice, as far as is known. */
export function levelOf({ options, otherwise }: Choice): Level {
  let level: Level = otherwise?.breaking === false ? SAFE : BREAKING;
  for (const option of options) if (option.level < level) level = option.level;
  return level;
}

/**
 * The comparison of two schemas. Each goal starts as `SAME`, and gets worse only for a reason, which then spreads
 * to the goals that need it. So recursive schemas need no special case, and no pair is compared twice.
 */
export class Goal {
  level: Level = SAME;
  readonly findings: Finding[] = [];
  readonly choices: Choice[] = [];
  readonly #neededBy: [Goal, Choice][] = [];

  /** Notes a difference. */
  find(finding: Finding): void {
    this.findings.push(finding);
    this.#raise(finding.breaking ? BREAKING : SAFE);
  }

  /** Makes this goal no better than `other`. */
  need(other: Goal, step?: Step): void {
    this.choose({ options: [other], step });
  }

  /** Makes this goal no better than the best option of `choice`. */
  choose(choice: Choice): void {
    this.choices.push(choice);
    for (const option of choice.options) option.#neededBy.push([this, choice]);
    this.#raise(levelOf(choice));
  }

  #raise(first: Level): void {
    const pending: [Goal, Level][] = [[this, first]];
    for (const [goal, level] of pending) {
      if (level <= goal.level) continue;
      goal.level = level;
      for (const [other, choice] of goal.#neededBy) pending.push([other, levelOf(choice)]);
    }
  }
}

/** Thrown where a schema takes more work than its size allows, or refers to itself with no value in between. */
export class Undecidable extends Error {}

/** Keeps the work in proportion to the size of the schemas. */
export class Budget {
  #left = 0;

  grant(steps: number): void {
    this.#left = Math.min(MOST_STEPS, Math.max(0, this.#left) + steps);
  }

  spend(steps = 1): void {
    this.#left -= steps;
    if (this.#left < 0) throw EXHAUSTED;
  }
}

// One instance, since a stack trace for each goal that is left would cost more than the work that was refused.
const EXHAUSTED = new Undecidable();
const GOAL_STEPS = 24;
/** Goals stay in memory, so even the largest schemas may not make many more than a million at once. */
const MOST_STEPS = 30_000_000;

/** Goals by key, worked on in a queue, so that a long chain of references takes no stack. */
export class Agenda {
  readonly #budget: Budget;
  readonly #goals = new Map<string, Goal>();
  #queue: [Goal, (goal: Goal) => void][] = [];

  constructor(budget: Budget) {
    this.#budget = budget;
  }

  /** The goal for `key`. `work` is queued the first time; the goal's level is final after `settle()`. */
  goal(key: string, work: (goal: Goal) => void): Goal {
    let goal = this.#goals.get(key);
    if (!goal) {
      goal = new Goal();
      this.#goals.set(key, goal);
      this.#queue.push([goal, work]);
    }
    return goal;
  }

  settle(): void {
    for (const [goal, work] of this.#queue) {
      try {
        this.#budget.spend(GOAL_STEPS);
        work(goal);
      } catch (error) {
        if (!(error instanceof Undecidable)) throw error;
        goal.find({ breaking: true, text: "changed, and its schema is too intricate to judge" });
      }
    }
    this.#queue = [];
  }
}
