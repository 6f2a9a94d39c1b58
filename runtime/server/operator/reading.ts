// The operations that only read tasks.
import { asText } from "../../core/json.js";
import { weigh } from "../../core/memory.js";
import { textOf } from "../../protocols/a2a/parts.js";
import { TaskError } from "../../tasks/errors.js";
import { MAX_PAGE_BYTES, readToken, tokenAfter } from "../../tasks/list.js";
import type { RetryPoint } from "../../tasks/retry.js";
import type { Backend } from "../../tasks/stores/backend.js";
import { totalOf, type Wait } from "../../tasks/stores/search.js";
import type { ListPlace, StoredTask } from "../../tasks/stores/store.js";
import { trailOf } from "../../tasks/trail.js";
import { publicTask } from "../../tasks/transitions.js";
import { type TimedMessage, turnsOf } from "../../tasks/turns.js";
import type { ToolSet } from "../../tools/toolkit/tool-set.js";
import type { GetInboxInput, Inbox, ListTasksInput, TaskDetail, TaskFailure, TaskList } from "./generated/operator.js";
import { timelineOf, usageOfTurns } from "./timeline.js";
import { itemsOf, redactedItem, shape, shownPart, summaryOf } from "./views.js";

/** The default size of a page. */
export const PAGE_SIZE = 50;

/** A task of any caller. Where it was deleted, the refusal says by whom. */
export async function findTask(backend: Backend, id: string): Promise<StoredTask> {
  const task = await backend.get(id);
  if (task) return task;
  const deletion = (await backend.admin.readLog("deletions")).find(({ taskId }) => taskId === id);
  const fate = deletion
    ? `The task was deleted by ${asText(deletion.by)} at ${asText(deletion.at)}.`
    : "Task not found.";
  throw new TaskError("TASK_NOT_FOUND", fate);
}

/** Shows the tasks at up to `limit` places. They are read one at a time, so that only what is shown of each is held. */
async function readPage<T>(backend: Backend, places: ListPlace[], limit: number, show: (task: StoredTask) => T[]) {
  const shown: T[] = [];
  let taken = 0;
  for (let bytes = 0; taken < Math.min(limit, places.length) && bytes < MAX_PAGE_BYTES; taken++) {
    const task = await backend.get((places[taken] as ListPlace).id);
    const added = task ? show(task) : [];
    bytes += weigh(added);
    shown.push(...added);
  }
  return { shown, nextCursor: taken < places.length ? tokenAfter(places[taken - 1] as ListPlace) : undefined };
}

function readTime(text: string | undefined, name: string): number | undefined {
  if (text === undefined) return undefined;
  const time = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text) : Number.NaN;
  if (!Number.isNaN(time)) return time;
  throw new TaskError("INVALID_PARAMS", `"${name}" must be a time, such as 2030-01-31T12:00:00Z.`);
}

/** One page of the tasks of all callers. */
export async function listTasks(backend: Backend, { secrets }: ToolSet, query: ListTasksInput): Promise<TaskList> {
  const { caller, contextId, skill, limit = PAGE_SIZE } = query;
  const states = query.state?.length ? query.state : undefined;
  const { places, counts } = await backend.admin.search({
    owner: caller ?? (contextId === undefined ? undefined : ""),
    contextId,
    skill,
    states,
    after: readTime(query.after, "after"),
    before: readTime(query.before, "before"),
    cursor: query.cursor ? readToken(query.cursor) : undefined,
    limit: limit + 1,
  });
  const { shown: tasks, nextCursor } = await readPage(backend, places, limit, (task) => [summaryOf(task, secrets)]);
  return shape<TaskList>({ tasks, total: totalOf(counts, states), counts, nextCursor });
}

const shownItems = (task: StoredTask, toolkit: ToolSet) =>
  itemsOf(task, toolkit).map((item) => redactedItem(item, toolkit.secrets));

/** One page of what tasks wait for. */
export async function readInbox(backend: Backend, toolkit: ToolSet, query: GetInboxInput): Promise<Inbox> {
  const { kind, cursor, limit = PAGE_SIZE } = query;
  const kinds: Wait[] = kind ? [kind] : ["approval", "question"];
  const { places, total } = await backend.admin.waiting(kinds, cursor ? readToken(cursor) : undefined, limit + 1);
  const { shown: items, nextCursor } = await readPage(backend, places, limit, (task) => shownItems(task, toolkit));
  return shape<Inbox>({ items, total, nextCursor });
}

/** A task's turns, wherever they are stored. */
export const storedTurns = ({ admin }: Backend, task: StoredTask) => turnsOf(task, (id) => admin.loadConversation(id));

/** Why a retry of a failed task that has these `turns` may do harm, if it may. */
export function retryRisk(task: StoredTask, turns: readonly TimedMessage[]): string | undefined {
  const point = task.retry as RetryPoint | undefined;
  if (!point) return "An earlier version stored it, without its caller's claims or the place where it stopped.";
  if (point.unsafe) return "Its outcome is unknown, and its code is not idempotent.";
  return turns.length < point.turns ? "Its conversation is gone, so it would start from the beginning." : undefined;
}

function failureOf(task: StoredTask): TaskFailure {
  const stored = trailOf(task).findLast((entry) => entry.type === "failure")?.error;
  return shape<TaskFailure>(stored ?? { message: textOf(task.status.message?.parts) });
}

/** One task, with its timeline. */
export async function readTask(backend: Backend, toolkit: ToolSet, id: string): Promise<TaskDetail> {
  const task = await findTask(backend, id);
  const turns = await storedTurns(backend, task);
  const { secrets } = toolkit;
  const hasFailed = task.status.state === "failed";
  return shape<TaskDetail>({
    ...summaryOf(task, secrets),
    pending: shownItems(task, toolkit),
    timeline: secrets.redactData(timelineOf(task, turns)),
    artifacts: publicTask(task).artifacts.map(({ artifactId, name, parts }) =>
      shape({ artifactId, name, parts: secrets.redactData(parts.map(shownPart)) }),
    ),
    usage: usageOfTurns(turns),
    error: hasFailed ? secrets.redactData(failureOf(task)) : undefined,
    retry: hasFailed ? (retryRisk(task, turns) ? "unsafe" : "safe") : undefined,
  });
}
