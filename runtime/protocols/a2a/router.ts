import type { AgentAddress, AgentEndpoint } from "../../client/contract.js";
import type { ClientOptions } from "../../client/types.js";
import { ConfigError, ProtocolError, ToolnexusError } from "../../core/errors.js";
import { displayUrl } from "../../core/text.js";
import type { HttpClient } from "../../http/client.js";
import { INVALID_REQUEST } from "../json-rpc.js";
import { type Dialect, HYBRID, V1, V03, V03_REST } from "./dialects.js";
import { isMissing, NO_SUCH_ROUTE, probe, refusesStreams, wasRefused } from "./refusals.js";
import { type AgentRequest, type AgentRoute, exchange } from "./wire.js";

/** The dialects to try at an endpoint: first the version of its interface, or else `likely`, that of the card. */
function dialectsFor({ binding, version }: AgentEndpoint, likely: AgentAddress["version"]): Dialect[] {
  const first = version ?? likely;
  if (binding === "HTTP+JSON") return first === "1.0" ? [V1, V03_REST] : [V03_REST, V1];
  if (first === undefined) return [HYBRID, V03, V1];
  return first === "1.0" ? [V1, V03, HYBRID] : [V03, V1, HYBRID];
}

function routesFor({ endpoints, extensions, version: likely }: AgentAddress): AgentRoute[] {
  // Cards that say "REST" often mean JSON-RPC over HTTP, so that is tried last.
  const guesses = endpoints
    .filter(
      ({ url, version }) => !version && !endpoints.some((other) => other.url === url && other.binding === "JSONRPC"),
    )
    .map((endpoint): AgentEndpoint => ({ ...endpoint, binding: "JSONRPC" }));
  return [...endpoints, ...guesses].flatMap((endpoint) =>
    dialectsFor(endpoint, likely).map((dialect) => {
      const headers: Record<string, string> = dialect === V1 ? { "a2a-version": "1.0" } : {};
      if (extensions) headers[dialect.extensionsHeader] = extensions.join(",").replace(/[^!-~]/gu, "");
      return { ...endpoint, target: new URL(endpoint.url), dialect, headers };
    }),
  );
}

/** The routes in the dialect that the user chose, those whose interface names it first. */
function routesIn(routes: AgentRoute[], name: string): AgentRoute[] {
  const chosen = routes.filter(({ dialect }) => (dialect === V03_REST ? V03 : dialect).name === name);
  return chosen.sort((a, b) => Number(b.version === name) - Number(a.version === name));
}

/** Finds the route that an agent understands. It moves on only after a refusal that shows that nothing ran. */
export class AgentRouter {
  readonly http: HttpClient;
  /** Whether the agent streams. It turns false if the agent refuses a stream that its card offers. */
  streaming: boolean;
  /** Whether its card offers push notifications. */
  readonly push: boolean;
  readonly #routes: AgentRoute[];
  /** The route to probe before anything is sent, where the card may be a hybrid agent's. */
  readonly #suspected: AgentRoute | undefined;
  readonly #isPinned: boolean;
  #proven: AgentRoute | undefined;

  constructor(http: HttpClient, address: AgentAddress, only?: ClientOptions["dialect"]) {
    this.http = http;
    this.streaming = address.streaming === true;
    this.push = address.push === true;
    const routes = routesFor(address);
    if (routes.length === 0) throw new ConfigError("source", "The agent's card has no address.");
    this.#routes = only ? routesIn(routes, only) : routes;
    if (this.#routes.length === 0)
      throw new ConfigError("usage", `The agent has no interface for the ${only} dialect.`);
    this.#isPinned = only !== undefined;
    const isOpen = !only && address.version === "0.3-or-hybrid";
    this.#suspected = isOpen ? routes.find(({ dialect }) => dialect === HYBRID) : undefined;
  }

  /** Sends a request over the first route that the agent accepts. A `stream` becomes a `send` where it must. */
  async request(request: AgentRequest): Promise<void> {
    const proven = this.#proven;
    const refusal = proven && (await this.#attempt(proven, request));
    if (proven && !refusal) return;
    // An agent can be upgraded under a client that keeps running, but only a send tells that from a missing method.
    if (refusal && (!request.message || refusal.code === "unreachable")) throw refusal;
    const refusals: ToolnexusError[] = [];
    const dead = new Set<string>();
    // A hybrid agent may answer 0.3's methods with a false success, and others may fail on its methods.
    const suspected = this.#suspected;
    const isHybrid = suspected && !proven && (await probe(this.http, suspected, request)) === true;
    for (const route of isHybrid ? new Set([suspected, ...this.#routes]) : this.#routes) {
      const place = `${route.binding} ${route.url}`;
      if (route === proven || dead.has(place)) continue;
      const next = await this.#attempt(route, request);
      if (!next) return;
      // Such a status is mostly about the address, but some servers give it for a method that they lack.
      const isUnclear = route.binding === "JSONRPC" && NO_SUCH_ROUTE.includes(next.status) && !next.rpcCode;
      if (next.code === "unreachable" || (isUnclear && !(await this.#wasRefused(next, route, request))))
        dead.add(place);
      refusals.push(next);
    }
    throw refusal ?? this.#mostTelling(refusals);
  }

  #mostTelling(refusals: ToolnexusError[]): ToolnexusError {
    const [first] = refusals as [ToolnexusError];
    if (first.rpcCode === undefined || this.#isPinned || refusals.length === 1)
      return refusals.find(({ code }) => code === "origin") ?? first;
    // The dialect that knew the method has the reason.
    const { message, rpcCode } = refusals.findLast((refusal) => refusal.rpcCode === INVALID_REQUEST) ?? first;
    return new ProtocolError(
      "rpc",
      `${displayUrl(this.http.home)} refused A2A 1.0, 0.3 and the hybrid dialect alike. ${message}`,
      { outcome: "answered", rpcCode },
    );
  }

  /** Resolves to the refusal where the route is not one that the agent has. */
  async #attempt(route: AgentRoute, request: AgentRequest): Promise<ToolnexusError | undefined> {
    const streams = request.verb === "stream" && this.streaming && route.dialect !== HYBRID;
    const verb = request.verb === "stream" && !streams ? "send" : request.verb;
    let answered = false;
    const onResult: AgentRequest["onResult"] = (result, _, streamed) => {
      answered = true;
      this.#proven = route;
      return request.onResult(result, route, streamed);
    };
    try {
      await exchange(this.http, route, { ...request, verb, onResult });
      return undefined;
    } catch (error) {
      if (answered || !(error instanceof ToolnexusError)) throw error;
      if (streams && refusesStreams(error, route)) {
        const refusal = await this.#attempt(route, { ...request, verb: "send" });
        if (!refusal) this.streaming = false;
        return refusal;
      }
      const stayedHome = error.outcome === "not-sent" && (error.code === "origin" || error.code === "unreachable");
      if (stayedHome || isMissing(error)) return error;
      if (route !== this.#proven && (await this.#wasRefused(error, route, request))) return error;
      throw error;
    }
  }

  #wasRefused(error: ToolnexusError, route: AgentRoute, request: AgentRequest): Promise<boolean> {
    const others = this.#routes.filter((other) => other !== route && other.url === route.url);
    return wasRefused(this.http, error, route, others, request);
  }
}
