import type { AgentAddress, AgentEndpoint } from "../contract/contract.js";
import { ConfigError, ProtocolError, ToolnexusError } from "../core/errors.js";
import { displayUrl } from "../core/secrets.js";
import type { Http } from "../net/http.js";
import { type Dialect, HYBRID, V1, V03, V03_REST } from "./dialects.js";
import { ERROR_CODES } from "./model.js";
import { type AgentRequest, exchange, type Route } from "./wire.js";

const INVALID_REQUEST = -32600;
const METHOD_NOT_FOUND = -32601;
const WRONG_DIALECT: unknown[] = [INVALID_REQUEST, METHOD_NOT_FOUND, ERROR_CODES.VERSION_NOT_SUPPORTED];
const NO_SUCH_ROUTE: unknown[] = [404, 405, 501];

/**
 * The dialects to try at an endpoint. Where the card does not settle it, the hybrid one goes first: other servers
 * refuse it with an error, while hybrid peers may answer an unknown method with a false success.
 */
function dialectsFor({ binding, version }: AgentEndpoint): Dialect[] {
  if (binding === "HTTP+JSON") return version === "1.0" ? [V1, V03_REST] : [V03_REST, V1];
  if (version === undefined) return [HYBRID, V03, V1];
  return version === "1.0" ? [V1, V03, HYBRID] : [V03, V1, HYBRID];
}

function routesFor({ endpoints, extensions }: AgentAddress): Route[] {
  // Cards that say "REST" often mean JSON-RPC over HTTP, so that is tried last.
  const guesses = endpoints
    .filter(
      ({ url, version }) => !version && !endpoints.some((other) => other.url === url && other.binding === "JSONRPC"),
    )
    .map((endpoint): AgentEndpoint => ({ ...endpoint, binding: "JSONRPC" }));
  return [...endpoints, ...guesses].flatMap((endpoint) =>
    dialectsFor(endpoint).map((dialect) => {
      const headers: Record<string, string> = dialect === V1 ? { "a2a-version": "1.0" } : {};
      if (extensions) headers[dialect.extensionsHeader] = extensions.join(",").replace(/[^!-~]/gu, "");
      return { ...endpoint, target: new URL(endpoint.url), dialect, headers };
    }),
  );
}

/** Finds the route that an agent understands. It moves on only after a refusal that shows that nothing ran. */
export class Router {
  readonly http: Http;
  /** Whether the agent streams. It turns false if the agent refuses a stream that its card offers. */
  streaming: boolean;
  readonly #routes: Route[];
  #proven: Route | undefined;

  constructor(http: Http, address: AgentAddress) {
    this.http = http;
    this.streaming = address.streaming === true;
    this.#routes = routesFor(address);
    if (this.#routes.length === 0) throw new ConfigError("source", "The agent's card has no address.");
  }

  /** Sends a request over the first route that the agent accepts. A `stream` becomes a `send` where it must. */
  async request(request: AgentRequest): Promise<void> {
    const proven = this.#proven;
    const refusals: ToolnexusError[] = [];
    let dead: string | undefined;
    // An agent can be upgraded under a client that keeps running, but only a send tells that from a missing method.
    const others = proven && !request.message ? [] : this.#routes.filter((route) => route !== proven);
    for (const route of proven ? [proven, ...others] : others) {
      if (route.binding === "JSONRPC" && route.url === dead) continue;
      const refusal = await this.#attempt(route, request);
      if (!refusal) return;
      if (refusal.rpcCode === undefined && route.binding === "JSONRPC") dead = route.url;
      refusals.push(refusal);
    }
    const [first] = refusals as [ToolnexusError];
    if (first.rpcCode === undefined || refusals.length === 1)
      throw refusals.find(({ code }) => code === "origin") ?? first;
    throw new ProtocolError(
      "rpc",
      `${displayUrl(this.http.home)} refused A2A 1.0, 0.3 and the hybrid dialect alike. ${first.message}`,
      { outcome: "answered", rpcCode: first.rpcCode },
    );
  }

  /** Resolves to the refusal where the route is not one that the agent has. */
  async #attempt(route: Route, request: AgentRequest): Promise<ToolnexusError | undefined> {
    const plain = request.verb === "stream" && (!this.streaming || route.dialect === HYBRID);
    let answered = false;
    const onResult: AgentRequest["onResult"] = (...result) => {
      answered = true;
      this.#proven = route;
      return request.onResult(...result);
    };
    try {
      await exchange(this.http, route, { ...request, verb: plain ? "send" : request.verb, onResult });
      return undefined;
    } catch (error) {
      if (answered || !(error instanceof ToolnexusError)) throw error;
      const { rpcCode, status, code } = error;
      const missing = rpcCode === undefined ? NO_SUCH_ROUTE.includes(status) : WRONG_DIALECT.includes(rpcCode);
      const noStream = rpcCode === ERROR_CODES.UNSUPPORTED_OPERATION || rpcCode === METHOD_NOT_FOUND;
      if (request.verb === "stream" && !plain && (noStream || (missing && route.binding === "HTTP+JSON"))) {
        const refusal = await this.#attempt(route, { ...request, verb: "send" });
        if (!refusal) this.streaming = false;
        return refusal;
      }
      if (missing || code === "origin") return error;
      throw error;
    }
  }
}
