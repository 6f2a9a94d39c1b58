import type { CallerSeal } from "../caller-seal.js";
import { TaskError } from "../errors.js";
import type { Backend } from "../stores/backend.js";
import type { PushState } from "../stores/push-state.js";
import { ownerOf, type StoredTask } from "../stores/store.js";
import type { PushOutbox } from "./outbox.js";
import { openWebhook, type Webhook } from "./webhook.js";

const MAX_WEBHOOKS = 10;

/** Reads and changes the webhooks of tasks. Whoever calls it has checked that the task is the caller's. */
export class WebhookRegistry {
  readonly #backend: Backend;
  readonly #seal: CallerSeal;
  readonly #outbox: PushOutbox | undefined;

  constructor(backend: Backend, seal: CallerSeal, outbox: PushOutbox | undefined) {
    this.#backend = backend;
    this.#seal = seal;
    this.#outbox = outbox;
  }

  /** A task's push state with `webhook`, which replaces one of the same id. A new one is told only of later changes. */
  added(task: StoredTask, { id: given, ...secret }: Webhook, state?: PushState): PushState {
    const { owner = ownerOf(task), webhooks = [], notices = [] } = state ?? {};
    this.#outbox?.checkRoom(owner);
    const id = given || task.id;
    const others = webhooks.filter((other) => other.id !== id);
    if (others.length >= MAX_WEBHOOKS) {
      throw new TaskError("INVALID_PARAMS", `A task has at most ${MAX_WEBHOOKS} push notification configs.`);
    }
    const after = webhooks.find((other) => other.id === id)?.after ?? notices.at(-1)?.revision ?? 0;
    return { owner, webhooks: [...others, { id, sealed: this.#seal.encrypt(secret, task.id), after }], notices };
  }

  set(task: StoredTask, webhook: Webhook): Promise<void> {
    return this.#backend.push.update(task.id, (state) => this.added(task, webhook, state));
  }

  async list({ id }: StoredTask): Promise<Webhook[]> {
    const state = await this.#backend.push.read(id);
    return state?.webhooks.map((webhook) => openWebhook(id, webhook, this.#seal)) ?? [];
  }

  delete(task: StoredTask, id: string): Promise<void> {
    return this.#backend.push.update(
      task.id,
      (state) => state && { ...state, webhooks: state.webhooks.filter((webhook) => webhook.id !== id) },
    );
  }
}
