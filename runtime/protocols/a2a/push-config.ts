import type { PushConfig } from "../../client/push-types.js";
import type { JsonObject } from "../../core/json.js";
import { type Dialect, V1 } from "./dialects.js";

/** A push notification config as a dialect writes it. Before 1.0, `authentication` lists schemes. */
export function encodePushConfig(dialect: Dialect, { id, url, token, authentication: given }: PushConfig): JsonObject {
  const authentication = given && dialect !== V1 ? { schemes: [given.scheme], credentials: given.credentials } : given;
  return { id, url, token, authentication };
}
