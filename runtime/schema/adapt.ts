import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { type $ZodType, toJSONSchema } from "zod/v4/core";
import { ConfigError } from "../core/errors.js";
import type { SchemaObject } from "../core/json.js";
import { hasBigint, isDeeperThan, isObject, jsonForm } from "../core/json.js";
import { MAX_DEPTH } from "../core/limits.js";
import { plainSchema } from "../core/plain-schema.js";
import { messageOf, oneLine } from "../core/text.js";
import { depthProblem } from "./bounds.js";
import { exactProblem, lostDigits, withBigints, withFloats } from "./integers.js";
import { type Check, createCheck } from "./validate.js";
import { walkSchema } from "./walk.js";

export type { Infer, InferInput } from "./static-type.js";

/** A zod schema, any Standard Schema that has a JSON form, or a JSON Schema. */
export type Schema = StandardSchemaV1 | { readonly [keyword: string]: unknown };

/** A value after its schema's defaults and transforms, or what is wrong with it. */
export type Parsed<T = unknown> = { value: T; problem?: undefined } | { problem: string };

/** A user's schema in the two forms that are needed: one to show, and one to check with. */
export interface AdaptedSchema {
  json: SchemaObject;
  parse(value: unknown): Parsed | Promise<Parsed>;
}

const SHOWN = 5;

function isStandard(schema: unknown): schema is StandardSchemaV1 {
  // An ArkType schema is a function.
  return (isObject(schema) || typeof schema === "function") && "~standard" in schema;
}

/** `onBigint` is called where the schema asks for a `bigint`. */
function jsonSchemaOf(schema: StandardSchemaV1, side: "input" | "output", onBigint: () => void): SchemaObject {
  const { jsonSchema, vendor } = schema["~standard"] as Partial<StandardJSONSchemaV1.Props>;
  if (jsonSchema && vendor !== "zod") return jsonSchema[side]({ target: "draft-2020-12" });
  if (!("_zod" in schema)) throw new Error(`this version of ${vendor} does not give one`);
  // Only zod's own function covers `zod/mini`. What a transform returns has no JSON form, and is left open.
  return toJSONSchema(schema as $ZodType, {
    io: side,
    unrepresentable: "any",
    override({ zodSchema, jsonSchema: json }) {
      const { def } = zodSchema._zod;
      const hasJsonForm = side === "output" || ("coerce" in def && def.coerce);
      if (def.type === "date" && hasJsonForm) Object.assign(json, { type: "string", format: "date-time" });
      else if (def.type === "bigint") {
        Object.assign(json, { type: "integer", format: "int64" });
        onBigint();
      } else if (/^(date|symbol|map|set|function|file)$/.test(def.type) && !hasJsonForm) {
        throw new Error(`JSON cannot hold a ${def.type}`);
      }
    },
  });
}

function toParsed(result: StandardSchemaV1.Result<unknown>): Parsed {
  if (!result.issues) return { value: result.value };
  const lines = result.issues.slice(0, SHOWN).map(({ path = [], message }) => {
    const where = path.map((step) => String(typeof step === "object" ? step.key : step)).join(".");
    return oneLine(where ? `${where}: ${message}` : message).replace(/\.?$/, ".");
  });
  return { problem: lines.join(" ") };
}

/** Whether JSON would carry `value` unchanged, which saves making a copy. */
function isPlainJson(value: unknown, levels: number): boolean {
  if (typeof value === "number") return Number.isFinite(value);
  if (typeof value !== "object" || value === null) return /^(string|boolean|object)$/.test(typeof value);
  if (levels === 0 || !(Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype)) return false;
  for (const item of Array.isArray(value) ? value : Object.values(value)) {
    if (!isPlainJson(item, levels - 1)) return false;
  }
  return true;
}

/** Adapts a JSON Schema. What it checks, and gives back, is the JSON form of a value. */
export function adaptJson(json: SchemaObject): AdaptedSchema {
  let check: Check | undefined;
  return {
    json,
    parse(given) {
      let value = given;
      try {
        if (!isPlainJson(given, MAX_DEPTH)) value = jsonForm(given);
      } catch (error) {
        return { problem: `The value has no JSON form: ${oneLine(messageOf(error), 100)}` };
      }
      check ??= createCheck(json);
      const problem = check(value) ?? lostDigits(value, json);
      return problem === undefined ? { value: withFloats(value, json) } : { problem };
    },
  };
}

/** Adapts a JSON Schema with a `bigint` in it. Its JSON form cannot list one, so those lists are checked apart. */
function adaptExact(schema: SchemaObject): AdaptedSchema {
  const plain = adaptJson(plainSchema(schema));
  return {
    json: plain.json,
    parse(given) {
      const parsed = plain.parse(given) as Parsed;
      const problem = parsed.problem ?? exactProblem(parsed.value, [schema], schema);
      return problem === undefined ? parsed : { problem };
    },
  };
}

/**
 * Adapts a user's schema. `side` says which end of its transforms the JSON form describes: what it accepts, or what
 * it gives. `what` names the schema in errors.
 */
export function adaptSchema(schema: Schema, side: "input" | "output", what: string): AdaptedSchema {
  // What zod's `toJSONSchema` returns is a Standard Schema too, but is already in the form to show.
  if (isObject(schema) && (!isStandard(schema) || "$schema" in schema)) {
    if (Object.values(schema).some(isStandard)) {
      throw new ConfigError("usage", `${what} is an object of schemas. Wrap it, as in z.object({ … }).`);
    }
    if (isDeeperThan(schema, MAX_DEPTH)) {
      throw new ConfigError(
        "usage",
        `${what} holds itself, or is nested more than ${MAX_DEPTH} levels deep. Use "$ref".`,
      );
    }
    walkSchema(schema, (inner) => {
      if (!isStandard(inner) || "$schema" in inner) return;
      throw new ConfigError("usage", `${what} mixes JSON Schema with a library's schemas. Use one kind throughout.`);
    });
    return hasBigint(schema) ? adaptExact(schema) : adaptJson({ ...schema });
  }
  if (!isStandard(schema)) {
    throw new ConfigError("usage", `${what} must be a zod schema, a Standard Schema or a JSON Schema object.`);
  }
  let json: SchemaObject;
  let wantsBigint = false;
  try {
    const { $schema: _, ...rest } = jsonSchemaOf(schema, side, () => {
      wantsBigint = true;
    });
    json = rest;
  } catch (cause) {
    const why = oneLine(messageOf(cause));
    throw new ConfigError("usage", `${what} has no JSON Schema form: ${why}. Change it, or pass a JSON Schema.`);
  }
  const standard = schema["~standard"];
  return {
    json,
    parse(value) {
      const problem = depthProblem(value) ?? lostDigits(value, json);
      if (problem !== undefined) return { problem };
      const result = standard.validate(withFloats(wantsBigint ? withBigints(value, json, true) : value, json));
      return result instanceof Promise ? result.then(toParsed) : toParsed(result);
    },
  };
}
