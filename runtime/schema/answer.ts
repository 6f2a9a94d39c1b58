// Reads what people answer: to an approval, to a tool's question, to an MCP form and at the terminal.
// Browser clients load this file, so it takes only types from `adapt.ts`, which imports zod.
import { asObject, asText, asTexts, isObject, type JsonObject, tryJson } from "../core/json.js";
import type { AdaptedSchema, Parsed } from "./adapt.js";

const YES = /^(y|yes|true|ok|okay|approve|approved|accept|accepted|confirm|confirmed)[.!\s]*$/i;
const NO = /^(n|no|false|deny|denied|decline|declined|reject|rejected)[.!\s]*$/i;

// A field with one of these names is meant to hold a whole request. Any other would get a sentence for a value.
const FREE_TEXT = /^(task|text|prompt|message|question|query|request|input)$/i;

const unknownKey = (answer: JsonObject) =>
  Object.keys(answer).find((key) => key !== "approved" && key !== "reason" && answer[key] !== undefined);

/** What an answer says, where it is a plain yes or no: a boolean, one word, or `{ approved }`. */
export function yesOrNo(answer: unknown): boolean | undefined {
  if (typeof answer === "string") {
    const word = answer.trim();
    if (YES.test(word)) return true;
    return NO.test(word) ? false : undefined;
  }
  const value = isObject(answer) ? answer.approved : answer;
  if (value === true && isObject(answer) && unknownKey(answer) !== undefined) return undefined;
  return typeof value === "boolean" ? value : undefined;
}

/** Whether an answer says that the user has signed in: a plain yes, or "done", which agrees to nothing else. */
export function confirmsSignIn(answer: unknown): boolean {
  return yesOrNo(answer) ?? (typeof answer === "string" && /^\s*done[.!\s]*$/i.test(answer));
}

/**
 * Whether an answer gives an approval, with the arguments to use in place of the call's own, or else the reason that
 * came with it. A key that is not understood may be a condition, so it approves nothing.
 */
export function readApproval(answer: unknown): { approved: boolean; reason?: string | undefined; args?: unknown } {
  if (!isObject(answer)) return { approved: yesOrNo(answer) === true, reason: asText(answer) };
  const { args, ...rest } = answer;
  if (rest.approved !== true) return { approved: false, reason: asText(rest.reason) };
  const unknown = unknownKey(rest);
  if (unknown === undefined) return { approved: true, args };
  return { approved: false, reason: `a yes with the unknown key "${unknown}". It takes approved, args and reason.` };
}

/** Whether a schema is a form with nothing to fill in, which asks only for consent. */
export function hasNoFields({ properties }: JsonObject): boolean {
  return isObject(properties) && Object.keys(properties).length === 0;
}

/** The one field that an object schema needs, if it needs only one. */
export function onlyField({ required, properties }: JsonObject): string | undefined {
  const needed = asTexts(required);
  const fields = needed.length > 0 ? needed : Object.keys(asObject(properties));
  return fields.length === 1 ? fields[0] : undefined;
}

/** `{ approved }` as the boolean that it stands for, unless it fills the form's fields. Any other answer as it is. */
function unwrapApproval(answer: unknown, { properties }: JsonObject): unknown {
  if (!isObject(answer) || typeof answer.approved !== "boolean") return answer;
  const isField = (name: string) => Object.hasOwn(asObject(properties), name);
  // A refusal stays one, whatever else comes with it.
  const fillsForm = answer.approved ? Object.keys(answer).some(isField) : isField("approved");
  return fillsForm ? answer : yesOrNo(answer) === true;
}

/** The text that was given for one field of a form, as the type that the field has. */
export function readField(text: string, { type }: JsonObject): unknown {
  if (type === "string") return text;
  if (type === "boolean") return yesOrNo(text) ?? text;
  const json = tryJson(text);
  if (type === "array" && !Array.isArray(json)) return text.split(",").map((item) => item.trim());
  return json === undefined ? text : json;
}

/**
 * The fields that an answer gives for a flat form, not yet checked. A bare value fills the only field, and a bare yes
 * leaves each field to its default. Gives `false` where the answer declines, and `undefined` where it fills no field.
 */
export function readForm(given: unknown, form: JsonObject): JsonObject | false | undefined {
  const answer = unwrapApproval(given, form);
  if (answer === false || isObject(answer)) return answer;
  const properties = asObject(form.properties);
  const isYes = yesOrNo(answer) === true;
  if (Object.keys(properties).length === 0) return isYes ? {} : false;

  const json = typeof answer === "string" ? tryJson(answer) : undefined;
  const name = onlyField(form);
  if (name === undefined) {
    if (isObject(json)) return json;
    return isYes ? {} : undefined;
  }
  const field = asObject(properties[name]);
  // JSON may be the very text that a string field asks for.
  if (isObject(json) && (field.type !== "string" || Object.hasOwn(json, name))) return json;
  if (answer === true && field.type !== "boolean") return {};
  const isText = typeof answer === "string" || field.type === "string";
  return { [name]: isText ? readField(String(answer), field) : answer };
}

/**
 * The value that text gives for `schema`: read as JSON, as it is, or as the schema's one field. With `asked`, the
 * writer was told the fields, so a bare value is meant for the only one.
 */
export async function readWords(text: string, schema: AdaptedSchema, asked: boolean): Promise<Parsed> {
  const json = tryJson(text);
  if (isObject(json) && schema.json.type !== "string") return schema.parse(json);
  const yes = asked ? yesOrNo(text) : undefined;
  const bare = [text, json, yes].filter((value) => value !== undefined);
  const field = onlyField(schema.json);
  const fills = field !== undefined && (asked || FREE_TEXT.test(field));
  const readings: unknown[] = [...bare, ...(fills ? bare.map((value) => ({ [field]: value })) : [])];
  // Where nothing was said, or the schema lists no field, nothing is lost by taking no field. But a question with no
  // field asks for consent, which only a yes gives.
  if (text.trim() === "" || (hasNoFields(schema.json) && (!asked || yes))) readings.push({});
  for (const value of readings) {
    const parsed = await schema.parse(value);
    if (parsed.problem === undefined) return parsed;
  }
  if (fills) return schema.parse({ [field]: json ?? text });
  return schema.json.type === "object" ? { problem: "The message is plain text." } : schema.parse(json ?? text);
}

/** The value that an answer gives for its question's schema. */
export async function readAnswer(given: unknown, schema: AdaptedSchema): Promise<Parsed> {
  if (typeof given === "string") return readWords(given, schema, true);
  // A schema that names no fields may want an object with any of them, `approved` too.
  const isClosed = schema.json.type === "boolean" || isObject(schema.json.properties);
  const answer = isClosed ? unwrapApproval(given, schema.json) : given;
  if (answer === true && hasNoFields(schema.json)) return schema.parse({});
  const parsed = await schema.parse(answer);
  const field = parsed.problem === undefined || isObject(answer) ? undefined : onlyField(schema.json);
  return field === undefined ? parsed : schema.parse({ [field]: answer });
}
