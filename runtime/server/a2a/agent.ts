import { defined } from "../../core/json.js";
import { createClient } from "../../loop/client.js";
import { createTaskService } from "../../tasks/create.js";
import { TASK_OPTIONS, type TaskOptions } from "../../tasks/options.js";
import type { TaskService } from "../../tasks/service.js";
import { servedSkills } from "../../tasks/skills.js";
import type { ToolSet } from "../../tools/toolkit/tool-set.js";
import { chatRoutes } from "../chat/routes.js";
import type { BodyReader } from "../http/body.js";
import { Heartbeat } from "../http/event-stream.js";
import { isAnonymous } from "../http/exchange.js";
import { allowOnly, firstOf, type RouteMatcher } from "../http/routes.js";
import type { A2AProfile } from "../options.js";
import type { ServerSettings } from "../settings.js";
import { jsonRpcEndpoint } from "./json-rpc.js";
import { checkMediaTypes } from "./operations.js";
import { pushTransport } from "./push.js";
import { restRoutes } from "./rest.js";
import { ServedCards } from "./served-cards.js";

/** The `a2a` profile: its tasks, and the routes of its card and both bindings. `loaded` rejects where its options cannot work. */
export function openAgent(
  toolkit: ToolSet,
  profile: A2AProfile,
  settings: ServerSettings,
  bodies: BodyReader,
): { service: TaskService; loaded: Promise<unknown>; routes: RouteMatcher } {
  const skills = servedSkills(toolkit, profile.skills);
  const { client: configured } = toolkit.config;
  const cards = new ServedCards(toolkit, profile, settings);
  const push = pushTransport(profile.push);
  const service = createTaskService(
    toolkit,
    {
      ...defined(Object.fromEntries(TASK_OPTIONS.map((key) => [key, profile[key]])) as TaskOptions),
      name: profile.name,
      client: settings.client ?? (configured && createClient(configured)),
      anonymous: isAnonymous({ settings }),
      chat: settings.chat,
      onTask: settings.onTask,
      meter: settings.meter,
    },
    push,
  );
  const typed = skills.some((skill) => skill.inputSchema !== undefined);
  const mediaTypes = profile.inputModes && [
    ...new Set([...profile.inputModes, ...(typed ? ["application/json"] : [])]),
  ];
  const agent = {
    profile,
    mediaTypes,
    service,
    cards,
    webhookClient: push?.client,
    bodies,
    heartbeat: new Heartbeat(profile.heartbeat),
  };
  const rpc = jsonRpcEndpoint(agent);
  const rest = restRoutes(agent);
  const own: RouteMatcher = (method, path) => {
    if (path === "/") return method === "POST" ? rpc : allowOnly(["POST"]);
    return cards.routes(method, path) ?? rest(method, path);
  };
  const chat =
    settings.chat &&
    chatRoutes({ ...agent, checkPrompt: mediaTypes && ((prompt) => checkMediaTypes(prompt, mediaTypes)) });
  const routes = chat ? firstOf([chat, settings.onlyChat ? undefined : own]) : own;
  const loaded = Promise.all([cards.signer, push?.client]);
  loaded.catch(() => {});
  return { service, loaded, routes };
}
