import { isBreaking, NEW_INPUT, NEW_OPERATION } from "../diff/change.js";
import { count, type Line } from "../terminal/style.js";
import type { Review, ReviewedChange } from "./review.js";
import { rewordingLines } from "./rewording.js";

const WIDTH = 116;
/** A safe change that this many operations share is told once. */
const SHARED = 3;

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

/** Tells an operation's new optional inputs in one line. */
function joinNewInputs(changes: ReviewedChange[]): ReviewedChange[] {
  const byMethod = new Map<string | undefined, ReviewedChange[]>();
  for (const change of changes.filter(({ message }) => message.endsWith(NEW_INPUT))) {
    if (!byMethod.get(change.method)?.push(change)) byMethod.set(change.method, [change]);
  }
  return changes.flatMap((change) => {
    const group = byMethod.get(change.method) ?? [];
    if (group.length < 2 || !change.message.endsWith(NEW_INPUT)) return change;
    if (change !== group[0]) return [];
    const keys = group.map(({ message }) => message.slice(0, -NEW_INPUT.length - 1));
    return { ...change, message: `${keys.join(", ")} are new optional inputs` };
  });
}

/** One entry for each change, or for each that many operations share. */
function safeLines(changes: ReviewedChange[]): Line[] {
  const groups = new Map<string, ReviewedChange[]>();
  const keyOf = ({ message, before, after }: ReviewedChange) => JSON.stringify([message, before, after]);
  for (const change of changes) if (!groups.get(keyOf(change))?.push(change)) groups.set(keyOf(change), [change]);
  const entry = (title: string, { before, after }: ReviewedChange, more: Line[] = []): Line[] => [
    `    ${title}`,
    ...more,
    ...(before === undefined ? [] : rewordingLines(before, after ?? "", "      ")),
  ];
  const single = changes.filter((change) => (groups.get(keyOf(change))?.length ?? 0) < SHARED);
  const shared = [...groups.values()].filter((group) => group.length >= SHARED);
  return [
    ...joinNewInputs(single).flatMap((change) => entry(changeText(change), change)),
    ...shared.flatMap((group) => {
      const first = group[0] as ReviewedChange;
      const title =
        first.message === NEW_OPERATION
          ? `${group.length} new operations`
          : `in ${group.length} operations, ${first.message}`;
      return entry(
        `${title}:`,
        first,
        wrap(
          group.map(({ method }) => `${method}()`),
          "      ",
        ),
      );
    }),
  ];
}

function section(title: Line, lines: Line[]): Line[] {
  return lines.length > 0 ? ["", title, ...lines] : [];
}

/** The user's calls that the changes affect, in the order of their files. */
function callLines(changes: ReviewedChange[]): Line[] {
  const calls = changes.flatMap((change) =>
    (change.calls ?? []).map((call) => ({ ...call, text: changeText(change) })),
  );
  calls.sort((a, b) => (a.file === b.file ? a.line - b.line : a.file < b.file ? -1 : 1));
  return [...new Set(calls.map(({ file, line, text }) => `    ${file.replace(/\s/g, " ")}:${line}  ${text}`))];
}

/** What became of one peer, for a person. What matters most comes last, where a long report ends. */
export function reviewLines({ snapshot, changes, error }: Review): Line[] {
  const { name } = snapshot.own;
  if (error) return [["red", `${name}: unreachable`], `  ${error.message}`];
  if (changes.length === 0) return [["green", `${name}: unchanged`]];
  const breaking = changes.filter(isBreaking);
  const safe = changes.filter((change) => !isBreaking(change));
  const counts = [
    breaking.length > 0 && count(breaking.length, "breaking change"),
    safe.length > 0 && count(safe.length, "safe change"),
  ];
  const calls = callLines(breaking);
  const isSearched = breaking.some((change) => change.calls);
  return [
    [breaking.length > 0 ? "red" : "yellow", `${name}: ${counts.filter(Boolean).join(", ")}`],
    ...section(["bold", "  Descriptions"], safeLines(safe.filter(({ before }) => before !== undefined))),
    ...section(["bold", "  Safe"], safeLines(safe.filter(({ before }) => before === undefined))),
    ...section(
      ["red", "  Breaking"],
      breaking.map((change) => `    ${changeText(change)}`),
    ),
    ...section(
      ["red", "  Your calls"],
      calls.length === 0 && isSearched ? ["    None was found that these changes affect."] : calls,
    ),
    "",
  ];
}
