import type { Message } from "../a2a/model.js";
import { dataOf, textOf } from "../a2a/parts.js";
import type { JsonSchema } from "../contract/contract.js";
import { asObject, asTexts, isObject, jsonForm, tryJson } from "../core/json.js";
import { oneLine } from "../core/text.js";
import type { AdaptedSchema, Parsed } from "../tool/schema.js";

// A field with one of these names is meant to hold a whole request. Any other would get a sentence for a value.
const FREE_TEXT = /^(task|text|prompt|message|question|query|request|input)$/i;

/** The one field that an object schema needs, if it needs only one. */
function onlyField({ required, properties }: AdaptedSchema["json"]): string | undefined {
  const needed = asTexts(required);
  const fields = needed.length > 0 ? needed : Object.keys(asObject(properties));
  return fields.length === 1 ? fields[0] : undefined;
}

/** The input of a skill that has no schema. */
export function textInput({ parts }: Message): { task: string } {
  const text = textOf(parts);
  const data = text === "" ? dataOf(parts) : undefined;
  if (data === undefined) return { task: text };
  return { task: isObject(data) && typeof data.task === "string" ? data.task : JSON.stringify(data) };
}

/**
 * The value that a message gives for `schema`: its data, else its text read as JSON, as it is, or as the schema's one
 * field. With `asked`, the caller was told the fields, so a bare value is meant for the only one.
 */
export async function readValue({ parts }: Message, schema: AdaptedSchema, asked: boolean): Promise<Parsed> {
  const data = dataOf(parts);
  // Code gets a copy, so that what it does to its input does not reach the task's history.
  if (data !== undefined) return schema.parse(jsonForm(data));
  const text = textOf(parts);
  const json = tryJson(text);
  if (isObject(json) && schema.json.type !== "string") return schema.parse(json);
  const bare = [text, json, asked ? yesOrNo(text) : undefined].filter((value) => value !== undefined);
  const field = onlyField(schema.json);
  const fills = field !== undefined && (asked || FREE_TEXT.test(field));
  const readings: unknown[] = [...bare, ...(fills ? bare.map((value) => ({ [field]: value })) : [])];
  // Where nothing was said, or the schema lists no field, nothing is lost by taking no field.
  const { properties } = schema.json;
  if (text.trim() === "" || (isObject(properties) && Object.keys(properties).length === 0)) readings.push({});
  for (const value of readings) {
    const parsed = await schema.parse(value);
    if (parsed.problem === undefined) return parsed;
  }
  if (fills) return schema.parse({ [field]: json ?? text });
  return schema.json.type === "object" ? { problem: "The message is plain text." } : schema.parse(json ?? text);
}

/** The message that holds a task's input. Where that was asked for again, it has the first message's files too. */
export function requestOf(history: Message[], inputAt = 0): Message {
  const [first, request] = [history[0], history[inputAt]] as [Message, Message];
  if (inputAt === 0) return first;
  const files = first.parts.filter(({ raw, url }) => raw !== undefined || url !== undefined);
  return { ...request, parts: [...request.parts, ...files] };
}

/** What a short reply says, where it says yes or no and nothing else. */
export function yesOrNo(text: string): boolean | undefined {
  const word = text.trim().toLowerCase().replace(/[.!]$/, "");
  if (/^(y|yes|true|ok|approve|approved)$/.test(word)) return true;
  return /^(n|no|false|deny|denied)$/.test(word) ? false : undefined;
}

/** An answer as it was given: its data, else its text. */
export function plainAnswer({ parts }: Message): unknown {
  const data = dataOf(parts);
  return data === undefined ? textOf(parts) : jsonForm(data);
}

/** A schema in words, for a caller that can read only text. */
export function describeSchema(schema: JsonSchema): string {
  const { properties, required } = asObject(schema);
  if (!isObject(properties)) return `Send JSON that fits this schema: ${JSON.stringify(schema)}`;
  const lines = Object.entries(properties).map(([name, field]) => {
    const { type, enum: choices, description } = asObject(field);
    const kind = Array.isArray(choices) ? choices.map((choice) => JSON.stringify(choice)) : [type ?? "JSON"].flat();
    const need = asTexts(required).includes(name) ? "required" : "optional";
    return `- ${name} (${kind.join(" or ")}, ${need})${typeof description === "string" ? `: ${oneLine(description)}` : ""}`;
  });
  return ["Send a JSON object, as text or as a data part, with these fields:", ...lines].join("\n");
}
