import { AbortError, ToolnexusError } from "../core/errors.js";
import { asObject } from "../core/json.js";
import { heapFor } from "../core/memory.js";
import { Pool, Reservation, readWithin } from "../core/reservation.js";
import { type Span, traced } from "../core/trace.js";
import type { Usage } from "../core/usage.js";
import type { ConversationStore } from "../loop/conversations/store.js";
import { isFinal, type Message } from "../protocols/a2a/model.js";
import { checkpointOf, failure, statusUpdate, type TaskCheckpoint, type TaskOutcome } from "./checkpoint.js";
import type { TaskDispatcher } from "./dispatcher.js";
import { type BackendConfig, type Lease, persist } from "./stores/backend.js";
import { ReadGate } from "./stores/read-gate.js";
import { ownerOf, revise } from "./stores/store.js";
import { inStateFor, type TaskTransitions } from "./transitions.js";
import { turnsOf } from "./turns.js";
import { TaskWriter } from "./writer.js";

/** A task that is cut off this many times may be what brings its processes down. */
const MAX_STARTS = 10;

/** Why runs stop when their server does. */
export const stopping = () => new AbortError("closed", "The server stopped.", { outcome: "unknown" });

const cutOff = (why: string, cause?: unknown): TaskOutcome => {
  const said = `The task was interrupted, and its outcome is unknown: ${why}.`;
  return failure(said, new ToolnexusError("failed", said, { outcome: "unknown", cause }));
};

function thrown(error: unknown): TaskOutcome {
  const invalid = error instanceof ToolnexusError && error.code === "invalid-output";
  return failure(invalid ? "The task's result did not fit its output schema." : "The task failed.", error);
}

/** Takes a task from its start to its next stored state. Every kind of store runs and recovers tasks by this. */
export class TaskWorker {
  /** Set late in a stop: the loop then leaves a task to the next process rather than start a tool that may be cut. */
  handingOver = false;
  readonly #dispatcher: TaskDispatcher;
  readonly #transitions: TaskTransitions;
  readonly #config: BackendConfig;
  /** What the conversations that runs have loaded hold. */
  readonly #loaded = new Pool(heapFor("running"));
  readonly #loads = new ReadGate();
  /** What the results that are being stored hold. */
  readonly #results = new Pool(heapFor("results"));
  #lastStart = Promise.resolve();

  constructor(dispatcher: TaskDispatcher, transitions: TaskTransitions, config: BackendConfig) {
    this.#config = config;
    this.#dispatcher = dispatcher;
    this.#transitions = transitions;
  }

  async run(lease: Lease): Promise<void> {
    const { id, contextId } = lease.task;
    const { skill, trace } = checkpointOf(lease.task);
    const start = () => ({
      name: `invoke_agent ${this.#config.name}`,
      kind: "server" as const,
      attributes: {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.conversation.id": contextId,
        "gen_ai.agent.name": this.#config.name,
        "a2a.task.id": id,
        "a2a.skill.id": skill,
      },
      remote: trace,
    });
    const resultRoom = new Reservation(this.#results, ownerOf(lease.task));
    // Runs that are claimed together start a microtask apart. In step, all would make their results before the first
    // could be moved off the heap.
    this.#lastStart = this.#lastStart.then();
    try {
      await this.#lastStart;
      await traced(start, (span) => this.#run(lease, resultRoom, span));
    } catch (error) {
      if (!lease.scope.reason) this.#config.log.fault("A task's outcome could not be stored", error, id);
    }
    resultRoom.close();
    this.#transitions.usage.delete(id);
  }

  async #run(lease: Lease, resultRoom: Reservation, span: Span | undefined): Promise<void> {
    const { task, scope } = lease;
    const { starts = 1 } = task;
    const untouched = revise(task);
    const { backend } = this.#transitions;
    const { skill, inputAt, question, answers } = checkpointOf(task);
    const checkpoint: TaskCheckpoint = { skill, inputAt, question, answers };
    const writer = new TaskWriter(task, (update) => lease.publish(update));
    const repeatable = this.#dispatcher.repeatable(task, backend.keepsProgress);
    const room = new Reservation(this.#loaded, ownerOf(task));
    const began = !scope.reason;
    const { meter } = this.#transitions;
    const startedAt = performance.now();
    if (meter?.isOn && starts === 1) meter.record({ type: "wait", on: "queue", ms: inStateFor(task) });
    let outcome: TaskOutcome | undefined;
    let conversations: ConversationStore | undefined;
    try {
      if (starts > 1 && !repeatable) outcome = cutOff("the process that ran it stopped");
      else if (task.history.length === 0) outcome = cutOff("its request was not stored");
      else if (starts > MAX_STARTS) outcome = cutOff(`${MAX_STARTS} processes stopped while running it`);
      else {
        scope.check();
        lease.publish(statusUpdate(task, { state: "working" }));
        const run = {
          task,
          caller: this.#transitions.callers.open(task.caller),
          scope,
          writer,
          message: task.history[0] as Message,
          skill: undefined,
          outputSchema: undefined,
          resultRoom,
          storesConversation: this.#transitions.carriesTurns,
          durable: backend.durable,
          onUsage: (usage: Usage) => void this.#transitions.usage.set(task.id, usage),
          isUnfinished: async (id: string) => {
            const other = await persist(scope, this.#config.log, () => backend.get(id));
            return other !== undefined && !isFinal(other.status.state);
          },
        };
        outcome = await this.#dispatcher.run(run, checkpoint, () => {
          conversations = this.#conversations(lease, room);
          return conversations;
        });
      }
    } catch (caught) {
      const { secrets } = this.#config;
      const error = typeof caught === "string" ? secrets.redactMessage(caught) : secrets.redactError(caught);
      if (!scope.reason) outcome = thrown(error);
      else if (scope.reason.code !== "closed") return;
      else if (!backend.durable || (began && !repeatable)) outcome = cutOff("the server stopped", error);
    } finally {
      writer.close();
      room.close();
      if (meter?.isOn) meter.record({ type: "work", skill: checkpoint.skill, ms: performance.now() - startedAt });
    }
    if (!outcome) {
      // An orderly hand-over does not count against the task, and leaves no half-made artifact.
      untouched.starts = starts - 1;
      await backend.replace(untouched, [], () => {}, lease);
      return;
    }
    if (outcome.state === "failed") outcome.unsafe = !repeatable && asObject(outcome.error).outcome === "unknown";
    const needsTurns = outcome.state === "failed" || (isFinal(outcome.state) && this.#transitions.carriesTurns);
    if (conversations && needsTurns) {
      // The loop knows which of its calls are unsafe, as long as its turns can be found.
      outcome.turns = await turnsOf(task, lease.conversations.load).catch(() => undefined);
      outcome.unsafe = !outcome.turns;
    }
    const errorType = outcome.state === "failed" ? String(asObject(outcome.error).code ?? "failed") : undefined;
    span?.setAttributes({ "a2a.task.state": outcome.state, "error.type": errorType });
    await persist(scope, this.#config.log, this.#transitions.settleWrite(task, outcome, checkpoint, lease));
  }

  #conversations({ conversations, scope, task }: Lease, room: Reservation): ConversationStore {
    return {
      load: (id) => readWithin(room, () => this.#loads.read(() => conversations.load(id)), scope),
      save: async (id, change) => {
        const callsTools = change.append.some((message) => message.role === "assistant" && message.toolCalls?.length);
        if (this.handingOver && callsTools) scope.abort(stopping());
        scope.check();
        return conversations.save(id, change.version === 0 ? { ...change, owner: task.caller?.id } : change);
      },
    };
  }
}
