import { stringifyJson } from "../../../core/json.js";
import { offHeap, weigh } from "../../../core/memory.js";
import { Scope } from "../../../core/scope.js";
import { endOfTurn } from "../../../core/turn.js";
import { type ConversationStore, checkSize } from "../../../loop/conversations/store.js";
import { applyUpdate, type TaskUpdate } from "../../../protocols/a2a/model.js";
import { type Lease, leaseLost } from "../backend.js";
import { maxServedConversation } from "../memory-conversations.js";
import type { StoredTask } from "../store.js";
import type { RedisConnection } from "./connection.js";
import { readConversation } from "./conversation-reader.js";
import type { Retention } from "./retention.js";
import { summaryOf, type Watches } from "./watches.js";

/** A log shorter than this, in characters, is not worth summing up. */
const SHORT_LOG = 64 * 1024;

/** A write for each of a model's tokens would be most of Redis's work, and no reader can tell the difference. */
const SEND_EVERY_MS = 50;

/** One node's right to run a task. Redis refuses each of its writes once the task has a later revision. */
export class RedisLease implements Lease {
  readonly task: StoredTask;
  readonly scope = new Scope();
  /** The task has moved on, by a write of this run or of another. */
  released = false;
  readonly #connection: RedisConnection;
  readonly #watches: Watches;
  readonly #retention: Retention;
  #unsent: TaskUpdate[] = [];
  #sending: Promise<void> | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #nextSendAt = 0;
  #ending = false;
  #logSize = 0;
  #summarySize = 0;

  constructor(task: StoredTask, connection: RedisConnection, watches: Watches, retention: Retention) {
    this.task = task;
    this.#connection = connection;
    this.#watches = watches;
    this.#retention = retention;
  }

  get conversations(): ConversationStore {
    const connection = this.#connection;
    return {
      load: (id) => readConversation(connection, this.scope, id),
      save: async (id, { version, append, state = null }) => {
        const { id: taskId, revision } = this.task;
        const args = [
          connection.token(),
          id,
          version,
          stringifyJson(state),
          stringifyJson(append),
          weigh(append),
          maxServedConversation(),
          Date.now(),
          this.#retention.conversation,
          this.#retention.bytes,
        ];
        const saved = await connection.retry(this.scope, "saveConversation", taskId, revision, ...args);
        if (saved === null) this.lose();
        this.scope.check();
        if (Array.isArray(saved)) checkSize(saved[0], maxServedConversation());
        return saved === 1;
      },
    };
  }

  publish(update: TaskUpdate): void {
    if (this.scope.reason) return;
    applyUpdate(this.task, update);
    if (this.#unsent.push(update) === 1) void endOfTurn().then(() => this.#sendSoon());
  }

  /** Stops the run, whose task has been canceled or taken over. */
  lose(): void {
    this.released = true;
    this.scope.abort(leaseLost());
  }

  /** Stops the run if someone has written a later revision. The run's own last write must not stop it. */
  onRevision(revision: number): void {
    if (!this.#ending && revision > this.task.revision) this.lose();
  }

  /** Sends nothing more by itself, and gives the updates that the run's last write must carry. */
  async unsent(): Promise<TaskUpdate[]> {
    this.#ending = true;
    clearTimeout(this.#timer);
    await this.#sending;
    return this.#unsent;
  }

  // One write is under way at a time, and carries all that came meanwhile. A quick task needs none at all.
  #sendSoon(): void {
    if (this.#timer || this.#sending || this.#ending || this.#unsent.length === 0 || this.scope.reason) return;
    const send = () => {
      this.#timer = undefined;
      this.#nextSendAt = performance.now() + SEND_EVERY_MS;
      this.#sending = this.#send()
        .catch(() => {})
        .then(() => {
          this.#sending = undefined;
          this.#sendSoon();
        });
    };
    this.#timer = setTimeout(send, Math.max(0, this.#nextSendAt - performance.now()));
  }

  async #send(): Promise<void> {
    const { id, revision } = this.task;
    const updates = this.#unsent;
    const text = offHeap(stringifyJson(updates));
    this.#unsent = [];
    this.#logSize += text.length;
    // Readers replay the log, so it is replaced by its sum each time it has grown to several times that.
    const summary =
      this.#logSize > SHORT_LOG + 4 * this.#summarySize ? offHeap(stringifyJson(summaryOf(this.task))) : "";
    if (summary) this.#logSize = this.#summarySize = summary.length;
    const token = this.#connection.token();
    const seq = await this.#connection.retry(this.scope, "append", id, revision, token, text, summary);
    if (seq === null) this.lose();
    else this.#watches.tell(id, seq, updates);
  }
}
