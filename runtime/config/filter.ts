import { ConfigError } from "../core/errors.js";
import { suggestion } from "../core/options.js";
import { oneLine } from "../core/text.js";

/** Which of a source's names are used. Each entry is a name, or a pattern in which `*` stands for any text. */
export interface NameFilter {
  /** Keeps only these. */
  only?: readonly string[] | undefined;
  /** Leaves these out. */
  except?: readonly string[] | undefined;
}

/** Whether `name` fits `pattern`. Unlike in a file glob, no character but `*` is special, and `/` is ordinary. */
export function fits(pattern: string, name: string): boolean {
  if (!pattern.includes("*")) return pattern === name;
  const [first = "", ...middle] = pattern.split("*");
  const last = middle.pop() ?? "";
  let at = first.length;
  for (const part of middle) {
    const found = name.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return name.startsWith(first) && name.endsWith(last) && at <= name.length - last.length;
}

/** A test for names against a list of names and patterns. */
export function matcher(patterns: readonly string[]): (name: string) => boolean {
  const exact = new Set(patterns);
  const wild = patterns.filter((pattern) => pattern.includes("*"));
  return (name) => exact.has(name) || wild.some((pattern) => fits(pattern, name));
}

/** A test for names against a filter. */
export function filterTest({ only, except = [] }: NameFilter): (name: string) => boolean {
  const kept = only && matcher(only);
  const dropped = matcher(except);
  return (name) => (kept?.(name) ?? true) && !dropped(name);
}

/** Throws unless `patterns` is a list of texts. `what` names the list. */
export function checkList(patterns: unknown, what: string): asserts patterns is readonly string[] {
  if (Array.isArray(patterns) && patterns.every((pattern) => typeof pattern === "string")) return;
  throw new ConfigError("usage", `${what} must be a list of names.`);
}

/** Throws if one of `patterns` fits none of `names`. `what` names the list. */
export function checkNames(patterns: readonly string[], names: readonly string[], what: string): void {
  checkList(patterns, what);
  const known = new Set(names);
  for (const pattern of patterns) {
    if (pattern === "*" || known.has(pattern) || names.some((name) => fits(pattern, name))) continue;
    const hint =
      suggestion(pattern, names) || ` There ${names.length > 0 ? `is: ${oneLine(names.join(", "))}` : "is none"}.`;
    throw new ConfigError("usage", `"${oneLine(pattern)}" in ${what} matches nothing.${hint}`);
  }
}

/** The names that a filter keeps. Throws if an entry of the filter fits none of them. `what` names their source. */
export function selectNames(names: readonly string[], filter: NameFilter, what: string): string[] {
  checkNames(filter.only ?? [], names, `"only" of ${what}`);
  checkNames(filter.except ?? [], names, `"except" of ${what}`);
  return names.filter(filterTest(filter));
}
