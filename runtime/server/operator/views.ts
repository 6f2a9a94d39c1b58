// Stored tasks as the operator's API shows them.
import { asObject, asText, defined, isObject, type JsonObject, stringifyJson } from "../../core/json.js";
import type { Secrets } from "../../core/secrets.js";
import { oneLine } from "../../core/text.js";
import type { Part } from "../../protocols/a2a/model.js";
import { dataOf, textOf } from "../../protocols/a2a/parts.js";
import { checkpointOf, skillOf } from "../../tasks/checkpoint.js";
import { changedAt, type StoredTask } from "../../tasks/stores/store.js";
import type { ToolSet } from "../../tools/toolkit/tool-set.js";
import type { Written } from "./api/written.js";
import type { InboxItem, ShownPart, TaskSummary } from "./generated/operator.js";

const PREVIEW_LENGTH = 160;
/** Enough for a long secret that begins in the preview to be found whole. */
const PREVIEW_SOURCE_LENGTH = 8192;

/** One of the API's shapes, without the fields that are `undefined`. */
export const shape = <T extends object>(value: Written<NoInfer<T>>): T => defined(value as T);

/** A time in milliseconds since 1970, as the API writes it. */
export const isoTime = (ms: number): string => new Date(ms).toISOString();

/** A part without a file's content. */
export function shownPart({ text, data, url, filename, mediaType, raw }: Part): ShownPart {
  return shape({
    text,
    data,
    url,
    filename,
    mediaType,
    bytes: raw === undefined ? raw : Buffer.byteLength(raw, "base64"),
  });
}

function previewOf({ history: [request] }: StoredTask, secrets: Secrets): string {
  const parts = request?.parts ?? [];
  const said = textOf(parts) || stringifyJson(dataOf(parts)) || (parts[0]?.filename ?? "");
  return oneLine(secrets.redact(said.slice(0, PREVIEW_SOURCE_LENGTH)), PREVIEW_LENGTH);
}

function waitOf(task: StoredTask): TaskSummary["waitingFor"] {
  if (task.pausedUntil === undefined) return undefined;
  if (checkpointOf(task).outage) return "outage";
  if (task.held) return "approval";
  return task.status.state === "auth-required" ? "auth" : "question";
}

/** A task in a list. */
export function summaryOf(task: StoredTask, secrets: Secrets): TaskSummary {
  return shape<TaskSummary>({
    id: task.id,
    contextId: task.contextId,
    state: task.status.state,
    caller: task.caller?.id,
    skill: skillOf(task),
    createdAt: task.createdAt === undefined ? undefined : isoTime(task.createdAt),
    updatedAt: isoTime(changedAt(task)),
    waitingFor: waitOf(task),
    preview: previewOf(task, secrets),
  });
}

const objectOnly = (value: unknown): JsonObject | undefined => (isObject(value) ? value : undefined);

/** An approval or a question as the operator is shown it. */
export function redactedItem<Item extends Pick<InboxItem, "prompt" | "args" | "data">>(
  item: Item,
  secrets: Secrets,
): Item {
  const { prompt, args, data } = item;
  return { ...item, ...secrets.redactData({ prompt, args, data }) };
}

/** What a task waits for, not yet redacted. `toolkit` has the schemas that an earlier version did not store. */
export function itemsOf(task: StoredTask, toolkit: ToolSet): InboxItem[] {
  const { question } = checkpointOf(task);
  const wait = waitOf(task);
  if (!question || wait === undefined || wait === "outage") return [];
  const { id: taskId, caller, skill, updatedAt: since, preview } = summaryOf(task, toolkit.secrets);
  const about = { taskId, caller, skill, preview, since, expiresAt: isoTime(task.pausedUntil as number) };
  if ("pending" in question) {
    return question.pending.map(({ id, kind, prompt, tool, args, schema, data, url }) => {
      const inputSchema = objectOnly(question.inputSchemas?.[id] ?? toolkit.get(tool)?.inputSchema);
      return shape({ id, ...about, kind, prompt, tool, args, inputSchema, schema: objectOnly(schema), data, url });
    });
  }
  const { messageId: id = taskId, parts = [], metadata } = task.status.message ?? {};
  const { schema, url } = asObject(metadata);
  const asked = { prompt: textOf(parts), data: dataOf(parts), schema: objectOnly(schema), url: asText(url) };
  return [shape({ id, ...about, kind: wait, ...asked })];
}
