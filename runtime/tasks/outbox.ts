import type { Log } from "../core/log.js";
import { Scope } from "../core/scope.js";

/** How often an outbox looks in the store. */
export const SWEEP_MS = 1000;

/**
 * Delivers something about a task at least once. The write that changes the task also stores that it is due, so what
 * one process leaves undone is found by the next sweep, in that process or another.
 */
export abstract class Outbox {
  protected readonly log: Log;
  protected readonly stopped = new Scope();
  /** The deliveries of this process, by the id of their task. None rejects. */
  protected readonly underWay = new Map<string, Promise<void>>();
  #sweeper: ReturnType<typeof setTimeout> | undefined;

  constructor(log: Log) {
    this.log = log;
  }

  /** Starts to look for what is due. */
  start(): void {
    const sweep = async () => {
      await this.sweep().catch(this.storeFailed);
      if (!this.stopped.reason) this.#sweeper = setTimeout(sweep, SWEEP_MS).unref();
    };
    void sweep();
  }

  /** Looks no more, and resolves when what is under way has been delivered. */
  async stop(): Promise<void> {
    this.stopped.abort();
    clearTimeout(this.#sweeper);
    await Promise.all(this.underWay.values());
  }

  protected readonly storeFailed = (error: unknown): void => this.log.fault("The task store failed", error);

  /** Takes up what the store has for this process. */
  protected abstract sweep(): Promise<void>;
}
