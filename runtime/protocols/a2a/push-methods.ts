// The requests about a task's push notification configs, for the client and the server.

import type { PushConfig } from "../../client/push-types.js";
import { asList, asObject, asText, defined, field, type JsonObject } from "../../core/json.js";
import { type Dialect, V1 } from "./dialects.js";
import { encodePushConfig } from "./push-config.js";

/** What can be done with a task's configs. */
export type PushVerb = "set" | "get" | "list" | "delete";

/** The JSON-RPC methods, in 1.0 and in 0.3. */
export const PUSH_METHODS: Record<PushVerb, [current: string, older: string]> = {
  set: ["CreateTaskPushNotificationConfig", "tasks/pushNotificationConfig/set"],
  get: ["GetTaskPushNotificationConfig", "tasks/pushNotificationConfig/get"],
  list: ["ListTaskPushNotificationConfigs", "tasks/pushNotificationConfig/list"],
  delete: ["DeleteTaskPushNotificationConfig", "tasks/pushNotificationConfig/delete"],
};

/** The header in which a notification carries its config's `token`. */
export const TOKEN_HEADER = "x-a2a-notification-token";

/** A config with the id of its task, as JSON-RPC carries it. */
export function encodeTaskPushConfig(dialect: Dialect, taskId: string, config: PushConfig): JsonObject {
  const written = encodePushConfig(dialect, config);
  return dialect === V1 ? { taskId, ...written } : { taskId, pushNotificationConfig: written };
}

/** Reads a config by its shape, alone or with the id of its task. What is missing or no text is left out. */
export function decodePushConfig(value: unknown): PushConfig {
  const wire = asObject(field(asObject(value), "pushNotificationConfig") ?? value);
  const { scheme: one, schemes, credentials } = asObject(wire.authentication);
  const scheme = asText(one ?? asList(schemes)[0]);
  return defined({
    id: asText(wire.id),
    url: asText(wire.url) ?? "",
    token: asText(wire.token),
    authentication: scheme === undefined ? undefined : defined({ scheme, credentials: asText(credentials) }),
  });
}
