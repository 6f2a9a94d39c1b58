import type { Dialect } from "../../protocols/a2a/dialects.js";
import type { PushConfig } from "../../client/types.js";
import type { CallerSeal } from "../caller-seal.js";
import { TaskError } from "../errors.js";
import type { PushState, StoredWebhook } from "../stores/push-state.js";

/** A push notification config, with the dialect of the request that registered it. */
export interface Webhook extends PushConfig {
  id: string;
  dialect: Dialect["name"];
}

const MAX_WEBHOOKS = 10;

/** A task's push state with `webhook`, which replaces one of the same id. A new one is told only of later changes. */
export function withWebhook(
  state: PushState,
  taskId: string,
  { id, ...secret }: Webhook,
  seal: CallerSeal,
): PushState {
  const others = state.webhooks.filter((other) => other.id !== id);
  if (others.length >= MAX_WEBHOOKS) {
    throw new TaskError("INVALID_PARAMS", `A task has at most ${MAX_WEBHOOKS} push notification configs.`);
  }
  const after = state.webhooks.find((other) => other.id === id)?.after ?? state.notices.at(-1)?.revision ?? 0;
  return { ...state, webhooks: [...others, { id, sealed: seal.encrypt(secret, taskId), after }] };
}

/** A stored webhook with its URL and credentials. Throws where another key sealed them. */
export function openWebhook(taskId: string, { id, sealed }: StoredWebhook, seal: CallerSeal): Webhook {
  const secret = seal.decrypt<Omit<Webhook, "id">>(sealed, taskId);
  if (secret) return { id, ...secret };
  throw new Error('Another machine sealed the webhook. Give every node the same "a2a.claimsKey".');
}
