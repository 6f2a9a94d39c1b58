/// <reference types="node" preserve="true" />
/// <reference lib="esnext.disposable" preserve="true" />
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import type { Caller } from "../core/tool.js";
import type { LlmClient } from "../loop/client.js";
import type { ChatProfile, TaskEnd, TaskOptions } from "../tasks/options.js";
import type { TaskService } from "../tasks/service.js";
import type { CardSigningKey, EditCard, ExtendedCardOptions } from "./a2a/card-options.js";
import type { McpCallEvent, McpProfile } from "./mcp/types.js";
import type { TaskControls } from "./operator/controls.js";

/** An extension that an agent declares on its card. */
export interface AgentExtension {
  uri: string;
  description?: string | undefined;
  /** A message that does not ask for a required extension is refused. */
  required?: boolean | undefined;
  params?: Record<string, unknown> | undefined;
}

/** A toolkit as an A2A agent: its card, its protocol versions, and how its tasks are run. */
export interface A2AProfile extends TaskOptions {
  /** Default: `toolnexus-agent`. */
  name?: string | undefined;
  description?: string | undefined;
  /** The agent's own version. Default: `0.1.0`. */
  version?: string | undefined;
  provider?: { organization: string; url?: string | undefined } | undefined;
  /** The address that the card gives, used exactly. Default: the one by which the caller reached the card. */
  url?: string | undefined;
  documentationUrl?: string | undefined;
  iconUrl?: string | undefined;
  /** The media types that the agent takes, such as `image/*`. Where this is given, a part of any other is refused. */
  inputModes?: string[] | undefined;
  /** The media types that the agent gives. Default: text and JSON. */
  outputModes?: string[] | undefined;
  extensions?: AgentExtension[] | undefined;
  /** `"1.0"` narrows the server and its card to A2A 1.0. Default: `"all"`, which adds 0.3 and the hybrid dialect. */
  protocol?: "all" | "1.0" | undefined;
  /** Milliseconds between the heartbeats of a stream. Default: 15,000. */
  heartbeat?: number | undefined;
  /** Lets callers register webhooks, which are told when their tasks end or wait. Default: off. */
  push?: boolean | PushOptions | undefined;
  /** Serves a longer card to callers whom `auth` has named. A function stands for `{ edit }`. */
  extendedCard?: boolean | ExtendedCardOptions | EditCard | undefined;
  /** Signs the cards with this key, or with each of these, and serves the public keys at `/.well-known/jwks.json`. */
  signCard?: CardSigningKey | CardSigningKey[] | undefined;
}

/** How an agent sends push notifications. */
export interface PushOptions {
  /** The private hosts, addresses and ranges that a webhook may have, or `true` for any. Default: none. */
  allowPrivate?: boolean | string[] | undefined;
  /** How often a notification is tried. Default: 20, which takes about an hour and a half. */
  attempts?: number | undefined;
  /** Milliseconds before the second try. Each wait is twice the last, up to ten minutes. Default: 1,000. */
  retryDelay?: number | undefined;
  /** Milliseconds that a webhook may take to answer. Default: 10,000. */
  timeout?: number | undefined;
}

/** The credentials that a server asks for. An `apiKey` goes in the header `name`. */
export type ServedSecurity =
  | { type: "bearer" | "basic" }
  | { type: "apiKey"; name: string }
  | { type: "oauth2"; issuer: string; scopes?: string[] | undefined };

/** What `auth` sees of a request. */
export interface IncomingRequest {
  method: string;
  /** The path and the query. */
  url: string;
  /** The path below the server's prefix, such as `/mcp`. */
  path: string;
  /** A plain object with lower-case keys. */
  headers: IncomingHttpHeaders;
  /** Node's own request, with whatever middleware has put on it. */
  raw: IncomingMessage;
}

type Identity = string | Caller | undefined | null | false;

/** Names the caller of a request, by an id or `{ id, claims }`. Returning nothing answers 401. */
export interface Authenticate {
  (request: IncomingRequest): Identity | Promise<Identity>;
  /** What the function checks, which is the default of the option `security`. */
  security?: ServedSecurity | undefined;
  /** @internal The digests of the fixed tokens that it accepts. */
  digests?: string[] | undefined;
  /** @internal The JWTs that it accepts: those of one of `kinds` (issuer, keys and audience), with all of `scopes`. */
  jwts?: { kinds: string[]; scopes: string[] } | undefined;
}

/** The operator's API and console, under `/operator/`. */
export interface OperatorOptions {
  /** Who may operate the server. These must be other credentials than any caller's. */
  auth: Authenticate;
}

/** Prometheus metrics, at `GET /metrics`. */
export interface MetricsOptions {
  /** Who may scrape them, or `false` for anyone. Default: `operator.auth`, else programs on this machine. */
  auth?: Authenticate | false | undefined;
}

/** Answers a request on one of your own routes. It reads the body itself. */
export type RouteHandler = (
  request: IncomingMessage,
  response: ServerResponse,
  context: { caller: Caller | undefined },
) => unknown;

