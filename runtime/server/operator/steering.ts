// The operations that move a task on: cancel, retry and answer. Each is stored with the change that it makes, and is
// tried again from a fresh read if someone else changed the task first.
import { oneLine } from "../../core/text.js";
import { traceContext } from "../../core/trace.js";
import type { Message } from "../../protocols/a2a/model.js";
import { checkpointOf } from "../../tasks/checkpoint.js";
import { TaskError } from "../../tasks/errors.js";
import type { StoredTask } from "../../tasks/stores/store.js";
import { trailOf } from "../../tasks/trail.js";
import type { TaskTransitions } from "../../tasks/transitions.js";
import type { ToolSet } from "../../tools/toolkit/tool-set.js";
import { checkedAnswer, invalid } from "./answers.js";
import type { AnswerTaskInput, CancelTaskInput, RetryTaskInput } from "./generated/operator.js";
import { findTask, retryRisk, storedTurns } from "./reading.js";
import { isoTime, itemsOf } from "./views.js";

const DONE = { approve: "approved", deny: "denied", answer: "answered", cancel: "canceled", retry: "retried" };

const conflict = (message: string) => new TaskError("UNSUPPORTED_OPERATION", message);

async function change(
  { backend }: TaskTransitions,
  id: string,
  attempt: (task: StoredTask) => Promise<StoredTask | undefined>,
): Promise<StoredTask> {
  for (;;) {
    const next = await attempt(await findTask(backend, id));
    if (next) return next;
  }
}

/** Cancels a task of any caller. */
export function cancelTask(transitions: TaskTransitions, { id, body }: CancelTaskInput, by: string) {
  return change(transitions, id, (task) => transitions.cancel(task, { by, reason: body?.reason }));
}

/** Queues a failed task again. */
export function retryTask(transitions: TaskTransitions, { id, body = {} }: RetryTaskInput, by: string) {
  return change(transitions, id, async (task) => {
    const { state } = task.status;
    if (state !== "failed") throw conflict(`The task is ${state}, and only a failed one can be retried.`);
    const risk = body.force ? undefined : retryRisk(task, await storedTurns(transitions.backend, task));
    if (risk) throw conflict(`A retry may repeat what the task has done. ${risk} To retry it anyway, force it.`);
    return transitions.retry(task, { by, reason: body.reason });
  });
}

/** Why a task does not wait for the item `id`. */
function notWaiting(task: StoredTask, id: string): TaskError {
  const earlier = trailOf(task)
    .filter((entry) => entry.type === "action")
    .findLast(({ item, action }) => item === id || action === "cancel");
  if (earlier) return conflict(`It was already ${DONE[earlier.action]} by ${earlier.by} at ${isoTime(earlier.at)}.`);
  return conflict(`The task is ${task.status.state}, and does not wait for "${oneLine(id, 100)}".`);
}

/** The message in which the operator gives a task's input, or picks its skill, in its caller's place. */
function messageWith({ id: taskId, contextId }: StoredTask, answer: unknown): Message {
  const part = typeof answer === "string" ? { text: answer } : { data: answer };
  return { messageId: crypto.randomUUID(), role: "user", parts: [part], contextId, taskId };
}

/** Approves, denies or answers items of one task. */
export function answerTask(transitions: TaskTransitions, toolkit: ToolSet, { id, body }: AnswerTaskInput, by: string) {
  return change(transitions, id, async (task) => {
    const items = itemsOf(task, toolkit);
    const answers: Record<string, unknown> = {};
    for (const given of body.answers) {
      const item = items.find((open) => open.id === given.id);
      if (!item) throw notWaiting(task, given.id);
      if (Object.hasOwn(answers, item.id)) throw invalid(`"${item.id}" is answered twice.`);
      answers[item.id] = await checkedAnswer(item, given, toolkit.secrets);
    }
    const trace = traceContext();
    const [answer] = Object.values(answers);
    const asker = checkpointOf(task).question?.by;
    if (asker === "routing" || asker === "input") {
      return transitions.reopen(task, { trace }, { by, message: messageWith(task, answer) });
    }
    return transitions.reopen(task, { trace, answers: asker === "code" ? { answer } : answers }, { by });
  });
}
