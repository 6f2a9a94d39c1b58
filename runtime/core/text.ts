import { redact } from "./secrets.js";

// Control characters, line separators, and the marks that reorder a line on screen.
const UNSAFE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Text that is safe to print on a terminal: line feeds and tabs stay, other control characters go. */
export function printable(text: string): string {
  return text.replace(UNSAFE, (char) => (char === "\n" || char === "\t" ? char : ""));
}

/** Someone else's text as part of one line of ours: no secret, no control character, at most `max` characters. */
export function oneLine(text: string, max = 300): string {
  // Secrets go first, since a cut could leave half of one.
  const line = redact(text.slice(0, max + 8192))
    .replace(UNSAFE, " ")
    .replace(/\s+/g, " ")
    .trim();
  return line.length > max ? `${line.slice(0, max)}…` : line;
}

/** `text` with `http://` before it, if it is an address on this machine that was written without. */
export function withScheme(text: string): string {
  return /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(\/|$)/i.test(text) ? `http://${text}` : text;
}

/** The message of anything that was thrown. */
export function messageOf(error: unknown): string {
  if (error instanceof Error) return error.message;
  // `String` throws on an object that has no way to become text.
  return typeof error === "object" && typeof error?.toString !== "function" && error ? "[object]" : String(error);
}

/** Seven characters that depend on `text` alone (FNV-1a), for telling similar names apart. */
export function shortHash(text: string): string {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return (hash >>> 0).toString(36).padStart(7, "0");
}