/**
 * Your own routes, by `"GET /path"`, or by `"/path"` for any method. A path that ends in `/*` takes all below it.
 * They are behind `auth`, unless they are written as `{ public: true, handle }`.
 */
export type Routes = Record<string, RouteHandler | { public?: boolean | undefined; handle: RouteHandler }>;

/** The options of `toolkit.serve()`. They override the toolkit's config, key by key. */
export interface ServeOptions {
  /** Fulfils the tasks that no code does. Default: one made from the config's `client` block. */
  client?: LlmClient | undefined;
  /** Serves A2A. `false` leaves it off where the config has it. */
  a2a?: A2AProfile | false | undefined;
  /** Called once for each task that ends, with the details that its caller was not shown. */
  onTask?: ((end: TaskEnd) => unknown) | undefined;
  /** Serves the agent's tasks to the AI SDK's `useChat` at `/chat`, and to AG-UI clients at `/ag-ui`. */
  chat?: ChatProfile | boolean | undefined;
  /** Serves MCP at `/mcp`. `false` leaves it off where the config has it. */
  mcp?: McpProfile | false | undefined;
  /** Called after each MCP `tools/call`. */
  onCall?: ((event: McpCallEvent) => unknown) | undefined;
  /** Who may call. It is required off loopback, where `false` lets anyone. See `bearerAuth` and `jwtAuth`. */
  auth?: Authenticate | false | undefined;
  /** The credentials that the card and a 401 ask for. Default: those that `auth` declares, else a bearer token. */
  security?: ServedSecurity | undefined;
  /** Serves the operator's API and console. `false` leaves them off where the config has them. */
  operator?: OperatorOptions | false | undefined;
  /** Serves Prometheus metrics at `GET /metrics`. `false` leaves them off where the config has them. */
  metrics?: MetricsOptions | boolean | undefined;
  routes?: Routes | undefined;
  /** The server's public address, where callers reach it by another than it listens on. Default: `a2a.url`. */
  url?: string | undefined;
  /** Names that the Host header may hold besides `localhost`, IP addresses and that of `url`. `*.name` takes subdomains. */
  allowedHosts?: string[] | undefined;
  /** Takes the public address from `X-Forwarded-Proto`, `-Host` and `-Prefix`. Only behind a proxy that sets them. */
  trustProxy?: boolean | undefined;
  /** The origins whose pages may call the server, such as `https://app.example.com`. */
  cors?: string[] | undefined;
  /** Adds `GET /healthz` and `GET /readyz`, which need no credentials and accept any Host. */
  health?: boolean | undefined;
  /** The largest request body. Default: 32 MiB. */
  maxBodyBytes?: number | undefined;
  /** Milliseconds that a caller may take to send a request, or stall on a reply. Default: 120,000. */
  requestTimeout?: number | undefined;
  /** Milliseconds that `stop()` gives running work. Default: 5,000. */
  drainTimeout?: number | undefined;
  /** Told of a failure that a caller saw only as a short 500 or 503. Default: the toolkit's `onWarning`. */
  onError?: ((error: unknown) => unknown) | undefined;
}

/** The options of `toolkit.handler()`. */
export interface HandlerOptions extends ServeOptions {
  /** The path that the handler sits under, where the framework leaves it in the request's URL. */
  basePath?: string | undefined;
}

/** What the operator can do with a running server. */
export interface ServerControls extends Pick<TaskService, "pending" | "resume">, AsyncDisposable {
  /** The tasks of all callers. It needs no `operator` option. */
  tasks: TaskControls;
  /**
   * Takes no more work, gives running work `drainTimeout` to end, and stops the rest: a durable store keeps such tasks
   * for the next process. Nothing is left running.
   */
  stop(options?: { drainTimeout?: number | undefined }): Promise<void>;
  /** The same as `stop`. */
  close: ServerControls["stop"];
}

/** A server that listens. */
export interface ServeHandle extends ServerControls {
  /** The base URL that reaches the server from this machine, such as `http://127.0.0.1:54321`. */
  url: string;
}

/** The part of a Fastify instance that `handler.fastify` uses. */
export interface FastifyLike {
  prefix: string;
  removeAllContentTypeParsers(): unknown;
  addContentTypeParser(
    type: string,
    parse: (request: unknown, body: unknown, done: (e: null) => void) => void,
  ): unknown;
  all(
    path: string,
    handle: (request: { raw: IncomingMessage }, reply: { raw: ServerResponse; hijack(): unknown }) => void,
  ): unknown;
}

/** The server as a `node:http` handler and as Express middleware. What is not its own goes to `next`, or gets a 404. */
export interface ServeHandler extends ServerControls {
  (request: IncomingMessage, response: ServerResponse, next?: (error?: unknown) => void): void;
  /** The same as a function from `Request` to `Response`: `app.mount("/agent", handler.fetch)` in Hono. */
  fetch(request: Request, env?: unknown): Promise<Response>;
  /** The same as a Fastify plugin: `app.register(handler.fastify, { prefix: "/agent" })`. */
  fastify(app: FastifyLike): Promise<void>;
  /** Resolves once the task store is open, and rejects if it cannot be. Requests wait for it by themselves. */
  ready(): Promise<void>;
}
