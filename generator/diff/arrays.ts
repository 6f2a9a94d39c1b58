import { asList } from "../../runtime/core/json.js";
import type { Goal } from "./goals.js";
import type { Judge } from "./judge.js";
import type { Node, Nodes } from "./nodes.js";
import type { Shape } from "./shapes.js";

/** The schemas of an array's first items, and of the rest, in the keywords of either draft. */
function tupleOf({ schema }: Node): { first: unknown[]; rest: unknown } {
  if (Array.isArray(schema.items)) return { first: schema.items, rest: schema.additionalItems };
  return { first: asList(schema.prefixItems), rest: schema.items };
}

/** The schemas that the item at `index` must fit. */
export function itemAt({ parts }: Shape, index: number): Nodes {
  return parts.flatMap((part) => {
    const { first, rest } = tupleOf(part);
    const schema = index < first.length ? first[index] : rest;
    return schema === undefined ? [] : part.document.node(schema);
  });
}

/** Compares the items of two arrays, as far as one that is sent can reach. */
export function compareArrays(judge: Judge, goal: Goal, sent: Shape, accepted: Shape): void {
  const parts = [...sent.parts, ...accepted.parts];
  const fixed = parts.reduce((most, part) => Math.max(most, tupleOf(part).first.length), 0);
  const longest = sent.limits.upper?.written ?? Number.POSITIVE_INFINITY;
  for (let index = 0; index <= fixed && index < longest; index++) {
    judge.budget.spend(parts.length);
    const each = fixed === 0 ? "[]" : `[${index}${index === fixed ? "…" : ""}]`;
    goal.need(judge.fit(itemAt(sent, index), itemAt(accepted, index)), { each });
  }
}
