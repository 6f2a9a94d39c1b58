import type { DetailedChange, Finding, Side, Step } from "./change.js";
import { pathText, sentence } from "./messages.js";
import { BREAKING, type Level, SAFE, type SubtypeCheck } from "./subtype-check.js";
import { type Trail, Trails } from "./trails.js";

/** The most changes of one severity that are told for one input or output. */
const MOST_CHANGES = 200;
/** In how many places of one input or output a shared definition is explained. */
const MOST_VISITS = 4;

interface Occurrence {
  trail: Trail;
  parent?: Occurrence | undefined;
  step?: Step | undefined;
  variant?: string | undefined;
}

function pathOf(place: Occurrence, key: string | undefined): Step[] {
  const path: Step[] = key === undefined ? [] : [key];
  for (let at: Occurrence | undefined = place; at; at = at.parent) if (at.step !== undefined) path.push(at.step);
  return path.reverse();
}

function isInside(trail: Trail, place: Occurrence | undefined): boolean {
  // Recursion shows within a few steps; a longer cycle only has its changes told a few times.
  for (let at = place, steps = 0; at && steps < 64; at = at.parent, steps++) if (at.trail === trail) return true;
  return false;
}

/** The findings of one severity under `root`, nearest first. */
function collect(root: Trail, side: Side, wanted: Level): DetailedChange[] {
  const changes = new Map<string, DetailedChange>();
  const severity = wanted === BREAKING ? "breaking" : "safe";
  let isComplete = true;
  const tell = (place: Occurrence, finding: Finding) => {
    const { breaking, text, key, before, after, lacking, values } = finding;
    if (changes.size > MOST_CHANGES) return;
    const steps = pathOf(place, key);
    const path = steps.length > 0 ? pathText(steps) : undefined;
    const message = sentence(side, path, place.variant, text);
    const id = `${message}\n${path}\n${after ?? ""}`;
    // Two findings that read alike may refuse different inputs.
    if (changes.has(id) && values) isComplete = false;
    const refused = breaking && side === "input" ? { path: steps, lacking, values } : undefined;
    // What is new to one variant of a union need not be new to the input.
    const kind = place.variant ? undefined : finding.kind;
    changes.set(id, { kind, severity, message, side, path, before, after, refused });
  };
  const queue: Occurrence[] = [];
  const visit = (trail: Trail, parent?: Occurrence, step?: Step, variant = parent?.variant) => {
    if (trail.search !== changes) trail.visits = 0;
    trail.search = changes;
    if (trail.visits >= MOST_VISITS || (trail.visits > 0 && isInside(trail, parent))) {
      isComplete = false;
      return;
    }
    trail.visits++;
    queue.push({ trail, parent, step, variant });
  };
  visit(root);
  for (const place of queue) {
    if (changes.size > MOST_CHANGES) {
      isComplete = false;
      break;
    }
    for (const finding of place.trail.findings) tell(place, finding);
    for (const { trail, step, variant } of place.trail.branches) visit(trail, place, step, variant);
  }
  const told = [...changes.values()].slice(0, MOST_CHANGES);
  if (changes.size > MOST_CHANGES)
    told.push({ severity, side, message: `the ${side} has more ${severity} changes than these ${MOST_CHANGES}` });
  // Where some places went untold, an input that avoids the told ones may still be refused.
  return isComplete ? told : told.map((change) => ({ ...change, refused: undefined }));
}

/** Makes the function that gives the changes behind a settled check, each with its path from the root. */
export function explainer(): (root: SubtypeCheck, side: Side) => DetailedChange[] {
  const severities = ([BREAKING, SAFE] as const).map((level) => ({ level, trails: new Trails(level) }));
  return (root, side) =>
    severities.flatMap(({ level, trails }) => (root.level >= level ? collect(trails.from(root), side, level) : []));
}
