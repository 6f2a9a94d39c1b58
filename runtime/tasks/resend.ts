// Tells a message that is sent again from a new one that has an old id, and keeps strangers from each other's tasks.

import { stringifyJson } from "../core/json.js";
import { isFinal, type Message } from "../protocols/a2a/model.js";
import { namedSkill } from "./checkpoint.js";
import { TaskError } from "./errors.js";
import type { TaskRequest } from "./service.js";
import type { StoredTask } from "./stores/store.js";

const UUID = /[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}/i;
/** The shortest of the usual random ids. A stranger would have to guess the message's content too. */
const RANDOM_ID_LENGTH = 20;
/** Each task that one and the same message has started is read before it starts another. */
const MOST_REUSES = 100;

/** What a message asks for. The rest of its metadata, such as a trace id, may differ from one try to the next. */
const contentOf = (message: Message) => stringifyJson([message.parts, namedSkill(message), message.referenceTaskIds]);

/** Whether `sent`, which has the id of the message that started `task`, is another try at sending that message. */
export function isResend(sent: Message, task: StoredTask): boolean {
  const [first, question] = task.history;
  // Whoever has answered or canceled a task's question got the reply to their send, and means to start again.
  if (question && isFinal(task.status.state)) return false;
  if (sent.contextId && sent.contextId !== task.contextId) return false;
  return first !== undefined && contentOf(sent) === contentOf(first);
}

/** The id to store a message under when `taken` of its ids are in use. A resend gets the same, and so finds its task. */
export function distinctId(sent: Message, taken: number): string {
  if (taken > MOST_REUSES)
    throw new TaskError("INVALID_PARAMS", "This message has started too many tasks. Give it a new messageId.");
  const { hash } = process.getBuiltinModule("node:crypto");
  return `${sent.messageId}~${hash("sha256", stringifyJson([taken, sent.contextId || "", contentOf(sent)])).slice(0, 32)}`;
}

/** Whether a request may name this conversation. Among strangers, its id is all that protects it. */
export function mayName({ anonymous }: TaskRequest, contextId: string | undefined): boolean {
  return !anonymous || UUID.test(contextId ?? "");
}

/** The id to store a new task's message under. Refuses a conversation that a stranger could guess. */
export function firstId({ messageId, contextId }: Message, request: TaskRequest): string {
  if (contextId && !mayName(request, contextId)) {
    const advice = "Send none and use the one in the reply, or make one from a random UUID.";
    throw new TaskError("INVALID_PARAMS", `Anyone may call this agent, so a contextId must be unguessable. ${advice}`);
  }
  // Two strangers may well send the same words as message "1".
  const isGuessable = request.anonymous && !contextId && messageId && messageId.length < RANDOM_ID_LENGTH;
  return isGuessable ? `${messageId}~${crypto.randomUUID()}` : messageId;
}
