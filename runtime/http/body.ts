import { createParser, type EventSourceMessage } from "eventsource-parser";
import { HttpError, LimitError, ProtocolError } from "../core/errors.js";
import { asObject, asText, tryJson } from "../core/json.js";
import { MAX_REPLY_BYTES, MiB } from "../core/limits.js";
import type { Reply } from "../core/reply.js";
import { displayUrl, oneLine } from "../core/text.js";
import type { HttpResponse } from "./transport.js";

const utf8 = new TextDecoder();

/** The error for a reply that is larger than `limit` bytes. */
export function tooLarge(url: URL, limit: number): LimitError {
  const message = `The reply from ${displayUrl(url)} is larger than the limit of ${limit / MiB} MiB.`;
  return new LimitError("limit", message, { outcome: "unknown" });
}

/** Whether the status is a success. */
export function isOk({ status }: HttpResponse): boolean {
  return status >= 200 && status < 300;
}

/** Whether the body is a stream of server-sent events. */
export function isEventStream(response: HttpResponse): boolean {
  return /^text\/event-stream/i.test(response.headers["content-type"] ?? "");
}

/** The whole body. */
export async function readBytes(response: HttpResponse, limit = MAX_REPLY_BYTES): Promise<Uint8Array> {
  if (Number(response.headers["content-length"]) > limit) {
    response.discard();
    throw tooLarge(response.url, limit);
  }
  const chunks: Uint8Array[] = [];
  let size = 0;
  await response.read((chunk) => {
    size += chunk.length;
    if (size > limit) throw tooLarge(response.url, limit);
    chunks.push(chunk);
  });
  if (chunks.length === 1) return chunks[0] as Uint8Array;
  const bytes = new Uint8Array(size);
  let offset = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, offset);
    offset += chunk.length;
  }
  return bytes;
}

/** The whole body as text. */
export async function readText(response: HttpResponse, limit?: number): Promise<string> {
  return utf8.decode(await readBytes(response, limit));
}

/** What a body that should have been JSON is instead, in words. */
export function describeBody(text: string): string {
  if (text.trim() === "") return "an empty reply";
  return /^\s*</.test(text) ? "an HTML page" : `text that is not valid JSON (${oneLine(text, 80)})`;
}

/** Parses a peer's JSON, or throws a `ProtocolError` that says what came instead. */
export function parseReply(text: string, url: URL): unknown {
  const value = tryJson(text);
  if (value !== undefined) return value;
  const message = `${displayUrl(url)} sent ${describeBody(text)} where JSON was expected.`;
  throw new ProtocolError("invalid-reply", message, { outcome: "unknown" });
}

/** Calls `onEvent` for each server-sent event, until the body ends or is discarded. One event is limited in size. */
export function readEvents(
  response: HttpResponse,
  onEvent: (event: EventSourceMessage) => void,
  onRetry?: (ms: number) => void,
): Promise<void> {
  const parser = createParser({
    onEvent,
    onRetry,
    maxBufferSize: MAX_REPLY_BYTES,
    onError(error) {
      if (error.type === "max-buffer-size-exceeded") throw tooLarge(response.url, MAX_REPLY_BYTES);
    },
  });
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let ignoreBOM = false;
  return response.read((chunk) => {
    // A streaming decoder is slow to make, and is needed only once a chunk may end inside a character. Any other
    // would also drop a U+FEFF at a chunk's start, which is a byte order mark only at the body's.
    if ((chunk[chunk.length - 1] ?? 0) >= 0x80 || chunk[0] === 0xef)
      decoder ??= new TextDecoder("utf-8", { ignoreBOM });
    ignoreBOM = true;
    parser.feed(decoder ? decoder.decode(chunk, { stream: true }) : utf8.decode(chunk));
  });
}

/** How long the response asks callers to wait, in milliseconds. */
export function retryAfter({ headers }: HttpResponse): number | undefined {
  const value = headers["retry-after"] ?? "";
  const ms = Number(headers["retry-after-ms"] ?? (value ? Number(value) * 1000 : Number.NaN));
  const wait = Number.isNaN(ms) ? Date.parse(value) - Date.now() : ms;
  return Number.isNaN(wait) ? undefined : Math.max(0, wait);
}

/** What the body of a failed response says, on one line. An HTML page says nothing. */
export function failureWords(text: string): string {
  const json = asObject(tryJson(text));
  const said = asText(asObject(json.error).message) ?? asText(json.message) ?? asText(json.error) ?? text;
  return /^\s*</.test(said) ? "" : oneLine(said);
}

/** The scopes that a 403 says the token lacks (RFC 6750), where it names any. */
export function missingScopes({ status, headers }: HttpResponse): string[] | undefined {
  const challenge = headers["www-authenticate"] ?? "";
  if (status !== 403 || !/\berror\s*=\s*"?insufficient_scope/i.test(challenge)) return undefined;
  const parameters = [...challenge.matchAll(/([\w-]+)(?:\s*=\s*("(?:[^"\\]|\\.)*"|[^\s,]*))?/g)];
  const scope = parameters.find(([, name, value]) => value && name?.toLowerCase() === "scope")?.[2];
  return scope?.match(/[!#-[\]-~]+/g) ?? undefined;
}

/** The error for a status that is not a success. `text` is the body, and `hint` the next step for refused credentials. */
export function statusError(response: HttpResponse, text: string, hint = "", reply?: Reply): HttpError {
  const { status, url } = response;
  const words = failureWords(text);
  const detail = words === "" ? "." : `: ${words.replace(/\.?$/, ".")}`;
  const scopes = missingScopes(response);
  const needs = scopes ? ` It needs the scope "${oneLine(scopes.join(" "))}".` : "";
  const refused = status === 401 || status === 403;
  return new HttpError(
    refused ? "unauthorized" : "http",
    `${displayUrl(url)} answered HTTP ${status}${detail}${needs}${(status === 401 || scopes) && hint ? ` ${hint}` : ""}`,
    // A gateway's 5xx says nothing about what the peer behind it did.
    {
      outcome: status >= 500 && status !== 501 ? "unknown" : "answered",
      status,
      retryAfter: retryAfter(response),
      reply,
    },
  );
}
