import type { Contract, Operation } from "../../runtime/client/contract.js";
import { parseJsonc, readTextFile } from "../../runtime/core/document.js";
import { ValidationError } from "../../runtime/core/errors.js";
import { asObject, isObject, parseJson, tryJson } from "../../runtime/core/json.js";
import { suggestion } from "../../runtime/core/options.js";
import { messageOf, oneLine } from "../../runtime/core/text.js";
import { PROTOCOLS } from "../../runtime/protocols/registry.js";
import { onlyField } from "../../runtime/schema/answer.js";
import { createCheck } from "../../runtime/schema/validate.js";
import { standalone } from "../../runtime/schema/walk.js";
import { usageError, warn } from "./output.js";

/** What names no skill of an A2A agent. */
const SEND = "$send";

/** The operation with this wire name or method name; `undefined` for `$send`. */
export function findOperation({ name: peer, protocol, operations }: Contract, name: string): Operation | undefined {
  const found = operations.find((each) => each.name === name) ?? operations.find((each) => each.method === name);
  if (found || (name === SEND && PROTOCOLS[protocol].sendsMessages)) return found;
  const names = [...new Set(operations.flatMap((each) => [each.name, each.method]))];
  const all = [...operations.map(({ method }) => method), ...(PROTOCOLS[protocol].sendsMessages ? [SEND] : [])];
  const hint = suggestion(name, names) || ` It has: ${oneLine(all.join(", ")) || "none"}.`;
  throw usageError(`${peer} has no operation "${oneLine(name, 120)}".${hint}`);
}

/** All of stdin, as text. */
export function readStdin(): Promise<string> {
  return process.getBuiltinModule("node:stream/consumers").text(process.stdin);
}

/** The value of a flag that takes JSON, `@file`, or `-` for stdin. */
export async function readJsonInput(given: string, flag = "--input"): Promise<unknown> {
  const path = given.startsWith("@") ? given.slice(1) : undefined;
  let text = given;
  if (path !== undefined) text = readTextFile(path);
  else if (given === "-") text = await readStdin();
  try {
    return await parseJsonc(text, path ?? flag, parseJson);
  } catch (error) {
    throw usageError(messageOf(error));
  }
}

/** Text as an input. A tool's one required key, or its only key, takes it where that is a string. */
export function textInput({ protocol }: Contract, operation: Operation | undefined, text: string): unknown {
  if (!operation || (PROTOCOLS[protocol].sendsMessages && operation.input === undefined)) return text;
  const parsed = tryJson(text);
  if (isObject(parsed) || PROTOCOLS[protocol].sendsMessages) return isObject(parsed) ? parsed : text;
  const schema = asObject(operation.input);
  const key = onlyField(schema);
  if (key === undefined)
    throw usageError(`${operation.method}() takes no bare text. Give its input as --input JSON, or as key=value.`);
  const types = [asObject(asObject(schema.properties)[key]).type ?? "string"].flat();
  return { [key]: types.includes("string") || parsed === undefined ? text : parsed };
}

/** Throws where an input does not fit its schema, and warns of a key that the peer would pass over in silence. */
export async function checkInput(contract: Contract, operation: Operation, input: unknown): Promise<void> {
  // An agent makes what it can of text.
  if (operation.input === undefined || (PROTOCOLS[contract.protocol].sendsMessages && typeof input === "string"))
    return;
  const { properties, additionalProperties, patternProperties } = asObject(operation.input);
  const known = Object.keys(asObject(properties));
  for (const key of additionalProperties || patternProperties ? [] : Object.keys(asObject(input))) {
    if (known.length > 0 && !known.includes(key))
      warn(`${operation.method}() has no input "${oneLine(key, 80)}".${suggestion(key, known)}`);
  }
  let problem: string | undefined;
  try {
    problem = createCheck(standalone(operation.input, contract.$defs))(input);
  } catch {
    // A schema that cannot be applied here is the peer's to apply.
  }
  if (problem === undefined) return;
  const { signatures } = await import("../print.js");
  const [signature] = signatures({ ...contract, operations: [operation] });
  throw new ValidationError("invalid-input", `The input does not fit. ${problem} Nothing was sent.\n\n${signature}`);
}
