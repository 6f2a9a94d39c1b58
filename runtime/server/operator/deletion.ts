// Deletes a task, a conversation or a caller's data. Tasks go last, so a deletion that fails can be asked for again.
import { setTimeout as sleep } from "node:timers/promises";
import type { Conversation } from "../../loop/conversations/store.js";
import { isFinal } from "../../protocols/a2a/model.js";
import { checkpointOf } from "../../tasks/checkpoint.js";
import { TaskError } from "../../tasks/errors.js";
import type { Backend } from "../../tasks/stores/backend.js";
import { allIds } from "../../tasks/stores/search.js";
import { conversationKey, isRunnable, ownedKey, ownerOf, revise, type StoredTask } from "../../tasks/stores/store.js";
import type { TaskTransitions } from "../../tasks/transitions.js";
import { keyOf } from "../../tasks/turns.js";
import { erased, erasedState, isBlank } from "./erase.js";
import type { DeleteTasksInput, Deletion, ListDeletionsInput } from "./generated/operator.js";
import { findTask, PAGE_SIZE } from "./reading.js";
import { isoTime, shape } from "./views.js";

/** How long a deletion waits for the other tasks of a conversation to leave it. */
const PATIENCE_MS = 5000;
const RETRY_MS = 50;
const AT_ONCE = 16;

const digestOf = (caller: string) => process.getBuiltinModule("node:crypto").hash("sha256", caller);

/** The ids of a caller's tasks, or of those in one of its conversations, newest first. */
const idsOf = (backend: Backend, owner: string, contextId?: string) =>
  allIds((page) => backend.list(owner, { ...page, contextId }));

async function forEach(ids: string[], work: (id: string) => Promise<unknown>): Promise<void> {
  for (let at = 0; at < ids.length; at += AT_ONCE) await Promise.all(ids.slice(at, at + AT_ONCE).map(work));
}

async function whenFree(attempt: () => Promise<boolean>): Promise<void> {
  for (let tries = PATIENCE_MS / RETRY_MS; !(await attempt()); tries--) {
    const busy =
      "Another task of the conversation is under way. Try again once it has ended, or delete the conversation.";
    if (tries === 0) throw new TaskError("UNSUPPORTED_OPERATION", busy);
    await sleep(RETRY_MS);
  }
}

/** Cancels a task unless it has ended, and gives the key of its conversation. */
async function stop(transitions: TaskTransitions, id: string, by: string): Promise<string | undefined> {
  for (;;) {
    const task = await transitions.backend.get(id);
    if (!task) return undefined;
    if (isFinal(task.status.state) || (await transitions.cancel(task, { by }))) return conversationKey(task);
  }
}

/** Deletes a task that was stopped. Someone may have retried it since. */
async function remove(transitions: TaskTransitions, id: string, by: string): Promise<void> {
  while (!(await transitions.backend.admin.delete(id))) await stop(transitions, id, by);
}

/** Erases `task` from its conversation, or from the fork `id` of that. */
function eraseFrom({ admin }: Backend, id: string, task: StoredTask): Promise<void> {
  return whenFree(async () => {
    const stored = await admin.loadConversation(id);
    const next = stored && erased(stored, task.id);
    if (!next || next === stored) return true;
    return admin.replaceConversation(conversationKey(task), id, id === task.id || isBlank(next) ? undefined : next);
  });
}

/** Erases the task `erasedId` from what a task that has paused, and has yet to run again, holds of their conversation. */
async function eraseFromPause(backend: Backend, id: string, erasedId: string): Promise<void> {
  for (;;) {
    const task = await backend.get(id);
    const work = task && checkpointOf(task);
    if (!task || (isRunnable(task) && task.starts) || work?.question?.by !== "loop") return;
    const { mark, carried } = work.question;
    const question = {
      ...work.question,
      mark: mark === "copy" ? mark : { ...mark, state: erasedState(mark.state, erasedId) },
      carried: carried && erased(carried, erasedId),
    };
    const next = Object.assign(revise(task), { work: { ...work, question } });
    if (await backend.replace(next, [], () => {})) return;
  }
}

/** The ids of the tasks that have been in a conversation, whose forks may have outlived them. */
const runsIn = (conversation: Conversation | undefined) =>
  conversation?.messages.flatMap((message) => keyOf(message) ?? []) ?? [];

