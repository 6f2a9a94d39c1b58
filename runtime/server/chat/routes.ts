import { percentDecode } from "../../core/text.js";
import type { Part } from "../../protocols/a2a/model.js";
import type { TaskService } from "../../tasks/service.js";
import type { BodyReader } from "../http/body.js";
import type { Heartbeat } from "../http/event-stream.js";
import { allowOnly, type RouteMatcher } from "../http/routes.js";

/** What a chat needs of a served agent. */
export interface ChatAgent {
  service: TaskService;
  bodies: BodyReader;
  heartbeat: Heartbeat;
  /** Throws for a message that the agent does not take. */
  checkPrompt: ((prompt: { parts: Part[] }) => void) | undefined;
}

const PATHS = [
  [/^\/chat$/, "POST", "send"],
  [/^\/chat\/([^/]+)\/stream$/, "GET", "stream"],
  [/^\/chat\/([^/]+)\/messages$/, "GET", "messages"],
  [/^\/chat\/([^/]+)\/stop$/, "POST", "stop"],
  [/^\/ag-ui$/, "POST", "run"],
] as const;

/** The paths of the option `chat`. What answers at them is loaded at the first request. */
export function chatRoutes(agent: ChatAgent): RouteMatcher {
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
