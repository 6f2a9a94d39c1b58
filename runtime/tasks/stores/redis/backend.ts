import { type AbortError, ConfigError } from "../../../core/errors.js";
import { parseJson, stringifyJson, tryJson } from "../../../core/json.js";
import { heapFor, SMALL_BYTES, weigh } from "../../../core/memory.js";
import { Pool, Reservation } from "../../../core/reservation.js";
import { Scope } from "../../../core/scope.js";
import { applyUpdate, isFinal, type TaskUpdate } from "../../../protocols/a2a/model.js";
import { skillOf } from "../../checkpoint.js";
import { type Backend, type BackendConfig, type Lease, persist, type TaskWatcher, tooMany } from "../backend.js";
import { noticeOf } from "../push-state.js";
import {
  changedAt,
  checkFormat,
  conversationKey,
  messageKey,
  ownerOf,
  type StoredTask,
  type StoreQuery,
  type TaskMatches,
} from "../store.js";
import { RedisAdmin } from "./admin.js";
import { loadLibraries, RedisConnection, type RedisTarget } from "./connection.js";
import { type JobDisposition, JobQueue } from "./job-queue.js";
import { RedisLease } from "./lease.js";
import { listPlaces, skillWord } from "./lists.js";
import { RedisPushStore } from "./push.js";
import type { Retention } from "./retention.js";
import type { ScriptReplies, TaskRow } from "./scripts.js";
import { limitsOf } from "./shares.js";
import { Watches } from "./watches.js";

/** How long after an end its own node, if it is not calling `onTask`, must have missed that it stored it. */
const OVERDUE_MS = 10_000;

function nameNeeded(why: "other" | "running"): ConfigError {
  const found = why === "running" ? "is running on" : "has, in another program or version, used";
  const advice = 'Set "a2a.name": the same on all nodes of one agent, and "toolnexus-agent" to keep what is stored.';
  return new ConfigError("config", `This agent has no name, and one with no name ${found} this Redis. ${advice}`);
}

function taskOf([json, revision, starts]: [...TaskRow, ...unknown[]]): StoredTask {
  const task: StoredTask = parseJson(json);
  checkFormat(task.format, `Task ${task.id}`);
  task.revision = Number(revision);
  task.starts = Number(starts);
  return task;
}

function phaseOf({ status, pausedUntil }: StoredTask): "ended" | "runnable" | "paused" {
  if (isFinal(status.state)) return "ended";
  return pausedUntil === undefined ? "runnable" : "paused";
}

/** One node among those that share their tasks through Redis. */
export class RedisBackend implements Backend {
  readonly durable = true;
  readonly keepsProgress = true;
  readonly #target: RedisTarget;
  readonly #retention: Retention;
  readonly #config: BackendConfig;
  /** The skills whose tasks this node takes, as the `claim` script reads them. */
  readonly #skills: string;
  readonly #limits: string;
  /** What the large tasks that this node runs hold of its heap. */
  readonly #runningBytes = new Pool(heapFor("running"));
  readonly #lifetime = new Scope();
  readonly #watches = new Watches((id) => persist(this.#lifetime, this.#config.log, () => this.#read(id, true)));
  readonly #leases = new Map<string, RedisLease>();
  /** The tasks that this node runs or is claiming. */
  readonly #working = new Set<string>();
  /** A write that is tried again keeps its token, so that Redis can tell if the first try took effect. */
  readonly #tokens = new WeakMap<StoredTask, string>();
  // These are there once `open` has resolved, and nothing but `close` is called before.
  push!: RedisPushStore;
  admin!: RedisAdmin;
  #connection!: RedisConnection;
  #jobs!: JobQueue;
  #draining = false;
  #drained = () => {};
  #interrupted: AbortError | undefined;

  constructor(target: RedisTarget, retention: Retention, config: BackendConfig) {
    this.#target = target;
    this.#retention = retention;
    this.#config = config;
    this.#limits = limitsOf(config, retention.bytes);
    this.#skills = config.skills ? ` ${config.skills.map(skillWord).join(" ")} ` : "*";
  }

