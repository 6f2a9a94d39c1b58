import { ConnectionError } from "../core/errors.js";
import type { Ready } from "../core/events.js";
import type { Scope } from "../core/scope.js";
import type { Secrets } from "../core/secrets.js";
import { codeOf, displayUrl, messageOf, oneLine } from "../core/text.js";
import type { Caller } from "../core/tool.js";
import type { SecurityRequirement, SecurityScheme } from "./security.js";

/** What a request sends. A stream can be sent only once. */
export type RequestBody = string | Uint8Array | Blob | ReadableStream<Uint8Array>;

/** Whether a body is a stream. Naming the class loads Node's web streams, which most requests do without. */
export function isStream(body: RequestBody | undefined): body is ReadableStream<Uint8Array> {
  return typeof body === "object" && body instanceof ReadableStream;
}

/** One HTTP request, complete. */
export interface RawRequest {
  url: URL;
  method: string;
  /** Lower-case names. */
  headers: Record<string, string>;
  body?: RequestBody | undefined;
  scope: Scope;
}

/** A response whose body has not been read. Call either `read` or `discard`. */
export interface HttpResponse {
  url: URL;
  status: number;
  /** Lower-case names. */
  headers: Record<string, string | undefined>;
  /**
   * Hands over the body, decompressed, as it arrives. Resolves at its end or at `discard()`. If `onChunk` throws,
   * the connection is dropped and the error is passed on. Reading waits while `ready` says so.
   */
  read(onChunk: (chunk: Uint8Array) => void, ready?: Ready): Promise<void>;
  /** Lets go of the rest of the body. */
  discard(): void;
  /** Lets the process end while this response is still open, on platforms where it would not. */
  unref?(): void;
}

/** Sends one request. Rejects with a `ConnectionError`, or with the reason of the request's scope. */
export type Send = (request: RawRequest) => Promise<HttpResponse>;

/** The part of the standard `fetch` that is used. */
export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/** What `auth` is told about the request that it is asked for. */
export interface AuthRequest {
  url: string;
  /** On whose behalf the request is. Absent for the program's own, such as those that read a peer's tools. */
  caller?: Caller | undefined;
  /** True when the peer has just refused the previous credentials: with a 401, or with a 403 for want of a scope. */
  retry: boolean;
  /** After a 403, the scopes that the peer says the request needs. */
  scopes?: string[] | undefined;
  /** After a 401, the `Authorization` header that was refused. */
  refused?: string | undefined;
  /** For a function in `credentials`: its scheme, the scopes that the request needs, and the origins that the user named. */
  declared?: { scheme: SecurityScheme; scopes?: string[] | undefined; trusted: string[] } | undefined;
  /** @internal The operation's own, where it has any. */
  requirements?: SecurityRequirement[] | undefined;
  /** @internal Those of the connection that asks, to which an OAuth client adds its own. */
  secrets?: Secrets | undefined;
}

/** Headers, or a bearer token. */
export type AuthResult = Record<string, string> | string | undefined;

/** Gives the credentials for one request. It is asked for each request, and once more after a refusal. */
export type Auth = (request: AuthRequest) => AuthResult | Promise<AuthResult>;

/** Gives the headers for one request. `${VAR}` does not expand in them. */
export type HeadersFunction = (
  request: Pick<AuthRequest, "url" | "caller">,
) => Record<string, string | undefined> | undefined | Promise<Record<string, string | undefined> | undefined>;

/** Finds a stored sign-in for a peer's URL. */
export type StoredAuth = (url: URL) => Promise<Auth | undefined>;

const CAUSES: Record<string, string> = {
  ECONNREFUSED: "the connection was refused. Check the address, and that the peer is running",
  ENOTFOUND: "the host name is unknown. Check the address",
  EAI_AGAIN: "the host name could not be looked up. Check the address and the network",
};

/** The error for a request that failed below HTTP. `sent` says whether any of it may have arrived. */
export function networkError(url: URL, cause: unknown, sent: boolean): ConnectionError {
  const code = codeOf(cause);
  const hint = /CERT|SIGNATURE/.test(code) ? ". Name a private certificate authority in NODE_EXTRA_CA_CERTS" : "";
  const why = CAUSES[code] ?? oneLine(messageOf(cause) || code) + hint;
  return sent
    ? new ConnectionError(
        "connection-lost",
        `The connection to ${displayUrl(url)} broke (${why}), so the outcome is unknown.`,
        { outcome: "unknown" },
      )
    : new ConnectionError("unreachable", `Cannot reach ${displayUrl(url)}: ${why}.`);
}
