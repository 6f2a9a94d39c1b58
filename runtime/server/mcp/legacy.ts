import { ProtocolErrorCode, SUPPORTED_PROTOCOL_VERSIONS } from "@modelcontextprotocol/server";
import { asObject, type JsonObject } from "../../core/json.js";
import { Scope } from "../../core/scope.js";
import { acceptsEvents, type Heartbeat } from "../http/event-stream.js";
import { type HttpExchange, isAnonymous } from "../http/exchange.js";
import { HttpRefusal } from "../http/refusal.js";
import type { ClientState } from "./active-calls.js";
import type { MultiplexTransport } from "./multiplex-transport.js";
import { JsonRpcReply } from "./reply.js";
import type { ListName } from "./server.js";
import { type LegacySession, LegacySessions } from "./sessions.js";
import { ClientSubscriptions } from "./subscriptions.js";
import type { Upstreams } from "./upstreams.js";

const MAX_BATCH = 100;
const MAX_STREAMS = 10_000;
// Most clients leave without ending their session, so subscriptions end once no stream has been open for this long.
const UNHEARD_MS = 60_000;
const SESSION_NOT_FOUND = -32001;

const isRequest = ({ id, method }: JsonObject) => id !== undefined && method !== undefined;

/** Streamable HTTP as it was before 2026-07-28. A client that skips the handshake is served too, with no questions. */
export class LegacyHttp {
  readonly #transport: MultiplexTransport;
  readonly #heartbeat: Heartbeat;
  readonly #sessions = new LegacySessions();
  /** Each session's standing stream. */
  readonly #streams = new Map<string, JsonRpcReply>();

  readonly #subscriptions = new Map<string, ClientSubscriptions>();
  readonly #upstreams: Upstreams;

  constructor(transport: MultiplexTransport, heartbeat: Heartbeat, upstreams: Upstreams) {
    this.#upstreams = upstreams;
    this.#transport = transport;
    this.#heartbeat = heartbeat;
  }

  /** `body` is a message or a batch whose shape has been checked. */
  answer(exchange: HttpExchange, body: unknown): void {
    const { request, response, caller } = exchange;
    const { method, params } = asObject(body);
    const session = method === "initialize" ? undefined : this.#sessionOf(exchange);
    if (method === "initialize") {
      response.setHeader("mcp-session-id", this.#sessions.begin(asObject(params).capabilities, caller));
    }
    if (request.method === "POST") this.#post(exchange, body, session);
    else if (session && request.method === "GET") this.#listen(exchange, session);
    else if (session && request.method === "DELETE") this.#end(exchange, session);
    else {
      const headers = { allow: session ? "GET, POST, DELETE" : "POST" };
      const message = "This is an MCP endpoint, which takes JSON-RPC messages by POST.";
      throw new HttpRefusal("METHOD_NOT_ALLOWED", message, { headers });
    }
  }

  /** Tells each listening client that a list has changed. */
  announce(list: ListName): void {
    for (const stream of this.#streams.values())
      stream.push({ jsonrpc: "2.0", method: `notifications/${list}/list_changed` });
  }

  close(): void {
    for (const { life } of this.#subscriptions.values()) life.abort();
    for (const id of this.#streams.keys()) this.#hangUp(id);
  }

  #sessionOf({ request, caller }: HttpExchange): LegacySession | undefined {
    const { "mcp-session-id": id, "mcp-protocol-version": revision } = request.headers;
    if (revision !== undefined && !SUPPORTED_PROTOCOL_VERSIONS.includes(String(revision))) {
      const supported = SUPPORTED_PROTOCOL_VERSIONS.join(", ");
      throw new HttpRefusal("INVALID_REQUEST", `Unsupported protocol version. Supported: ${supported}.`);
    }
    const session = id === undefined ? undefined : this.#sessions.find(String(id), caller);
    if (id !== undefined && !session) {
      throw new HttpRefusal("NOT_FOUND", "Session not found.", { rpcCode: SESSION_NOT_FOUND });
    }
    return session;
  }

  #post(exchange: HttpExchange, body: unknown, session: LegacySession | undefined): void {
    const isBatch = Array.isArray(body);
    const messages: JsonObject[] = isBatch ? body : [body];
    if (messages.length > MAX_BATCH) {
      throw new HttpRefusal("INVALID_REQUEST", `A batch may hold at most ${MAX_BATCH} messages.`);
    }
    const requests = messages.filter(isRequest);
    for (const message of messages) {
      if (message.method === undefined) this.#transport.answer(message, session?.id);
      if (message.method !== "notifications/cancelled" || !session) continue;
      this.#transport.cancelIn(session.id, (id) => id === asObject(message.params).requestId);
    }
    if (requests.length === 0) {
      exchange.response.writeHead(202).end();
      return;
    }
    const { scope: connection, caller } = exchange;
    const reply = new JsonRpcReply(exchange, this.#heartbeat, requests.length, isBatch);
    if (session) reply.outlastConnection();
    for (const message of requests) {
      const id = this.#transport.dispatch(message, {
        id: message.id,
        reply,
        headers: exchange.request.headers,
        caller,
        scope: new Scope(),
        session,
        client: session && this.#clientOf(session),
        anonymous: isAnonymous(exchange),
        connection,
        capabilities: session?.capabilities,
      });
      // In a session, hanging up does not cancel. Outside one it is the only way to.
      if (!session) connection.onAbort(() => this.#transport.cancel(id));
    }
  }

  #clientOf(session: LegacySession): ClientState {
    session.client ??= {
      subscriptions: () => this.#subscriptions.get(session.id) ?? this.#beginSubscriptions(session.id),
    };
    return session.client;
  }

  #beginSubscriptions(id: string): ClientSubscriptions {
    const subscriptions = new ClientSubscriptions(this.#upstreams, (uri) =>
      this.#streams.get(id)?.push({ jsonrpc: "2.0", method: "notifications/resources/updated", params: { uri } }),
    );
    let wasHeard = true;
    const timer = setInterval(() => {
      if (!wasHeard && !this.#streams.has(id)) subscriptions.life.abort();
      wasHeard = this.#streams.has(id);
    }, UNHEARD_MS).unref();
    this.#subscriptions.set(id, subscriptions);
    subscriptions.life.onAbort(() => {
      clearInterval(timer);
      this.#subscriptions.delete(id);
    });
    return subscriptions;
  }

  #listen(exchange: HttpExchange, { id }: LegacySession): void {
    if (!acceptsEvents(exchange.request))
      throw new HttpRefusal("NOT_ACCEPTABLE", "A GET must accept text/event-stream.");
    if (this.#streams.size >= MAX_STREAMS) {
      throw new HttpRefusal("BUSY", "Too many streams are open.", { rpcCode: ProtocolErrorCode.InternalError });
    }
    // A client that comes back has lost its earlier stream, whether or not that is known here yet.
    this.#hangUp(id);
    const reply = new JsonRpcReply(exchange, this.#heartbeat);
    this.#streams.set(id, reply);
    // The first beat sends the head, for which the client waits.
    reply.stream()?.beat();
    exchange.scope.onAbort(() => {
      if (this.#streams.get(id) === reply) this.#streams.delete(id);
    });
  }

  #end({ response }: HttpExchange, session: LegacySession): void {
    this.#sessions.end(session);
    this.#subscriptions.get(session.id)?.life.abort();
    this.#transport.cancelIn(session.id, () => true);
    this.#hangUp(session.id);
    response.writeHead(204).end();
  }

  #hangUp(id: string): void {
    this.#streams.get(id)?.respond(undefined);
    this.#streams.delete(id);
  }
}
