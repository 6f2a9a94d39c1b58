import type { TaskService } from "../../tasks/service.js";
import type { ToolSet } from "../../tools/toolkit/tool-set.js";
import type { BodyReader } from "../http/body.js";
import type { ServerEndpoint } from "../http/exchange.js";
import { isUnder, type RouteMatcher } from "../http/routes.js";
import type { ServerSettings } from "../settings.js";
import type { WaitingCalls } from "./waiting-calls.js";

/** The parts of a server that its operator works with. */
export interface OperatedServer {
  toolkit: ToolSet;
  settings: ServerSettings;
  bodies: BodyReader;
  waiting: WaitingCalls;
  /** Absent with no `a2a` profile. */
  service: TaskService | undefined;
}

/** All under `/operator`. Its code is loaded by the first request, and it makes its own checks. */
export function operatorRoutes(server: OperatedServer): RouteMatcher {
  let router: Promise<ServerEndpoint> | undefined;
  const endpoint: ServerEndpoint = {
    unguarded: true,
    async answer(exchange) {
      router ??= import("./router.js").then(({ OperatorRouter }) => new OperatorRouter(server));
      await (await router).answer(exchange);
    },
  };
  return (_method, path) => (isUnder(path, "/operator") ? endpoint : undefined);
}
