import type { JsonSchema } from "../core/json.js";
import { hasBigint, roundIntegers } from "../core/json.js";
import { depthProblem } from "./bounds.js";
import { withHotPath } from "./compile.js";
import { exactProblem } from "./integers.js";
import { Interpreter } from "./interpreter.js";
import { SchemaDocument } from "./normalize.js";

/**
 * Checks a JSON value, and returns what is wrong with it, or `undefined` if it fits. Throws a `ValidationError`
 * (`invalid-schema`) where the schema cannot be applied in a bounded time.
 */
export type Check = (value: unknown) => string | undefined;

/** How a schema is applied. */
export interface ValidatorOptions {
  /** Objects may have keys that the schema does not declare, as a peer's output may. */
  open?: boolean;
  /** Where references are looked up, if the schema is part of a larger one. Checks can share a document's work. */
  root?: JsonSchema | SchemaDocument;
}

/** A check for `schema`, built on first use. A reference that leads nowhere accepts anything. `format` is not asserted. */
export function createCheck(schema: JsonSchema, { open = false, root = schema }: ValidatorOptions = {}): Check {
  let exact: Interpreter | undefined;
  let rounding: Interpreter | undefined;
  const build = (rounded: boolean) =>
    new Interpreter(root instanceof SchemaDocument ? root : new SchemaDocument(root), schema, open, rounded);
  const interpreter = () => {
    exact ??= build(false);
    return exact;
  };
  const check = withHotPath(
    (value) => interpreter().check(value),
    (value) => interpreter().fits(value),
    undefined,
  );
  return (value) => {
    const problem = value === undefined ? "There is no value." : depthProblem(value);
    if (problem) return problem;
    if (!hasBigint(value)) return check(value);
    rounding ??= build(true);
    return (
      rounding.check(roundIntegers(value)) ??
      exactProblem(value, [schema], root instanceof SchemaDocument ? root.root : root)
    );
  };
}
