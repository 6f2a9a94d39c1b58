import { inputJson } from "../../client/input-json.js";
import { ProtocolError, ToolnexusError } from "../../core/errors.js";
import { asObject, asText, isObject, type JsonObject, tryJson } from "../../core/json.js";
import { Scope } from "../../core/scope.js";
import { displayUrl } from "../../core/text.js";
import { isEventStream, isOk, parseReply, readEvents, readText, statusError } from "../../http/body.js";
import type { HttpClient } from "../../http/client.js";
import { SessionCookies } from "../../http/cookies.js";
import { type HttpResponse, networkError } from "../../http/transport.js";
import { headerValue } from "./headers.js";
import { isModern, REVISION_KEY } from "./revision.js";
import type { Delivery, McpTransport, Receiver } from "./transport.js";

const RESUME_MS = 250;
const FRUITLESS_RESUMES = 3;
const END_SESSION_MS = 1000;

/** Where a stream of events has got to. */
interface StreamPosition {
  id?: string | undefined;
  retry: number;
}

/** Streamable HTTP: a POST per message, answered with JSON or with a stream of events. */
export class HttpTransport implements McpTransport {
  readonly kind = "http";
  readonly label: string;
  receiver: Receiver | undefined;
  revision: string | undefined;
  sessionId: string | undefined;
  readonly #http: HttpClient;
  readonly #callHeaders: Record<string, string> | undefined;
  readonly #cookies = new SessionCookies();
  readonly #standing: StreamPosition = { retry: RESUME_MS };

  /** `callHeaders` are those of the call that the transport is opened for, which a session may belong to. */
  constructor(http: HttpClient, callHeaders: Record<string, string> | undefined) {
    this.#http = http;
    this.#callHeaders = callHeaders;
    this.label = displayUrl(http.home);
  }

  async send(message: JsonObject, delivery: Delivery): Promise<void> {
    const { id, method } = message;
    const params = asObject(message.params);
    const revision = asText(asObject(params._meta)[REVISION_KEY]) ?? this.revision;
    const headers = this.#headers("application/json, text/event-stream", revision);
    headers["content-type"] = "application/json";
    if (isModern(revision)) {
      Object.assign(headers, delivery.headers);
      headers["mcp-method"] = String(method);
      const name = params.name ?? params.uri ?? params.taskId;
      if (typeof name === "string") headers["mcp-name"] = headerValue(name);
    }
    const response = await this.#request("POST", headers, delivery, inputJson(message));
    if (!isOk(response)) return this.#refused(response, message, delivery);
    if (method === "initialize") this.sessionId = response.headers["mcp-session-id"];
    if (id === undefined || method === undefined) return response.discard();
    if (isEventStream(response)) return this.#follow(response, delivery, method === "subscriptions/listen");
    this.#receive(parseReply(await readText(response), response.url), delivery);
    if (!delivery.settled) throw this.#notMcp("JSON that is no response to the request");
  }

  async listen(delivery: Delivery, onEnd: () => void): Promise<void> {
    const response = await this.#get(this.#standing, delivery);
    if (isOk(response) && isEventStream(response)) {
      response.unref?.();
      this.#read(response, this.#standing).then(onEnd, onEnd);
      return;
    }
    const text = await readText(response);
    if (response.status >= 500 || response.status === 409) throw statusError(response, text);
  }

