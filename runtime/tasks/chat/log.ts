// A chat shows more of a task than A2A does: what the model said before its calls, those calls, and their approvals.
// That is kept in one hidden artifact, so every store and every node carries it as it carries the answer.

import { asObject, asText, asTexts } from "../../core/json.js";
import type { Artifact, Message, Task } from "../../protocols/a2a/model.js";
import { dataOf } from "../../protocols/a2a/parts.js";

/** The id of the artifact. A task that has one came from a chat. */
export const CHAT_LOG = "toolnexus:chat";

/** Where a task stands in its chat: the log's `metadata`. */
export type ChatPlace = {
  /** Orders the chat's tasks. It is about when the task was sent, in milliseconds since 1970. */
  order: number;
  /** The tasks that an edit or a regeneration has taken out of the chat. */
  replaces: string[];
};

/** One thing that happened in a run. A result has the id of a call or of an approval, and an artifact one that a skill chose. */
export type ChatEvent =
  | { type: "turn"; text: string }
  | { type: "artifact"; id: string }
  | { type: "call"; id: string; name: string; args: unknown; digest: string }
  | { type: "approval"; id: string; name: string; args: unknown; digest: string; callId?: string | undefined }
  | { type: "result"; id: string; isError: boolean; output?: string | undefined };

/** An event, and how many messages its task had by then. */
export type ChatEntry = ChatEvent & { at: number };

/** What the chat's user said to one approval. */
export interface UserApproval {
  approved: boolean;
  reason?: string | undefined;
}

/** A task's log, if it came from a chat. */
export const logOf = ({ artifacts }: Task): Artifact | undefined =>
  artifacts[0]?.artifactId === CHAT_LOG ? artifacts[0] : undefined;

/** What a task's log holds, oldest first. */
export const entriesOf = (task: Task): ChatEntry[] => logOf(task)?.parts.map(({ data }) => data as ChatEntry) ?? [];

/** Where a task stands in its chat, if it came from one. */
export const placeOf = (task: Task) => logOf(task)?.metadata as ChatPlace | undefined;

/** The ids of the approvals that an agent's message asks of the chat's user. */
export const approvalsAsked = (question: Message | undefined): string[] =>
  question?.role === "agent" ? asTexts(question.metadata?.approvals) : [];

/** What `answer` says to each of the approvals that `question` asked for. Nothing else in it counts, such as `args`. */
export function approvalsGiven(question: Message | undefined, answer: Message): Record<string, UserApproval> {
  const given = asObject(asObject(dataOf(answer.parts)).approvals);
  const answered = approvalsAsked(question).filter((id) => Object.hasOwn(given, id));
  return Object.fromEntries(
    answered.map((id) => {
      const { approved, reason } = asObject(given[id]);
      return [id, { approved: approved === true, reason: asText(reason) }];
    }),
  );
}
