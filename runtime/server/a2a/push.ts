// The requests about push notification configs, in every dialect.

import { asObject, field, isObject, type JsonObject } from "../../core/json.js";
import { HTTP_TOKEN, httpUrl } from "../../core/text.js";
import { type Dialect, V1 } from "../../protocols/a2a/dialects.js";
import { decodePushConfig, encodeTaskPushConfig, type PushVerb } from "../../protocols/a2a/push-methods.js";
import type { PushTransport } from "../../tasks/push/outbox.js";
import type { Webhook } from "../../tasks/push/webhook.js";
import type { TaskRequest, TaskService } from "../../tasks/service.js";
import { HttpRefusal } from "../http/refusal.js";
import type { A2AProfile } from "../options.js";
import { invalid, readTaskRef } from "./requests.js";
import type { WebhookClient } from "./webhook-client.js";

const MAX_CHARACTERS = 8192;
const MAX_ID = 256;
const HEADER_VALUE = /^[!-~]([ -~]*[!-~])?$/;

/** What push notifications need of an agent. */
export interface PushingAgent {
  service: TaskService;
  /** Absent unless the agent has `a2a.push`. */
  webhookClient: Promise<WebhookClient> | undefined;
}

/** How an agent with this `a2a.push` sends, and the client that does it. */
export function pushTransport(
  given: A2AProfile["push"],
): (PushTransport & { client: Promise<WebhookClient> }) | undefined {
  if (!given) return undefined;
  const options = given === true ? {} : given;
  const { attempts = 20, retryDelay = 1000 } = options;
  const client = import("./webhook-client.js").then((loaded) => new loaded.WebhookClient(options));
  // The user is told through `ready()`.
  client.catch(() => {});
  return { client, attempts, retryDelay, send: async (...args) => (await client).send(...args) };
}

function clientOf({ webhookClient }: PushingAgent): Promise<WebhookClient> {
  if (webhookClient) return webhookClient;
  throw new HttpRefusal("PUSH_NOTIFICATION_NOT_SUPPORTED", "This agent sends no push notifications. Stream or poll.");
}

/** Checks a config that a caller sent. Its `id` is empty where it has none. */
export async function readWebhook(agent: PushingAgent, given: unknown, dialect: Dialect): Promise<Webhook> {
  const client = await clientOf(agent);
  const wire = asObject(field(asObject(given), "pushNotificationConfig") ?? given);
  const { scheme, schemes, credentials } = asObject(wire.authentication);
  const texts = { id: wire.id, token: wire.token, scheme: scheme ?? [schemes].flat()[0], credentials };
  for (const [name, value] of Object.entries(texts)) {
    if (typeof (value ?? "") !== "string") throw invalid(name, "of a push notification config must be a string");
  }
  const config = decodePushConfig(wire);
  const { id = "", url, token, authentication } = config;
  if (JSON.stringify(config).length > MAX_CHARACTERS || id.length > MAX_ID) {
    const limits = `${MAX_CHARACTERS} characters at most, and its id ${MAX_ID}`;
    throw new HttpRefusal("INVALID_PARAMS", `A push notification config may have ${limits}.`);
  }
  const target = httpUrl(url);
  if (!target || target.username || target.password) {
    throw invalid("url", "of a push notification config must be an http or https URL with no password");
  }
  // Credentials that cannot be sent must not be dropped unseen.
  const wantsAuthentication = !isObject(wire.authentication ?? {}) || credentials || authentication;
  if (wantsAuthentication && !HTTP_TOKEN.test(authentication?.scheme ?? "")) {
    throw invalid("authentication", 'must be an object with a scheme, such as "Bearer"');
  }
  for (const [name, value] of Object.entries({ token, credentials: authentication?.credentials })) {
    if (value && !HEADER_VALUE.test(value)) throw invalid(name, "goes into a header, and must be printable ASCII");
  }
  const webhook = { ...config, id, dialect: dialect.name };
  await client.check(webhook);
  return webhook;
}

/** Carries out a request about a task's configs, and gives its result. */
export async function performPush(
  agent: PushingAgent,
  verb: PushVerb,
  { dialect, params }: { dialect: Dialect; params: JsonObject },
  request: TaskRequest,
): Promise<unknown> {
  await clientOf(agent);
  const { service } = agent;
  // 1.0 has the task in `taskId` and the config in `id`. 0.3 mostly has the task in `id`.
  const named = field(params, "taskId") ?? undefined;
  const { id: taskId } = readTaskRef({ id: dialect === V1 ? named : (named ?? params.id) });
  const configId = named === undefined ? field(params, "pushNotificationConfigId") : params.id;
  const encode = (webhook: Webhook) => encodeTaskPushConfig(dialect, taskId, webhook);
  if (verb === "set") {
    const webhook = await readWebhook(agent, params, dialect);
    webhook.id ||= dialect === V1 ? crypto.randomUUID() : taskId;
    await service.setWebhook(taskId, webhook, request);
    return encode(webhook);
  }
  if (verb === "list") {
    const configs = (await service.webhooks(taskId, request)).map(encode);
    return dialect === V1 ? { configs, nextPageToken: "" } : configs;
  }
  // In 0.3, a get may name no config.
  const isAny = verb === "get" && dialect !== V1 && !configId;
  if (!isAny && (typeof configId !== "string" || configId === "")) {
    throw invalid(dialect === V1 ? "params.id" : "params.pushNotificationConfigId", "must be the id of a config");
  }
  if (verb === "delete") {
    await service.deleteWebhook(taskId, configId as string, request);
    return dialect === V1 ? {} : null;
  }
  const all = await service.webhooks(taskId, request);
  const found = all.find(({ id }) => id === (isAny ? taskId : configId)) ?? (isAny ? all[0] : undefined);
  if (found) return encode(found);
  throw new HttpRefusal("TASK_NOT_FOUND", "The task has no such push notification config.");
}
