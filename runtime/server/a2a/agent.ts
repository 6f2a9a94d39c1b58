import { defined } from "../../core/json.js";
import { createClient } from "../../loop/client.js";
import { createTaskService } from "../../tasks/create.js";
import { TASK_OPTIONS, type TaskOptions } from "../../tasks/options.js";
import type { TaskService } from "../../tasks/service.js";
import { servedSkills } from "../../tasks/skills.js";
import type { ToolSet } from "../../tools/toolkit/tool-set.js";
import { publicBase } from "../http/address.js";
import type { BodyReader } from "../http/body.js";
import { Heartbeat } from "../http/event-stream.js";
import { header, isAnonymous, type ServerEndpoint, sendJson } from "../http/exchange.js";
import { allowOnly, getRoute, type RouteMatcher } from "../http/routes.js";
import type { A2AProfile } from "../options.js";
import type { ServerSettings } from "../settings.js";
import { cardOf } from "./card.js";
import { jsonRpcEndpoint } from "./json-rpc.js";
import { restRoutes } from "./rest.js";

const CARD_PATHS = ["/.well-known/agent-card.json", "/.well-known/agent.json"];
const FORWARDED = "X-Forwarded-Proto, X-Forwarded-Host, X-Forwarded-Prefix";

function cardEndpoint(build: (base: string) => unknown): ServerEndpoint {
  const { hash } = process.getBuiltinModule("node:crypto");
  const started = new Date().toUTCString();
  let last: { base: string; text: string; etag: string } | undefined;
  return {
    public: true,
    answer(exchange) {
      const { request, response, settings } = exchange;
      const base = publicBase(exchange);
      if (last?.base !== base) {
        const text = JSON.stringify(build(base));
        last = { base, text, etag: `"${hash("sha256", text, "base64url").slice(0, 27)}"` };
      }
      const headers = { etag: last.etag, "last-modified": started, "cache-control": "max-age=60" };
      // One caller's forwarded address must not reach another through a cache.
      if (settings.trustProxy) response.appendHeader("vary", FORWARDED);
      const known = header(request, "if-none-match");
      if (known === "*" || known?.includes(last.etag)) response.writeHead(304, headers).end();
      else sendJson(exchange, 200, last.text, headers);
    },
  };
}

/** The `a2a` profile: its tasks, and the routes of its card and both bindings. */
export function openAgent(
  toolkit: ToolSet,
  profile: A2AProfile,
  settings: ServerSettings,
  bodies: BodyReader,
): { service: TaskService; routes: RouteMatcher } {
  const skills = servedSkills(toolkit, profile.skills);
  const { client: configured } = toolkit.config;
  const service = createTaskService(toolkit, {
    ...defined(Object.fromEntries(TASK_OPTIONS.map((key) => [key, profile[key]])) as TaskOptions),
    name: profile.name,
    client: settings.client ?? (configured && createClient(configured)),
    anonymous: isAnonymous({ settings }),
    onTask: settings.onTask,
    meter: settings.meter,
  });
  const typed = skills.some((skill) => skill.inputSchema !== undefined);
  const mediaTypes = profile.inputModes && [
    ...new Set([...profile.inputModes, ...(typed ? ["application/json"] : [])]),
  ];
  const agent = { profile, mediaTypes, service, bodies, heartbeat: new Heartbeat(profile.heartbeat) };
  const cardAt = (base: string) => cardOf(profile, skills, settings.security, base);
  const card = getRoute(CARD_PATHS, cardEndpoint(cardAt));
  const rpc = jsonRpcEndpoint(agent);
  const rest = restRoutes(agent);
  const routes: RouteMatcher = (method, path) => {
    if (path === "/") return method === "POST" ? rpc : allowOnly(["POST"]);
    return card(method, path) ?? rest(method, path);
  };
  return { service, routes };
}
