import type { Call } from "../client/connection.js";
import { LimitError } from "../core/errors.js";
import { MAX_STREAM_BYTES, MiB } from "../core/limits.js";
import { decodeEvent } from "./decode.js";
import { V03_REST } from "./dialects.js";
import {
  type Artifact,
  applyUpdate,
  isPaused,
  isSettled,
  type Message,
  type Task,
  type TaskStatus,
  type TaskUpdate,
} from "./model.js";
import { dataOf, filesOf, textOf } from "./parts.js";
import type { Route } from "./wire.js";

// What one part costs to keep besides its content, so that a flood of empty ones meets the limit too.
const PART_BYTES = 64;

/** Builds up one task from snapshots and updates, and tells the caller each new thing once. */
export class Tracker {
  task: Task | undefined;
  /** The agent's reply, where it was a message. */
  message: Message | undefined;
  /** Updates may have been missed, so `task` is not whole until the next snapshot. */
  gap = false;
  /** Counts the changes that were seen. */
  changes = 0;
  readonly #call: Call;
  /** What was told of each artifact: its text, and how many other parts. */
  readonly #told = new Map<string, { text: string; others: number }>();
  #toldStatus: TaskStatus | undefined;
  #bytes = 0;

  constructor(call: Call) {
    this.#call = call;
  }

  /** Whether nothing more will happen by itself. */
  get settled(): boolean {
    return this.task ? isSettled(this.task.status.state) : this.message !== undefined;
  }

  /** Takes one result from the wire. `stale` says that a paused state in a snapshot is from before the answer. */
  take(result: unknown, route: Route, stale = false): void {
    const event = decodeEvent(result, route.dialect === V03_REST);
    if (event.type === "message") {
      this.message = event.message;
      this.#changed();
      return;
    }
    if (event.type === "task") this.#snapshot(event.task, stale);
    else this.#update(event);
    this.#call.taskId = this.task?.id || undefined;
  }

  #snapshot(task: Task, stale: boolean): void {
    const known = this.task;
    // Some agents end a stream with a task that leaves out the artifacts that they streamed.
    if (known && task.artifacts.length === 0) task.artifacts = known.artifacts;
    task.contextId ??= known?.contextId;
    this.task = task;
    this.gap = false;
    for (const artifact of task.artifacts) this.#tellRest(artifact);
    if (stale && isPaused(task.status.state)) task.status = { state: "working" };
    this.#tellStatus(task);
  }

  #update(update: TaskUpdate): void {
    const { taskId: id, contextId } = update;
    this.task ??= { id, contextId, status: { state: "working" }, artifacts: [], history: [] };
    this.task.id ||= id;
    if (update.type === "status") {
      applyUpdate(this.task, update);
      this.#tellStatus(this.task);
    } else if (!this.gap) {
      this.#count(update.artifact);
      applyUpdate(this.task, update);
      this.#tell(update.artifact, update.append, update.lastChunk);
    }
  }

  #count({ parts }: Artifact): void {
    for (const { text, raw, url, data } of parts) {
      this.#bytes += PART_BYTES + (text ?? raw ?? url ?? JSON.stringify(data)).length;
    }
    if (this.#bytes <= MAX_STREAM_BYTES) return;
    const message = `The agent streamed more than the limit of ${MAX_STREAM_BYTES / MiB} MiB.`;
    throw new LimitError("limit", message, { outcome: "unknown" });
  }

  #tellStatus({ id, status }: Task): void {
    const told = this.#toldStatus;
    this.#toldStatus = status;
    const text = textOf(status.message?.parts);
    if (told?.state === status.state && text === textOf(told.message?.parts)) {
      if (told.timestamp !== status.timestamp) this.#changed();
      return;
    }
    this.#changed();
    this.#call.emit?.({ type: "status", state: status.state, text, taskId: id });
  }

  /** Tells what a snapshot of an artifact has beyond what was told. */
  #tellRest(artifact: Artifact): void {
    const told = this.#told.get(artifact.artifactId);
    const text = textOf(artifact.parts, "");
    const others = artifact.parts.filter((part) => part.text === undefined);
    if (!told || !text.startsWith(told.text) || others.length < told.others) {
      this.#tell(artifact, false, false);
      return;
    }
    const parts = others.slice(told.others);
    if (text.length > told.text.length) parts.unshift({ text: text.slice(told.text.length) });
    if (parts.length > 0) this.#tell({ ...artifact, parts }, true, false);
  }

  #tell({ artifactId: id, name, parts }: Artifact, append: boolean, lastChunk: boolean): void {
    const before = this.#told.get(id);
    const told = (append && before) || { text: "", others: 0 };
    const text = textOf(parts, "");
    const replace = !append && Boolean(before?.text);
    told.text += text;
    for (const part of parts) if (part.text === undefined) told.others++;
    this.#told.set(id, told);
    this.#changed();
    const { emit } = this.#call;
    if (!emit) return;
    if (text || replace) emit({ type: "text", text, artifactId: id, ...(replace && { replace }) });
    emit({
      type: "artifact",
      artifact: { id, name, text, data: dataOf(parts), files: filesOf(parts) },
      append,
      lastChunk,
    });
  }

  #changed(): void {
    this.changes++;
    this.#call.scope.touch();
  }
}
