import { TimeoutError } from "../core/errors.js";
import { checkpointOf, failure } from "./checkpoint.js";
import { TaskError } from "./errors.js";
import type { BackendConfig } from "./stores/backend.js";
import type { TaskSubscription } from "./subscription.js";
import type { TaskTransitions } from "./transitions.js";
import { within } from "./within.js";
import { stopping, type TaskWorker } from "./worker.js";

const LONGEST_SWEEP_MS = 10_000;
const SHORTEST_SWEEP_MS = 20;
/** How long stopped runs get to store where they stand, and `onTask` and webhooks to finish. */
const LAST_WRITES_MS = 3000;

/** Opens the store, ends pauses whose time is up, and stops it all in order. */
export class ServiceLifecycle {
  state: "opening" | "open" | "stopping" | "stopped" = "opening";
  readonly opened: Promise<void>;
  /** The requests that wait on a task. */
  readonly subscriptions = new Set<TaskSubscription>();
  readonly #transitions: TaskTransitions;
  readonly #worker: TaskWorker;
  readonly #config: BackendConfig;
  #sweeper: ReturnType<typeof setTimeout> | undefined;
  #stopped: Promise<void> | undefined;

  constructor(
    transitions: TaskTransitions,
    worker: TaskWorker,
    config: BackendConfig,
    pauseTimeout = Number.POSITIVE_INFINITY,
  ) {
    this.#transitions = transitions;
    this.#worker = worker;
    this.#config = config;
    // The sweep would find the task too, as it does after a restart, but later. A timer may fire a moment early.
    transitions.onOutage = (id, retryAt) => setTimeout(() => this.#sweep(id), retryAt - Date.now() + 5).unref();
    this.opened = this.#open(Math.max(SHORTEST_SWEEP_MS, Math.min(LONGEST_SWEEP_MS, pauseTimeout / 4)));
    // A failure to open reaches the user through `ready()`, and through each request.
    this.opened.catch(() => {});
  }

  /** Waits until the store is open, and throws once it is closed. */
  async usable(): Promise<void> {
    await this.opened;
    if (this.state === "stopped") this.checkAccepting();
  }

  checkAccepting(): void {
    if (this.state !== "open") throw new TaskError("UNAVAILABLE", "The server is stopping. Try again shortly.");
  }

  track(subscription: TaskSubscription): void {
    if (this.state === "stopped") subscription.release();
    else this.subscriptions.add(subscription);
  }

  stop(drainMs: number): Promise<void> {
    this.#stopped ??= this.#stop(drainMs);
    return this.#stopped;
  }

  async #open(sweepMs: number): Promise<void> {
    const { backend } = this.#transitions;
    try {
      await backend.open();
    } catch (error) {
      await backend.close().catch(() => {});
      throw this.#config.secrets.redactError(error);
    }
    if (this.state !== "opening") return;
    this.state = "open";
    this.#transitions.ends?.start();
    this.#transitions.pushes?.start();
    const sweep = async () => {
      await this.#sweep();
      if (this.state === "open") this.#sweeper = setTimeout(sweep, sweepMs).unref();
    };
    void sweep();
  }

  #sweep(only?: string): Promise<void> {
    return this.#expire(only).catch((error) => this.#config.log.fault("The task store failed", error));
  }

  async #expire(only: string | undefined): Promise<void> {
    const { backend } = this.#transitions;
    for (const id of only ? [only] : await backend.paused("overdue")) {
      const task = this.state === "open" ? await backend.get(id) : undefined;
      if (task?.pausedUntil === undefined || task.pausedUntil > Date.now()) continue;
      if (checkpointOf(task).outage) {
        await this.#transitions.reopen(task, {});
        continue;
      }
      const said = `The task waited too long for ${task.held ? "approval" : "an answer"}.`;
      const error = new TimeoutError("timeout", said, { outcome: "answered" });
      await this.#transitions.settleWrite(task, failure(said, error))();
    }
  }

  async #stop(drainMs: number): Promise<void> {
    const { backend, ends, pushes } = this.#transitions;
    this.state = "stopping";
    clearTimeout(this.#sweeper);
    const isOpen = await this.opened.then(
      () => true,
      () => false,
    );
    if (isOpen) {
      const drained = backend.drain();
      await within(drainMs / 2, drained);
      this.#worker.handingOver = backend.durable;
      await within(drainMs / 2, drained);
      backend.interrupt(stopping());
      const delivered = drained.then(() => Promise.all([ends?.stop(), pushes?.stop()]));
      await within(LAST_WRITES_MS, delivered);
      // A run that outlasts the wait must not keep the outbox at work.
      void ends?.stop();
      pushes?.abort();
    }
    this.state = "stopped";
    for (const subscription of this.subscriptions) subscription.release();
    if (isOpen) await within(LAST_WRITES_MS, backend.close());
  }
}
