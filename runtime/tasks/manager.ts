import { LimitError, ToolnexusError } from "../core/errors.js";
import { stringifyJson } from "../core/json.js";
import { heapFor, SMALL_BYTES, weigh } from "../core/memory.js";
import { readWithin } from "../core/reservation.js";
import { traceContext } from "../core/trace.js";
import {
  APPROVAL,
  isFinal,
  isPaused,
  isSettled,
  type Message,
  type Task,
  type TaskEvent,
  type TaskStatus,
} from "../protocols/a2a/model.js";
import { approvalsOf, operatorAnswers, withPackedArgs } from "./answers.js";
import { directReply, OUTAGE, type TaskCheckpoint } from "./checkpoint.js";
import type { TaskDispatcher } from "./dispatcher.js";
import { TaskError } from "./errors.js";
import type { ServiceLifecycle } from "./lifecycle.js";
import { listTasks } from "./list.js";
import { WebhookRegistry } from "./push/registry.js";
import type { Webhook } from "./push/webhook.js";
import { distinctId, firstId, isResend, mayName } from "./resend.js";
import type { SendResult, TaskApproval, TaskPage, TaskQuery, TaskRequest, TaskService } from "./service.js";
import type { Backend, BackendConfig, TaskWatcher } from "./stores/backend.js";
import { Packer } from "./stores/packer.js";
import type { TaskCounts } from "./stores/search.js";
import { FORMAT, type ListPlace, ownerOf, type StoredTask, timestamp } from "./stores/store.js";
import { type SubscriptionOptions, TaskSubscription } from "./subscription.js";
import { type ActionOptions, actorOf } from "./trail.js";
import { publicTask, type TaskTransitions } from "./transitions.js";

/** The most messages in one task. */
const MAX_HISTORY = 2000;

function traceOf({ headers }: TaskRequest): TaskCheckpoint["trace"] {
  if (typeof headers?.traceparent === "string")
    return { traceparent: headers.traceparent, tracestate: headers.tracestate };
  return traceContext();
}

/** Anything that a store throws, as a refusal that tells the caller nothing private. */
function refuse(error: unknown, { log, secrets }: BackendConfig): never {
  if (error instanceof TaskError) throw error;
  secrets.redactError(error);
  if (error instanceof LimitError) throw new TaskError("BUSY", error.message);
  if (error instanceof ToolnexusError && (error.code === "usage" || error.code === "aborted")) throw error;
  log.fault("The task store failed", error);
  throw new TaskError("UNAVAILABLE", "The task store is not available. Try again shortly.", error);
}

/** A caller's message as its task keeps it. */
function storedMessage(sent: Message, taskId: string, contextId: string): Message {
  const { messageId, role, parts, metadata, extensions, referenceTaskIds } = sent;
  return {
    messageId: messageId || crypto.randomUUID(),
    role,
    parts,
    contextId,
    taskId,
    metadata,
    extensions,
    referenceTaskIds,
  };
}

// Some callers give every answer the same id, and a new answer must not be lost for that.
const isRepeat = (sent: Message, earlier: Message) =>
  sent.messageId === earlier.messageId && stringifyJson(sent.parts) === stringifyJson(earlier.parts);

const isHeld = ({ message }: TaskStatus) => message?.metadata?.waitingFor === APPROVAL;

function whyNoAnswer(status: TaskStatus): string {
  if (isFinal(status.state)) return "has ended";
  return isHeld(status) ? "waits for its operator" : "has asked nothing";
}

/** Throws where an answer would make a task's messages more than the heap can read back. A short one has room to spare. */
function checkGrowth(history: Message[], answer: Message): void {
  const added = weigh(answer);
  if (weigh(history) + added <= heapFor("requests") * (added < SMALL_BYTES ? 1.25 : 1)) return;
  throw new TaskError("UNSUPPORTED_OPERATION", "The task has no room for an answer of this size.");
}

/** Answers requests about tasks, on any kind of store. */
export class TaskManager implements TaskService {
  readonly #dispatcher: TaskDispatcher;
  readonly #transitions: TaskTransitions;
  readonly #backend: Backend;
  readonly #lifecycle: ServiceLifecycle;
  readonly #webhooks: WebhookRegistry;
  readonly #accepts: boolean;
  readonly #refuse: (error: unknown) => never;

  constructor(
    dispatcher: TaskDispatcher,
    transitions: TaskTransitions,
    lifecycle: ServiceLifecycle,
    config: BackendConfig,
    accepts: boolean,
  ) {
    this.#dispatcher = dispatcher;
    this.#transitions = transitions;
    this.#backend = transitions.backend;
    this.#lifecycle = lifecycle;
    this.#webhooks = new WebhookRegistry(this.#backend, transitions.callers, transitions.pushes);
    this.#accepts = accepts;
    this.#refuse = (error) => refuse(error, config);
  }

