import type { TargetSummary } from "../data/api.js";

/** Gives a search over `targets`: those that have every word, with the ones whose name has them first. */
export function searchOver(targets: TargetSummary[]): (query: string) => TargetSummary[] {
  // Without its separators, `get_sum` is also found as `get-sum` and `getSum`.
  const plain = (text: string) => text.toLowerCase().replace(/[-_./]/g, "");
  const index = targets.map((target) => ({
    target,
    name: plain(target.name),
    all: plain(`${target.peer}${target.name} ${target.summary}`),
  }));
  return (query) => {
    const words = plain(query).split(/\s+/).filter(Boolean);
    if (words.length === 0) return targets;
    const rank = (name: string) => (name === words.join("") ? 0 : words.every((word) => name.includes(word)) ? 1 : 2);
    return index
      .filter(({ all }) => words.every((word) => all.includes(word)))
      .map(({ target, name }) => ({ target, rank: rank(name) }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ target }) => target);
  };
}
