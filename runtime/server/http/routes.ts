import { ConfigError } from "../../core/errors.js";
import { isObject } from "../../core/json.js";
import { checkOptions, type OptionTable } from "../../core/options.js";
import { oneLine } from "../../core/text.js";
import type { RouteHandler, Routes } from "../options.js";
import type { ServerEndpoint } from "./exchange.js";
import { HttpRefusal } from "./refusal.js";

const KEY = /^(?:([A-Z]+) )?(\/[^\s*?]*?)(\/?(?<=\/)\*)?$/;
const ROUTE_OPTIONS: OptionTable<Exclude<Routes[string], RouteHandler>> = { public: "boolean", handle: "any" };

/** Finds what answers a method and a path. */
export type RouteMatcher = (method: string, path: string) => ServerEndpoint | undefined;

/** A path as it is matched: no slash at its end, and one at its start. */
export function cleanPath(path: string): string {
  let start = 0;
  let end = path.length;
  while (path[start] === "/") start++;
  while (end > start && path[end - 1] === "/") end--;
  return `/${path.slice(start, end)}`;
}

/** A request's URL without its query. */
export const withoutQuery = (url: string): string => url.split("?", 1)[0] as string;

/** Whether `path` is `base` or below it. */
export function isUnder(path: string, base: string): boolean {
  return path.startsWith(base) && (path.length === base.length || base === "/" || path[base.length] === "/");
}

/** An endpoint that only tells which methods its path takes. */
export function allowOnly(methods: string[]): ServerEndpoint {
  return {
    public: true,
    wrongMethod: true,
    answer() {
      const allow = methods.join(", ");
      throw new HttpRefusal("METHOD_NOT_ALLOWED", `This path takes ${allow}.`, { headers: { allow } });
    },
  };
}

/** Matches `paths` for GET and HEAD, and refuses other methods there. */
export function getRoute(paths: string[], endpoint: ServerEndpoint): RouteMatcher {
  return (method, path) => {
    if (!paths.includes(path)) return undefined;
    return method === "GET" || method === "HEAD" ? endpoint : allowOnly(["GET"]);
  };
}

/** Asks each matcher in turn. One that takes the method wins over an earlier one that only knows the path. */
export function firstOf(matchers: (RouteMatcher | undefined)[]): RouteMatcher {
  return (method, path) => {
    let nearest: ServerEndpoint | undefined;
    for (const match of matchers) {
      const found = match?.(method, path);
      if (found && !found.wrongMethod) return found;
      nearest ??= found;
    }
    return nearest;
  };
}

function readRoute(key: string, route: Routes[string]) {
  const [, method, path, below] = KEY.exec(key) ?? [];
  const { handle, public: open } = typeof route === "function" ? { handle: route, public: false } : { ...route };
  const name = `the route "${oneLine(key, 80)}"`;
  if (isObject(route)) checkOptions(route, ROUTE_OPTIONS, name);
  if (path === undefined || path.includes("/:") || typeof handle !== "function") {
    throw new ConfigError("usage", `Cannot use ${name}. Write "GET /path", "/path" or "/path/*", with a function.`);
  }
  const endpoint: ServerEndpoint = {
    public: open === true,
    answer: ({ request, response, caller }) => handle(request, response, { caller }),
  };
  return { method, path: cleanPath(path), below: below !== undefined, endpoint };
}

type UserRoute = ReturnType<typeof readRoute>;

/** Whole paths come before those with `/*`, then longer paths, then routes that name a method. */
function mostExactFirst(a: UserRoute, b: UserRoute): number {
  if (a.below !== b.below) return a.below ? 1 : -1;
  return b.path.length - a.path.length || Number(!a.method) - Number(!b.method);
}

function matcherOf(table: UserRoute[]): RouteMatcher {
  return (method, path) => {
    const here = table.filter((route) => (route.below ? isUnder(path, route.path) : path === route.path));
    if (here.length === 0) return undefined;
    const taking = (wanted: string) => here.find((route) => (route.method ?? wanted) === wanted)?.endpoint;
    const found = taking(method) ?? (method === "HEAD" ? taking("GET") : undefined);
    return found ?? allowOnly([...new Set(here.flatMap((route) => route.method ?? []))]);
  };
}

/**
 * The user's own routes, of which the most exact one wins. Those that name one method and one path win over the
 * server's own, and the broad ones take what is left.
 */
export function userRoutes(routes: Routes): { exact: RouteMatcher; broad: RouteMatcher } {
  if (!isObject(routes)) throw new ConfigError("usage", '"routes" must be an object, such as { "GET /path": handle }.');
  const table = Object.entries(routes)
    .map(([key, route]) => readRoute(key, route))
    .sort(mostExactFirst);
  return {
    exact: matcherOf(table.filter(({ method, below }) => method && !below)),
    broad: matcherOf(table.filter(({ method, below }) => !method || below)),
  };
}
