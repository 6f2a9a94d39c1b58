import { AsyncResource } from "node:async_hooks";
import { type AbortError, LimitError } from "../../core/errors.js";
import { KeyedMutex } from "../../core/keyed-mutex.js";
import { heapFor, weigh } from "../../core/memory.js";
import type { TaskUpdate } from "../../protocols/a2a/model.js";
import { Admission } from "./admission.js";
import { type Backend, type BackendConfig, type Lease, leaseLost, persist, type TaskWatcher } from "./backend.js";
import { type CompleteStore, completeStore } from "./complete-store.js";
import { LocalAdmin } from "./local-admin.js";
import { LocalJob, LocalLease } from "./local-job.js";
import { LocalPushStore } from "./local-push.js";
import { ReadGate } from "./read-gate.js";
import { Scheduler } from "./scheduler.js";
import type { Wait } from "./search.js";
import {
  changedAt,
  isRunnable,
  type ListPlace,
  messageKey,
  ownerOf,
  revise,
  type StoredTask,
  type StoreQuery,
  snapshot,
  type TaskMatches,
  type TaskStore,
} from "./store.js";

/** How long after a failed write the store counts as unhealthy. */
const UNHEALTHY_MS = 5000;

/** What is remembered of a paused task, which itself stays in the store. */
interface PausedTask extends ListPlace {
  owner: string;
  bytes: number;
  revision: number;
  until: number;
  /** Absent while it waits for the end of an outage. */
  wait: Wait | undefined;
}

/** Runs the tasks of a store that only this process uses. */
export class LocalBackend implements Backend {
  readonly durable: boolean;
  readonly keepsProgress: boolean;
  readonly push = new LocalPushStore({
    read: (id) => this.#read(id),
    save: (task) => this.#save(task),
    exclusive: (id, work) => this.#exclusive(id, work),
  });
  readonly admin: LocalAdmin;
  readonly #store: CompleteStore;
  readonly #config: BackendConfig;
  readonly #jobs = new Map<string, LocalJob>();
  /** The jobs whose runs have yet to return, some of which have lost their tasks. */
  readonly #running = new Set<LocalJob>();
  readonly #paused = new Map<string, PausedTask>();
  readonly #admission: Admission;
  readonly #scheduler: Scheduler<LocalJob>;
  readonly #reads = new ReadGate();
  /** The tasks whose ends have yet to be delivered, with their revisions once those are known. */
  readonly #undelivered = new Map<string, number | undefined>();
  readonly #watchers = new Map<string, Set<TaskWatcher>>();
  /** Keeps apart the writes of one task, and the attempts to create a task from one message. */
  readonly #mutex = new KeyedMutex();
  // A run must not inherit the asynchronous context of whichever request or run happened to make room for it.
  readonly #emptyContext = new AsyncResource("toolnexus.task");
  /** How many more bytes of queued tasks may stay on the heap. */
  #queueRoom = heapFor("queued");
  /** How many operations hold the mutex or wait for it. */
  #writing = 0;
  #written: (() => void) | undefined;
  #failedAt = 0;
  /** Counts writes, from a number that the process before is unlikely to have had. */
  #version = Date.now() * 1000;
  #drained: (() => void) | undefined;
  #interrupted: AbortError | undefined;

  constructor(store: TaskStore, config: BackendConfig) {
    this.#store = completeStore(store);
    this.#config = config;
    this.#admission = new Admission(config, store.maxPausedBytes);
    this.#scheduler = new Scheduler(config);
    this.durable = this.#store.durable;
    this.keepsProgress = store.conversations !== undefined;
    this.admin = new LocalAdmin(this.#store, {
      listsAll: store.list !== undefined || !this.durable,
      paused: this.#paused,
      jobs: this.#jobs,
      running: this.#running,
      version: () => String(this.#version),
      delete: (id) => this.#delete(id),
    });
  }

