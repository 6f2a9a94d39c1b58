import { oneLine } from "../../runtime/core/text.js";
import type { Line } from "../terminal/style.js";

/** How much of what stayed is shown on either side of what changed. */
const CONTEXT = 40;
const LONGEST = 2000;
// A model reads these, and a person would not see them. U+FE0F is part of many ordinary emoji.
const UNSEEN = /(?!\t|\n|\ufe0f)[\p{Cc}\p{Cf}\p{Co}\p{Default_Ignorable_Code_Point}]/gu;

function excerpt(text: string, start: number, end: number): string {
  const from = start > CONTEXT ? text.lastIndexOf(" ", start - CONTEXT) + 1 : 0;
  const space = text.indexOf(" ", text.length - end + CONTEXT);
  const to = space < 0 ? text.length : space;
  // Text with no spaces has no word to cut at, and the change must not be pushed out of sight.
  const first = Math.max(from, start - 2 * CONTEXT);
  const part = text
    .slice(first, Math.min(to, first + 4 * LONGEST))
    .replace(UNSEEN, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
  const line = oneLine(part, LONGEST);
  const isCut = line.length > LONGEST || to > first + 4 * LONGEST;
  return `${first > 0 ? "…" : ""}${line}${isCut ? " (--json shows the rest)" : to < text.length ? " …" : ""}`;
}

/** A changed description as two lines, without the long start and end that both texts share. */
export function rewordingLines(before: string, after: string, indent: string): Line[] {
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
