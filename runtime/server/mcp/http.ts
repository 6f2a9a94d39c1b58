import type { IncomingHttpHeaders } from "node:http";
import {
  classifyInboundRequest,
  createMcpHandler,
  type InboundHttpRequest,
  isJSONRPCRequest,
  type McpHttpHandler,
  ProtocolErrorCode,
} from "@modelcontextprotocol/server";
import { asObject, asText, type JsonObject } from "../../core/json.js";
import { Scope } from "../../core/scope.js";
import { endOfTurn } from "../../core/turn.js";
import { headerText, mirroredValues } from "../../protocols/mcp/headers.js";
import { isModern, MODERN, REVISION_KEY } from "../../protocols/mcp/revision.js";
import { Heartbeat } from "../http/event-stream.js";
import { explain, type HttpExchange, isAnonymous, refuse } from "../http/exchange.js";
import { HttpRefusal } from "../http/refusal.js";
import type { Sender } from "./active-calls.js";
import { ToolCallRunner } from "./call-runner.js";
import { LegacyHttp } from "./legacy.js";
import { MultiplexTransport } from "./multiplex-transport.js";
import { JsonRpcReply } from "./reply.js";
import { type McpService, ToolkitServer, watchLists } from "./server.js";
import { ClientSubscriptions, listenedUris } from "./subscriptions.js";

const MAX_SUBSCRIPTIONS = 10_000;
// The methods that run a tool, or reach a server behind the gateway.
const WORK = /^(tools\/call$|resources\/|prompts\/|completion\/)/;
const HEADER_MISMATCH = -32020;
const AS_INTERNAL_ERROR = { rpcCode: ProtocolErrorCode.InternalError };

const textOf = (headers: IncomingHttpHeaders, name: string) => headers[name] as string | undefined;

const senderOf = (exchange: HttpExchange): Sender => ({ caller: exchange.caller, anonymous: isAnonymous(exchange) });

/** Lets the SDK's own handler, which takes a `Request`, answer a POST whose body has been read. */
async function answerWith(handler: McpHttpHandler, exchange: HttpExchange, parsedBody: unknown) {
  const { request, response } = exchange;
  if (response.destroyed) return;
  const controller = new AbortController();
  const headers = new Headers({ "content-type": "application/json" });
  for (const [name, value] of Object.entries(request.headers)) {
    if (name === "accept" || name.startsWith("mcp-")) headers.set(name, String(value));
  }
  const asked = new Request("http://localhost/mcp", { method: "POST", headers, signal: controller.signal });
  // A `Request` follows the signal that it was given only while something holds on to it.
  response.on("close", () => asked.signal.aborted || controller.abort());
  const authInfo = { token: "", clientId: "", scopes: [], extra: senderOf(exchange) };
  const answer = await handler.fetch(asked, { parsedBody, authInfo });
  // A connection's own headers are the server's to set.
  const { connection: _, ...rest } = Object.fromEntries(answer.headers);
  response.writeHead(answer.status, rest);
  for await (const chunk of answer.body ?? []) response.write(chunk);
  response.end();
}

/** Counts a request's calls, or its standing stream, against its caller's shares. */
function takeShares(exchange: HttpExchange, body: unknown): void {
  const { request, load, caller } = exchange;
  const { calls, listeners, rate } = load.traffic;
  const methods = [body].flat().map((message) => asObject(message).method);
  const count = methods.filter((method) => WORK.test(asText(method) ?? "")).length;
  if (count > 0) load.take(exchange, calls, count, "calls");
  else if (request.method === "GET" || methods[0] === "subscriptions/listen")
    load.take(exchange, listeners, 1, "streams");
  else return;
  load.stayOpen(exchange);
  for (let i = 0; i < count; i++) {
    if (!rate.take(caller?.id ?? "")) throw new HttpRefusal("BUSY", "Too many calls were sent in a short time.");
  }
}

/**
 * The MCP endpoint. The SDK sorts each request by revision. Calls, and all that legacy clients send, go to two shared
 * servers; the SDK's own handler has the rest of 2026-07-28, and words its refusals.
 */
export class McpHttp {
  readonly #service: McpService;
  readonly #heartbeat = new Heartbeat();
  readonly #modernTransport = new MultiplexTransport(400);
  readonly #legacyTransport = new MultiplexTransport(200);
  readonly #legacy: LegacyHttp;
  readonly #runner: ToolCallRunner;
  /** A handler tells all its listeners of an update, so each stream that follows resources has one of its own. */
  readonly #followers = new Set<McpHttpHandler>();
  readonly #sdk: McpHttpHandler;
  readonly #unwatch: () => void;

  private constructor(service: McpService) {
    this.#service = service;
    this.#runner = new ToolCallRunner(service);
    this.#legacy = new LegacyHttp(this.#legacyTransport, this.#heartbeat, service.upstreams);
    this.#sdk = this.#newHandler();
    this.#unwatch = watchLists(service, (list) => {
      this.#legacy.announce(list);
      for (const { notify } of [this.#sdk, ...this.#followers]) notify[`${list}Changed`]();
    });
  }

