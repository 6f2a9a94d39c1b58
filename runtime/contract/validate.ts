import { type OutputUnit, validate } from "@cfworker/json-schema";
import { bounded } from "#platform";
import { ValidationError } from "../core/errors.js";
import { isDeeperThan, isObject } from "../core/json.js";
import { MAX_DEPTH } from "../core/limits.js";
import { messageOf, oneLine } from "../core/text.js";
import type { JsonSchema, SchemaObject } from "./contract.js";
import { repairKeywords } from "./repair.js";
import { mapSubschemas, pointerKeys, resolveRef, walkSchema } from "./schema.js";

/**
 * Checks a JSON value, and returns what is wrong with it, or `undefined` if it fits. Throws a `ValidationError`
 * (`invalid-schema`) where the schema cannot be applied in a bounded time.
 */
export type Check = (value: unknown) => string | undefined;

const CHECK_MS = 1000;
const CHECK_MS_PER_CHARACTER = 0.001;
const SHOWN = 3;
// A part of a value meets each schema of the written-out form at most once, so this many bound the work.
const FEW_SCHEMAS = 10_000;
const VALIDATOR_OPTIONS = { draft: "2020-12", formatAssertions: false } as const;
// Anchored, with no group or choice and at most one repeat: such a pattern cannot backtrack far.
const PLAIN_PATTERN = /^\^[^*+?{(|]*(?:(?:[*+]|\{\d+,?\d*\})[^*+?{(|]*)?$/;
// These say only that something inside them failed.
const WRAPPERS = /^(properties|items|prefixItems|patternProperties|\$ref|allOf|if|false)$/;

/** A pattern as Unicode mode reads it, which refuses needless escapes such as `\_`; `undefined` if it cannot. */
function usablePattern(pattern: unknown): string | undefined {
  if (typeof pattern !== "string") return undefined;
  const hex = (char: string) => `\\x${char.charCodeAt(0).toString(16)}`;
  const usable = pattern.replace(/\\(.)/gs, (pair, char) => (/[ !"#%&',:;<=>@_`~-]/.test(char) ? hex(char) : pair));
  try {
    return new RegExp(usable, "u") && usable;
  } catch {
    return undefined;
  }
}

interface Prepared {
  schema: JsonSchema;
  /** What each `$ref` names. */
  targets: Record<string, JsonSchema>;
  /** A check may take longer than the value's size explains. */
  slow: boolean;
}

/** The 2020-12 copy that the validator gets, without the faults that it throws on and generated types widen. */
function prepare(start: JsonSchema, root: JsonSchema, open: boolean): Prepared {
  const seen = { choice: false, pattern: false };
  const copy = (schema: JsonSchema, opened: boolean): JsonSchema => {
    if (!isObject(schema)) return schema;
    const own = repairKeywords({ ...schema, $defs: undefined, definitions: undefined });
    // A condition keeps its meaning only if it is not loosened.
    const result = mapSubschemas(own, (sub, keyword) => copy(sub, opened && keyword !== "not" && keyword !== "if"));
    relink(result);
    result.pattern = usablePattern(result.pattern);
    if (opened) allowNewKeys(result);
    seen.choice ||= Boolean(result.anyOf ?? result.oneOf ?? result.allOf ?? result.if ?? result.not);
    seen.pattern ||= Boolean(result.patternProperties) || !PLAIN_PATTERN.test(String(result.pattern ?? "^"));
    return result;
  };
  // Each reference is pointed at a copy of its target, which keeps working wherever the target stood.
  const targets = new Map<JsonSchema, number>();
  const relink = (schema: SchemaObject) => {
    const ref = schema.$ref ?? schema.$dynamicRef;
    const target = typeof ref === "string" ? resolveRef(root, ref) : undefined;
    schema.$ref = schema.$dynamicRef = undefined;
    if (target === undefined) return;
    if (!targets.has(target)) targets.set(target, targets.size);
    schema.$ref = String(targets.get(target));
  };
  const schema = copy(start, open);
  const copies: Prepared["targets"] = {};
  for (const [target, index] of targets) copies[index] = copy(target, open);
  const multiplies = seen.choice && expandedCount(schema, copies, new Map()) > FEW_SCHEMAS;
  return { schema, targets: copies, slow: seen.pattern || multiplies };
}

/** How many schemas `schema` comes to with its references written out: endless where it is recursive. */
function expandedCount(schema: unknown, targets: Prepared["targets"], counts: Map<unknown, number>): number {
  let count = counts.get(schema) ?? 0;
  if (count > 0) return count;
  counts.set(schema, Number.POSITIVE_INFINITY);
  walkSchema(schema, ({ $ref }) => {
    count += 1 + (typeof $ref === "string" ? expandedCount(targets[$ref], targets, counts) : 0);
  });
  counts.set(schema, count);
  return count;
}

function allowNewKeys(schema: SchemaObject): void {
  if (schema.additionalProperties === false) delete schema.additionalProperties;
  if (schema.unevaluatedProperties === false) delete schema.unevaluatedProperties;
  if (!schema.oneOf) return;
  // Opened branches can overlap, so one that fits is enough.
  schema.allOf = [...(Array.isArray(schema.allOf) ? schema.allOf : []), { anyOf: schema.oneOf }];
  delete schema.oneOf;
}

function describe(errors: OutputUnit[]): string {
  const causes = errors.filter((error) => !WRAPPERS.test(error.keyword));
  const lines = (causes.length > 0 ? causes : errors).slice(0, SHOWN).map(({ instanceLocation, error }) => {
    const path = pointerKeys(instanceLocation)?.join(".");
    return oneLine(path ? `${path}: ${error}` : error);
  });
  return lines.join(" ");
}

/**
 * A check for `schema`, built on first use. With `open`, objects may have keys that the schema does not declare,
 * as a peer's output may. References resolve against `root`, and one that leads nowhere accepts anything.
 * `format` is not asserted.
 */
export function createCheck(schema: JsonSchema, { open = false, root = schema } = {}): Check {
  let built: Prepared | undefined;
  return (value) => {
    if (value === undefined) return "There is no value.";
    if (isDeeperThan(value, MAX_DEPTH)) return `The value is nested more than ${MAX_DEPTH} levels deep.`;
    try {
      built ??= prepare(schema, root, open);
      const { schema: prepared, targets, slow } = built;
      const run = () => validate(value, prepared, VALIDATOR_OPTIONS, targets);
      const result = slow ? bounded(run, CHECK_MS + JSON.stringify(value).length * CHECK_MS_PER_CHARACTER) : run();
      return result.valid ? undefined : describe(result.errors);
    } catch (cause) {
      throw new ValidationError("invalid-schema", `The schema cannot be applied: ${oneLine(messageOf(cause))}`);
    }
  };
}
