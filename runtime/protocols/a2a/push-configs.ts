import type { PushConfig, PushConfigs } from "../../client/push-types.js";
import type { TaskHandle, WatchOptions } from "../../client/types.js";
import { ConfigError, ProtocolError } from "../../core/errors.js";
import { asList, asObject, asText, field, type JsonObject } from "../../core/json.js";
import { V1, V03_REST } from "./dialects.js";
import { encodePushConfig } from "./push-config.js";
import { decodePushConfig, encodeTaskPushConfig, PUSH_METHODS, type PushVerb } from "./push-methods.js";
import type { AgentRoute, OtherRequest } from "./wire.js";

const HTTP_METHODS = { set: "POST", get: "GET", list: "GET", delete: "DELETE" } as const;
const MAX_PAGES = 100;

interface Wanted {
  config?: PushConfig;
  id?: string;
  pageToken?: string | undefined;
}

function paramsOf({ dialect }: AgentRoute, taskId: string, { config, id, pageToken }: Wanted): JsonObject {
  if (!config) return dialect === V1 ? { taskId, id, pageToken } : { id: taskId, pushNotificationConfigId: id };
  if (dialect !== V03_REST) return encodeTaskPushConfig(dialect, taskId, config);
  const name = `tasks/${taskId}/pushNotificationConfigs/${config.id ?? taskId}`;
  return { name, pushNotificationConfig: encodePushConfig(dialect, config) };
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
    if (!task?.pushRequest) throw new ConfigError("usage", "pushConfigs() needs the handle of an agent's task.");
    const { config, id, pageToken } = wanted;
    // A URL reads a segment of dots as a step up.
    if ("id" in wanted && (typeof id !== "string" || /^\.{0,2}$/.test(id))) {
      throw new ConfigError("usage", `${verb}() needs the id of a config.`);
    }
    const write = (route: AgentRoute): OtherRequest => ({
      method: PUSH_METHODS[verb][route.dialect.methods === V1.methods ? 0 : 1],
      params: paramsOf(route, task.id, wanted),
      httpMethod: HTTP_METHODS[verb],
      path: `/pushNotificationConfigs${id ? `/${encodeURIComponent(id)}` : ""}`,
      pageToken,
    });
    return task.pushRequest(write, { ...options, push: config });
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
