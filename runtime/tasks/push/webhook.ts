import type { PushConfig } from "../../client/push-types.js";
import type { Dialect } from "../../protocols/a2a/dialects.js";
import type { CallerSeal } from "../caller-seal.js";
import type { StoredWebhook } from "../stores/push-state.js";

/** A push notification config, with the dialect of the request that registered it. */
export interface Webhook extends PushConfig {
  /** Empty for that of the task. */
  id: string;
  dialect: Dialect["name"];
}

/** A stored webhook with its URL and credentials. Throws where another key sealed them. */
export function openWebhook(taskId: string, { id, sealed }: StoredWebhook, seal: CallerSeal): Webhook {
  const secret = seal.decrypt<Omit<Webhook, "id">>(sealed, taskId);
  if (secret) return { id, ...secret };
  throw new Error('Another machine sealed the webhook. Give every node the same "a2a.claimsKey".');
}
