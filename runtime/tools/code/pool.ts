// Worker threads that each answer one request at a time, and are ended where they do not.

import { Worker } from "node:worker_threads";
import { distPath } from "../../core/dist.js";
import { Scope } from "../../core/scope.js";

/** How long a request waits for the worker that it would like, before it takes any other. */
const PATIENCE = 200;
const IDLE_TIME = 300_000;

/** A thread of a pool. Its first message says that it has loaded. */
export class PooledWorker {
  alive = true;
  /** Since when it has been taken, if it is. */
  takenAt: number | undefined;
  readonly #thread: Worker;
  readonly #idle: NodeJS.Timeout;
  #loading: Promise<unknown> | undefined;
  #awaited: { resolve(reply: unknown): void; reject(error: unknown): void } | undefined;

  constructor(file: string) {
    // The program's own flags, such as a loader, would slow the thread's start or break it.
    this.#thread = new Worker(file, { execArgv: [], env: {} });
    this.#thread.on("message", (reply) => this.#awaited?.resolve(reply));
    this.#thread.on("error", (error) => this.#end(error));
    this.#thread.on("exit", () => this.#end(new Error("The worker thread has ended.")));
    this.#thread.unref();
    this.#idle = setTimeout(() => this.takenAt === undefined && this.#end(), IDLE_TIME).unref();
    this.#loading = this.#nextMessage();
    this.#loading.catch(() => {});
  }

  /** Gives the reply, or `undefined` where there is none within `ms`. That, or the end of `scope`, ends the thread. */
  async ask<Reply>(request: unknown, ms: number, scope: Scope): Promise<Reply | undefined> {
    const limit = new Scope(scope);
    this.#thread.ref();
    try {
      if (this.#loading) await scope.race(this.#loading);
      this.#loading = undefined;
      this.#thread.postMessage(request);
      return (await limit.deadline(Math.ceil(ms), "The worker").race(this.#nextMessage())) as Reply;
    } catch (error) {
      this.#end();
      if (scope.reason || error !== limit.reason) throw error;
      return undefined;
    } finally {
      limit.close();
      this.#thread.unref();
      this.#idle.refresh();
    }
  }

  /** Sends a message that has no reply. */
  tell(message: unknown): void {
    if (this.alive) this.#thread.postMessage(message);
  }

  #nextMessage(): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#awaited = { resolve, reject };
    });
  }

  #end(error?: unknown): void {
    if (error) this.#awaited?.reject(error);
    this.alive = false;
    clearTimeout(this.#idle);
    void this.#thread.terminate();
  }
}

interface Waiter {
  preferred: PooledWorker | undefined;
  take(worker: PooledWorker): void;
}

/** Up to `size` threads of one of the package's workers, started on first need. An idle one keeps no process alive. */
export class WorkerPool {
  readonly #name: string;
  readonly #size: number;
  readonly #waiters = new Set<Waiter>();
  #workers: PooledWorker[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(name: "sandbox" | "check", size: number) {
    this.#name = name;
    this.#size = size;
  }

  /** Runs `work` with a worker to itself: `preferred`, unless that has ended or is busy for long. */
  async use<T>(scope: Scope, work: (worker: PooledWorker) => Promise<T>, preferred?: PooledWorker): Promise<T> {
    scope.check();
    const worker = this.#take(preferred) ?? (await this.#wait(scope, preferred));
    try {
      return await work(worker);
    } finally {
      worker.takenAt = undefined;
      this.#serveWaiters();
    }
  }

  #take(preferred: PooledWorker | undefined): PooledWorker | undefined {
    const now = performance.now();
    const isWorthWaiting = preferred?.alive && now - (preferred.takenAt ?? now) < PATIENCE;
    const worker = isWorthWaiting ? preferred : this.#anyFree();
    if (!worker || worker.takenAt !== undefined) return undefined;
    worker.takenAt = now;
    return worker;
  }

  #anyFree(): PooledWorker | undefined {
    this.#workers = this.#workers.filter(({ alive }) => alive);
    const free = this.#workers.find(({ takenAt }) => takenAt === undefined);
    if (free || this.#workers.length >= this.#size) return free;
    const started = new PooledWorker(distPath("workers", `${this.#name}.js`));
    this.#workers.push(started);
    return started;
  }

  #wait(scope: Scope, preferred: PooledWorker | undefined): Promise<PooledWorker> {
    return new Promise((resolve, reject) => {
      const forget = scope.onAbort((reason) => {
        this.#waiters.delete(waiter);
        reject(reason);
      });
      const take = (worker: PooledWorker) => {
        forget();
        resolve(worker);
      };
      const waiter = { preferred, take };
      this.#waiters.add(waiter);
      this.#timer ??= setInterval(() => this.#serveWaiters(), PATIENCE);
    });
  }

  #serveWaiters(): void {
    for (const waiter of this.#waiters) {
      const worker = this.#take(waiter.preferred);
      if (!worker) continue;
      this.#waiters.delete(waiter);
      waiter.take(worker);
    }
    if (this.#waiters.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