/** Deletes a conversation, and the forks of all tasks that have been in it. Says whether it was there. */
async function removeConversation({ admin }: Backend, key: string): Promise<boolean> {
  const conversation = await admin.loadConversation(key);
  if (!conversation) return false;
  for (const id of [...runsIn(conversation), key]) await whenFree(() => admin.replaceConversation(key, id, undefined));
  return true;
}

async function record(backend: Backend, by: string, owner: string, facts: Pick<Deletion, "kind" | "taskId" | "tasks">) {
  const partial = (facts.kind !== "task" && !backend.admin.listsAll) || undefined;
  const callerDigest = owner ? digestOf(owner) : undefined;
  const deletion = shape<Deletion>({ at: isoTime(Date.now()), by, ...facts, callerDigest, partial });
  await backend.admin.appendLog("deletions", deletion);
  return deletion;
}

/** Deletes one task. The other tasks of its conversation stay, and go on. */
export async function deleteTask(transitions: TaskTransitions, id: string, by: string): Promise<Deletion> {
  const { backend } = transitions;
  const task = await findTask(backend, id);
  await stop(transitions, id, by);
  const others = (await idsOf(backend, ownerOf(task), task.contextId)).filter((other) => other !== id);
  const key = conversationKey(task);
  const forks = new Set([id, ...others, ...runsIn(await backend.admin.loadConversation(key))]);
  const eraseFromPauses = () => forEach(others, (other) => eraseFromPause(backend, other, id));
  // Before and after, since a task that goes on meanwhile makes a fork of what it holds, and one that pauses takes a copy.
  await eraseFromPauses();
  for (const conversation of [key, ...forks]) await eraseFrom(backend, conversation, task);
  await eraseFromPauses();
  await remove(transitions, id, by);
  return record(backend, by, ownerOf(task), { kind: "task", taskId: id, tasks: 1 });
}

/** Deletes a conversation with its tasks, or all that a caller has. */
export async function deleteTasks(
  transitions: TaskTransitions,
  { caller, contextId }: DeleteTasksInput,
  by: string,
): Promise<Deletion> {
  if ((caller ?? contextId) === undefined) throw new TaskError("INVALID_PARAMS", 'Name a "caller" or a "contextId".');
  const { backend } = transitions;
  const owner = caller ?? "";
  const ids = await idsOf(backend, owner, contextId);
  const keys = new Map<string, string | undefined>();
  // Newest first, so that no queued task starts in the place of one that is canceled.
  await forEach(ids, async (id) => keys.set(id, await stop(transitions, id, by)));
  let found = ids.length;
  const conversations = contextId === undefined ? new Set(keys.values()) : [ownedKey(owner, contextId)];
  await forEach(
    [...conversations].filter((key) => key !== undefined),
    async (key) => {
      if (await removeConversation(backend, key)) found++;
    },
  );
  await forEach(ids, async (id) => {
    // A fork may have outlived its conversation.
    const hasFork = await backend.admin.loadConversation(id);
    if (hasFork) await whenFree(() => backend.admin.replaceConversation(keys.get(id) ?? "", id, undefined));
    await remove(transitions, id, by);
  });
  if (contextId === undefined) found += await backend.admin.deleteConversations(owner);
  if (found === 0) {
    let hint = caller === undefined ? ' Where callers sign in, name the "caller" too.' : "";
    if (!backend.admin.listsAll) hint += " The store has no list(), so only tasks since the server's start are known.";
    throw new TaskError("TASK_NOT_FOUND", `Nothing of that ${contextId ? "conversation" : "caller"} was found.${hint}`);
  }
  return record(backend, by, owner, { kind: contextId === undefined ? "caller" : "conversation", tasks: ids.length });
}

/** The latest deletions, newest first. */
export async function listDeletions({ admin }: Backend, { caller, limit = PAGE_SIZE }: ListDeletionsInput) {
  const digest = caller === undefined ? undefined : digestOf(caller);
  const all = (await admin.readLog("deletions")) as Deletion[];
  return { deletions: all.filter(({ callerDigest }) => !digest || callerDigest === digest).slice(0, limit) };
}
