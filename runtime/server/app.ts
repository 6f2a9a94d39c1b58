import type { IncomingMessage, ServerResponse } from "node:http";
import { AbortError, ConfigError } from "../core/errors.js";
import { Scope } from "../core/scope.js";
import type { TaskService } from "../tasks/service.js";
import { agentView } from "../tasks/skills.js";
import type { ToolSet } from "../tools/toolkit/tool-set.js";
import { openAgent } from "./a2a/agent.js";
import { identify, requireLocal, resourceMetadata } from "./auth/authenticate.js";
import { BodyReader } from "./http/body.js";
import {
  explain,
  type Mount,
  type RoutedExchange,
  refuse,
  type ServerEndpoint,
  sendJson,
  waitAtMost,
} from "./http/exchange.js";
import { OriginGuard } from "./http/origin-guard.js";
import { HttpRefusal } from "./http/refusal.js";
import { cleanPath, firstOf, getRoute, isUnder, type RouteMatcher, userRoutes } from "./http/routes.js";
import { RequestLoad, Traffic } from "./http/traffic.js";
import { type McpTransports, openMcp } from "./mcp/build.js";
import { openMetrics } from "./metrics/mount.js";
import type { TaskControls } from "./operator/controls.js";
import { taskControls } from "./operator/handle.js";
import { operatorRoutes } from "./operator/mount.js";
import { WaitingCalls } from "./operator/waiting-calls.js";
import type { ServerControls } from "./options.js";
import type { ServerSettings } from "./settings.js";

// Even with no time to drain, replies that are already written get this long to leave.
const FLUSH_MS = 500;
const READY_WITHIN_MS = 2000;

const NOT_FOUND: ServerEndpoint = {
  unguarded: true,
  answer() {
    throw new HttpRefusal("NOT_FOUND", "Nothing is served at this path.");
  },
};

/** What is behind both `serve()` and `handler()`: the routes, the checks in front of them, and the shutdown. */
export class HttpApp {
  /** Set where the server has an operator. */
  readonly waiting: WaitingCalls | undefined;
  readonly #settings: ServerSettings;
  readonly #guard: OriginGuard;
  readonly #match: RouteMatcher;
  readonly #tasks: TaskService | undefined;
  readonly #agentLoaded: Promise<unknown> | undefined;
  readonly #taskControls: TaskControls;
  readonly #mcp: McpTransports | undefined;
  readonly #metrics: ReturnType<typeof openMetrics> | undefined;
  readonly #traffic: Traffic;
  readonly #open = new Set<ServerResponse>();
  readonly #hungUp = new AbortError("aborted", "The caller hung up.", { outcome: "unknown" });
  #onIdle: (() => void) | undefined;
  #stopping: Promise<void> | undefined;

