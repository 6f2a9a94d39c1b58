// Reads a task's input, and the answers that its caller or its operator gives to a pause.

import { ConfigError } from "../core/errors.js";
import { asObject, asTexts, isObject, type JsonSchema, jsonForm, stringifyJson, tryJson } from "../core/json.js";
import type { Pending } from "../core/pause.js";
import { loggable } from "../core/plain-json.js";
import { oneLine } from "../core/text.js";
import type { Message } from "../protocols/a2a/model.js";
import { dataOf, textOf } from "../protocols/a2a/parts.js";
import type { AdaptedSchema, Parsed } from "../schema/adapt.js";
import { readWords, yesOrNo } from "../schema/answer.js";
import { publicCaller } from "./caller-seal.js";
import { approvalsGiven } from "./chat/log.js";
import { checkpointOf, type PendingQuestion } from "./checkpoint.js";
import { TaskError } from "./errors.js";
import type { TaskApproval } from "./service.js";
import { type Packer, unpack } from "./stores/packer.js";
import type { StoredTask } from "./stores/store.js";

/** The input of a skill that has no schema. */
export function textInput({ parts }: Message): { task: string } {
  const text = textOf(parts);
  const data = text === "" ? dataOf(parts) : undefined;
  if (data === undefined) return { task: text };
  return { task: isObject(data) && typeof data.task === "string" ? data.task : stringifyJson(data) };
}

/** The value that a message gives for `schema`: its data, else what `readWords` makes of its text. */
export async function readValue({ parts }: Message, schema: AdaptedSchema, asked: boolean): Promise<Parsed> {
  const data = dataOf(parts);
  // Code gets a copy, so that what it does to its input does not reach the task's history.
  if (data !== undefined) return schema.parse(jsonForm(data));
  return readWords(textOf(parts), schema, asked);
}

/** The parts of a message that are files. */
export const filePartsOf = ({ parts }: Message) =>
  parts.filter(({ raw, url }) => raw !== undefined || url !== undefined);

/** The message that holds a task's input. Where that was asked for again, it has the first message's files too. */
export function requestOf(history: Message[], inputAt = 0): Message {
  const [first, request] = [history[0], history[inputAt]] as [Message, Message];
  if (inputAt === 0) return first;
  return { ...request, parts: [...request.parts, ...filePartsOf(first)] };
}

/** An answer as it was given: its data, else its text. */
export function plainAnswer({ parts }: Message): unknown {
  const data = dataOf(parts);
  return data === undefined ? textOf(parts) : jsonForm(data);
}

/** A schema in words, for a caller that can read only text. */
export function describeSchema(schema: JsonSchema): string {
  const { properties, required } = asObject(schema);
  if (!isObject(properties)) return `Send JSON that fits this schema: ${stringifyJson(schema)}`;
  const lines = Object.entries(properties).map(([name, field]) => {
    const { type, enum: choices, description } = asObject(field);
    const kind = Array.isArray(choices) ? choices.map((choice) => stringifyJson(choice)) : [type ?? "JSON"].flat();
    const need = asTexts(required).includes(name) ? "required" : "optional";
    return `- ${name} (${kind.join(" or ")}, ${need})${typeof description === "string" ? `: ${oneLine(description)}` : ""}`;
  });
  return ["Send a JSON object, as text or as a data part, with these fields:", ...lines].join("\n");
}

/** The approvals that a task waits for. */
export function approvalsOf(task: StoredTask): TaskApproval[] {
  const { question } = checkpointOf(task);
  if (!task.held || !question || !("pending" in question)) return [];
  const approvals = question.pending.filter(({ kind }) => kind === "approval");
  return approvals.map((item) => loggable({ ...item, taskId: task.id, caller: publicCaller(task.caller) }));
}

/** An approval for a list. Once the list fills its part of the heap, arguments stay outside it until they are read. */
export function withPackedArgs(approval: TaskApproval, packer: Packer): TaskApproval {
  const packed = packer.pack<[unknown]>([approval.args], false);
  if (packed.form !== "buffer") return approval;
  return Object.defineProperty(approval, "args", { get: () => unpack<[unknown]>(packed)[0] });
}

/** Whether an object has a field of an answer to `item`. One that has none is meant as answers by pending id. */
function isAnswerTo({ schema }: Pending, given: object): boolean {
  const fields = ["approved", "reason", "args", ...Object.keys(asObject(asObject(schema).properties))];
  return fields.some((field) => field in given);
}

/** What the operator gave to `resume`, by pending id. A skill's code has one question, whose id is `answer`. */
export function operatorAnswers(task: StoredTask, given: unknown): Record<string, unknown> {
  const { question, outage } = checkpointOf(task);
  if (task.pausedUntil === undefined || outage || !question || question.by === "routing" || question.by === "input") {
    throw new TaskError(
      "UNSUPPORTED_OPERATION",
      `The task is ${task.status.state}, and waits for nothing from the operator.`,
    );
  }
  if (given === undefined) throw new ConfigError("usage", "resume() needs an answer: true, false, or answers by id.");
  if (question.by === "code") return { answer: jsonForm(given) };
  const ids = question.pending.map(({ id }) => id);
  // A yes to the approvals is no answer to a question that the caller was asked.
  const items = task.held ? approvalsOf(task) : question.pending;
  const isOneAnswer =
    !isObject(given) || (!ids.some((id) => Object.hasOwn(given, id)) && items.some((item) => isAnswerTo(item, given)));
  if (isOneAnswer) return Object.fromEntries(items.map(({ id }) => [id, jsonForm(given)]));
  const unknown = Object.keys(given).find((id) => !ids.includes(id));
  if (unknown === undefined) return jsonForm(given) as Record<string, unknown>;
  throw new ConfigError("usage", `The task does not wait for "${unknown}". It waits for: ${ids.join(", ")}.`);
}

/** The caller's reply, in the form that the item takes. */
function answerTo({ kind, schema }: Pending, message: Message): unknown {
  const answer = plainAnswer(message);
  // Only the operator may edit arguments, which no hook judges again.
  if (kind === "approval" && asObject(answer).args !== undefined) return "A caller cannot change the arguments.";
  if (typeof answer !== "string") return answer;
  if (kind === "approval") return yesOrNo(answer) ?? answer;
  if (kind === "auth") return yesOrNo(answer) !== false;
  const json = schema === undefined ? undefined : tryJson(answer);
  return isObject(json) ? json : answer;
}

/** The answers that a paused loop goes on with, by pending id: the operator's, else the caller's last message. */
export function answersOf(task: StoredTask, { pending, asked }: PendingQuestion): Record<string, unknown> {
  const item = pending.find(({ id }) => id === asked);
  const last = task.history.at(-1) as Message;
  // A chat's user is asked for several approvals at once, and answers them by id.
  const callers = item ? { [item.id]: answerTo(item, last) } : approvalsGiven(task.history.at(-2), last);
  return checkpointOf(task).answers ?? callers;
}