  async open(): Promise<void> {
    await this.#store.open();
    for (const id of await this.#store.undelivered()) this.#undelivered.set(id, undefined);
    this.push.recover(await this.#store.unnotified());
    const underWay: LocalJob[] = [];
    const waiting: LocalJob[] = [];
    for await (const task of this.#store.unfinished()) {
      this.push.note(task);
      if (isRunnable(task)) (task.status.state === "working" ? underWay : waiting).push(new LocalJob(task));
      else this.#schedule(task);
    }
    // Those that were under way come first in their conversations.
    for (const job of [...underWay, ...waiting]) this.#enqueue(job);
  }

  async healthy(): Promise<boolean> {
    return Date.now() - this.#failedAt > UNHEALTHY_MS;
  }

  create(task: StoredTask, watcher?: TaskWatcher): Promise<string | undefined> {
    return this.#exclusive(messageKey(task), async () => {
      const earlier = await this.#store.findByMessage(ownerOf(task), task.history[0]?.messageId ?? task.id);
      if (earlier !== undefined && (await this.get(earlier))) return earlier;
      const job = new LocalJob(task);
      this.#admission.check(job.owner, job.bytes, this.#scheduler.slotsFor(job));
      // It counts while it is written, so that others cannot take its place.
      this.#admission.count("runnable", job, 1);
      try {
        await this.#save(task);
      } finally {
        this.#admission.count("runnable", job, -1);
      }
      if (watcher) this.#watch(task.id, watcher);
      this.#enqueue(job, task);
      return undefined;
    });
  }

  get(id: string, watcher?: TaskWatcher): Promise<StoredTask | undefined> {
    const read = async () => {
      const atHand = this.#jobs.get(id)?.task;
      const task = atHand ? snapshot(atHand) : await this.#load(id);
      if (task && watcher) this.#watch(id, watcher);
      return task;
    };
    return this.#jobs.get(id)?.task ? read() : this.#exclusive(id, read);
  }

  unwatch(id: string, watcher: TaskWatcher): void {
    const watchers = this.#watchers.get(id);
    if (watchers?.delete(watcher) && watchers.size === 0) this.#watchers.delete(id);
  }

  list(owner: string, query: StoreQuery): Promise<TaskMatches> {
    return this.#store.list(owner, query);
  }

  replace(next: StoredTask, updates: TaskUpdate[], onStored: () => void, by?: Lease): Promise<boolean> {
    const { id } = next;
    return this.#exclusive(id, async () => {
      const job = this.#jobs.get(id);
      const current = job ?? this.#paused.get(id) ?? (await this.#read(id));
      if (current?.revision !== next.revision - 1) return false;
      if (this.push.has(id) || !(job || this.#paused.has(id))) await this.push.carry(next, updates);
      await this.#save(next);
      onStored();
      this.#forgetPause(id);
      for (const update of updates) this.#notify(update);
      if (job && job.scope !== by?.scope) job.scope.abort(leaseLost());
      if (job) this.#release(job);
      this.#schedule(next);
      return true;
    });
  }

  async paused(which: "held" | "overdue"): Promise<string[]> {
    const now = Date.now();
    const ids: string[] = [];
    for (const [id, { until, wait }] of this.#paused)
      if (which === "held" ? wait === "approval" : until <= now) ids.push(id);
    return ids;
  }

  async undelivered(): Promise<string[]> {
    return [...this.#undelivered.keys()];
  }

  markDelivered(id: string, revision?: number): Promise<void> {
    return this.#exclusive(id, async () => {
      if (revision !== undefined && revision < (this.#undelivered.get(id) ?? 0)) return;
      await this.#store.markDelivered(id);
      this.#undelivered.delete(id);
    });
  }

  drain(): Promise<void> {
    return new Promise((resolve) => {
      this.#drained = resolve;
      this.#advance();
    });
  }

  interrupt(reason: AbortError): void {
    this.#interrupted = reason;
    for (const job of this.#jobs.values()) job.scope.abort(reason);
  }

  async close(): Promise<void> {
    if (this.#writing > 0) {
      await new Promise<void>((resolve) => {
        this.#written = resolve;
      });
    }
    await this.#store.close();
  }

  async #save(task: StoredTask): Promise<void> {
    try {
      await this.#store.save(task);
      this.#version++;
      this.push.note(task);
    } catch (error) {
      // A store that is full of tasks is busy, and not broken.
      if (!(error instanceof LimitError)) this.#failedAt = Date.now();
      throw error;
    }
  }

  #delete(id: string): Promise<boolean> {
    return this.#exclusive(id, async () => {
      if (this.#jobs.has(id) || this.#paused.has(id)) return false;
      await this.#store.delete(id);
      this.#undelivered.delete(id);
      this.#version++;
      return true;
    });
  }

