import { isObject, stringifyJson } from "../../core/json.js";
import { V1 } from "../../protocols/a2a/dialects.js";
import type { RoutedExchange } from "../http/exchange.js";
import { HttpRefusal } from "../http/refusal.js";
import { allowOnly, type RouteMatcher } from "../http/routes.js";
import { type A2AOperation, perform, type ServedAgent, versionOf, wrongVersion } from "./operations.js";

const CONFIGS = /^\/tasks\/([^/]+)\/pushNotificationConfigs$/;
const CONFIG = /^\/tasks\/([^/]+)\/pushNotificationConfigs\/([^/]+)$/;

const PATHS: [path: RegExp, operation: A2AOperation, methods: string[]][] = [
  [/^\/message:send$/, "send", ["POST"]],
  [/^\/message:stream$/, "stream", ["POST"]],
  [/^\/tasks$/, "list", ["GET"]],
  [/^\/tasks\/([^/]+):cancel$/, "cancel", ["POST"]],
  // The specification's text says POST, and its protocol buffers GET.
  [/^\/tasks\/([^/]+):subscribe$/, "subscribe", ["POST", "GET"]],
  [/^\/tasks\/([^/]+)(?<!:cancel|:subscribe)$/, "get", ["GET"]],
  [CONFIGS, "push:set", ["POST"]],
  [CONFIGS, "push:list", ["GET"]],
  [CONFIG, "push:get", ["GET"]],
  [CONFIG, "push:delete", ["DELETE"]],
  [/^\/extendedAgentCard$/, "card", ["GET"]],
];

function decodeId(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    throw new HttpRefusal("INVALID_PARAMS", "An id is not escaped as in a URL.");
  }
}

async function answer(
  agent: ServedAgent,
  exchange: RoutedExchange,
  operation: A2AOperation,
  [id, configId]: string[],
): Promise<void> {
  // These paths exist in 1.0 alone, so a request that names no version means it.
  const version = versionOf(exchange) ?? "1.0";
  if (version !== "1.0") throw wrongVersion(version, "1.0");
  const posted = exchange.request.method === "POST";
  const given = posted ? ((await agent.bodies.readJson(exchange)) ?? {}) : Object.fromEntries(exchange.query ?? []);
  if (!isObject(given)) throw new HttpRefusal("INVALID_REQUEST", "The request must be a JSON object.");
  const params = { ...given };
  if (id !== undefined) params[operation.startsWith("push:") ? "taskId" : "id"] = decodeId(id);
  if (configId !== undefined) params.id = decodeId(configId);
  const failure = (refusal: HttpRefusal) => refusal.toRest();
  await perform(agent, exchange, { operation, dialect: V1, params, result: stringifyJson, failure });
}

/** The HTTP+JSON binding of A2A 1.0. */
export function restRoutes(agent: ServedAgent): RouteMatcher {
  return (method, path) => {
    let allowed: string[] | undefined;
    for (const [pattern, operation, methods] of PATHS) {
      const match = pattern.exec(path);
      if (!match) continue;
      if (methods.includes(method)) return { answer: (exchange) => answer(agent, exchange, operation, match.slice(1)) };
      allowed = [...(allowed ?? []), ...methods];
    }
    return allowed && allowOnly(allowed);
  };
}
