import { camelCase } from "../core/casing.js";
import { shortHash } from "../core/text.js";
import type { Contract, Operation } from "./contract.js";

// `then` would make a client look like a promise; the others are called by the language itself.
const RESERVED = new Set(["then", ...Object.getOwnPropertyNames(Object.prototype)]);
const RESERVED_FILES = /^(index|con|prn|aux|nul|com\d|lpt\d)$/;

/** A peer's name for itself, made safe as a file name on any system and as the start of a tool name. */
export function peerName(title: string): string {
  const name = title
    .slice(0, 200)
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/([a-z])([A-Z])/g, "$1-$2")
    .toLowerCase()
    .replace(/[^a-z0-9_]+/g, "-")
    .slice(0, 48)
    .replace(/^[-_]+|[-_]+$/g, "");
  if (name === "") return `peer-${shortHash(title)}`;
  return RESERVED_FILES.test(name) ? `${name}-peer` : name;
}

/** Whether `name` can name a peer's files on any system. */
export function isPeerName(name: string): boolean {
  return (
    /^[a-z\d](?:[\w-]{0,62}[a-z\d])?$/i.test(name) && peerName(name.toLowerCase()) !== `${name.toLowerCase()}-peer`
  );
}

/** The name of the generated module of a peer that a config file or the user's code calls `name`. */
export function moduleName(name: string): string {
  return isPeerName(name) ? name : peerName(name);
}

/**
 * Gives each operation a method name. The result does not depend on the order of the list: where names would
 * collide, one that is already its own camelCase stays, and the others get a suffix made from the wire name.
 * `pinned` maps wire names to methods that must not change.
 */
export function nameMethods(
  operations: Omit<Operation, "method">[],
  pinned: ReadonlyMap<string, string> = new Map(),
): Operation[] {
  const bases = operations.map(({ name }) => {
    const base = camelCase(name);
    return RESERVED.has(base) ? `${base}_` : base;
  });
  const taken = new Set(pinned.values());
  const wanted = new Map<string, number>();
  operations.forEach(({ name }, i) => {
    if (!pinned.has(name)) wanted.set(bases[i] as string, (wanted.get(bases[i] as string) ?? 0) + 1);
  });
  return operations.map((operation, i) => {
    const { name } = operation;
    const base = bases[i] as string;
    let method = pinned.get(name);
    if (method === undefined) {
      method = base;
      if (wanted.get(base) !== 1 && name !== base) method += `_${shortHash(name)}`;
      while (taken.has(method)) method += `_${shortHash(name)}`;
      taken.add(method);
    }
    // The first two keys fix the order in which a snapshot shows them.
    return Object.assign({ name, method }, operation, { method });
  });
}

/** The name by which filters and a toolkit's policy know all of an MCP server's resources. */
export const RESOURCES = "resources";

/** The names that a filter may have besides those of operations: an MCP server's prompts, and its resources. */
export function otherNames({ prompts = [], mcp }: Contract): string[] {
  return [...prompts.map(({ name }) => name), ...(mcp?.features?.includes("resources") ? [RESOURCES] : [])];
}

/** Names the functions of prompts or of resource templates, which stand beside `$resources`' own. */
export function nameTemplates(operations: Omit<Operation, "method">[], pinned: [string, string][] = []): Operation[] {
  const own = operations.some(({ mcp }) => mcp?.uriTemplate) ? ["list", "read", "subscribe"] : [];
  // These keys match no operation.
  return nameMethods(operations, new Map([...pinned, ...own.map((name) => [`\0${name}`, name] as const)]));
}

/** How code reaches an operation from its client, such as `search` or `$prompts.review`. */
export function memberOf({ method, mcp }: Operation): string {
  if (mcp?.method === "prompts/get") return `$prompts.${method}`;
  return mcp?.method?.startsWith("resources/") ? `$resources.${method}` : method;
}

/** Whether `name` can be a client's method. */
export function isMethodName(name: string): boolean {
  return /^[\p{ID_Start}_][\p{ID_Continue}]*$/u.test(name) && !RESERVED.has(name);
}
