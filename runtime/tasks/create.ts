import { ConfigError } from "../core/errors.js";
import { asObject } from "../core/json.js";
import { MiB } from "../core/limits.js";
import { heapFor } from "../core/memory.js";
import { checkOptions, type OptionTable } from "../core/options.js";
import { parseStoreUrl } from "../core/store-url.js";
import type { ToolSet } from "../tools/toolkit/tool-set.js";
import { TaskDispatcher } from "./dispatcher.js";
import { ServiceLifecycle } from "./lifecycle.js";
import { TaskManager } from "./manager.js";
import { DEFAULT_NAME, TASK_OPTION_TABLE, type TaskServiceOptions } from "./options.js";
import { PushOutbox, type PushTransport } from "./push/outbox.js";
import type { TaskService } from "./service.js";
import type { Backend, BackendConfig, PerCallerLimits, SharedStore, StoreOption } from "./stores/backend.js";
import { FileTaskStore } from "./stores/file.js";
import { LocalBackend } from "./stores/local.js";
import { MemoryTaskStore } from "./stores/memory.js";
import { redisBackend } from "./stores/redis/index.js";
import type { TaskStore } from "./stores/store.js";
import { TaskTransitions } from "./transitions.js";
import { TaskWorker } from "./worker.js";

const STORES = '"memory", "file:<dir>", a redis:// URL, redisBackend(), or an object with get() and save()';

const MAX_PAUSED = 100_000;
/** About what a paused task holds of the heap, where its store is local. */
const PAUSED_BYTES = 2048;

const OPTIONS: OptionTable<TaskServiceOptions> = {
  ...TASK_OPTION_TABLE,
  name: "string",
  client: "any",
  chat: "object",
  anonymous: "boolean",
  onTask: "function",
  meter: "any",
};

const PER_CALLER: OptionTable<PerCallerLimits> = {
  concurrency: "positive",
  maxQueued: "any",
  maxBytes: "positive",
  rate: "positive",
};

function resolveStore(option: StoreOption): TaskStore | SharedStore {
  if (typeof option === "string") {
    const url = parseStoreUrl(option, '"a2a.store"');
    if (url?.kind === "memory") return new MemoryTaskStore();
    if (url?.kind === "file") return new FileTaskStore(url.folder);
    if (url?.kind === "redis") return redisBackend({ url: option });
  } else {
    const { get, save, connect } = asObject(option);
    if ((typeof get === "function" && typeof save === "function") || typeof connect === "function") return option;
  }
  throw new ConfigError("usage", `"a2a.store" must be ${STORES}.`);
}

function checkValues(options: TaskServiceOptions): void {
  checkOptions(options, OPTIONS, '"a2a"');
  const { perCaller = {}, delegateApprovals } = options;
  checkOptions(perCaller, PER_CALLER, '"a2a.perCaller"');
  for (const { maxQueued = 0 } of [options, perCaller]) {
    if (!(typeof maxQueued === "number" && maxQueued >= 0)) {
      throw new ConfigError("usage", '"maxQueued" must be a number, zero or above.');
    }
  }
  if (![undefined, "accept", "work", "both"].includes(options.role)) {
    throw new ConfigError("usage", '"a2a.role" must be "accept", "work" or "both".');
  }
  if (!["undefined", "boolean", "function"].includes(typeof delegateApprovals)) {
    throw new ConfigError("usage", '"a2a.delegateApprovals" must be true, false or a function of the caller.');
  }
}

/** What stands for an agent that has no name: where its program is, and what it does tasks with. */
function fingerprintOf(toolkit: ToolSet, { skills, handler }: TaskServiceOptions): string {
  const names = skills ?? toolkit.skills().map(({ name }) => name);
  const facts = [process.cwd(), process.argv[1], [...names].sort(), String(handler)];
  return process.getBuiltinModule("node:crypto").hash("sha256", JSON.stringify(facts));
}

/** Starts the task service of one served agent. Throws a `ConfigError` where the options cannot work. */
export function createTaskService(toolkit: ToolSet, options: TaskServiceOptions, push?: PushTransport): TaskService {
  checkValues(options);
  const { name = DEFAULT_NAME, concurrency = 256, maxQueued = 10_000, role = "both" } = options;
  const store = resolveStore(options.store ?? "memory");
  if (role !== "both" && "save" in store) {
    throw new ConfigError("usage", '"a2a.role" needs a store that nodes share: a redis:// URL or redisBackend().');
  }
  const { log, secrets } = toolkit;
  if (store instanceof FileTaskStore) {
    store.log = log;
    store.onLost = () => void lifecycle.stop(0);
  }
  const pausedRoom = "save" in store ? Math.floor(heapFor("index") / PAUSED_BYTES) : MAX_PAUSED;
  const { perCaller = {}, maxPaused = Math.min(MAX_PAUSED, pausedRoom) } = options;
  // The memory store counts bytes itself.
  const { maxQueuedBytes = store instanceof MemoryTaskStore ? Number.POSITIVE_INFINITY : 256 * MiB } = options;
  const dispatcher = new TaskDispatcher(toolkit, options, role !== "accept", (skill) => backend.hasSkill?.(skill));
  const config: BackendConfig = {
    name,
    fingerprint: options.name === undefined ? () => fingerprintOf(toolkit, options) : undefined,
    skills: dispatcher.skills,
    deliversEnds: options.onTask !== undefined,
    concurrency: role === "accept" ? 0 : Math.ceil(concurrency),
    maxQueued,
    maxQueuedBytes,
    maxPaused,
    perCaller: { ...perCaller, concurrency: perCaller.concurrency && Math.ceil(perCaller.concurrency) },
    log,
    secrets,
    run: (lease) => worker.run(lease),
  };
  const backend: Backend = "save" in store ? new LocalBackend(store, config) : store.connect(config);
  const transitions = new TaskTransitions(backend, log, secrets, options);
  transitions.pushes = push && new PushOutbox(backend, transitions.callers, push, log);
  if (push && !("save" in store) && options.claimsKey === undefined) {
    log.report(
      'Set "a2a.claimsKey", the same on every node, or a webhook can be notified only from the machine that took it.',
    );
  }
  const worker = new TaskWorker(dispatcher, transitions, config);
  const lifecycle = new ServiceLifecycle(transitions, worker, config, options.pauseTimeout);
  return new TaskManager(dispatcher, transitions, lifecycle, config, role !== "work");
}
