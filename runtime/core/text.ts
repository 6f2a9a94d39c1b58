import { asObject, asText } from "./json.js";

// Control characters, line separators, and the marks that reorder a line on screen.
const UNSAFE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Text that is safe to print on a terminal: line feeds and tabs stay, other control characters go. */
export function printable(text: string): string {
  return text.replace(UNSAFE, (char) => (char === "\n" || char === "\t" ? char : ""));
}

/** Someone else's text as part of one line of ours: no control character, at most `max` characters. */
export function oneLine(text: string, max = 300): string {
  const line = text
    .slice(0, max + 8192)
    .replace(UNSAFE, " ")
    .replace(/\s+/g, " ")
    .trim();
  return line.length > max || text.length > max + 8192 ? `${line.slice(0, max)}…` : line;
}

/** `text` as a URL, if it is an http or https one. */
export function httpUrl(text: unknown, base?: URL): URL | undefined {
  const url = typeof text === "string" && URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  return url?.protocol === "http:" || url?.protocol === "https:" ? url : undefined;
}

/** What HTTP calls a token: the name of a header, or of an authentication scheme. */
export const HTTP_TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

/** A URL as it may be shown: no user, password, query or fragment. */
export function displayUrl(url: URL): string {
  return url.origin + url.pathname;
}

/** A URL's `hostname` that is this machine's. */
export const LOOPBACK_HOST = /^(localhost|127\.\d+\.\d+\.\d+|\[::1\])$/;

/** A URL's `hostname` that stands for every address that a server listens on. */
export const WILDCARD_HOST = /^(0\.0\.0\.0|\[::\])$/;

/** Percent-encodes all but the characters that mean nothing anywhere in a URL. */
export function percentEncode(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** `text` with its percent escapes decoded. A percent sign that starts no escape stays. */
export function percentDecode(text: string): string {
  return new URLSearchParams(`=${text.replace(/[&+]/g, encodeURIComponent)}`).get("") as string;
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

/** The `code` of anything that was thrown, such as `ENOENT`, or an empty string. */
export function codeOf(error: unknown): string {
  return asText(asObject(error).code) ?? "";
}

/** Seven characters that depend on `text` alone (FNV-1a), for telling similar names apart. */
export function shortHash(text: string): string {
  let hash = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  return (hash >>> 0).toString(36).padStart(7, "0");
}

/** Text that was cut inside a character keeps half of it, for which a provider would refuse every later request. */
export function wellFormed(text: string): string {
  return /[\ud800-\udfff]/.test(text) ? text.replace(/\p{Surrogate}/gu, "\uFFFD") : text;
}

/** `wellFormed` for any value. */
export const wellFormedScalar = (value: unknown): unknown => (typeof value === "string" ? wellFormed(value) : value);

/** `wellFormed` for JSON text, in which half a character is an escape. */
export function wellFormedJson(json: string): string {
  if (!/\\u[dD]/.test(json)) return json;
  const escapes = /\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)/gi;
  return json.replace(escapes, (found, half) => (half ? "\uFFFD" : found));
}
