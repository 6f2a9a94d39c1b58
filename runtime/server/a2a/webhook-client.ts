// The HTTP side of push notifications. Only an agent that has `a2a.push` loads it.

import { ToolnexusError } from "../../core/errors.js";
import { stringifyJson } from "../../core/json.js";
import { Scope } from "../../core/scope.js";
import { USER_AGENT } from "../../core/version.js";
import { HYBRID, V1, V03 } from "../../protocols/a2a/dialects.js";
import { encodeEvent } from "../../protocols/a2a/encode.js";
import type { Task } from "../../protocols/a2a/model.js";
import { TOKEN_HEADER } from "../../protocols/a2a/push-methods.js";
import type { Webhook } from "../../tasks/push/webhook.js";
import { withoutMessage } from "../../tasks/stores/push-state.js";
import { type AddressTest, addressTest } from "../../tools/builtins/address.js";
import { guardedRequest, vetted } from "../../tools/builtins/guarded-request.js";
import { ToolRefusal } from "../../tools/builtins/result.js";
import { HttpRefusal } from "../http/refusal.js";
import type { PushOptions } from "../options.js";

const LOOKUP_MS = 2000;

/** Checks webhooks' addresses, and posts to them. */
export class WebhookClient {
  readonly #allowed: AddressTest;
  readonly #timeout: number;

  constructor({ allowPrivate, timeout = 10_000 }: PushOptions) {
    this.#allowed = addressTest(allowPrivate);
    this.#timeout = timeout;
  }

  /** Refuses a private address. A name that does not resolve now may do so later, and each connection is checked. */
  async check({ url }: Webhook): Promise<void> {
    const scope = new Scope().deadline(LOOKUP_MS, "The look-up");
    try {
      await vetted(new URL(url), this.#allowed, scope);
    } catch (error) {
      if (error instanceof ToolRefusal) throw new HttpRefusal("INVALID_PARAMS", `The webhook ${error.message}`);
      if (!(error instanceof ToolnexusError)) throw error;
    } finally {
      scope.close();
    }
  }

  /** Sends one notification, and rejects unless the webhook took it. */
  async send(webhook: Webhook, task: Task, outer: Scope): Promise<void> {
    const scope = new Scope(outer).deadline(this.#timeout, "The request");
    try {
      let status = await this.#post(webhook, task, scope);
      // Told only the state, the receiver can still ask for the task.
      if (status === 413) {
        status = await this.#post(webhook, { ...task, status: withoutMessage(task.status), artifacts: [] }, scope);
      }
      if (status < 200 || status > 299) throw new Error(`it answered HTTP ${status}.`);
    } catch (error) {
      // The rest of the URL may be a secret.
      const why = error instanceof ToolnexusError ? error.code : (error as Error).message;
      throw new Error(`task ${task.id}, to ${new URL(webhook.url).origin}: ${why}`);
    } finally {
      scope.close();
    }
  }

  #post({ url, token, authentication, dialect: name }: Webhook, task: Task, scope: Scope): Promise<number> {
    const dialect = [V03, HYBRID].find((older) => older.name === name) ?? V1;
    const headers: Record<string, string> = {
      "content-type": dialect === V1 ? "application/a2a+json" : "application/json",
      "user-agent": USER_AGENT,
    };
    if (token) headers[TOKEN_HEADER] = token;
    if (authentication?.credentials) headers.authorization = `${authentication.scheme} ${authentication.credentials}`;
    const body = stringifyJson(encodeEvent(dialect, { type: "task", task }));
    return guardedRequest({ url: new URL(url), method: "POST", headers, body, scope }, this.#allowed, async (reply) => {
      reply.discard();
      return reply.status;
    });
  }
}
