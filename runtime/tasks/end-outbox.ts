import { ToolnexusError } from "../core/errors.js";
import type { Log } from "../core/log.js";
import { textOf } from "../protocols/a2a/parts.js";
import type { TaskOutcome } from "./checkpoint.js";
import { Outbox } from "./outbox.js";
import { type Backend, persist } from "./stores/backend.js";
import type { StoredTask } from "./stores/store.js";
import { within } from "./within.js";

/** Repeats go one by one, since each holds its task in memory. A slow one holds up the next for this long. */
const TURN_MS = 1000;

/** What is known of an end besides its task. */
export interface EndDetails extends Pick<TaskOutcome, "result" | "error"> {
  /** Whether it may have been delivered before. */
  repeat: boolean;
}

/** Takes a task's end, and resolves when it has finished with it. It must not reject. */
export type EndReceiver = (task: StoredTask, details: EndDetails) => Promise<void>;

/**
 * Delivers each task's end at least once. The write that ends a task marks it `undelivered`, and the mark is cleared
 * when the receiver has finished. An end whose process died in between is delivered again, as a repeat.
 */
export class EndOutbox extends Outbox {
  readonly #backend: Backend;
  readonly #receive: EndReceiver;
  /** The ends that a sweep has found, and has yet to read. */
  #due = new Set<string>();

  constructor(backend: Backend, log: Log, receive: EndReceiver) {
    super(log);
    this.#backend = backend;
    this.#receive = receive;
  }

  override start(): void {
    if (this.#backend.durable) super.start();
  }

  /** Gives a stored end to the receiver, before it returns. */
  deliver(task: StoredTask, details: EndDetails): Promise<void> {
    const { id, revision } = task;
    // A task that was retried can end again while the receiver still has its last end.
    const earlier = this.underWay.get(id);
    const delivery: Promise<void> = this.#receive(task, details).then(async () => {
      if (this.#backend.durable) await this.#markDelivered(id, revision);
      if (earlier) await earlier;
      if (this.underWay.get(id) === delivery) this.underWay.delete(id);
    });
    this.underWay.set(id, delivery);
    this.#due.delete(id);
    return delivery;
  }

  /** It gives up only at a stop, and the next process then repeats the end. */
  #markDelivered(id: string, revision?: number): Promise<void> {
    return persist(this.stopped, this.log, () => this.#backend.markDelivered(id, revision)).catch(() => {});
  }

  protected async sweep(): Promise<void> {
    this.#due = new Set((await this.#backend.undelivered()).filter((id) => !this.underWay.has(id)));
    for (const id of this.#due) {
      const task = await this.#backend.get(id);
      if (this.stopped.reason) return;
      if (!task) await this.#markDelivered(id);
      else if (this.#due.has(id)) await within(TURN_MS, this.deliver(task, { repeat: true, error: errorOf(task) }));
    }
  }
}

/** A failure's full cause is not stored, so a repeat has what the caller was told. */
function errorOf({ status }: StoredTask): ToolnexusError | undefined {
  return status.state === "failed" ? new ToolnexusError("failed", textOf(status.message?.parts)) : undefined;
}