  constructor(toolkit: ToolSet, settings: ServerSettings) {
    this.#settings = settings;
    this.#guard = new OriginGuard(settings);
    this.#traffic = new Traffic(settings.a2a?.perCaller);
    const bodies = new BodyReader(settings.maxBodyBytes);
    const { a2a, mcp, routes, onCall } = settings;
    const waiting = settings.operator && new WaitingCalls(() => this.#tasks);
    this.waiting = waiting;
    const own = routes && userRoutes(routes);
    const hooks = settings.client?.config().options.hooks;
    this.#mcp = mcp && openMcp(mcpView(toolkit, settings), { ...mcp, onCall, waiting }, settings.report, hooks);
    // The agent comes after those, since it opens a store, which an error in their options would leave open.
    const agent = a2a && openAgent(toolkit, a2a, settings, bodies);
    this.#tasks = agent?.service;
    this.#taskControls = taskControls({ toolkit, settings, service: this.#tasks });
    this.#agentLoaded = agent?.loaded;
    this.#metrics = settings.metrics && openMetrics(toolkit, settings.metrics, settings, this.#tasks);
    this.#match = firstOf([
      own?.exact,
      this.#mcp && mcpRoute(this.#mcp, bodies),
      waiting && operatorRoutes({ toolkit, settings, bodies, waiting, service: this.#tasks }),
      agent?.routes,
      settings.health ? this.#healthRoutes() : undefined,
      this.#metrics?.routes,
      resourceMetadata(settings),
      own?.broad,
    ]);
  }

  /** Resolves once the task store is open. */
  async ready(): Promise<void> {
    await this.#tasks?.ready();
    await this.#agentLoaded;
  }

  /** Answers a request. One that is not for this server goes to `next`, where there is one. */
  handle(request: IncomingMessage, response: ServerResponse, mount: Mount, next?: () => void): void {
    const mark = mount.url.indexOf("?");
    let path = cleanPath(mark < 0 ? mount.url : mount.url.slice(0, mark));
    const { method = "GET" } = request;
    const settings = this.#settings;
    // A proxy may or may not strip the public address's path.
    const outer = settings.url && cleanPath(settings.url.pathname);
    if (outer && outer !== "/" && !mount.prefix && isUnder(path, outer)) path = cleanPath(path.slice(outer.length));
    const endpoint = (mount.outside ? undefined : this.#match(method, path)) ?? NOT_FOUND;
    if (
      next &&
      (endpoint === NOT_FOUND || (endpoint.wrongMethod && !(method === "OPTIONS" && settings.cors.size > 0)))
    ) {
      next();
      return;
    }
    if (response.destroyed) return;
    const query = mark < 0 ? undefined : new URLSearchParams(mount.url.slice(mark));
    const scope = new Scope();
    const load = new RequestLoad(this.#traffic);
    this.#open.add(response);
    response.on("close", () => {
      if (!response.writableFinished) scope.abort(this.#hungUp);
      load.release();
      this.#open.delete(response);
      if (this.#open.size === 0) this.#onIdle?.();
    });
    void this.#answer(endpoint, { request, response, settings, mount, path, query, scope, load, caller: undefined });
  }

  /** What the operator can do. `afterwards` runs once the server has stopped. */
  controls(afterwards?: () => Promise<void>): ServerControls {
    const stop: ServerControls["stop"] = (options) => {
      this.#stopping ??= this.#stop(options?.drainTimeout ?? this.#settings.drainTimeout).finally(afterwards);
      return this.#stopping;
    };
    return {
      stop,
      close: stop,
      [Symbol.asyncDispose]: stop,
      pending: async () => this.#tasks?.pending() ?? [],
      tasks: this.#taskControls,
      resume: async (id, answers, options) => {
        if (!this.#tasks)
          throw new ConfigError("usage", 'There is no task to resume: the server has no "a2a" profile.');
        return this.#tasks.resume(id, answers, options);
      },
    };
  }

  async #answer(endpoint: ServerEndpoint, exchange: RoutedExchange): Promise<void> {
    const { auth, security } = this.#settings;
    try {
      if (!endpoint.unguarded) {
        if (!this.#guard.admit(exchange)) return;
        if (this.#onIdle) throw new HttpRefusal("UNAVAILABLE", "The server has stopped.");
        if (auth === undefined) requireLocal(exchange);
        else if (auth && security && !endpoint.public) await identify(exchange, auth, security);
      }
      await endpoint.answer(exchange);
    } catch (error) {
      if (error === this.#hungUp) return;
      const refusal = explain(exchange, error);
      refuse(exchange, refusal, refusal.status, endpoint.rpc ? refusal.toRpc(null) : refusal.toRest());
    }
  }

  #healthRoutes(): RouteMatcher {
    const isReady = () => waitAtMost(READY_WITHIN_MS, this.#tasks?.healthy() ?? true);
    return getRoute(["/healthz", "/readyz"], {
      unguarded: true,
      answer: async (exchange) => {
        const ok = exchange.path === "/healthz" || (!this.#stopping && (await isReady()));
        const text = JSON.stringify({ status: ok ? "ok" : "unavailable" });
        sendJson(exchange, ok ? 200 : 503, text, { "cache-control": "no-store" });
      },
    });
  }

  async #stop(drainMs: number): Promise<void> {
    const deadline = performance.now() + drainMs;
    // Meanwhile requests are still answered, so that callers can read and cancel their tasks.
    const stopped = await Promise.allSettled([this.#tasks?.stop(drainMs), this.#mcp?.close(drainMs)]);
    this.#metrics?.close();
    const idle = new Promise<void>((resolve) => {
      this.#onIdle = resolve;
      if (this.#open.size === 0) resolve();
    });
    await waitAtMost(Math.max(FLUSH_MS, deadline - performance.now()), idle);
    for (const response of this.#open) response.destroy();
    for (const result of stopped) if (result.status === "rejected") throw result.reason;
  }
}

/** What the agent hides, `/mcp` on the same server hides too, unless it names its own tools. */
function mcpView(toolkit: ToolSet, { a2a, mcp }: ServerSettings): ToolSet {
  return a2a && (a2a.tools ?? a2a.skills) && !mcp?.tools ? agentView(toolkit, a2a) : toolkit;
}

function mcpRoute(mcp: McpTransports, bodies: BodyReader): RouteMatcher {
  const endpoint: ServerEndpoint = {
    rpc: true,
    async answer(exchange) {
      const body = exchange.request.method === "POST" ? await bodies.readJson(exchange) : undefined;
      await mcp.answer(exchange, body);
    },
  };
  return (_method, path) => (path === "/mcp" ? endpoint : undefined);
}
