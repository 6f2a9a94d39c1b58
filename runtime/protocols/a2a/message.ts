import type { Call, TaskRef } from "../../client/connection.js";
import type { Contract } from "../../client/contract.js";
import { inputJson } from "../../client/input-json.js";
import { ConfigError, ValidationError } from "../../core/errors.js";
import { isObject } from "../../core/json.js";
import { shapeRequest } from "../../core/json-in-text.js";
import { responseParts } from "./adk.js";
import { decodeMessage } from "./decode.js";
import { ADCP, type Message, type Part } from "./model.js";
import { filePart } from "./parts.js";

const isWrappedText = (input: unknown) =>
  isObject(input) && typeof input.task === "string" && Object.keys(input).length === 1;

/** The text of a `TextInput`. */
export function inputText(input: unknown): string {
  const text = isObject(input) && Object.keys(input).length === 1 ? input.task : input;
  if (typeof text === "string") return text;
  throw new ValidationError(
    "invalid-input",
    'This skill takes text: pass a string, or { task: "…" } with no other key.',
  );
}

function inputPart({ a2a }: Contract, { operation, input }: Call): Part {
  if (!operation && typeof input === "object" && input !== null && !isWrappedText(input)) return { data: input };
  if (operation?.input === undefined) return { text: inputText(input) };
  const data = input === undefined ? {} : input;
  if (a2a?.extensions?.includes(ADCP)) return { data: { skill: operation.name, input: data } };
  if (typeof data === "string") return { text: data };
  return operation.textOnly ? { text: inputJson(data) } : { data };
}

/** The parts of a call's input, with the words that ask for the shape that it wants. */
function inputParts(contract: Contract, call: Call): Part[] {
  const isLeftOut = call.options.parts?.length && (call.input === undefined || call.input === "");
  const part = isLeftOut ? undefined : inputPart(contract, call);
  if (call.wanted === undefined) return part ? [part] : [];
  const text = shapeRequest(call.wanted);
  // Many agents read only the first part. An input with a schema must stay as it is.
  if (!part) return [{ text }];
  const isWords = call.operation?.input === undefined && part.text !== undefined;
  return isWords ? [{ text: `${part.text}\n\n${text}` }] : [part, { text }];
}

function answerPart(answer: unknown): Part {
  if (typeof answer === "boolean") return { text: answer ? "yes" : "no" };
  if (typeof answer !== "object") return { text: String(answer) };
  return isWrappedText(answer) ? { text: inputText(answer) } : { data: answer };
}

function answerParts({ calls }: TaskRef, { resume, options }: Call): Part[] {
  const answer = resume?.answer;
  if (answer === "" && options.parts?.length) return [];
  return calls ? responseParts(calls, answer) : [answerPart(answer)];
}

/** The user's own parts, written in any dialect. */
function givenParts(parts: unknown): Part[] {
  try {
    return decodeMessage({ parts }).parts;
  } catch {
    throw new ConfigError("usage", 'Each of "parts" needs "text", "data", "raw" (base64) or "url".');
  }
}

/** The message that starts a call's task, or that answers its question. */
export function outgoingMessage(contract: Contract, call: Call): Message {
  const { operation, options, resume } = call;
  const ref = resume?.state as TaskRef | undefined;
  const parts = ref ? answerParts(ref, call) : inputParts(contract, call);
  if (options.parts) parts.push(...givenParts(options.parts));
  for (const file of options.files ?? []) parts.push(filePart(file));
  const skill = operation && !operation.unlisted ? { skillId: operation.name } : undefined;
  return {
    messageId: crypto.randomUUID(),
    role: "user",
    parts,
    contextId: ref ? ref.contextId : options.contextId,
    taskId: ref?.taskId,
    metadata: options.metadata ? { ...skill, ...options.metadata } : skill,
    extensions: contract.a2a?.extensions,
  };
}
