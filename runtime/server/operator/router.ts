import { type JsonObject, stringifyJson } from "../../core/json.js";
import { TaskError } from "../../tasks/errors.js";
import { tokenOf } from "../auth/bearer.js";
import { publicBase } from "../http/address.js";
import { type RoutedExchange, type ServerEndpoint, sendJson } from "../http/exchange.js";
import { OriginGuard } from "../http/origin-guard.js";
import { HttpRefusal } from "../http/refusal.js";
import { allowOnly, firstOf, isUnder, type RouteMatcher } from "../http/routes.js";
import { identifyOperator } from "./access.js";
import { OPERATIONS, operatorDocument } from "./api/document.js";
import { checkInput, readQuery } from "./input.js";
import type { OperatedServer } from "./mount.js";
import { pageRoutes } from "./page.js";
import { peerHandlers } from "./peer-handlers.js";
import { taskOperations } from "./task-operations.js";
import { waitingHandlers } from "./waiting-handlers.js";

const API = "/operator/api";

/**
 * Does one operation for the operator `by`. Its input has been checked, and has the type that the generated client
 * takes. What it returns is the JSON reply, unless it has begun the response itself.
 */
type OperationHandler = (input: never, by: string, exchange: RoutedExchange) => unknown;

const ROUTES = Object.entries(OPERATIONS).map(([id, operation]) => {
  const pattern = new RegExp(`^${API}${operation.path.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`);
  return { id, operation, pattern };
});

const notFound = () => new HttpRefusal("NOT_FOUND", "Nothing is served at this path.");

function pathParameters(pattern: RegExp, path: string): JsonObject {
  try {
    const found = Object.entries(pattern.exec(path)?.groups ?? {});
    return Object.fromEntries(found.map(([name, value]) => [name, decodeURIComponent(value)]));
  } catch {
    throw new HttpRefusal("INVALID_PARAMS", "The path has a faulty percent-encoding.");
  }
}

/** Answers all under `/operator`. */
export class OperatorRouter implements ServerEndpoint {
  readonly #server: OperatedServer;
  readonly #guard: OriginGuard;
  readonly #handlers: Record<string, OperationHandler>;
  #page: RouteMatcher | undefined;

  constructor(server: OperatedServer) {
    this.#server = server;
    // `cors` lets pages in as callers, and never as operators.
    this.#guard = new OriginGuard({ ...server.settings, cors: new Set() });
    this.#handlers = { ...taskOperations(server), ...peerHandlers(server), ...waitingHandlers(server) };
  }

  async answer(exchange: RoutedExchange): Promise<void> {
    const { path, response } = exchange;
    // Under `serve --console`, the other port has no operator.
    if (!exchange.settings.operator?.auth && !exchange.mount.link) throw notFound();
    this.#guard.admit(exchange);
    response.setHeader("cache-control", "no-store").setHeader("x-content-type-options", "nosniff");
    if (!isUnder(path, API)) return this.#answerPage(exchange);
    const by = await identifyOperator(exchange);
    const reply =
      path === `${API}/openapi.json`
        ? operatorDocument(publicBase(exchange) + API)
        : await this.#operate(exchange, by).catch((error) => {
            // A2A gives a 400 for a request that does not fit the task's state.
            const isConflict = error instanceof TaskError && error.code === "conflict";
            throw isConflict ? new HttpRefusal("CONFLICT", error.message) : error;
          });
    if (!response.headersSent) sendJson(exchange, 200, stringifyJson(reply));
  }

  /** The console's files, and the trade of a link's code for a token. */
  async #answerPage(exchange: RoutedExchange): Promise<void> {
    const { path, request, mount } = exchange;
    if (mount.link && path === "/operator/session" && request.method === "POST") {
      return sendJson(exchange, 200, JSON.stringify({ token: mount.link.redeem(tokenOf(request)) }));
    }
    this.#page ??= firstOf(pageRoutes());
    const file = this.#page(request.method ?? "GET", path);
    if (!file) throw notFound();
    await file.answer(exchange);
  }

  async #operate(exchange: RoutedExchange, by: string): Promise<unknown> {
    const { path, query, request } = exchange;
    const here = ROUTES.filter(({ pattern }) => pattern.test(path));
    const route = here.find(({ operation }) => operation.method === request.method);
    if (!route && here.length > 0) return allowOnly(here.map(({ operation }) => operation.method)).answer(exchange);
    const handler = route && this.#handlers[route.id];
    if (!handler) throw notFound();
    const { operation, pattern } = route;
    const input = { ...readQuery(operation, query), ...pathParameters(pattern, path) };
    if (operation.body) input.body = (await this.#server.bodies.readJson(exchange)) ?? {};
    await checkInput(operation, input);
    return handler(input as never, by, exchange);
  }
}
