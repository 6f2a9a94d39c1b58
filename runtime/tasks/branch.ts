// A paused task does not hold up its conversation, and the loop can go on only from a conversation's end. So a run
// whose conversation has moved on continues in a copy of it as it stood, which is named after the task.
import type { ConversationStore } from "../conversations/store.js";
import { type ChatMessage, openCalls, toolMessage } from "../loop/messages.js";
import type { RunResult } from "../loop/result.js";
import { conversationKey, type StoredTask } from "../stores/store.js";
import type { Mark } from "./work.js";

const CUT_SHORT = "That request failed part-way. Its calls may have taken effect.";

/** The key of the last run in some messages. */
function lastRun(messages: readonly ChatMessage[]): string | undefined {
  const prompt = messages.findLast((message) => message.role === "user" && message.key !== undefined);
  return prompt?.role === "user" ? prompt.key : undefined;
}

/** Where a run that has just paused in the conversation `id` stands. */
export async function markOf(store: ConversationStore, task: StoredTask, id: string): Promise<Mark> {
  if (id === task.id) return "copy";
  const stored = await store.load(id);
  return { length: stored?.messages.length ?? 0, state: stored?.state };
}

/** The id of the conversation in which a paused run goes on. */
export async function branch(store: ConversationStore, task: StoredTask, mark: Mark): Promise<string> {
  if (mark === "copy") return task.id;
  const id = conversationKey(task);
  const { messages = [] } = (await store.load(id)) ?? {};
  const then = messages.slice(0, mark.length);
  // In the second case the conversation has expired, which the loop reports.
  if (lastRun(messages) === task.id || lastRun(then) !== task.id) return id;
  // This does nothing where a run that was cut off has made the copy.
  await store.save(task.id, { version: 0, append: then, state: mark.state });
  return task.id;
}

/** Waits for a run in a copy, and tells the conversation itself how it ended. */
export async function rejoining(
  store: ConversationStore,
  task: StoredTask,
  prompt: string,
  running: Promise<RunResult>,
): Promise<RunResult> {
  const tell = async (answer: string) => {
    const id = conversationKey(task);
    const { version = 0, messages = [], state } = (await store.load(id)) ?? {};
    const key = `${task.id}:late`;
    if (version === 0 || lastRun(messages) === key) return;
    const append: ChatMessage[] = [
      ...openCalls(messages).map((call) => toolMessage(call, "This call has no result yet.", true)),
      { role: "user", content: `This earlier request has now gone on: ${prompt}`, key },
      { role: "assistant", content: answer },
    ];
    await store.save(id, { version, append, state });
  };
  const result = await running.catch(async (error) => {
    await tell(CUT_SHORT).catch(() => {});
    throw error;
  });
  if (result.status !== "pending") await tell(result.status === "done" ? result.text || "Done." : CUT_SHORT);
  return result;
}
