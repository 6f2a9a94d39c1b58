import type { Finding, Step } from "./change.js";
import { BREAKING, type Level, levelOf, type Requirement, type SubtypeCheck } from "./subtype-check.js";

/** A settled check, reduced to what explains it at one severity. */
export interface Trail {
  findings: Finding[];
  /** Only those that lead to a finding. */
  branches: { trail: Trail; step: Step | undefined; variant: string | undefined }[];
  /** How often the latest search to come here has done so. A map for each search would take most of its time. */
  visits: number;
  search: unknown;
}

/** What a requirement comes down to: the option to look into, or the finding that stands for all of them. */
function outcome(requirement: Requirement, level: Level): SubtypeCheck | Finding | undefined {
  const { options, otherwise } = requirement;
  if (otherwise && (level === BREAKING) === otherwise.breaking) return otherwise;
  return options.find((option) => option.level === level);
}

const leadsSomewhere = ({ findings, branches }: Trail) => findings.length + branches.length > 0;

/**
 * The ways from checks to their findings of one severity. Where all schemas refer to each other, every operation
 * searches nearly all checks, so each is read once, and dead ends are cut off.
 */
export class Trails {
  readonly #wanted: Level;
  readonly #known = new Map<SubtypeCheck, Trail>();

  constructor(wanted: Level) {
    this.#wanted = wanted;
  }

  from(root: SubtypeCheck): Trail {
    const fresh = new Map<Trail, { check: SubtypeCheck; users: Trail[] }>();
    const trailOf = (check: SubtypeCheck) => {
      const known = this.#known.get(check);
      if (known) return known;
      const trail: Trail = { findings: [], branches: [], visits: 0, search: undefined };
      this.#known.set(check, trail);
      fresh.set(trail, { check, users: [] });
      return trail;
    };
    const start = trailOf(root);
    const leading = new Set<Trail>();
    // The iterators of maps and sets also visit the entries that are added on the way.
    for (const [trail, { check }] of fresh) {
      this.#read(check, trail, trailOf);
      if (trail.findings.length > 0) leading.add(trail);
      for (const { trail: next } of trail.branches) {
        if (fresh.has(next)) fresh.get(next)?.users.push(trail);
        else if (leadsSomewhere(next)) leading.add(trail);
      }
    }
    for (const trail of leading) for (const user of fresh.get(trail)?.users ?? []) leading.add(user);
    for (const trail of fresh.keys()) {
      trail.branches = trail.branches.filter(({ trail: next }) =>
        fresh.has(next) ? leading.has(next) : leadsSomewhere(next),
      );
    }
    return start;
  }

  #read(check: SubtypeCheck, trail: Trail, trailOf: (check: SubtypeCheck) => Trail): void {
    const findings = [...check.findings];
    for (const requirement of check.requirements) {
      const level = levelOf(requirement);
      const next = level >= this.#wanted ? outcome(requirement, level) : undefined;
      if (!next) continue;
      if ("text" in next) findings.push(next);
      else trail.branches.push({ trail: trailOf(next), step: requirement.step, variant: requirement.variant });
    }
    trail.findings = findings.filter(({ breaking }) => breaking === (this.#wanted === BREAKING));
  }
}
