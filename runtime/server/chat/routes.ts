import { percentDecode } from "../../core/text.js";
import type { ServedAgent } from "../a2a/operations.js";
import { allowOnly, type RouteMatcher } from "../http/routes.js";

const PATHS = [
  [/^\/chat$/, "POST", "send"],
  [/^\/chat\/([^/]+)\/stream$/, "GET", "stream"],
  [/^\/chat\/([^/]+)\/messages$/, "GET", "messages"],
  [/^\/chat\/([^/]+)\/stop$/, "POST", "stop"],
  [/^\/ag-ui$/, "POST", "run"],
] as const;

/** The paths of the option `chat`. What answers at them is loaded at the first request. */
export function chatRoutes(agent: ServedAgent): RouteMatcher {
  return (method, path) => {
    for (const [pattern, taken, name] of PATHS) {
      const [found, id] = pattern.exec(path) ?? [];
      if (!found) continue;
      if (method !== taken) return allowOnly([taken]);
      return {
        answer: async (exchange) => (await import("./answer.js"))[name](agent, exchange, id && percentDecode(id)),
      };
    }
    return undefined;
  };
}
