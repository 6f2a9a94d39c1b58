import { oneLine } from "../../runtime/core/text.js";
import { isBreaking } from "../diff/change.js";
import { show } from "../diff/messages.js";
import { count, type Line, revealed, section } from "../terminal/style.js";
import type { Review, ReviewedChange } from "./review.js";

const WIDTH = 116;
/** A safe change that this many operations share is told once. */
const SHARED = 3;
const DETAIL_INDENT = "      ";

type Group = [ReviewedChange, ...ReviewedChange[]];

/** A change with the method that it is about: `refund(): "amount" is now required`. */
export function changeText({ method, message }: ReviewedChange): string {
  return method === undefined ? message : `${method}(): ${message}`;
}

function wrap(words: string[], indent: string): Line[] {
  const lines: string[] = [];
  for (const word of words) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + word.length < WIDTH) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(indent + word);
  }
  return lines.map((line) => ["dim", line]);
}

function groupBy<Key>(changes: ReviewedChange[], keyOf: (change: ReviewedChange) => Key): Map<Key, Group> {
  const groups = new Map<Key, Group>();
  for (const change of changes) {
    const key = keyOf(change);
    const group = groups.get(key);
    if (group) group.push(change);
    else groups.set(key, [change]);
  }
  return groups;
}

/** Tells an operation's new optional inputs in one line, at the place of the first. */
function joinNewInputs(changes: ReviewedChange[]): ReviewedChange[] {
  const groups = groupBy(changes, (change) => (change.kind === "new-input" ? change.method : change));
  return Array.from(groups.values(), (group) => {
    if (group.length === 1) return group[0];
    const keys = group.map(({ path }) => show(path, 160));
    return { ...group[0], message: `${keys.join(", ")} are new optional inputs` };
  });
}

function descriptionLines({ before, after }: ReviewedChange): Line[] {
  return before === undefined ? [] : rewordingLines(before, after ?? "", DETAIL_INDENT);
}

/** One change that many operations share, with their methods. */
function sharedLines(group: Group): Line[] {
  const [first] = group;
  const title =
    first.kind === "new-operation"
      ? `${group.length} new operations`
      : `in ${group.length} operations, ${first.message}`;
  const methods = group.map(({ method }) => `${method}()`);
  return [`    ${title}:`, ...wrap(methods, DETAIL_INDENT), ...descriptionLines(first)];
}

/** One entry for each change, or for each that many operations share. */
function safeLines(changes: ReviewedChange[]): Line[] {
  const groups = groupBy(changes, ({ message, before, after }) => JSON.stringify([message, before, after]));
  const shared = [...groups.values()].filter((group) => group.length >= SHARED);
  const isShared = new Set(shared.flat());
  const single = joinNewInputs(changes.filter((change) => !isShared.has(change)));
  const singleLines = single.flatMap((change) => [`    ${changeText(change)}`, ...descriptionLines(change)]);
  return [...singleLines, ...shared.flatMap(sharedLines)];
}

/** The user's calls that the changes affect, in the order of their files. */
function callLines(changes: ReviewedChange[]): Line[] {
  const calls = changes.flatMap((change) =>
    (change.calls ?? []).map((call) => ({ ...call, text: changeText(change) })),
  );
  calls.sort((a, b) => {
    if (a.file === b.file) return a.line - b.line;
    return a.file < b.file ? -1 : 1;
  });
  return [...new Set(calls.map(({ file, line, text }) => `    ${file.replace(/\s/g, " ")}:${line}  ${text}`))];
}

/** What became of one peer, for a person. What matters most comes last, where a long report ends. */
export function reviewLines({ snapshot, changes, error }: Review): Line[] {
  const { name } = snapshot.own;
  if (error) return [["red", `${name}: unreachable`], `  ${error.message}`];
  if (changes.length === 0) return [["green", `${name}: unchanged`]];
  const breaking = changes.filter(isBreaking);
  const safe = changes.filter(({ severity }) => severity === "safe");
  const unused = changes.filter((change) => change.unused).map((change) => `    ${changeText(change)}`);
  const counts = [
    breaking.length > 0 && count(breaking.length, "breaking change"),
    unused.length > 0 && `${count(unused.length, "breaking change")} that no call meets`,
    safe.length > 0 && count(safe.length, "safe change"),
  ];
  const calls = callLines(breaking);
  const isSearched = breaking.some((change) => change.calls);
  if (isSearched && calls.length === 0) calls.push("    None was found that these changes affect.");
  const descriptions = safe.filter(({ before }) => before !== undefined);
  const others = safe.filter(({ before }) => before === undefined);
  const breakingLines = breaking.map((change) => `    ${changeText(change)}`);
  return [
    [breaking.length > 0 ? "red" : "yellow", `${name}: ${counts.filter(Boolean).join(", ")}`],
    ...section(["bold", "  Descriptions"], safeLines(descriptions)),
    ...section(["bold", "  Safe"], safeLines(others)),
    ...section(["bold", "  Breaking, but not used"], unused),
    ...section(["red", "  Breaking"], breakingLines),
    ...section(["red", "  Your calls"], calls),
    "",
  ];
}

/** How much of what stayed is shown on either side of what changed. */
const CONTEXT = 40;
const LONGEST = 2000;

function excerpt(text: string, start: number, end: number): string {
  const from = start > CONTEXT ? text.lastIndexOf(" ", start - CONTEXT) + 1 : 0;
  const space = text.indexOf(" ", text.length - end + CONTEXT);
  const to = space < 0 ? text.length : space;
  // Text with no spaces has no word to cut at, and the change must not be pushed out of sight.
  const first = Math.max(from, start - 2 * CONTEXT);
  const part = revealed(text.slice(first, Math.min(to, first + 4 * LONGEST)));
  const line = oneLine(part, LONGEST);
  const isCut = line.length > LONGEST || to > first + 4 * LONGEST;
  const shown = first > 0 ? `…${line}` : line;
  if (isCut) return `${shown} (--json shows the rest)`;
  return to < text.length ? `${shown} …` : shown;
}

/** A changed description as two lines, without the long start and end that both texts share. */
function rewordingLines(before: string, after: string, indent: string): Line[] {
  const shortest = Math.min(before.length, after.length);
  let start = 0;
  while (start < shortest && before[start] === after[start]) start++;
  let end = 0;
  while (end < shortest - start && before.at(-1 - end) === after.at(-1 - end)) end++;
  const lines: Line[] = [];
  if (before) lines.push(["dim", `${indent}- ${excerpt(before, start, end)}`]);
  if (after) lines.push(`${indent}+ ${excerpt(after, start, end)}`);
  return lines;
}
