import { type JsonObject, tryJson } from "../core/json.js";
import { shapeRequest } from "../core/json-in-text.js";
import { adaptSchema, type Parsed, type Schema } from "../schema/adapt.js";
import { portableSchema } from "../tools/declare.js";

/** A run's `outputSchema`, in the forms that the run needs. */
export interface AnswerSchema {
  json: JsonObject;
  /** For the system prompt. Many servers ignore a JSON mode, so the shape is always asked for in words too. */
  instruction: string;
  /** For a provider's JSON mode, where the schema is one that it takes as it is. */
  format: JsonObject | undefined;
  read(text: string): Parsed | Promise<Parsed>;
}

const adapted = new WeakMap<Schema, AnswerSchema>();

/** The JSON in a reply, which models like to put in a code fence. */
function jsonIn(text: string): unknown {
  const plain = tryJson(text);
  if (plain !== undefined) return plain;
  const start = text.indexOf("```");
  const end = text.lastIndexOf("```");
  return start < end ? tryJson(text.slice(start + 3, end).replace(/^json/i, "")) : undefined;
}

function adapt(schema: Schema): AnswerSchema {
  const { json, parse } = adaptSchema(schema, "input", "outputSchema");
  const portable = json.type === "object" ? portableSchema(json) : undefined;
  // The portable form renames keys that tools may not have, and an answer must keep them.
  const keepsKeys = Object.keys(json.properties ?? {}).every((key) => portable && key in portable.properties);
  return {
    json,
    instruction: shapeRequest(json),
    format: keepsKeys ? portable : undefined,
    read(text) {
      const value = jsonIn(text);
      return value === undefined ? { problem: "It is not JSON." } : parse(value);
    },
  };
}

/** Adapts a schema once, however many runs use it. */
export function answerSchemaOf(schema: Schema): AnswerSchema {
  const output = adapted.get(schema) ?? adapt(schema);
  adapted.set(schema, output);
  return output;
}