  /** Runs `work` with the mutex of `key`. Draining and closing wait for it. */
  async #exclusive<T>(key: string, work: () => Promise<T>): Promise<T> {
    this.#writing++;
    const unlock = await this.#mutex.enter(key);
    try {
      return await work();
    } finally {
      unlock();
      this.#writing--;
      if (this.#writing === 0) this.#written?.();
      if (this.#drained) this.#advance();
    }
  }

  /** Reads a stored task. A store without `unfinished()` may hold one that needs a job, which it then gets. */
  async #load(id: string): Promise<StoredTask | undefined> {
    const task = await this.#read(id);
    if (task) this.push.note(task);
    this.#forgetPause(id);
    if (task && !this.#jobs.has(id)) this.#schedule(task);
    return task;
  }

  #read(id: string): Promise<StoredTask | undefined> {
    return this.#reads.read(() => this.#store.get(id));
  }

  #watch(id: string, watcher: TaskWatcher): void {
    this.#watchers.set(id, (this.#watchers.get(id) ?? new Set()).add(watcher));
  }

  readonly #notify = (update: TaskUpdate): void => {
    const watchers = this.#watchers.get(update.taskId);
    if (watchers) for (const watcher of watchers) watcher(update);
  };

  /** Notes a task that is paused, and queues one that can run. */
  #schedule(task: StoredTask): void {
    if (isRunnable(task)) this.#enqueue(new LocalJob(task), task);
    if (task.undelivered) this.#undelivered.set(task.id, task.revision);
    else this.#undelivered.delete(task.id);
    const { id, revision, pausedUntil: until, held, status } = task;
    if (until === undefined) return;
    const wait = held ? "approval" : status.state === "working" ? undefined : "question";
    const paused: PausedTask = {
      id,
      at: changedAt(task),
      owner: ownerOf(task),
      bytes: weigh(task),
      revision,
      until,
      wait,
    };
    this.#paused.set(task.id, paused);
    this.#admission.count("paused", paused, 1);
  }

  #forgetPause(id: string): void {
    const paused = this.#paused.get(id);
    if (paused) this.#admission.count("paused", paused, -1);
    this.#paused.delete(id);
  }

  #enqueue(job: LocalJob, task?: StoredTask): void {
    if (this.#interrupted) job.scope.abort(this.#interrupted);
    job.task = task && snapshot(task);
    this.#jobs.set(job.id, job);
    this.#admission.count("runnable", job, 1);
    this.#scheduler.add(job);
    this.#advance();
    if (job.started || !task) return;
    if (job.bytes > this.#queueRoom) job.task = undefined;
    else this.#holdInQueue(job, job.bytes);
  }

  #holdInQueue(job: LocalJob, bytes: number): void {
    this.#queueRoom += job.queuedBytes - bytes;
    job.queuedBytes = bytes;
  }

  #release(job: LocalJob): void {
    this.#jobs.delete(job.id);
    this.#holdInQueue(job, 0);
    this.#admission.count("runnable", job, -1);
    this.#scheduler.remove(job);
    this.#advance();
  }

  /** Starts jobs while there are free slots. While draining, those that another process can do are left for it. */
  #advance(): void {
    while (!(this.#drained && this.durable)) {
      const job = this.#scheduler.start();
      if (!job) break;
      job.started = true;
      this.#holdInQueue(job, 0);
      this.#emptyContext.runInAsyncScope(this.#run, this, job);
    }
    if (this.#scheduler.running === 0 && this.#writing === 0) this.#drained?.();
  }

  async #run(job: LocalJob): Promise<void> {
    const { log, run } = this.#config;
    this.#running.add(job);
    try {
      const replacing = this.admin.replacing.get(job.conversation);
      if (replacing) await replacing;
      const task = await persist(job.scope, log, () => this.#claim(job));
      if (task) await run(new LocalLease(task, job.scope, this.#store.conversations, log, this.#notify));
    } catch (error) {
      if (!job.scope.reason) log.fault("A task could not be started", error, job.id);
    }
    this.#running.delete(job);
    this.#scheduler.finish(job);
    this.#advance();
  }

  /** Stores that a run has begun, so that the next process knows if it was cut off. Gives the task to run. */
  #claim(job: LocalJob): Promise<StoredTask | undefined> {
    return this.#exclusive(job.id, async () => {
      if (this.#jobs.get(job.id) !== job) return undefined;
      const task = job.task ?? (await this.#read(job.id));
      if (!task) return void this.#release(job);
      const next = revise(task);
      next.starts = (next.starts ?? 0) + 1;
      next.status = { state: "working", timestamp: next.status.timestamp };
      if (this.push.has(job.id)) await this.push.carry(next, []);
      await this.#save(next);
      job.revision = next.revision;
      job.task = snapshot(next);
      return job.task;
    });
  }
}
