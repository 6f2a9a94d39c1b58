import type { Call } from "../../client/connection.js";
import { LimitError } from "../../core/errors.js";
import { asObject, asText, stringifyJson } from "../../core/json.js";
import { MAX_STREAM_BYTES, MiB } from "../../core/limits.js";
import type { ToolActivity } from "../../core/tool.js";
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
  TOOL_ACTIVITY,
} from "./model.js";
import { dataOf, filesOf, textOf, withoutTraces } from "./parts.js";
import type { AgentRoute } from "./wire.js";

// What one part costs to keep besides its content, so that a flood of empty ones meets the limit too.
const PART_BYTES = 64;
// How long an agent may take to notice an answer, during which it still shows the question as it was.
const CATCH_UP_MS = 2000;

const textIn = (status: TaskStatus | undefined) => textOf(withoutTraces(status?.message?.parts));

function isActivity(value: unknown): value is ToolActivity {
  const { type, id, name } = asObject(value);
  return /^tool-(call|progress|result)$/.test(asText(type) ?? "") && typeof id === "string" && typeof name === "string";
}

/** Builds up one task from snapshots and updates, and tells the caller each new thing once. */
export class Tracker {
  task: Task | undefined;
  /** The last thing that came, where it was a message. */
  message: Message | undefined;
  /** Updates may have been missed, so `task` is not whole until the next snapshot. */
  gap = false;
  /** Counts the changes that were seen. */
  changes = 0;
  readonly #call: Call;
  /** What was told of each artifact: its text, and how many other parts. */
  readonly #told: Map<string, { text: string; others: number }>;
  #toldStatus: TaskStatus | undefined;
  /** The task as it was when it asked the question that is being answered. */
  #asked: Task | undefined;
  #answered = false;
  #caughtUp: number | undefined;
  /** What the agent said last, which a stored task would have in its history. */
  #said: Message | undefined;
  #bytes = 0;

  /** `earlier` followed the same task up to a question. */
  constructor(call: Call, earlier?: Tracker) {
    this.#call = call;
    this.#told = earlier ? earlier.#told : new Map();
    this.#asked = earlier?.task;
  }

  /** Whether nothing more will happen by itself. */
  get settled(): boolean {
    return this.task ? isSettled(this.task.status.state) : this.message !== undefined;
  }

  /** Notes that an answer is about to be sent. */
  answering(): void {
    this.#asked = this.task ?? this.#asked;
    this.task = undefined;
    this.#answered = true;
    this.gap = !this.#asked;
  }

  /** Takes one result from the wire. */
  take(result: unknown, route: Pick<AgentRoute, "dialect">, streamed: boolean): void {
    const event = decodeEvent(result, route.dialect === V03_REST);
    if (event.type === "message") {
      if (streamed && event.message.role === "user") return;
      this.message = this.#said = event.message;
      this.#changed();
      return;
    }
    this.message = undefined;
    if (event.type === "task") this.snapshot(event.task, streamed);
    else this.#update(event);
    this.#call.taskId = this.task?.id || this.#call.taskId;
  }

  /** Takes the whole task. */
  snapshot(task: Task, streamed = false): void {
    const stale = isPaused(task.status.state) && this.#isStale(task.status, streamed);
    // Some agents leave the artifacts that they stream out of their snapshots.
    const kept = task.artifacts.length === 0 ? this.#artifacts() : undefined;
    if (kept) task.artifacts = kept;
    if (!streamed || !kept?.length) this.gap = false;
    task.contextId ??= (this.task ?? this.#asked)?.contextId;
    this.task = task;
    const seen = new Set<string>();
    for (const artifact of task.artifacts) {
      if (seen.has(artifact.artifactId)) artifact.artifactId += `#${seen.size}`;
      seen.add(artifact.artifactId);
      this.#tellRest(artifact);
    }
    if (stale) task.status = { state: "working" };
    this.#tellStatus(task);
  }

  /** Takes the message that ended a task's stream as its last word, and as its end where it has no other. */
  endWith(message: Message): void {
    const task = this.task as Task;
    if (!this.settled) task.status = { state: "completed", message };
    else if (!task.status.message) task.history.push(message);
    this.gap = false;
  }

  /** Whether a paused state is from before the answer. */
  #isStale(status: TaskStatus, streamed: boolean): boolean {
    if (!this.#answered) return false;
    const asked = this.#asked?.status;
    const text = textIn(status);
    // A stream may open with the task as it was, and goes on to say what became of it.
    if (streamed && !this.task) return !asked || text === "" || text === textIn(asked);
    if (!status.timestamp || status.timestamp !== asked?.timestamp || text !== textIn(asked)) return false;
    this.#caughtUp ??= performance.now() + CATCH_UP_MS;
    return performance.now() < this.#caughtUp;
  }

  /** The artifacts so far. Those from before a question are copied, since the caller has them too. */
  #artifacts(): Artifact[] {
    return this.task?.artifacts ?? this.#asked?.artifacts.map((one) => ({ ...one, parts: [...one.parts] })) ?? [];
  }

