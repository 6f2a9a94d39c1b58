import { ConfigError, LimitError } from "../core/errors.js";
import { isDeeperThan, jsonForm, stringifyJson } from "../core/json.js";
import { MAX_DEPTH, MAX_REPLY_BYTES, MiB } from "../core/limits.js";
import { checkOptions, type OptionTable } from "../core/options.js";
import type { Artifact, Part, TaskUpdate } from "../protocols/a2a/model.js";
import { filePart } from "../protocols/a2a/parts.js";
import { CHAT_LOG } from "./chat/log.js";
import { statusUpdate } from "./checkpoint.js";
import type { ArtifactOptions, Content } from "./context.js";
import type { StoredTask } from "./stores/store.js";

/** The id of the artifact that holds a task's answer. */
export const ANSWER = "answer";
const CONTENT: OptionTable<Exclude<Content, string>> = { text: "any", data: "any", files: "list", parts: "list" };

/** A copy of a value that every store can keep. Throws where there is none. */
export function plain(value: unknown): unknown {
  const json = jsonForm(value);
  if (!isDeeperThan(json, MAX_DEPTH)) return json;
  throw new LimitError("limit", `A task's data may be nested ${MAX_DEPTH} levels deep.`);
}

/** Content as parts that are plain JSON, and that share nothing with it. */
export function toParts(content: Content): Part[] {
  if (typeof content === "string") return [{ text: content }];
  checkOptions(content, CONTENT, "a task's content");
  const { text, data, files = [], parts: given = [] } = content;
  const parts: Part[] = text === undefined ? [] : [{ text: String(text) }];
  if (data !== undefined) parts.push({ data: plain(data) });
  for (const file of files) parts.push(filePart(file));
  for (const part of given) parts.push(plain(part) as Part);
  if (parts.length === 0) throw new ConfigError("usage", "A task's content needs text, data, files or parts.");
  return parts;
}

function sizeOf(parts: Part[]): number {
  let size = 0;
  for (const part of parts) size += (part.text ?? part.raw ?? stringifyJson(part)).length;
  return size;
}

/** What one run adds to its task. */
export class TaskWriter {
  /** Is told before content is sent under an id that the sender chose. */
  onNamedArtifact: ((artifact: Artifact, append: boolean) => void) | undefined;
  readonly #task: StoredTask;
  readonly #publish: (update: TaskUpdate) => void;
  /** The size of each artifact. */
  readonly #sizes = new Map<string, number>();
  #size = 0;
  #numbered = 0;
  /** The answer's text, while it is being streamed. */
  #written: string | undefined;
  #closed = false;

  constructor(task: StoredTask, publish: (update: TaskUpdate) => void) {
    this.#task = task;
    this.#publish = publish;
    for (const { artifactId, parts } of task.artifacts) this.#measure(artifactId, parts, false);
  }

  status(parts: Part[], metadata?: Record<string, unknown>): void {
    if (!this.#closed) this.#publish(statusUpdate(this.#task, { state: "working", parts, metadata }));
  }

  artifact(parts: Part[], { id, name, description, metadata, append, lastChunk }: ArtifactOptions): string {
    // Numbered ids are the same on a second run, which then replaces what a run that was cut off had sent.
    const artifactId = id ?? `artifact-${this.#task.history.length}-${++this.#numbered}`;
    const artifact: Artifact = { artifactId, parts };
    if (name !== undefined) artifact.name = name;
    if (description !== undefined) artifact.description = description;
    if (metadata !== undefined) artifact.metadata = plain(metadata) as Artifact["metadata"];
    if (id !== undefined) this.onNamedArtifact?.(artifact, append === true);
    this.#send(artifact, append === true && this.#sizes.has(artifactId), lastChunk ?? (id === undefined && !append));
    return artifactId;
  }

  /** Streams more of the answer. */
  write(text: string): void {
    if (text === "") return;
    this.#send({ artifactId: ANSWER, parts: [{ text }] }, Boolean(this.#written), false);
    this.#written = (this.#written ?? "") + text;
  }

  /** Takes back what was written, which has turned out not to be the answer. */
  retract(): void {
    if (this.#written) this.#send({ artifactId: ANSWER, parts: [{ text: "" }] }, false, false);
    this.#written = undefined;
  }

  /** Ends the answer: with `parts`, else with what was written. Text that was streamed is not sent again. */
  answer(parts: Part[] | undefined): void {
    const streamed =
      this.#written !== undefined && (!parts || (parts.length === 1 && parts[0]?.text === this.#written));
    if (streamed) this.#send({ artifactId: ANSWER, parts: [{ text: "" }] }, true, true);
    else if (parts) this.#send({ artifactId: ANSWER, parts }, false, true);
  }

  /** Ignores whatever code that has outlived its run still sends. */
  close(): void {
    this.#closed = true;
  }

  #send(artifact: Artifact, append: boolean, lastChunk: boolean): void {
    if (this.#closed) return;
    this.#measure(artifact.artifactId, artifact.parts, append);
    const { id: taskId, contextId } = this.#task;
    this.#publish({ type: "artifact", taskId, contextId, artifact, append, lastChunk });
  }

  #measure(id: string, parts: Part[], append: boolean): void {
    const before = this.#sizes.get(id) ?? 0;
    const after = sizeOf(parts) + (append ? before : 0);
    if (this.#size + after - before > MAX_REPLY_BYTES) {
      const advice = "Give a large file as a URL.";
      throw new LimitError("limit", `A task's artifacts may hold ${MAX_REPLY_BYTES / MiB} MiB. ${advice}`);
    }
    this.#size += after - before;
    this.#sizes.set(id, after);
  }
}

/** Data as an answer. A caller that sent only text may be able to read only text, and gets it in both forms. */
export function dataParts(task: StoredTask, data: unknown): Part[] {
  if (task.history[0]?.parts.some((part) => part.data !== undefined) && typeof data !== "string") return [{ data }];
  return [{ text: typeof data === "string" ? data : stringifyJson(data) }, { data }];
}

/** Whether an artifact is shown to callers, as a chat's log and an answer that was taken back are not. */
export function isPublic({ artifactId, parts }: Artifact): boolean {
  return artifactId === ANSWER ? !(parts.length === 1 && parts[0]?.text === "") : artifactId !== CHAT_LOG;
}
