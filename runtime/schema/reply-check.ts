import { isNode } from "#platform";
import type { JsonObject, JsonSchema, SchemaObject } from "../core/json.js";
import { asList, defined } from "../core/json.js";
import type { Mismatch } from "../core/reply.js";
import { CheckBudget, depthProblem } from "./bounds.js";
import { Compiler, withHotPath } from "./compile.js";
import { describeFault, type Fault, FaultFinder, isOnlyLong } from "./conform.js";
import { SchemaDocument } from "./normalize.js";

/** A value as its type reads it, and where it still does not fit. `place` is the same for all items of a list. */
export interface Reading {
  value: unknown;
  mismatches: (Mismatch & { place: string; onlyLong?: boolean })[];
}

/** Reads a reply's data by its type. Throws a `ValidationError` (`invalid-schema`) where that cannot be done. */
export type ReplyCheck = (value: unknown) => Reading;

/** The most mismatches that one reply lists. */
export const MAX_MISMATCHES = 100;

const sharedDocuments = new WeakMap<object, SchemaDocument>();
const compiler = /* @__PURE__ */ new Compiler(typeKeywords);

/** The keywords of `schema` that `FaultFinder` reads, as a validator must be given them to agree with it. */
export function typeKeywords(schema: SchemaObject): SchemaObject {
  const { type, $ref, required, properties, patternProperties, additionalProperties, prefixItems, items } = schema;
  const allOf = [...asList(schema.allOf), ...(schema.oneOf ? [{ anyOf: schema.oneOf }] : [])];
  return defined({
    type: type && [...new Set([type].flat().map((name) => (name === "integer" ? "number" : name)))],
    enum: schema.const === undefined ? schema.enum : [schema.const],
    $ref,
    required,
    properties,
    patternProperties,
    additionalProperties: additionalProperties || undefined,
    prefixItems,
    items,
    minItems: Math.min(asList(prefixItems).length, Number(schema.minItems ?? 0)) || undefined,
    anyOf: schema.anyOf,
    allOf: allOf.length > 0 ? allOf : undefined,
  });
}

/** A reading whose one mismatch is of the value as a whole. */
export function unfit(value: unknown, message: string): Reading {
  return { value, mismatches: [{ path: "", place: "", message }] };
}

/** `value` without the keys that `faults` name. What holds them is copied, so that a reply's `raw` stays whole. */
function without(value: unknown, faults: readonly Fault[]): unknown {
  const copies = new Set<unknown>();
  const own = (holder: unknown) => {
    const copy = copies.has(holder) ? holder : Array.isArray(holder) ? [...holder] : { ...(holder as object) };
    copies.add(copy);
    return copy as JsonObject;
  };
  const root = own(value);
  for (const { keys } of faults) {
    let holder = root;
    for (const key of keys.slice(1).reverse()) holder = holder[key] = own(holder[key]);
    delete holder[keys[0] as string];
  }
  return root;
}

/** The first of `faults`, with those of each place before any repeat, so that a long list hides no other place. */
function listed(faults: readonly Fault[]): Reading["mismatches"] {
  const places = new Set<string>();
  const firsts = new Set(faults.filter(({ place }) => places.size < places.add(place).size));
  const ordered = faults.length > MAX_MISMATCHES ? [...firsts, ...faults.filter((each) => !firsts.has(each))] : faults;
  const byPath = new Map<string, Reading["mismatches"][number]>();
  for (const fault of ordered) {
    const path = fault.keys.toReversed().join(".");
    if (byPath.has(path)) continue;
    byPath.set(path, { path, place: fault.place, message: describeFault(fault), onlyLong: isOnlyLong(fault) });
    if (byPath.size === MAX_MISMATCHES) break;
  }
  return [...byPath.values()];
}

/** The check for an output schema. `$defs` are its contract's, which all of that contract's checks read as one. */
export function createReplyCheck(schema: JsonSchema, $defs?: Record<string, JsonSchema>): ReplyCheck {
  if ($defs && !sharedDocuments.has($defs)) sharedDocuments.set($defs, new SchemaDocument({ $defs }));
  const document = new SchemaDocument(schema, $defs && sharedDocuments.get($defs));
  const interpret = (value: unknown) => {
    const budget = new CheckBudget(value);
    return budget.run(() => new FaultFinder(document, budget).find(document.root, value));
  };
  const resolve = ($ref: string) => document.target({ $ref });
  const faultsOf = isNode
    ? withHotPath(interpret, (value) => compiler.fits(document.root, value, resolve), [])
    : interpret;
  return (given) => {
    const problem = given === undefined ? "There is no value." : depthProblem(given);
    if (problem) return unfit(given, problem);
    const faults = faultsOf(given);
    if (faults.length === 0) return { value: given, mismatches: [] };
    const nulls = faults.filter(({ droppable }) => droppable);
    if (nulls.length === 0) return { value: given, mismatches: listed(faults) };
    // Another part of the schema may require a key that was dropped.
    const value = without(given, nulls);
    return { value, mismatches: listed(faultsOf(value)) };
  };
}