  async close(): Promise<void> {
    if (this.sessionId === undefined) return;
    const scope = new Scope().deadline(END_SESSION_MS, "Ending the session");
    const headers = this.#headers("*/*", this.revision);
    this.sessionId = undefined;
    // A server ends forgotten sessions by itself, so a failure here is nobody's concern.
    await this.#request("DELETE", headers, { scope, callHeaders: this.#callHeaders }).then(
      (response) => response.discard(),
      () => {},
    );
    scope.close();
  }

  #headers(accept: string, revision: string | undefined): Record<string, string> {
    const headers: Record<string, string> = { accept };
    if (revision !== undefined) headers["mcp-protocol-version"] = revision;
    if (this.sessionId !== undefined) headers["mcp-session-id"] = this.sessionId;
    return headers;
  }

  #request(method: string, headers: Record<string, string>, delivery: Delivery, body?: string) {
    const { scope, callHeaders, caller } = delivery;
    const cookies = this.#cookies.of(delivery.callerKey);
    return this.#http.request({ url: this.#http.home, method, headers, callHeaders, caller, cookies, body, scope });
  }

  #get({ id }: StreamPosition, delivery: Delivery): Promise<HttpResponse> {
    const headers = this.#headers("text/event-stream", this.revision);
    if (id !== undefined) headers["last-event-id"] = id;
    return this.#request("GET", headers, delivery);
  }

  #receive(json: unknown, via: Delivery | undefined): void {
    if (isObject(json)) this.receiver?.receive(json, via);
    else if (Array.isArray(json)) for (const item of json) if (isObject(item)) this.receiver?.receive(item, via);
  }

  async #refused(response: HttpResponse, { id, method }: JsonObject, delivery: Delivery): Promise<void> {
    const { status } = response;
    const text = await readText(response);
    const body = asObject(tryJson(text));
    // The revisions say 404, and many servers say 400. An error that names the request shows that it was read.
    const forgotten = status === 404 || (status === 400 && /session|not initialized/i.test(text) && body.id !== id);
    delivery.sessionExpired = this.sessionId !== undefined && forgotten;
    const isRpcError = typeof asObject(body.error).code === "number" && body.jsonrpc === "2.0";
    if (!isRpcError || id === undefined || method === undefined || (status !== 400 && status !== 404)) {
      throw statusError(response, text, this.#http.signInHint);
    }
    delivery.status = status;
    this.#receive({ ...body, id }, delivery);
  }

  #read(response: HttpResponse, position: StreamPosition, via?: Delivery): Promise<void> {
    return readEvents(
      response,
      ({ id, event = "message", data }) => {
        if (event === "endpoint") throw this.#notMcp("the older HTTP+SSE transport");
        if (id) position.id = id;
        if (event === "message" && data !== "") this.#receive(parseReply(data, response.url), via);
        if (via?.settled) response.discard();
      },
      (ms) => {
        position.retry = ms;
      },
    );
  }

  /** Reads a request's events up to its response. A stream that breaks is picked up at its last event, never re-sent. */
  async #follow(first: HttpResponse, delivery: Delivery, standing: boolean): Promise<void> {
    const position: StreamPosition = { retry: RESUME_MS };
    let next: HttpResponse | undefined = first;
    for (let fruitless = 0; ; fruitless++) {
      const from = position.id;
      try {
        const response: HttpResponse = next ?? (await this.#get(position, delivery));
        delivery.unref = () => response.unref?.();
        if (standing) delivery.unref();
        if (isOk(response) && isEventStream(response)) await this.#read(response, position, delivery);
        else response.discard();
      } catch (error) {
        if (delivery.settled) return;
        if (!(error instanceof ToolnexusError)) throw error;
        if (error.code !== "connection-lost" && error.code !== "unreachable") {
          if (error !== delivery.scope.reason) error.outcome = "unknown";
          throw error;
        }
      }
      if (delivery.settled) return;
      if (position.id !== from) fruitless = 0;
      if (position.id === undefined || isModern(this.revision) || fruitless >= FRUITLESS_RESUMES) {
        throw networkError(first.url, "the stream ended before the reply", true);
      }
      next = undefined;
      await delivery.scope.sleep(position.retry);
    }
  }

  #notMcp(what: string): ProtocolError {
    return new ProtocolError("invalid-reply", `${this.label} answered with ${what}.`, { outcome: "unknown" });
  }
}

/** Opens the HTTP+SSE transport of 2024-11-05: one stream for all that the server says, and an address to POST to. */
export async function openSse(http: HttpClient, opening: Delivery): Promise<McpTransport> {
  const label = displayUrl(http.home);
  const life = new Scope();
  const cookies = new SessionCookies();
  const notSse = (what: string) => new ProtocolError("invalid-reply", `${label} ${what}.`, { outcome: "answered" });
  let endpoint: URL | undefined;

  const transport: McpTransport = {
    kind: "sse",
    label,
    async send(message, delivery) {
      const { scope, callHeaders, caller } = delivery;
      const headers = { "content-type": "application/json" };
      const body = inputJson(message);
      const response = await http.request({
        url: endpoint as URL,
        method: "POST",
        headers,
        callHeaders,
        caller,
        cookies: cookies.of(delivery.callerKey),
        body,
        scope,
      });
      if (isOk(response)) return response.discard();
      delivery.sessionExpired = response.status === 404;
      throw statusError(response, await readText(response), http.signInHint);
    },
    close: async () => life.abort(),
  };

  const forget = opening.scope.onAbort((reason) => life.abort(reason));
  try {
    const headers = { accept: "text/event-stream" };
    const response = await http.request({
      url: http.home,
      headers,
      callHeaders: opening.callHeaders,
      cookies: cookies.of(undefined),
      scope: life,
    });
    if (!isOk(response)) throw statusError(response, await readText(response), http.signInHint);
    if (!isEventStream(response)) throw notSse("is not a stream of events");
    await new Promise<void>((resolve, reject) => {
      const reading = readEvents(response, ({ event = "message", data }) => {
        if (endpoint) {
          const message = event === "message" ? tryJson(data) : undefined;
          if (isObject(message)) transport.receiver?.receive(message);
          return;
        }
        if (event !== "endpoint") throw notSse("sends events that are not MCP");
        const named = URL.canParse(data, response.url.href) ? new URL(data, response.url) : undefined;
        if (named?.origin !== response.url.origin) throw notSse("wants its messages sent to another origin");
        endpoint = named;
        resolve();
      });
      reading
        .then(() => Promise.reject(networkError(response.url, "the server ended its stream", true)))
        .catch((error) => (endpoint ? transport.receiver?.lose(error) : reject(error)));
    });
    response.unref?.();
    return transport;
  } catch (error) {
    life.abort();
    throw error;
  } finally {
    forget();
  }
}
