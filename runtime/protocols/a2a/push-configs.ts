import type { PushConfig, PushConfigs } from "../../client/push-types.js";
import type { TaskHandle, WatchOptions } from "../../client/types.js";
import { ConfigError, ProtocolError } from "../../core/errors.js";
import { asList, asObject, asText, field, type JsonObject, stringifyJson } from "../../core/json.js";
import type { HttpRequest } from "../../http/client.js";
import type { AgentConnection } from "./connection.js";
import { V1, V03_REST } from "./dialects.js";
import { encodePushConfig } from "./push-config.js";
import { decodePushConfig, encodeTaskPushConfig, PUSH_METHODS, type PushVerb } from "./push-methods.js";
import type { AgentRoute } from "./wire.js";

const MAX_PAGES = 100;

interface Wanted {
  config?: PushConfig;
  id?: string;
  pageToken?: string | undefined;
}

function paramsOf({ dialect }: AgentRoute, taskId: string, { config, id, pageToken }: Wanted): JsonObject {
  if (!config) return dialect === V1 ? { taskId, id, pageToken } : { id: taskId, pushNotificationConfigId: id };
  if (dialect !== V03_REST) return encodeTaskPushConfig(dialect, taskId, config);
  const [parent, configId] = [`tasks/${taskId}`, config.id ?? taskId];
  const name = `${parent}/pushNotificationConfigs/${configId}`;
  return { parent, configId, config: { name, pushNotificationConfig: encodePushConfig(dialect, config) } };
}

/** The request for `verb`, made from the one that gets its task. */
function rewritten(plain: HttpRequest, route: AgentRoute, verb: PushVerb, taskId: string, wanted: Wanted): HttpRequest {
  const params = { ...paramsOf(route, taskId, wanted), tenant: route.tenant };
  if (route.binding === "JSONRPC") {
    const method = PUSH_METHODS[verb][route.dialect.methods === V1.methods ? 0 : 1];
    return { ...plain, body: stringifyJson({ jsonrpc: "2.0", id: crypto.randomUUID(), method, params }) };
  }
  const url = new URL(plain.url);
  url.pathname += `/pushNotificationConfigs${wanted.id ? `/${encodeURIComponent(wanted.id)}` : ""}`;
  if (wanted.pageToken) url.searchParams.set("pageToken", wanted.pageToken);
  if (verb !== "set") return { ...plain, url, method: verb === "delete" ? "DELETE" : "GET" };
  const headers = { ...plain.headers, "content-type": "application/json" };
  return { ...plain, url, method: "POST", headers, body: stringifyJson(params) };
}

function configOf(result: unknown): PushConfig {
  const config = decodePushConfig(result);
  if (config.url) return config;
  throw new ProtocolError("invalid-reply", "The agent did not answer with a push config.", { outcome: "unknown" });
}

/**
 * The push notification configs of a task that has been started. `options` apply to each request.
 *
 * @example
 * await pushConfigs(desk.render.task(id)).set({ url: "https://app.example.com/hooks/desk", token });
 */
export function pushConfigs(task: TaskHandle, options?: WatchOptions): PushConfigs {
  async function request(verb: PushVerb, wanted: Wanted): Promise<unknown> {
    const { peer, operation } = task?.internals ?? {};
    const { routerFor } = (peer?.connection ?? {}) as Partial<AgentConnection>;
    if (!peer || !routerFor) throw new ConfigError("usage", "pushConfigs() needs the handle of an agent's task.");
    const { config, id } = wanted;
    // A URL reads a segment of dots as a step up.
    if ("id" in wanted && (typeof id !== "string" || /^\.{0,2}$/.test(id))) {
      throw new ConfigError("usage", `${verb}() needs the id of a config.`);
    }
    return peer.timed({ operation, input: undefined, options: { ...options, push: config } }, async (call) => {
      const router = await routerFor(call, true);
      let result: unknown;
      call.sent = true;
      await router.request({
        verb: "get",
        taskId: task.id,
        rewrite: (plain, route) => rewritten(plain, route, verb, task.id, wanted),
        callHeaders: options?.headers,
        caller: options?.caller,
        requirements: operation?.requirements,
        scope: call.scope,
        onResult(value) {
          result = value;
          return true;
        },
      });
      return result;
    });
  }
  return {
    set: async (config) => configOf(await request("set", { config: { ...config } })),
    get: async (id) => configOf(await request("get", { id })),
    async list() {
      const configs: PushConfig[] = [];
      let pageToken: string | undefined;
      for (let pages = 0; pages < MAX_PAGES; pages++) {
        const page = await request("list", { pageToken });
        configs.push(...asList(asObject(page).configs ?? page).map(configOf));
        pageToken = asText(field(asObject(page), "nextPageToken"));
        if (!pageToken) return configs;
      }
      throw new ProtocolError("invalid-reply", `The list has more than ${MAX_PAGES} pages.`, { outcome: "answered" });
    },
    delete: async (id) => void (await request("delete", { id })),
  };
}