  async open(): Promise<void> {
    const { concurrency, log, skills = [], deliversEnds } = this.#config;
    const { fingerprint } = this.#target;
    const libraries = await loadLibraries();
    this.#connection = new RedisConnection(libraries, this.#target, log);
    this.admin = new RedisAdmin(this.#connection, this.#retention.task);
    this.push = new RedisPushStore(this.#connection, () => this.#jobs.steady);
    await this.#connection.open(
      (message) => this.#onMessage(message),
      () => this.#recheck(),
    );
    const taken = fingerprint && (await this.#connection.run("occupy", fingerprint));
    if (taken) throw nameNeeded(taken);
    this.#jobs = new JobQueue(libraries, this.#target, this.#connection, {
      concurrency,
      perCaller: this.#config.perCaller.concurrency,
      log,
      offers: [...skills.map(skillWord), ...(deliversEnds ? ["onTask"] : [])],
      // If this fails, so does the next beat, which says why.
      onBeat: () => void this.#findLost().catch(() => {}),
      work: (id) => this.#work(id),
    });
    await this.#jobs.announced;
  }

  async hasSkill(name: string): Promise<boolean> {
    return (await this.#connection.run("offered", skillWord(name))) === 1;
  }

  healthy(): Promise<boolean> {
    return this.#connection.answers();
  }

  async create(task: StoredTask, watcher?: TaskWatcher): Promise<string | undefined> {
    const { id, push } = task;
    const keys = [ownerOf(task), conversationKey(task), messageKey(task)];
    if (watcher) this.#watches.add(id, watcher);
    const reply = await this.#connection.run(
      "create",
      id,
      stringifyJson(push ? { ...task, push: undefined } : task),
      push ? stringifyJson(push) : "",
      skillWord(skillOf(task)),
      ...keys,
      changedAt(task),
      watcher ? 1 : 0,
      weigh(task),
      this.#limits,
      this.#retention.task,
    );
    if (reply[0] === "known") return reply[1];
    if (reply[0] !== "created") throw tooMany(reply[0]);
    if (watcher) this.#watches.start(id, watcher, 0);
    this.#jobs.add(reply[1]);
    return undefined;
  }

  async get(id: string, watcher?: TaskWatcher): Promise<StoredTask | undefined> {
    if (watcher) this.#watches.add(id, watcher);
    const [task, seq = 0] = (await this.#read(id, watcher !== undefined)) ?? [];
    if (watcher) this.#watches.start(id, watcher, seq);
    return task;
  }

  unwatch(id: string, watcher: TaskWatcher): void {
    this.#watches.remove(id, watcher);
  }

  list(owner: string, query: StoreQuery): Promise<TaskMatches> {
    return listPlaces(this.#connection, owner, query, this.#retention.task);
  }

  async replace(next: StoredTask, last: TaskUpdate[], onStored: () => void, by?: Lease): Promise<boolean> {
    const { id, revision, status, starts = 0, pausedUntil, held } = next;
    const own = by as RedisLease | undefined;
    const updates = own ? [...(await own.unsent()), ...last] : last;
    const token = this.#tokens.get(next) ?? this.#connection.token();
    this.#tokens.set(next, token);
    const now = Date.now();
    const maxAge = this.#retention.task;

    const notice = noticeOf(revision, last);
    const texts = [stringifyJson(next), stringifyJson(updates), notice ? stringifyJson(notice) : ""];
    const fields = [status.state, changedAt(next), phaseOf(next), starts, pausedUntil ?? 0, held ? 1 : 0];
    const marks = [skillWord(skillOf(next)), next.undelivered ? 1 : 0];
    const expiries = [maxAge, maxAge + Math.ceil(Math.max(0, (pausedUntil ?? now) - now)), now - maxAge];
    const stored = (reply: ScriptReplies["replace"]) => {
      if (own) own.released = true;
      if (!reply) return false;
      onStored();
      this.#onWrite(id, reply[0], revision, updates);
      this.#jobs.add(reply[1]);
      return true;
    };
    const wasSent = this.#connection.connected;
    return this.#connection
      .run(
        "replace",
        id,
        revision,
        token,
        ...texts,
        ...fields,
        ...marks,
        ...expiries,
        weigh(next),
        this.#retention.bytes,
      )
      .then(stored, (error) => {
        // A run tries again by itself. A request has had its refusal, but Redis may have taken the write, and then
        // only this node can tell `onTask`, its watchers and the run.
        if (!own && wasSent) this.#connection.retry(this.#lifetime, "wrote", id, token).then(stored, () => {});
        throw error;
      });
  }

  paused(which: "held" | "overdue"): Promise<string[]> {
    return this.#connection.run("paused", which, Date.now());
  }

  undelivered(): Promise<string[]> {
    return this.#connection.run("undelivered", this.#jobs.steady ? 1 : 0, Date.now() - OVERDUE_MS);
  }

  async markDelivered(id: string, revision?: number): Promise<void> {
    await this.#connection.run("delivered", id, this.#retention.task, Date.now(), revision ?? "");
  }

  drain(): Promise<void> {
    this.#draining = true;
    this.#jobs.pause();
    return new Promise((resolve) => {
      this.#drained = resolve;
      if (this.#working.size === 0) resolve();
    });
  }

  interrupt(reason: AbortError): void {
    this.#interrupted = reason;
    for (const lease of this.#leases.values()) lease.scope.abort(reason);
  }

  async close(): Promise<void> {
    this.#lifetime.abort();
    await this.#jobs?.close();
    this.#connection?.close();
  }

  async #read(id: string, watch: boolean): Promise<[StoredTask, seq: number] | undefined> {
    const reply = await this.#connection.run("read", id, watch ? 1 : 0);
    if (!reply) return undefined;
    const task = taskOf(reply);
    for (const batch of reply[4]) for (const update of parseJson<TaskUpdate[]>(batch)) applyUpdate(task, update);
    return [task, Number(reply[3])];
  }

  #onMessage(message: string): void {
    const write = tryJson(message);
    if (Array.isArray(write)) this.#onWrite(...(write as [string, number, number, TaskUpdate[]]));
  }

  /** Takes in a write to a task, whichever node made it. */
  #onWrite(id: string, seq: number, revision: number, updates: TaskUpdate[]): void {
    this.#leases.get(id)?.onRevision(revision);
    this.#watches.tell(id, seq, updates);
  }

  /** Catches up on what was written while this node was not listening. */
  #recheck(): void {
    this.#watches.recheck();
    for (const id of this.#leases.keys()) {
      persist(this.#lifetime, this.#config.log, () => this.#read(id, false)).then(
        (found) => this.#onWrite(id, 0, found?.[0].revision ?? Number.POSITIVE_INFINITY, []),
        () => {},
      );
    }
  }

