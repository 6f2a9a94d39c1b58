import type { DetailedChange, Finding, Side, Step } from "./change.js";
import { BREAKING, type Choice, type Goal, type Level, levelOf, SAFE } from "./goals.js";
import { pathText, sentence } from "./words.js";

/** The most changes of one severity that are told for one input or output. */
const MOST_CHANGES = 200;
/** In how many places of one input or output a shared definition is explained. */
const MOST_VISITS = 4;

interface Place {
  goal: Goal;
  parent?: Place | undefined;
  step?: Step | undefined;
  variant?: string | undefined;
}

function pathOf(place: Place, key: string | undefined): Step[] {
  const path: Step[] = key === undefined ? [] : [key];
  for (let at: Place | undefined = place; at; at = at.parent) if (at.step !== undefined) path.push(at.step);
  return path.reverse();
}

function isInside({ goal, parent }: Place): boolean {
  // Recursion shows within a few steps; a longer cycle only has its changes told a few times.
  for (let at = parent, steps = 0; at && steps < 64; at = at.parent, steps++) if (at.goal === goal) return true;
  return false;
}

/** What a choice comes down to: the option to look into, or the finding that stands for all of them. */
function outcome(choice: Choice): Goal | Finding | undefined {
  const { options, otherwise } = choice;
  const level = levelOf(choice);
  if (otherwise && level === (otherwise.breaking ? BREAKING : SAFE)) return otherwise;
  return options.find((option) => option.level === level);
}

/** The findings of one severity under `root`, nearest first. */
function collect(root: Goal, side: Side, wanted: Level): DetailedChange[] {
  const changes = new Map<string, DetailedChange>();
  const severity = wanted === BREAKING ? "breaking" : "safe";
  let isComplete = true;
  const tell = (place: Place, { breaking, text, key, before, after, lacking, values }: Finding) => {
    if (breaking !== (wanted === BREAKING) || changes.size > MOST_CHANGES) return;
    const steps = pathOf(place, key);
    const path = steps.length > 0 ? pathText(steps) : undefined;
    const message = sentence(side, path, place.variant, text);
    const id = `${message}\n${path}\n${after ?? ""}`;
    // Two findings that read alike may refuse different inputs.
    if (changes.has(id) && values) isComplete = false;
    const refused = breaking && side === "input" ? { path: steps, lacking, values } : undefined;
    changes.set(id, { severity, message, side, path, before, after, refused });
  };
  const visits = new Map<Goal, number>();
  const queue: Place[] = [{ goal: root }];
  for (const place of queue) {
    const { goal } = place;
    const seen = visits.get(goal) ?? 0;
    if (seen >= MOST_VISITS || (seen > 0 && isInside(place)) || changes.size > MOST_CHANGES) {
      isComplete = false;
      continue;
    }
    visits.set(goal, seen + 1);
    for (const finding of goal.findings) tell(place, finding);
    for (const choice of goal.choices) {
      const next = levelOf(choice) >= wanted ? outcome(choice) : undefined;
      if (next && "text" in next) tell(place, next);
      else if (next)
        queue.push({ goal: next, parent: place, step: choice.step, variant: choice.variant ?? place.variant });
    }
  }
  const told = [...changes.values()].slice(0, MOST_CHANGES);
  if (changes.size > MOST_CHANGES)
    told.push({ severity, side, message: `the ${side} has more ${severity} changes than these ${MOST_CHANGES}` });
  // Where some places went untold, an input that avoids the told ones may still be refused.
  return isComplete ? told : told.map((change) => ({ ...change, refused: undefined }));
}

/** The changes behind a settled goal, each with its path from the root. */
export function explain(root: Goal, side: Side): DetailedChange[] {
  return ([BREAKING, SAFE] as const).flatMap((level) => (root.level >= level ? collect(root, side, level) : []));
}
