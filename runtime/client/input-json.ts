import { ValidationError } from "../core/errors.js";
import { stringifyJson } from "../core/json.js";
import { messageOf, oneLine } from "../core/text.js";

/** The JSON of a message. Only the caller's input in it can fail to be JSON. */
export function inputJson(message: unknown): string {
  try {
    return stringifyJson(message);
  } catch (error) {
    throw new ValidationError("invalid-input", `The input is not JSON: ${oneLine(messageOf(error))}`);
  }
}
