import { shortHash } from "../core/text.js";

/** The longest tool name that every provider accepts. */
const MAX_TOOL_NAME = 64;

/** `name` in the characters and length that every provider accepts. A cut or `distinct` name ends in a hash of `key`. */
export function safeToolName(name: string, key = name, distinct = false): string {
  if (!distinct && name.length <= MAX_TOOL_NAME && /^[a-zA-Z_][\w-]*$/.test(name)) return name;
  const safe = name.replace(/[^a-zA-Z0-9_-]/g, "_").replace(/^(?![a-zA-Z_])/, "_");
  if (!distinct && safe.length <= MAX_TOOL_NAME) return safe;
  const suffix = `_${shortHash(key)}`;
  return safe.slice(0, MAX_TOOL_NAME - suffix.length) + suffix;
}

/** `safeToolName`, with a hash wherever the name had to change, so that two names never become one. */
export function distinctToolName(name: string): string {
  return safeToolName(name, name, safeToolName(name) !== name);
}

/**
 * The tool names `<peer>_<operation>` for one peer's operations, in their order but not depending on it: where two
 * would be alike, one that needed no change stays and the others get a suffix.
 */
export function peerToolNames(peer: string, operations: readonly string[]): string[] {
  const counts = new Map<string, number>();
  const wanted = operations.map((operation) => {
    const exact = `${peer}_${operation}`;
    const safe = safeToolName(exact);
    counts.set(safe, (counts.get(safe) ?? 0) + 1);
    return { exact, safe };
  });
  return wanted.map(({ exact, safe }) =>
    counts.get(safe) === 1 || safe === exact ? safe : safeToolName(exact, exact, true),
  );
}
