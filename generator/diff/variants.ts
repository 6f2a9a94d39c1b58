import { shortHash } from "../../runtime/core/text.js";
import { itemAt } from "./arrays.js";
import type { Literal } from "./change.js";
import type { Judge } from "./judge.js";
import type { Nodes } from "./nodes.js";
import type { Shape } from "./shapes.js";
import { either, show } from "./words.js";

/** How many variants of a union one variant is compared with. */
export const CANDIDATES = 6;
// A feature that more variants share than this tells none of them apart.
const COMMON = 16;
const TAG_WEIGHT = 100;

/** The only value that fits, if there is just one. */
function onlyValue(judge: Judge, nodes: Nodes): [Literal] | undefined {
  const { shapes } = judge.shapes.of(nodes);
  const values = shapes.length === 1 ? shapes[0]?.values : undefined;
  return values?.size === 1 ? ([...values] as [Literal]) : undefined;
}

const knownTags = new WeakMap<Shape, Map<string, Literal>>();

/** The keys of an object that can have one value only, by which the variants of a union are usually told apart. */
export function tagsOf(judge: Judge, shape: Shape): Map<string, Literal> {
  let tags = knownTags.get(shape);
  if (!tags) {
    tags = new Map();
    for (const [key, nodes] of shape.members?.keys ?? []) {
      const only = onlyValue(judge, nodes);
      if (only) tags.set(key, only[0]);
    }
    knownTags.set(shape, tags);
  }
  judge.budget.spend(tags.size);
  return tags;
}

function tagsClash(judge: Judge, a: Shape, b: Shape): boolean {
  const tags = tagsOf(judge, b);
  return [...tagsOf(judge, a)].some(([key, value]) => tags.has(key) && tags.get(key) !== value);
}

/** Words such as `"type" is "card"` for a variant that has a tag. */
export function tagText(judge: Judge, shape: Shape): string | undefined {
  const [tag] = tagsOf(judge, shape);
  return tag && `${show(tag[0])} is ${show(tag[1])}`;
}

/** A variant of a union, in a few words. */
export function variantText(judge: Judge, shape: Shape): string {
  const tag = tagText(judge, shape);
  if (tag) return `an object whose ${tag}`;
  const keys = [...(shape.members?.required.size ? shape.members.required : (shape.members?.keys.keys() ?? []))];
  if (keys.length > 0)
    return `an object with ${either(
      keys.map((key) => show(key)),
      "and",
    )}`;
  return `another kind of ${shape.type}`;
}

function featuresOf(judge: Judge, shape: Shape, depth = 2): string[] {
  const { type, members, limits, values, conditions } = shape;
  const inner = (prefix: string, nodes: Nodes) =>
    depth === 0
      ? []
      : judge.shapes
          .of(nodes)
          .shapes.slice(0, CANDIDATES)
          .flatMap((member) =>
            featuresOf(judge, member, members ? 0 : depth - 1).map((feature) => `${prefix} ${feature}`),
          );
  const features = [`${type} ${limits.integer}`, ...conditions.map(({ keyword }) => keyword)];
  for (const bound of [limits.lower, limits.upper]) if (bound) features.push(`${bound.keyword} ${bound.written}`);
  for (const [keyword, marks] of limits.marks) for (const mark of marks) features.push(`${keyword} ${mark}`);
  const [first] = values ?? [];
  if (values) features.push(values.size === 1 ? `=${first}` : `${values.size} values`);
  if (type === "array") features.push(...inner("[]", itemAt(shape, 0)));
  const keys = [...(depth === 0 ? [] : (members?.keys ?? []))].flatMap(([key, nodes]) => [
    `key ${key}`,
    ...(members?.required.has(key) ? [`required ${key}`] : []),
    ...inner(`.${key}`, nodes),
  ]);
  judge.budget.spend(features.length + keys.length);
  return [...features, ...keys];
}

/** A variant's features, each with its weight. The heaviest stands for all the others, and finds an unchanged variant. */
function weightedFeatures(judge: Judge, shape: Shape): Map<string, number> {
  const features = featuresOf(judge, shape).sort();
  const weights = new Map(features.map((feature) => [feature, feature.includes(" =") ? TAG_WEIGHT : 1]));
  return weights.set(`all ${shortHash(features.join())}`, TAG_WEIGHT * COMMON * features.length);
}

/** Finds the variants of a union that are most like a given one, without comparing it with each. */
export class Variants {
  readonly #judge: Judge;
  readonly #shapes: Shape[];
  readonly #byFeature = new Map<string, Shape[]>();

  constructor(judge: Judge, shapes: Shape[]) {
    this.#judge = judge;
    this.#shapes = shapes;
    for (const shape of shapes.length > 1 ? shapes : []) {
      for (const feature of weightedFeatures(judge, shape).keys()) {
        const holders = this.#byFeature.get(feature) ?? [];
        this.#byFeature.set(feature, holders);
        holders.push(shape);
      }
    }
  }

  /** Likeliest first. `position` is where `shape` stands in its own union, which breaks a tie. */
  like(shape: Shape, position: number): Shape[] {
    if (this.#shapes.length <= 1) return this.#shapes;
    const scores = new Map(this.#shapes.slice(0, CANDIDATES).map((other) => [other, 0]));
    const opposite = this.#shapes[position];
    if (opposite) scores.set(opposite, 1 / COMMON ** 2);
    for (const [feature, weight] of weightedFeatures(this.#judge, shape)) {
      const holders = this.#byFeature.get(feature) ?? [];
      if (holders.length > COMMON) continue;
      for (const other of holders) scores.set(other, (scores.get(other) ?? 0) + weight / holders.length);
    }
    const ranked = [...scores].sort(([, a], [, b]) => b - a).map(([other]) => other);
    const possible = ranked.filter((other) => !tagsClash(this.#judge, shape, other));
    return possible.length > 0 ? possible.slice(0, CANDIDATES) : ranked.slice(0, 1);
  }
}

/** Whether two variants are likely to be one, before and after a change. */
export function areRelated(judge: Judge, a: Shape, b: Shape): boolean {
  if (!a.members || !b.members) return true;
  if (tagsClash(judge, a, b)) return false;
  return [...a.members.keys.keys()].some((key) => b.members?.keys.has(key));
}
