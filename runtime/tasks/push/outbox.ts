import { KeyedMutex } from "../../core/keyed-mutex.js";
import { MiB } from "../../core/limits.js";
import type { Log } from "../../core/log.js";
import { heapFor, weigh } from "../../core/memory.js";
import { Pool, Reservation, readWithin } from "../../core/reservation.js";
import { Scope } from "../../core/scope.js";
import { Shares } from "../../core/shares.js";
import type { Task } from "../../protocols/a2a/model.js";
import type { CallerSeal } from "../caller-seal.js";
import { TaskError } from "../errors.js";
import { Outbox, SWEEP_MS } from "../outbox.js";
import { type Backend, persist } from "../stores/backend.js";
import { dueAt, type Notice, nextNotice, type PushState, type StoredWebhook } from "../stores/push-state.js";
import { isPublic } from "../writer.js";
import { openWebhook, type Webhook } from "./webhook.js";

/** How notifications are sent. */
export interface PushTransport {
  /** Sends one, and rejects unless the webhook took it. */
  send(webhook: Webhook, task: Task, scope: Scope): Promise<void>;
  /** How often one is tried. */
  attempts: number;
  /** The wait after its first failure, which doubles after each. */
  retryDelay: number;
}

const LONGEST_WAIT_MS = 600_000;
/** A larger notification leaves the artifacts out. */
const MAX_BYTES = MiB;
/** The most requests that are open: in all, and for one caller to one address. */
const MAX_REQUESTS = 1024;
const LANES = 32;
/** With this many tasks waiting for a request, no more webhooks are taken. */
const MAX_BACKLOG = 10_000;

/** The task as a notice tells of it. Its artifacts belong to its latest status alone. */
function notified({ id, contextId, status, artifacts }: Task, notice: Notice): Task {
  const past = { id, contextId, status: notice.status, artifacts: [], history: [] };
  if (status.state !== notice.status.state || status.timestamp !== notice.status.timestamp) return past;
  const whole = { ...past, status, artifacts: artifacts.filter(isPublic) };
  return weigh(whole) <= MAX_BYTES ? whole : past;
}

/**
 * Sends each webhook the notices of its task, in order. Between tries a task is left in the store, where any process
 * finds it when its time has come.
 */
export class PushOutbox extends Outbox {
  readonly #backend: Backend;
  readonly #seal: CallerSeal;
  readonly #transport: PushTransport;
  readonly #lanes = new KeyedMutex();
  /** The heap that open requests hold. Each counts as no less than its share of the most that may be open. */
  readonly #requests = new Pool(heapFor("backlog"));
  readonly #backlog = new Shares(MAX_BACKLOG);
  /** The tasks that have changed while they were under way. */
  readonly #changed = new Set<string>();
  /** Ends with the process's last chance to write. */
  readonly #life = new Scope();

  constructor(backend: Backend, seal: CallerSeal, transport: PushTransport, log: Log) {
    super(log);
    this.#backend = backend;
    this.#seal = seal;
    this.#transport = transport;
  }