  static async open(service: McpService): Promise<McpHttp> {
    const http = new McpHttp(service);
    await http.#serverOn(http.#modernTransport).useModernRevision().connect(http.#modernTransport);
    await http.#serverOn(http.#legacyTransport).connect(http.#legacyTransport);
    return http;
  }

  /** Answers a request, whose `body` has been parsed. What it throws has not been answered. */
  async answer(exchange: HttpExchange, body: unknown): Promise<void> {
    try {
      this.#admit(exchange, body);
      await this.#route(exchange, body);
    } catch (error) {
      if (!(error instanceof HttpRefusal)) throw error;
      refuse(exchange, explain(exchange, error), error.status, error.toRpc(asObject(body).id ?? null));
    }
  }

  async close(): Promise<void> {
    this.#unwatch();
    this.#legacy.close();
    await Promise.all([
      this.#modernTransport.close(),
      this.#legacyTransport.close(),
      ...[this.#sdk, ...this.#followers].map((handler) => handler.close()),
    ]);
    // The ends of the streams are written then.
    await endOfTurn();
  }

  #serverOn(transport?: MultiplexTransport, sender?: Sender): ToolkitServer {
    return new ToolkitServer(this.#service, this.#runner, ({ id }) => transport?.get(id), sender);
  }

  #newHandler(): McpHttpHandler {
    return createMcpHandler(({ authInfo }) => this.#serverOn(undefined, authInfo?.extra as Sender | undefined), {
      legacy: "reject",
      maxSubscriptions: MAX_SUBSCRIPTIONS,
    });
  }

  async #follow(exchange: HttpExchange, request: JsonObject): Promise<void> {
    const handler = this.#newHandler();
    const subscriptions = new ClientSubscriptions(this.#service.upstreams, (_, uri) =>
      handler.notify.resourceUpdated(uri),
    );
    this.#followers.add(handler);
    try {
      await answerWith(
        handler,
        exchange,
        await subscriptions.listen(request, { scope: exchange.scope, ...senderOf(exchange) }),
      );
    } finally {
      subscriptions.life.abort();
      this.#followers.delete(handler);
      await handler.close();
    }
  }

  #admit(exchange: HttpExchange, body: unknown): void {
    const { request } = exchange;
    if (request.method === "POST" && body === undefined)
      throw new HttpRefusal("PARSE_ERROR", "The request has no body.");
    const { closing, full } = this.#service.calls;
    const { id, method } = asObject(body);
    // While calls drain, their answers and cancellations still come in.
    const isNew = request.method === "GET" || (id !== undefined && method !== undefined);
    if (closing && isNew) throw new HttpRefusal("UNAVAILABLE", "The server is shutting down.", AS_INTERNAL_ERROR);
    if (full && method === "tools/call")
      throw new HttpRefusal("BUSY", "Too many calls are under way.", AS_INTERNAL_ERROR);
    takeShares(exchange, body);
  }

  #route(exchange: HttpExchange, body: unknown): Promise<void> | void {
    const { headers, method: httpMethod = "GET" } = exchange.request;
    const { method, params } = asObject(body);
    const protocolVersionHeader = textOf(headers, "mcp-protocol-version");
    const mcpMethodHeader = textOf(headers, "mcp-method");
    const { name, arguments: args, _meta } = asObject(params);
    const claimed = asObject(_meta)[REVISION_KEY];
    // The SDK parses a request several times to sort it, so a call whose revision is beyond doubt is spared that.
    if (method === "tools/call" && isJSONRPCRequest(body)) {
      if (claimed === undefined && !isModern(protocolVersionHeader)) return this.#legacy.answer(exchange, body);
      const named = headerText(textOf(headers, "mcp-name") ?? "");
      const agrees = protocolVersionHeader === claimed && mcpMethodHeader === method && named === name;
      if (claimed === MODERN && agrees && named) return this.#callModern(exchange, body, named, args);
    }
    const seen = { httpMethod, body, protocolVersionHeader, mcpMethodHeader } as InboundHttpRequest;
    if (classifyInboundRequest(seen).kind === "legacy") return this.#legacy.answer(exchange, body);
    if (listenedUris(asObject(body)).length > 0) return this.#follow(exchange, asObject(body));
    return answerWith(this.#sdk, exchange, body);
  }

  async #callModern(exchange: HttpExchange, message: JsonObject, tool: string, args: unknown): Promise<void> {
    const { headers } = exchange.request;
    const { toolkit } = this.#service;
    for (const [header, text] of mirroredValues(toolkit.get(tool)?.inputSchema, args)) {
      const value = textOf(headers, header);
      if (value !== undefined && headerText(value) === text) continue;
      // This refusal would show that a hidden tool is there.
      if (toolkit.allow && !(await toolkit.allow(tool, exchange.caller))) break;
      const problem = `The header ${header} is missing, or disagrees with the arguments.`;
      throw new HttpRefusal("INVALID_REQUEST", problem, { rpcCode: HEADER_MISMATCH });
    }
    const id = this.#modernTransport.dispatch(message, {
      id: message.id,
      reply: new JsonRpcReply(exchange, this.#heartbeat),
      headers,
      ...senderOf(exchange),
      scope: new Scope(),
    });
    exchange.scope.onAbort(() => this.#modernTransport.cancel(id));
  }
}