  ready(): Promise<void> {
    return this.#lifecycle.opened;
  }

  async healthy(): Promise<boolean> {
    return this.#lifecycle.state === "open" && this.#backend.healthy();
  }

  stop(drainMs: number): Promise<void> {
    return this.#lifecycle.stop(drainMs);
  }

  send(message: Message, wait: boolean, request: TaskRequest): Promise<SendResult> {
    if (wait) return this.#sendAndFollow(message, request, undefined);
    return this.#request(async () => {
      const task = await this.#deliver(message, request, undefined);
      const reply = directReply(task.status);
      return reply ? { type: "message", message: reply } : { type: "task", task: publicTask(task) };
    });
  }

  async stream(message: Message, onEvent: (event: TaskEvent) => void, request: TaskRequest): Promise<void> {
    await this.#sendAndFollow(message, request, onEvent);
  }

  async subscribe(id: string, onEvent: (event: TaskEvent) => void, request: TaskRequest): Promise<void> {
    await this.#follow({ scope: request.scope, onEvent, pastPause: true }, async (watch) => {
      const task = await this.#owned(id, request, watch);
      if (isFinal(task.status.state)) throw new TaskError("UNSUPPORTED_OPERATION", "The task has ended.");
      return task;
    });
  }

  get(id: string, request: TaskRequest): Promise<Task> {
    return this.#request(async () => publicTask(await this.#owned(id, request)));
  }

  list(query: TaskQuery, request: TaskRequest): Promise<TaskPage> {
    if (!mayName(request, query.contextId)) return Promise.resolve({ tasks: [], nextPageToken: "", totalSize: 0 });
    return this.#request(() => listTasks(this.#backend, query, request));
  }

  cancel(id: string, request: TaskRequest): Promise<Task> {
    return this.#request(async () => {
      for (;;) {
        const task = await this.#owned(id, request);
        const canceled = await this.#transitions.cancel(task, { by: ownerOf(task), byCaller: true });
        if (canceled) return publicTask(canceled);
      }
    });
  }

  read(id: string, request: TaskRequest): Promise<Task> {
    return this.#request(() => this.#owned(id, request));
  }

  async watch(id: string, onChange: (task: Task) => void, request: TaskRequest): Promise<void> {
    await this.#follow({ scope: request.scope, onChange }, (watch) => this.#owned(id, request, watch));
  }

  async inConversation(contextId: string, limit: number, request: TaskRequest): Promise<ListPlace[]> {
    const { places } = await this.#request(() => this.#backend.list(ownerOf(request), { contextId, limit }));
    return places;
  }

  pending(): Promise<TaskApproval[]> {
    return this.#request(async () => {
      const approvals: TaskApproval[] = [];
      const packer = new Packer();
      for (const id of await this.#backend.paused("held")) {
        const task = await this.#backend.get(id);
        if (task) approvals.push(...approvalsOf(task).map((approval) => withPackedArgs(approval, packer)));
      }
      return approvals;
    });
  }

  counts(): Promise<TaskCounts> {
    return this.operate(({ backend }) => backend.admin.counts());
  }

  operate<T>(work: (transitions: TaskTransitions) => Promise<T>): Promise<T> {
    return this.#request(() => work(this.#transitions));
  }

  async resume(
    id: string,
    given: boolean | string | Record<string, unknown>,
    options: ActionOptions = {},
  ): Promise<Task> {
    const by = actorOf(options);
    const until = (status: TaskStatus) =>
      isSettled(status.state) || isHeld(status) || status.message?.metadata?.waitingFor === OUTAGE;
    const result = await this.#follow({ until }, async (watch) => {
      this.#lifecycle.checkAccepting();
      for (;;) {
        const task = await this.#backend.get(id, watch(id));
        if (!task) throw new TaskError("TASK_NOT_FOUND", "Task not found.");
        const answers = operatorAnswers(task, given);
        const next = await this.#transitions.reopen(task, { answers, trace: traceContext() }, { by });
        if (next) return next;
      }
    });
    return (result as Extract<SendResult, { type: "task" }>).task;
  }

  webhooks(id: string, request: TaskRequest): Promise<Webhook[]> {
    return this.#request(async () => this.#webhooks.list(await this.#owned(id, request)));
  }

  setWebhook(id: string, webhook: Webhook, request: TaskRequest): Promise<void> {
    return this.#request(async () => this.#webhooks.set(await this.#owned(id, request), webhook));
  }

  deleteWebhook(id: string, webhookId: string, request: TaskRequest): Promise<void> {
    return this.#request(async () => this.#webhooks.delete(await this.#owned(id, request), webhookId));
  }

  #request<T>(work: () => Promise<T>): Promise<T> {
    return (this.#lifecycle.state === "open" ? work() : this.#lifecycle.usable().then(work)).catch(this.#refuse);
  }

  #sendAndFollow(message: Message, request: TaskRequest, onEvent: SubscriptionOptions["onEvent"]): Promise<SendResult> {
    const options = { scope: request.scope, onEvent, unseen: !message.taskId };
    return this.#follow(options, (watch) => this.#deliver(message, request, watch));
  }

  /** Follows the task that `find` gives. Each call of `watch` starts afresh, and gives the watcher to read it with. */
  async #follow(
    options: SubscriptionOptions,
    find: (watch: (id: string) => TaskWatcher) => Promise<StoredTask>,
  ): Promise<SendResult> {
    let watched: { id: string; subscription: TaskSubscription } | undefined;
    const unwatch = () => {
      if (!watched) return;
      this.#backend.unwatch(watched.id, watched.subscription.watcher);
      this.#lifecycle.subscriptions.delete(watched.subscription);
    };
    const watch = (id: string) => {
      unwatch();
      watched = { id, subscription: new TaskSubscription() };
      this.#lifecycle.track(watched.subscription);
      return watched.subscription.watcher;
    };
    try {
      const task = await this.#request(() => find(watch));
      return await (watched as { subscription: TaskSubscription }).subscription.follow(task, options);
    } finally {
      unwatch();
    }
  }

  /** To any other caller, a task is as good as absent. */
  async #owned(id: string, request: TaskRequest, watch?: (id: string) => TaskWatcher): Promise<StoredTask> {
    const task = await this.#read(id, request, watch);
    if (task) return task;
    throw new TaskError("TASK_NOT_FOUND", "Task not found.");
  }

  #read(id: string, request: TaskRequest, watch?: (id: string) => TaskWatcher): Promise<StoredTask | undefined> {
    return readWithin(request.room, async () => {
      const task = await this.#backend.get(id, watch?.(id));
      return task && ownerOf(task) === ownerOf(request) ? task : undefined;
    });
  }

  /** Stores a message as a new task or as an answer, unless it was stored before, and gives its task. */
  async #deliver(
    sent: Message,
    request: TaskRequest,
    watch: ((id: string) => TaskWatcher) | undefined,
  ): Promise<StoredTask> {
    this.#lifecycle.checkAccepting();
    if (!this.#accepts) throw new TaskError("UNAVAILABLE", "This node only works on tasks. Send them to another.");
    if (sent.taskId) return this.#answer(sent, sent.taskId, request, watch);
    const messageId = firstId(sent, request);
    const skill = await this.#dispatcher.accept(sent, request.caller);
    const id = crypto.randomUUID();
    const contextId = sent.contextId || crypto.randomUUID();
    const task: StoredTask = {
      format: FORMAT,
      revision: 1,
      id,
      contextId,
      caller: this.#transitions.callers.seal(request),
      status: { state: "submitted", timestamp: timestamp() },
      skill,
      createdAt: Date.now(),
      artifacts: request.artifacts ?? [],
      history: [storedMessage({ ...sent, messageId }, id, contextId)],
      work: { skill, trace: traceOf(request) } satisfies TaskCheckpoint,
    };
    if (request.webhook) task.push = this.#webhooks.added(task, request.webhook);
    for (let taken = 0; ; ) {
      const earlier = await this.#backend.create(task, watch?.(id));
      if (earlier === undefined) return task;
      // It may have just expired, and then the message counts as new.
      const known = await this.#read(earlier, request, watch);
      if (!known) continue;
      if (isResend(sent, known)) {
        // The first try may have had no webhook, or another.
        if (request.webhook && !isFinal(known.status.state)) await this.#webhooks.set(known, request.webhook);
        return known;
      }
      task.history = [storedMessage({ ...sent, messageId: distinctId(sent, ++taken) }, id, contextId)];
    }
  }

  async #answer(sent: Message, id: string, request: TaskRequest, watch: ((id: string) => TaskWatcher) | undefined) {
    for (;;) {
      const task = await this.#owned(id, request, watch);
      const { contextId, history, status } = task;
      if (sent.contextId && sent.contextId !== contextId) {
        throw new TaskError("INVALID_PARAMS", "The message's contextId is not that of its task.");
      }
      if (history.some((earlier, at) => at > 0 && isRepeat(sent, earlier))) return task;
      if (!isPaused(status.state)) {
        throw new TaskError(
          "UNSUPPORTED_OPERATION",
          `The task ${whyNoAnswer(status)}. Send a message with only its contextId.`,
        );
      }
      if (history.length >= MAX_HISTORY) {
        throw new TaskError("UNSUPPORTED_OPERATION", `A task holds at most ${MAX_HISTORY} messages. Start a new one.`);
      }
      const message = storedMessage(sent, id, contextId);
      checkGrowth(history, message);
      if (request.webhook) await this.#webhooks.set(task, request.webhook);
      const next = await this.#transitions.reopen(
        task,
        { trace: traceOf(request) },
        { message, caller: this.#transitions.callers.seal(request) },
      );
      if (next) return next;
    }
  }
}
