import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { stringifyJson } from "../../core/json.js";
import { Scope } from "../../core/scope.js";
import type { Caller } from "../../core/tool.js";
import type { ServerSettings } from "../settings.js";
import { HttpRefusal } from "./refusal.js";
import type { RequestLoad } from "./traffic.js";

/** A sign-in by a code that is traded, once, for a token. */
export interface OneTimeLink {
  /** Gives the token for the code, or throws a 401. */
  redeem(code: string | undefined): string;
  /** The operator's id, where `token` is this link's. */
  identify(token: string | undefined): string | undefined;
}

/** Where a request came in, as far as the framework around the handler lets on. */
export interface Mount {
  /** The path that the handler sits under, with no slash at its end. */
  prefix: string;
  /** The rest of the request's URL. */
  url: string;
  /** The request is not under the prefix at all. */
  outside?: boolean | undefined;
  /** The address of this machine that the caller connected to. */
  localAddress: string | undefined;
  secure: boolean;
  /** The sign-in of `serve --console`, on the loopback port that takes it. */
  link?: OneTimeLink | undefined;
}

/** One request and its response. */
export interface HttpExchange {
  request: IncomingMessage;
  response: ServerResponse;
  settings: Pick<ServerSettings, "requestTimeout" | "report"> & Partial<Pick<ServerSettings, "auth" | "meter">>;
  /** Stops when the caller hangs up. */
  scope: Scope;
  caller: Caller | undefined;
  load: RequestLoad;
}

/** An exchange that came through the routes of `serve()` or `handler()`. */
export interface RoutedExchange extends HttpExchange {
  settings: ServerSettings;
  mount: Mount;
  /** Below the prefix, with no query and no slash at its end unless it is `/`. */
  path: string;
  query: URLSearchParams | undefined;
}

/** What answers at a path. */
export interface ServerEndpoint {
  /** Needs no credentials. */
  public?: boolean | undefined;
  /** Needs no credentials, and takes any Host and Origin. */
  unguarded?: boolean | undefined;
  /** The path is known, and takes other methods only. */
  wrongMethod?: boolean | undefined;
  /** Its refusals are JSON-RPC responses. */
  rpc?: boolean | undefined;
  answer(exchange: RoutedExchange): unknown;
}

/** The default of the option `requestTimeout`. */
export const REQUEST_TIMEOUT_MS = 120_000;
// Below this, a reply fits the socket's buffers and cannot stall.
const BUFFERED = 64 * 1024;
const LINGER_MS = 5000;
/** How long a reader may be past a limit. A burst can pass one before a healthy reader has had a turn. */
export const CATCH_UP_MS = 5000;

/** One header's value, or `undefined` where it is absent or empty. */
export function header({ headers }: IncomingMessage, name: string): string | undefined {
  const value = headers[name];
  return (Array.isArray(value) ? value[0] : value) || undefined;
}

/** Whether anyone may call, so that one request cannot be told from another's. */
export const isAnonymous = ({ settings }: Pick<HttpExchange, "settings">) => settings.auth === false;

/** Drops the connection if the caller reads nothing of the reply for `requestTimeout`. */
export function limitStall({ response, settings }: HttpExchange): void {
  if (response.listenerCount("timeout") === 0) response.on("timeout", () => response.destroy());
  response.setTimeout(settings.requestTimeout);
}

/** A whole reply as it waits for its reader: a large one is counted, and moved outside the heap. */
export function outgoing(exchange: HttpExchange, body: string | Buffer): string | Buffer {
  if (body.length <= BUFFERED) return body;
  const bytes = typeof body === "string" ? Buffer.from(body) : body;
  const { load, response } = exchange;
  if (!load.tryUnread(exchange, bytes.length)) {
    setTimeout(() => response.writableFinished || response.destroy(), CATCH_UP_MS).unref();
  }
  return bytes;
}

/** Sends a whole reply of JSON text, or what `outgoing` made of that. */
export function sendJson(
  exchange: HttpExchange,
  status: number,
  json: string | Buffer,
  headers?: OutgoingHttpHeaders,
): void {
  const body = typeof json === "string" ? outgoing(exchange, json) : json;
  if (body.length > BUFFERED) limitStall(exchange);
  exchange.response
    .writeHead(status, { "content-type": "application/json", "content-length": Buffer.byteLength(body), ...headers })
    .end(body);
}

/** For a write at the end of a turn: middleware that wraps the response may throw, and no caller would catch it. */
export function failResponse({ response, settings }: HttpExchange, error: unknown): void {
  settings.report(error);
  response.destroy();
}

/** What the caller is told of an error. The operator is told of those that are the server's own. */
export function explain({ settings }: HttpExchange, error: unknown): HttpRefusal {
  const refusal = HttpRefusal.from(error);
  settings.meter?.record({ type: "refusal", reason: refusal.reason });
  if (refusal.status >= 500 && refusal.cause !== undefined) settings.report(refusal.cause);
  return refusal;
}

/** Answers with an error. A reply that has begun is cut off, so that it cannot pass for a whole one. */
export function refuse(exchange: HttpExchange, refusal: HttpRefusal, status: number, body: unknown): void {
  const { request, response } = exchange;
  if (response.headersSent) {
    if (!response.writableEnded) response.destroy();
    return;
  }
  sendJson(exchange, status, stringifyJson(body), refusal.headers);
  if (request.complete) return;
  // Closing at once would reset a caller that is still sending, before it has read why.
  const timer = setTimeout(() => request.destroy(), LINGER_MS).unref();
  request.once("end", () => clearTimeout(timer)).resume();
}

/** What `work` gives, or `undefined` where it fails or takes more than `ms`. */
export async function waitAtMost<T>(ms: number, work: T | Promise<T>): Promise<T | undefined> {
  const scope = new Scope().deadline(ms, "The wait");
  const result = await scope.race(work).catch(() => undefined);
  scope.close();
  return result;
}
