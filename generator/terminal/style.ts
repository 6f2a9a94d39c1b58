import { printable } from "../../runtime/core/text.js";
import { runSecrets } from "./output.js";

/** How a line stands out. */
export type TextStyle = "bold" | "dim" | "red" | "green" | "yellow";

/** A line of a report, plain or in a style. */
export type Line = string | [TextStyle, string];

/**
 * `text` where the log of a CI job may show it. GitHub's runner obeys `##[command]` anywhere in a line, and
 * `::command` at the start of one.
 */
export function inert(text: string): string {
  if (process.env.GITHUB_ACTIONS !== "true") return text;
  return text.replaceAll("##[", "## [").replace(/^([^\S\n]*):(?=:)/gm, "$1: ");
}

// A program or a model reads these, and a person would not see them. U+FE0F is part of many ordinary emoji.
const UNSEEN = /(?!\t|\n|\ufe0f)[\p{Cc}\p{Cf}\p{Co}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** `text` with an escape such as `\u{200b}` for each character that a terminal would hide. */
export function revealed(text: string): string {
  return text.replace(UNSEEN, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
}

/**
 * Writes lines to stdout, without control characters or secrets, and in colour only on a terminal. The word before a
 * `…` may be the start of a secret, and is left out unless the lines must be `verbatim`.
 */
export function show(lines: readonly Line[], { verbatim = false } = {}): void {
  const colours = process.stdout.isTTY && process.stdout.hasColors();
  const texts = lines.map((line) => {
    const given = typeof line === "string" ? line : line[1];
    const text = printable(verbatim ? runSecrets.redact(given) : runSecrets.redactMessage(given));
    return colours && typeof line !== "string" ? process.getBuiltinModule("node:util").styleText(line[0], text) : text;
  });
  process.stdout.write(`${inert(texts.join("\n"))}\n`);
}

/** `lines` under a title, after a blank line, or nothing where there are none. */
export function section(title: Line, lines: Line[]): Line[] {
  return lines.length > 0 ? ["", title, ...lines] : [];
}

/** `1 file`, `2 files`. */
export function count(n: number, noun: string): string {
  return `${n} ${noun}${n === 1 ? "" : "s"}`;
}
