// A request is decided on a summary of each of its chat's tasks. Those of ended tasks are cached, so that a message
// does not read the whole chat from the store.

import { stringifyJson } from "../../core/json.js";
import { MiB } from "../../core/limits.js";
import { LruMap } from "../../core/lru-map.js";
import { weigh } from "../../core/memory.js";
import { isFinal, type Part, type Task, type TaskStatus } from "../../protocols/a2a/model.js";
import { textOf } from "../../protocols/a2a/parts.js";
import { approvalsAsked, type ChatPlace, entriesOf, placeOf } from "../../tasks/chat/log.js";
import { changedAt, type ListPlace } from "../../tasks/stores/store.js";
import { repliesOf } from "./replies.js";

/** What is needed of a task to decide a request. It holds nothing that was said. */
export interface TaskSummary extends ChatPlace, ListPlace {
  state: TaskStatus["state"];
  /** The id of its status message. */
  questionId: string | undefined;
  prompts: { id: string; digest: string }[];
  /** Every approval that the user has been asked for. */
  approvals: string[];
  /** Those that it waits for. */
  asking: string[];
}

const ended = new LruMap<string, TaskSummary>({ maxBytes: 8 * MiB });

/** Tells an edited message from one that is sent again. A client that got it from us may name its files otherwise. */
export function digestOf(parts: Part[]): string {
  const others = parts.filter(({ text }) => text === undefined).map(({ raw, url, data }) => raw ?? url ?? data);
  return process.getBuiltinModule("node:crypto").hash("sha256", stringifyJson([textOf(parts), others]));
}

/** Summarises a task, and caches that if the task has ended. */
export function summarise(task: Task): TaskSummary {
  const { state, message } = task.status;
  const at = changedAt(task);
  // A caller may send to the same conversation over A2A.
  const { order = at, replaces = [] } = placeOf(task) ?? {};
  const summary = {
    id: task.id,
    at,
    order,
    replaces,
    state,
    questionId: message?.messageId,
    prompts: repliesOf(task).map(({ prompt }) => ({ id: prompt.id, digest: digestOf(prompt.parts) })),
    approvals: entriesOf(task).flatMap((entry) => (entry.type === "approval" ? entry.id : [])),
    asking: approvalsAsked(message),
  };
  // A string that was cut from a request or a stored task can keep all of that text in memory. A copy does not.
  if (isFinal(state)) ended.set(task.id, structuredClone(summary), weigh(summary));
  return summary;
}

/** The cached summary of a listed task, unless the task has changed since, as it does when it is retried. */
export function cachedSummary({ id, at }: ListPlace): TaskSummary | undefined {
  const summary = ended.get(id);
  return summary?.at === at ? summary : undefined;
}
