import type { PushConfig } from "../../client/push-types.js";
import { ConfigError } from "../../core/errors.js";
import type { JsonObject } from "../../core/json.js";
import { checkOptions, type OptionTable } from "../../core/options.js";
import type { Secrets } from "../../core/secrets.js";
import { type Dialect, V1 } from "./dialects.js";

const OPTIONS: OptionTable<PushConfig> = { url: "string", token: "string", authentication: "object", id: "string" };

/** Checks a config that the user wrote, and notes its credentials. */
export function checkPushConfig(config: PushConfig, secrets: Secrets): void {
  checkOptions(config, OPTIONS, '"push"');
  const { url, token, authentication } = config;
  if (!url || (authentication && !authentication.scheme)) {
    throw new ConfigError("usage", '"push" needs "url", and its "authentication" needs "scheme".');
  }
  // Each task may have a token of its own.
  for (const secret of [token, authentication?.credentials]) if (secret) secrets.addTransient(secret);
}

/** A push notification config as a dialect writes it. Before 1.0, `authentication` lists schemes. */
export function encodePushConfig(dialect: Dialect, { id, url, token, authentication: given }: PushConfig): JsonObject {
  const authentication = given && dialect !== V1 ? { schemes: [given.scheme], credentials: given.credentials } : given;
  return { id, url, token, authentication };
}
