import type { Contract, Operation } from "../../client/contract.js";
import { type HttpBinding, TEMPLATE_VARIABLE } from "../../client/http-binding.js";
import { ToolnexusError, ValidationError } from "../../core/errors.js";
import { asList, asObject, isObject, isRounded, type JsonObject, jsonForm } from "../../core/json.js";
import { suggestion } from "../../core/options.js";
import { messageOf, oneLine, percentEncode } from "../../core/text.js";
import { encodeBody, type Payload } from "./body.js";
import { chooseBody } from "./choose-body.js";
import { formPairs, inlineValue, scalar, verbatim } from "./styles.js";

/** An input, in the terms of HTTP. */
export interface Encoded {
  /** Starts with a slash. */
  path: string;
  query: string[];
  /** With lower-case names. */
  headers: Record<string, string>;
  body: Payload | undefined;
}

// A URL parser, or a server, would read such a segment as a step to another resource.
const NOT_A_NAME = /^(\.|%2e){0,2}$/i;

function refuse(message: string): never {
  throw new ValidationError("invalid-input", message);
}

/** What is not a parameter cannot be sent, and what is missing may make it another request: both are refused here. */
function checkKeys(schema: JsonObject, binding: HttpBinding, input: JsonObject): void {
  const keys = (binding.parameters ?? []).map(({ name, key }) => key ?? name);
  if (binding.body) keys.push("body");
  if (binding.otherBodies) keys.push("contentType");
  for (const key of Object.keys(input)) {
    if (keys.includes(key) || input[key] === undefined) continue;
    const hint = suggestion(key, keys) || (keys.length > 0 ? ` It takes: ${oneLine(keys.join(", "))}.` : "");
    refuse(`There is no parameter "${oneLine(key, 80)}".${hint}`);
  }
  for (const key of asList(schema.required) as string[]) {
    if (!Object.hasOwn(input, key) || input[key] === undefined) refuse(`"${oneLine(key, 80)}" is required.`);
  }
}

function fillPath(template: string, values: Map<string, string>): string {
  const segments = template.replace(/^\//, "").split("/");
  const filled = segments.map((segment) => {
    const text = segment.replace(TEMPLATE_VARIABLE, (_, name: string) => values.get(name) ?? "");
    if (text !== segment && NOT_A_NAME.test(text)) refuse(`${oneLine(segment, 80)} cannot be empty, "." or "..".`);
    return text;
  });
  return `/${filled.join("/")}`;
}

function payloadOf(contract: Contract, operation: Operation, input: JsonObject, option: string | undefined) {
  const { body, parameters } = operation.http as HttpBinding;
  const isTaken = parameters?.some(({ name, key = name }) => key === "contentType");
  const contentType = option ?? (isTaken ? undefined : input.contentType);
  if (!body && contentType === undefined) return undefined;
  const chosen = chooseBody(contract, operation, input.body, contentType);
  return input.body === undefined ? undefined : encodeBody(input.body, chosen, contentType !== undefined);
}

function encode(contract: Contract, operation: Operation, input: unknown, contentType: string | undefined): Encoded {
  const binding = operation.http as HttpBinding;
  if (!isObject(input)) refuse("It must be an object.");
  checkKeys(asObject(operation.input), binding, input);
  const inPath = new Map<string, string>();
  // Some documents tell operations on one path apart by a fixed query, or by a fragment that is never sent.
  const [template = "", fixed] = binding.path.replace(/#.*/s, "").split("?");
  const query: string[] = [];
  const cookies: string[] = [];
  const headers: Record<string, string> = {};
  for (const parameter of binding.parameters ?? []) {
    const { name, key = name } = parameter;
    const value = Object.hasOwn(input, key) ? jsonForm(input[key]) : undefined;
    if (value === undefined) continue;
    // Such a number has probably lost digits, and would name another resource.
    if (parameter.in === "path" && isRounded(value)) {
      refuse(`"${oneLine(key, 80)}" is past 2^53, where numbers lose digits. Pass a bigint.`);
    }
    if (parameter.in === "path") inPath.set(name, inlineValue(name, value, parameter, percentEncode));
    else if (parameter.whole) query.push(percentEncode(scalar(value, parameter.mediaType)));
    else if (parameter.in !== "header") {
      const target = parameter.in === "query" ? query : cookies;
      for (const pair of formPairs(name, value, parameter)) target.push(pair.join("="));
    } else if (value !== null) {
      const text = inlineValue(name, value, parameter, verbatim);
      if (/[^\t\x20-\x7e\x80-\xff]/.test(text)) refuse(`"${oneLine(key, 80)}" is a header: one line, in Latin-1.`);
      headers[name.toLowerCase()] = text;
    }
  }
  if (cookies.length > 0) headers.cookie = cookies.join("; ");
  if (fixed) query.unshift(fixed.replace(TEMPLATE_VARIABLE, (_, name: string) => inPath.get(name) ?? ""));
  const body = payloadOf(contract, operation, input, contentType);
  return { path: fillPath(template, inPath), query, headers, body };
}

/** Encodes an operation's input. Throws a `ValidationError` where it cannot be sent as it is. */
export function encodeInput(
  contract: Contract,
  operation: Operation,
  input: unknown = {},
  contentType?: string,
): Encoded {
  try {
    return encode(contract, operation, input, contentType);
  } catch (error) {
    const why = error instanceof ToolnexusError ? error.message : `It is not JSON: ${oneLine(messageOf(error))}`;
    throw new ValidationError("invalid-input", `The input of ${operation.method}() cannot be sent. ${why}`);
  }
}
