// A task's own turns in its conversation: how they are timed and found.
import { asObject, asText, defined } from "../core/json.js";
import type { Usage } from "../core/usage.js";
import type { ConversationChange, ConversationStore } from "../loop/conversations/store.js";
import { isJournalMessage } from "../loop/journal.js";
import type { ChatMessage } from "../loop/messages.js";
import { usageOf } from "../loop/usage.js";
import { checkpointOf } from "./checkpoint.js";
import { conversationKey, type StoredTask } from "./stores/store.js";

/** When a model's turn or a tool call began, how long it took, and what it cost. */
export interface Step {
  at: number;
  ms: number;
  usage?: Usage | undefined;
  model?: string | undefined;
}

/** A message as a served task stores it. */
export type TimedMessage = ChatMessage & { step?: Step };

const usageIn = (state: unknown): Usage => ({ ...usageOf(), ...asObject(asObject(state).usage) });

function usedSince(before: Usage, now: Usage): Usage {
  const used = (name: keyof Usage) => now[name] - before[name];
  const more = (["cacheReadTokens", "cacheWriteTokens", "reasoningTokens"] as const).map(used);
  return usageOf(used("inputTokens"), used("outputTokens"), ...more);
}

/** `store` for the run `key`. The loop saves each turn and each result as it comes, so its saves tell their times. */
export function timedStore(store: ConversationStore, key: string): ConversationStore {
  let counted = usageOf();
  let savedAt = Date.now();
  /** Calls start once their turn is saved, or with a run that goes on with them. */
  let calledAt = savedAt;
  const timed = ({ append, state }: ConversationChange): TimedMessage[] => {
    const now = Date.now();
    // Results that come before the prompt close the calls of an earlier run.
    const prompt = append.findIndex((message) => keyOf(message) === key);
    const messages = append.map((message, place): TimedMessage => {
      if (message.role === "user" || place < prompt || isJournalMessage(message)) return message;
      const isTurn = message.role === "assistant";
      const at = isTurn ? savedAt : calledAt;
      const usage = usedSince(counted, usageIn(state));
      counted = usageIn(state);
      if (isTurn) calledAt = now;
      const model = isTurn ? asText(asObject(state).model) : undefined;
      const step = defined({ at, ms: Math.max(0, now - at), usage: usage.totalTokens > 0 ? usage : undefined, model });
      return Object.freeze({ ...message, step });
    });
    savedAt = now;
    return messages;
  };
  return {
    async load(id) {
      const conversation = await store.load(id);
      if (asObject(conversation?.state).key === key) counted = usageIn(conversation?.state);
      return conversation;
    },
    save: (id, change) => store.save(id, { ...change, append: timed(change) }),
  };
}

/** The key of the run that a message starts, if it starts one. */
export const keyOf = (message: ChatMessage) => (message.role === "user" ? message.key : undefined);

/** Where the run `key` starts and ends among `messages`. Empty where it is not there. */
export function rangeOf(messages: readonly ChatMessage[], key: string): [start: number, end: number] {
  const start = messages.findLastIndex((message) => keyOf(message) === key);
  if (start < 0) return [0, 0];
  const next = messages.findIndex((message, at) => at > start && keyOf(message) !== undefined);
  return [start, next < 0 ? messages.length : next];
}

/** The messages of the run `key`, from its prompt on. */
const turnsIn = (messages: readonly ChatMessage[], key: string): TimedMessage[] =>
  messages.slice(...rangeOf(messages, key)).filter((message) => !isJournalMessage(message));

/** A task's turns: those in its fork where it has one, else in its conversation, else those that it holds itself. */
export async function turnsOf(task: StoredTask, load: ConversationStore["load"]): Promise<readonly TimedMessage[]> {
  for (const id of [task.id, conversationKey(task)]) {
    const turns = turnsIn((await load(id))?.messages ?? [], task.id);
    if (turns.length > 0) return turns;
  }
  return carriedTurns(task) ?? [];
}

/** The turns that a task holds itself, where its store keeps no conversations. */
export function carriedTurns(task: StoredTask): readonly TimedMessage[] | undefined {
  const { question } = checkpointOf(task);
  return question?.by === "loop" && question.carried ? turnsIn(question.carried.messages, task.id) : task.turns;
}