  #update(update: TaskUpdate): void {
    const { taskId: id, contextId } = update;
    this.task ??= { id, status: { state: "working" }, artifacts: this.#artifacts(), history: [] };
    const { task } = this;
    task.id ||= id || (this.#call.taskId ?? "");
    task.contextId ??= contextId ?? this.#asked?.contextId;
    this.#call.scope.touch();
    if (update.type === "status") {
      const { state, message } = update.status;
      if (message) this.#count(message);
      else if (this.#said && isSettled(state)) task.history.push(this.#said);
      if (message?.parts.length && !message.metadata?.[TOOL_ACTIVITY]) this.#said = message;
      applyUpdate(task, update);
      this.#tellStatus(task);
    } else if (!this.gap) {
      const { artifact, append, lastChunk } = update;
      artifact.artifactId ||= (append && task.artifacts.at(-1)?.artifactId) || String(task.artifacts.length);
      this.#count(artifact);
      applyUpdate(task, update);
      this.#tell(artifact, append, lastChunk);
    }
  }

  #count({ parts }: Artifact | Message): void {
    for (const { text, raw, url, data } of parts) {
      this.#bytes += PART_BYTES + (text ?? raw ?? url ?? stringifyJson(data)).length;
    }
    if (this.#bytes <= MAX_STREAM_BYTES) return;
    const message = `The agent streamed more than the limit of ${MAX_STREAM_BYTES / MiB} MiB.`;
    throw new LimitError("limit", message, { outcome: "unknown" });
  }

  #tellStatus({ id, status }: Task): void {
    const told = this.#toldStatus;
    this.#toldStatus = status;
    const text = textIn(status);
    const { message } = status;
    const activity = message?.metadata?.[TOOL_ACTIVITY];
    if (isActivity(activity) && message?.messageId !== told?.message?.messageId) this.#call.emit?.(activity);
    if (told?.state === status.state && text === textIn(told)) {
      if (told.timestamp !== status.timestamp) this.#changed();
      return;
    }
    this.#changed();
    this.#call.emit?.({ type: "status", state: status.state, text, taskId: id });
  }

  /** Tells what a snapshot of an artifact has beyond what was told. */
  #tellRest(artifact: Artifact): void {
    const told = this.#told.get(artifact.artifactId);
    const shown = withoutTraces(artifact.parts);
    const text = textOf(shown, "");
    const others = shown.filter((part) => part.text === undefined);
    if (!told || !text.startsWith(told.text) || others.length < told.others) {
      this.#tell(artifact, false, false);
      return;
    }
    const parts = others.slice(told.others);
    if (text.length > told.text.length) parts.unshift({ text: text.slice(told.text.length) });
    if (parts.length > 0) this.#tell({ ...artifact, parts }, true, false);
  }

  #tell({ artifactId: id, name, parts: all }: Artifact, append: boolean, lastChunk: boolean): void {
    const parts = withoutTraces(all);
    const before = this.#told.get(id);
    const told = (append && before) || { text: "", others: 0 };
    const text = textOf(parts, "");
    // Many agents follow their chunks with the whole text.
    const known = append ? "" : (before?.text ?? "");
    const replace = !text.startsWith(known);
    const news = replace ? text : text.slice(known.length);
    told.text += text;
    for (const part of parts) if (part.text === undefined) told.others++;
    this.#told.set(id, told);
    this.#changed();
    const { emit } = this.#call;
    if (!emit || (parts.length === 0 && all.length > 0 && !replace)) return;
    if (replace) emit({ type: "text", text: news, artifactId: id, replace });
    else if (news) emit({ type: "text", text: news, artifactId: id });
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