  /** Stops the runs and tells the watchers of tasks that a flush or an eviction took, of which Redis says nothing. */
  async #findLost(): Promise<void> {
    const ids = new Set([...this.#watches.ids(), ...this.#leases.keys()]);
    if (ids.size === 0) return;
    const lost = await this.#connection.run("missing", [...ids].join(" "));
    for (const id of lost) this.#leases.get(id)?.onRevision(Number.POSITIVE_INFINITY);
    this.#watches.recheck(lost);
    if (lost.length > 0)
      this.#config.log.fault("Redis has lost tasks", "was it flushed, or does it evict keys?", lost[0]);
  }

  /** Gives the task, or its size and owner where it weighs more than `room`, or why it is not this node's to run. */
  async #claim(id: string, token: string, room: number) {
    const steady = this.#jobs.steady ? 1 : 0;
    const reply = await this.#connection.retry(this.#lifetime, "claim", id, token, steady, this.#skills, room);
    return typeof reply === "string" || reply.length === 2 ? reply : taskOf(reply);
  }

  async #work(id: string): Promise<JobDisposition> {
    if (this.#draining) return "requeue";
    if (this.#working.has(id)) return "delay";
    this.#working.add(id);
    let room: Reservation | undefined;
    try {
      const token = this.#connection.token();
      let claimed = await this.#claim(id, token, SMALL_BYTES);
      while (Array.isArray(claimed)) {
        const [bytes, owner] = claimed;
        room ??= new Reservation(this.#runningBytes, owner);
        await room.cover(bytes, this.#lifetime);
        if (this.#draining) return "requeue";
        claimed = await this.#claim(id, token, bytes);
      }
      if (claimed === "unfit") return "pass";
      if (typeof claimed === "string") return claimed === "gone" ? "complete" : "delay";
      const lease = new RedisLease(claimed, this.#connection, this.#watches, this.#retention);
      this.#leases.set(id, lease);
      if (this.#interrupted) lease.scope.abort(this.#interrupted);
      await this.#config.run(lease);
      return lease.released ? "complete" : "abandon";
    } catch (error) {
      if (!this.#lifetime.reason) this.#config.log.fault("A task could not be started", error, id);
      return "abandon";
    } finally {
      room?.release();
      this.#leases.delete(id);
      this.#working.delete(id);
      if (this.#working.size === 0) this.#drained();
    }
  }
}
