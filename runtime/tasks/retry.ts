// What a failed task keeps so that an operator can retry it, and how its loop then goes on.
import { asObject, defined } from "../core/json.js";
import type { Caller } from "../core/tool.js";
import type { ConversationStore } from "../loop/conversations/store.js";
import type { ChatMessage } from "../loop/messages.js";
import { currentMessages, newState } from "../loop/transcript.js";
import type { TaskCheckpoint, TaskOutcome } from "./checkpoint.js";
import { lastRun } from "./conversation-fork.js";
import { conversationKey, type StoredTask } from "./stores/store.js";
import { rangeOf } from "./turns.js";

/** The `retry` of a failed task. */
export interface RetryPoint {
  /** With its claims, as a retry must be held to what that caller may do. */
  caller?: Caller | undefined;
  work: TaskCheckpoint;
  /** It failed while it waited for the answer to `work.question`. */
  unanswered?: boolean | undefined;
  /** To run it again may repeat something that took effect. */
  unsafe?: boolean | undefined;
  /** How many messages its loop had stored. With fewer to go on from, finished calls would be made again. */
  turns: number;
}

const NO_ANSWER: ChatMessage = { role: "user", content: "That turn did not end in an answer. Try again." };

/** Where `task` stands as it fails. */
export function retryPointOf(task: StoredTask, checkpoint: TaskCheckpoint, outcome: TaskOutcome): RetryPoint {
  const { skill, inputAt, question, answers } = checkpoint;
  const unanswered = task.pausedUntil !== undefined;
  // The loop has its own answers in its conversation, and any other open question is asked anew by the next run.
  const isKept = question?.by === "code" || (question?.by === "approval" && !unanswered);
  return defined({
    caller: task.caller,
    work: isKept ? { skill, inputAt, question, answers } : { skill, inputAt },
    unanswered: (isKept && unanswered) || undefined,
    unsafe: outcome.unsafe || undefined,
    turns: Math.max(outcome.turns?.length ?? 0, question?.by === "loop" ? 1 : 0),
  });
}

/** What makes a model take another turn after `messages`. */
function nudge(messages: readonly ChatMessage[]): ChatMessage[] {
  const last = messages.at(-1);
  return last?.role === "assistant" && !last.toolCalls?.length ? [NO_ANSWER] : [];
}

/** Readies a retried task's run to go on, with its limits renewed. Gives the id of the conversation that has it. */
export async function conversationToRetry(store: ConversationStore, task: StoredTask): Promise<string> {
  const fork = await store.load(task.id);
  const id = fork ? task.id : conversationKey(task);
  const { version = 0, messages = [], state: stored } = fork ?? (await store.load(id)) ?? {};
  const state = asObject(stored);
  if (state.key === task.id && lastRun(messages) === task.id) {
    const renewed = defined({ ...state, ...newState(Number(state.start), task.id), end: undefined });
    if (state.end !== "done") await store.save(id, { version, append: nudge(messages), state: renewed });
    return id;
  }
  // The conversation has moved on or is gone, so the run goes on in a fork.
  const [start, end] = rangeOf(messages, task.id);
  const past = end > 0 ? messages.slice(0, end) : (task.turns ?? []);
  if (past.length === 0) return id;
  const place = end > 0 ? currentMessages(messages.slice(0, start + 1)).length - 1 : 0;
  const forked = { ...newState(place, task.id), calls: [] };
  await store.save(task.id, { version: 0, append: [...past, ...nudge(past)], state: forked });
  return task.id;
}