  /** Throws where `owner` has so much waiting that a new webhook could not be served. */
  checkRoom(owner: string): void {
    if (!this.#backlog.fits(owner, 1)) throw new TaskError("BUSY", "Too many push notifications wait to be sent.");
  }

  /** Sends what a task has due, unless another process is doing so. */
  wake(id: string): void {
    if (this.stopped.reason) return;
    if (this.underWay.has(id)) this.#changed.add(id);
    else this.underWay.set(id, this.#deliver(id));
  }

  /** Cuts off the requests that are still open. A durable store keeps their notices. */
  abort(): void {
    void this.stop();
    this.#life.abort();
  }

  protected async sweep(): Promise<void> {
    for (const id of await this.#backend.push.take()) {
      // The rest stay in the store, so that what a long downtime has left is not all held at once.
      if (this.underWay.size >= MAX_BACKLOG) return;
      if (!this.underWay.has(id)) this.wake(id);
    }
  }

  async #deliver(id: string): Promise<void> {
    try {
      do {
        this.#changed.delete(id);
        if ((await this.#backend.push.take(id)).length === 0) continue;
        const wait = ((await this.#sendDue(id)) ?? Infinity) - Date.now();
        if (wait <= 0) this.#changed.add(id);
        // A timer may fire a moment early.
        else if (wait < SWEEP_MS) setTimeout(() => this.wake(id), wait + 5).unref();
      } while (this.#changed.has(id) && !this.#life.reason);
    } catch (error) {
      if (!this.#life.reason) this.storeFailed(error);
    }
    this.#changed.delete(id);
    this.underWay.delete(id);
  }

  /** Makes one try for each webhook whose time has come, stores how they went, and gives the time of the next. */
  async #sendDue(id: string): Promise<number | undefined> {
    const state = await this.#backend.push.read(id);
    const now = Date.now();
    const ready = state?.webhooks.filter((webhook) => (webhook.retryAt ?? 0) <= now && nextNotice(state, webhook));
    const tried = new Map<string, StoredWebhook>();
    if (state && ready) {
      this.#backlog.add(state.owner, 1);
      await Promise.all(ready.map(async (webhook) => tried.set(webhook.sealed, await this.#try(id, state, webhook))));
      this.#backlog.add(state.owner, -1);
    }
    this.#life.check();
    let next: PushState | undefined;
    // A webhook that was replaced meanwhile is sealed anew, and so keeps its own progress.
    const change = (stored: PushState | undefined) => {
      next = stored && { ...stored, webhooks: stored.webhooks.map((one) => tried.get(one.sealed) ?? one) };
      return next;
    };
    await persist(this.#life, this.log, () => this.#backend.push.update(id, change, true));
    return dueAt(next);
  }

  /** Sends a webhook its next notice, and gives the webhook as it then stands. It does not reject. */
  async #try(taskId: string, state: PushState, stored: StoredWebhook): Promise<StoredWebhook> {
    const notice = nextNotice(state, stored) as Notice;
    const done = { id: stored.id, sealed: stored.sealed, after: notice.revision };
    try {
      await this.#send(taskId, state.owner, stored, notice);
      return done;
    } catch (error) {
      if (this.#life.reason) return stored;
      const { attempts, retryDelay } = this.#transport;
      const failures = (stored.failures ?? 0) + 1;
      const isLast = failures >= attempts;
      const fate = isLast ? `was given up after ${failures} tries` : "failed, and will be tried again";
      this.log.fault(`A push notification ${fate}`, error);
      if (isLast) return done;
      // Jitter keeps the notifications of one outage from all coming back at once.
      const wait = Math.min(LONGEST_WAIT_MS, retryDelay * 2 ** (failures - 1)) * (1 - Math.random() / 4);
      return { ...stored, failures, retryAt: Math.ceil(Date.now() + wait) };
    }
  }

  async #send(taskId: string, owner: string, stored: StoredWebhook, notice: Notice): Promise<void> {
    const webhook = openWebhook(taskId, stored, this.#seal);
    const { origin, pathname } = new URL(webhook.url);
    const lane = Math.floor(Math.random() * LANES);
    const leave = await this.#lanes.enter(`${lane} ${origin}${pathname} ${owner}`, this.#life);
    const room = new Reservation(this.#requests, owner);
    const read = async () => {
      // The wait may have been long, and a webhook that was deleted is sent nothing.
      const isKept = (await this.#backend.push.read(taskId))?.webhooks.some(({ sealed }) => sealed === stored.sealed);
      const task = isKept ? await this.#backend.get(taskId) : undefined;
      return task && notified(task, notice);
    };
    try {
      await room.cover(Math.ceil(this.#requests.limit / MAX_REQUESTS), this.#life);
      const task = await readWithin(room, () => persist(this.#life, this.log, read), this.#life);
      if (task) await this.#transport.send(webhook, task, this.#life);
    } finally {
      room.close();
      leave();
    }
  }
}
