import type { ts as Ts } from "ts-morph";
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
  const kind = type.flags & ts.TypeFlags.String ? "string" : type.flags & ts.TypeFlags.Number ? "number" : undefined;
  return values.some((value) => (kind ? typeof value === kind : value !== null));
}

/**
 * Whether `argument`, the input of a call, may be one that a change refuses. It is false only where the argument's
 * type shows otherwise.
 */
export function mayBeRefused(
  checker: Ts.TypeChecker,
  argument: Ts.Expression | undefined,
  { path, lacking, values }: Refused,
): boolean {
  // An input that is left out is sent as `{}`.
  const isRefusedIfAbsent = (depth: number) =>
    depth === 0 ? path.length <= Number(lacking === true) : lacking === true && depth === path.length;
  const reaches = (type: Ts.Type, depth: number): boolean => {
    if (type.isUnion()) return type.types.some((member) => reaches(member, depth));
    if (type.flags & (Any | Unknown | Instantiable)) return true;
    if (type.flags & Never) return false;
    if (type.flags & (Undefined | Void)) return isRefusedIfAbsent(depth);
    const step = path[depth];
    if (step === undefined) return !lacking && (!values || mayBeAmong(checker, type, values));
    if (type.flags & Null) return false;
    if (typeof step !== "string") {
      const item = step.each.startsWith("[") && type.getNumberIndexType();
      return item ? reaches(item, depth + 1) : true;
    }
    const property = type.getProperty(step);
    if (property) return reaches(checker.getTypeOfSymbol(property), depth + 1);
    return type.getStringIndexType() !== undefined || isRefusedIfAbsent(depth + 1);
  };
  if (!argument) return isRefusedIfAbsent(0);
  return ts.isSpreadElement(argument) || reaches(checker.getTypeAtLocation(argument), 0);
}
