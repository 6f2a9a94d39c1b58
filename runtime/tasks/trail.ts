// What a task keeps for its timeline, beside its messages and its conversation: who did what to it, and why it failed.
import { asObject, defined } from "../core/json.js";
import { checkOptions } from "../core/options.js";
import type { Secrets } from "../core/secrets.js";
import { codeOf, messageOf } from "../core/text.js";
import type { Message, Part } from "../protocols/a2a/model.js";
import { readApproval } from "../schema/answer.js";
import { answersOf } from "./answers.js";
import { checkpointOf } from "./checkpoint.js";
import { changedAt, ownerOf, type StoredTask } from "./stores/store.js";

/** Who acts through a server's handle, for the record. */
export interface ActionOptions {
  /** Default: `program`. */
  by?: string | undefined;
}

/** The name that `options` give for the record. */
export function actorOf(options: ActionOptions): string {
  checkOptions(options, { by: "string" }, "an action on a task");
  return options.by || "program";
}

/** What an operator, or the task's own caller, did to it. */
export interface TrailAction {
  action: "approve" | "deny" | "answer" | "cancel" | "retry";
  by: string;
  byCaller?: boolean | undefined;
  /** The id of the item that was answered. */
  item?: string | undefined;
  tool?: string | undefined;
  args?: unknown;
  answer?: unknown;
  reason?: string | undefined;
}

/** One entry of a task's `trail`. `at` is in milliseconds since 1970. */
export type TrailEntry = { at: number } & (
  | /** The time of the message at `index` in the history. */ { type: "said"; index: number }
  | /** A question that an operator answered, and that is therefore not in the history. */ {
      type: "asked";
      parts: Part[];
    }
  | ({ type: "action" } & TrailAction)
  | { type: "failure"; error: { message: string; code?: string | undefined } }
);

const MAX_ENTRIES = 4000;
const MAX_FAILURE_LENGTH = 4000;
const MAX_CAUSES = 5;

/** A task's trail, oldest first. */
export const trailOf = ({ trail = [] }: StoredTask) => trail as TrailEntry[];

/** Adds entries to the next revision of a task. */
export function extendTrail(next: StoredTask, entries: TrailEntry[]): void {
  if (entries.length > 0) next.trail = [...trailOf(next), ...entries].slice(-MAX_ENTRIES);
}

/** The entry for something that is done now. */
export const actionEntry = (action: TrailAction): TrailEntry => defined({ type: "action", at: Date.now(), ...action });

/** The entry for a failure, with its causes. */
export function failureEntry(error: unknown, secrets: Secrets): TrailEntry {
  let message = "";
  for (let link = error, left = MAX_CAUSES; link !== undefined && left > 0; link = asObject(link).cause, left--) {
    const said = messageOf(link);
    if (!message.includes(said)) message += message ? `\nCaused by: ${said}` : said;
  }
  message = secrets.redactMessage(message).slice(0, MAX_FAILURE_LENGTH);
  return { type: "failure", at: Date.now(), error: defined({ message, code: codeOf(error) || undefined }) };
}

/** The entries for the answer that makes `next` of the paused `task`: the operator's where `by` names one. */
export function answerEntries(task: StoredTask, next: StoredTask, by: string | undefined): TrailEntry[] {
  const { question, answers } = checkpointOf(next);
  const asked = task.status.message;
  const entries: TrailEntry[] = [];
  for (let index = task.history.length; index < next.history.length; index++) {
    entries.push({ type: "said", index, at: next.history[index] === asked ? changedAt(task) : Date.now() });
  }
  if (!question || !("pending" in question)) {
    if (by === undefined) return entries;
    if (answers) entries.push({ type: "asked", at: changedAt(task), parts: (asked as Message).parts });
    return [...entries, actionEntry({ action: "answer", by, item: asked?.messageId, answer: answers?.answer })];
  }
  const given = answersOf(next, question);
  const who = by === undefined ? { by: ownerOf(task), byCaller: true } : { by };
  for (const { id: item, kind, tool, prompt } of question.pending) {
    if (given[item] === undefined) continue;
    if (kind === "approval") {
      const { approved, reason, args } = readApproval(given[item]);
      entries.push(actionEntry({ action: approved ? "approve" : "deny", ...who, item, tool, args, reason }));
    } else if (by !== undefined) {
      entries.push({ type: "asked", at: changedAt(task), parts: [{ text: prompt }] });
      entries.push(actionEntry({ action: "answer", by, item, tool, answer: given[item] }));
    }
  }
  return entries;
}
