import type Ts from "typescript6";
import type { Refused } from "../diff/change.js";
import { ts } from "./project.js";

const { Any, Unknown, Never, Undefined, Void, Null, BooleanLiteral, Instantiable } = ts.TypeFlags;

function literalOf(checker: Ts.TypeChecker, type: Ts.Type): unknown {
  if (type.isStringLiteral() || type.isNumberLiteral()) return type.value;
  if (type.flags & BooleanLiteral) return checker.typeToString(type) === "true";
  return type.flags & Null ? null : undefined;
}

/** Whether a value of `type` can be one of `values`. */
function mayBeAmong(checker: Ts.TypeChecker, type: Ts.Type, values: readonly unknown[]): boolean {
  const literal = literalOf(checker, type);
  if (literal !== undefined) return values.includes(literal);
  if (type.flags & ts.TypeFlags.String) return values.some((value) => typeof value === "string");
  if (type.flags & ts.TypeFlags.Number) return values.some((value) => typeof value === "number");
  return values.some((value) => value !== null);
}

/** Whether a change refuses an input that has nothing after the first `depth` steps of the change's path. */
function refusesAbsence({ path, lacking }: Refused, depth: number): boolean {
  if (depth > 0) return lacking === true && depth === path.length;
  // An input that is left out is sent as `{}`, which is refused as a whole or for lacking one of its own keys.
  return path.length === 0 || (lacking === true && path.length === 1);
}

/** Whether a value of `type`, which stands `depth` steps along the change's path, may be or hold a refused one. */
function mayHoldRefused(checker: Ts.TypeChecker, type: Ts.Type, refused: Refused, depth: number): boolean {
  if (type.isUnion()) return type.types.some((member) => mayHoldRefused(checker, member, refused, depth));
  if (type.flags & (Any | Unknown | Instantiable)) return true;
  if (type.flags & Never) return false;
  if (type.flags & (Undefined | Void)) return refusesAbsence(refused, depth);

  const step = refused.path[depth];
  if (step === undefined) {
    // The path ends here, and a value is present.
    if (refused.lacking) return false;
    return refused.values === undefined || mayBeAmong(checker, type, refused.values);
  }
  if (type.flags & Null) return false;
  if (typeof step !== "string") {
    // The step stands for every item of a list, or every value of a map. Only a list's are looked into.
    const item = step.each.startsWith("[") ? type.getNumberIndexType() : undefined;
    return item === undefined || mayHoldRefused(checker, item, refused, depth + 1);
  }
  const property = type.getProperty(step);
  if (property) return mayHoldRefused(checker, checker.getTypeOfSymbol(property), refused, depth + 1);
  const takesAnyKey = type.getStringIndexType() !== undefined;
  return takesAnyKey || refusesAbsence(refused, depth + 1);
}

/**
 * Whether `argument`, the input of a call, may be one that a change refuses. It is false only where the argument's
 * type shows otherwise.
 */
export function mayBeRefused(checker: Ts.TypeChecker, argument: Ts.Expression | undefined, refused: Refused): boolean {
  if (!argument) return refusesAbsence(refused, 0);
  if (ts.isSpreadElement(argument)) return true;
  return mayHoldRefused(checker, checker.getTypeAtLocation(argument), refused, 0);
}
