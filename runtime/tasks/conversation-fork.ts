// A paused task does not hold up its conversation, and the loop can go on only from a conversation's end. So a run
// whose conversation has moved on continues in a fork: a copy of it as it stood, which has the task's id.
import type { ConversationStore } from "../loop/conversations/store.js";
import { type ChatMessage, openCalls, toolMessage } from "../loop/messages.js";
import type { RunResult } from "../loop/result.js";
import type { ConversationPosition, ConversationSnapshot } from "./checkpoint.js";
import { conversationKey, type StoredTask } from "./stores/store.js";

type PausePoint = { mark: ConversationPosition; carried?: ConversationSnapshot | undefined };

const CUT_SHORT = "That request failed part-way. Its calls may have taken effect.";

/** The key of what a conversation is told of a task that has ended in a fork. */
export const lateKey = (id: string) => `${id}:late`;

/** The key of the last run in some messages. */
export function lastRun(messages: readonly ChatMessage[]): string | undefined {
  const prompt = messages.findLast((message) => message.role === "user" && message.key !== undefined);
  return prompt?.role === "user" ? prompt.key : undefined;
}

/** Where a run that has just paused in the conversation `id` stands. */
export async function pausePointOf(
  store: ConversationStore,
  task: StoredTask,
  id: string,
  withSnapshot = false,
): Promise<PausePoint> {
  const { messages = [], state } = (await store.load(id)) ?? {};
  const mark = id === task.id ? "copy" : { length: messages.length, state };
  return { mark, carried: withSnapshot ? { messages: [...messages], state } : undefined };
}

/** The id of the conversation in which a paused run goes on. */
export async function conversationToResume(
  store: ConversationStore,
  task: StoredTask,
  { mark, carried }: PausePoint,
): Promise<string> {
  const id = mark === "copy" ? task.id : conversationKey(task);
  // This does nothing where the conversation is there, such as a copy that a run made before it was cut off.
  const restore = (to: string, { messages, state }: ConversationSnapshot) =>
    store.save(to, { version: 0, append: messages, state });
  if (carried) await restore(id, carried);
  if (mark === "copy") return id;
  const { messages = [] } = (await store.load(id)) ?? {};
  const atPause = carried ?? { messages: messages.slice(0, mark.length), state: mark.state };
  if (lastRun(messages) === task.id) return id;
  // The conversation has expired, which the loop reports.
  if (lastRun(atPause.messages) !== task.id) return id;
  await restore(task.id, atPause);
  return task.id;
}

/** Tells the conversation itself how a run in a fork ended: with `result`, or with none where it threw. */
export async function mergeFork(
  store: ConversationStore,
  task: StoredTask,
  prompt: string,
  result?: RunResult,
): Promise<void> {
  const id = conversationKey(task);
  const { version = 0, messages = [], state } = (await store.load(id)) ?? {};
  const key = lateKey(task.id);
  if (version === 0 || lastRun(messages) === key) return;
  const append: ChatMessage[] = [
    ...openCalls(messages).map((call) => toolMessage(call, "This call has no result yet.", true)),
    { role: "user", content: `This earlier request has now gone on: ${prompt}`, key },
    { role: "assistant", content: result?.status === "done" ? result.text || "Done." : CUT_SHORT },
  ];
  await store.save(id, { version, append, state });
}
