// Takes one task's content out of a conversation that others share. Each message keeps its place, since paused tasks
// and the loop's state refer to places.
import { asObject, defined } from "../../core/json.js";
import { isJournalMessage } from "../../loop/journal.js";
import type { ChatMessage } from "../../loop/messages.js";
import type { ConversationSnapshot } from "../../tasks/checkpoint.js";
import { lateKey } from "../../tasks/conversation-fork.js";
import { keyOf } from "../../tasks/turns.js";

const KEY = "deleted";
const content = "[deleted]";

function blank(message: ChatMessage): ChatMessage {
  if (isJournalMessage(message)) return { ...message, content: "[]" };
  if (message.role === "user") return defined({ role: "user", content, key: KEY, rewindTo: message.rewindTo });
  if (message.role === "tool") {
    return { role: "tool", toolCallId: message.toolCallId, name: message.name, content, isError: false };
  }
  const toolCalls = message.toolCalls?.map(({ id, name }) => ({ id, name, arguments: "{}" }));
  return defined({ role: "assistant", content, toolCalls });
}

/** The loop's state without its summary of the conversation, and without the open calls of the task `id`. */
export function erasedState(stored: unknown, id: string): unknown {
  const { context: _, ...state } = asObject(stored);
  return state.key === id ? { ...state, key: KEY, calls: [] } : state;
}

/** `conversation` without the task `id`. Gives the same object where it has nothing of that task. */
export function erased<T extends ConversationSnapshot>(conversation: T, id: string): T {
  let isOwn = false;
  const messages = conversation.messages.map((message) => {
    const key = keyOf(message);
    if (key !== undefined) isOwn = key === id || key === lateKey(id);
    return isOwn ? blank(message) : message;
  });
  if (messages.every((message, at) => message === conversation.messages[at])) return conversation;
  return { ...conversation, messages, state: erasedState(conversation.state, id) };
}

/** Whether all that a conversation had has been erased. */
export const isBlank = ({ messages }: ConversationSnapshot) =>
  messages.every((message) => message.role !== "user" || message.key === KEY);
