import type { Contract, Operation } from "../client/contract.js";
import type { Paging } from "../client/http-binding.js";
import { isMethodName, nameMethods, peerName } from "../client/names.js";
import { ConfigError } from "../core/errors.js";
import { defined, type JsonSchema } from "../core/json.js";
import { suggestion } from "../core/options.js";
import { oneLine } from "../core/text.js";
import { saysNothing } from "../schema/wrapper.js";
import type { Config } from "./config.js";
import { checkNames, filterTest, type NameFilter } from "./filter.js";

/** What the user lays over one operation. */
export interface OperationOverlay {
  method?: string | undefined;
  description?: string | undefined;
  input?: JsonSchema | undefined;
  output?: JsonSchema | undefined;
  /** The schema of each item of an HTTP operation's stream. */
  item?: JsonSchema | undefined;
  /** How an HTTP operation's replies lead from page to page. */
  pages?: Paging | undefined;
}

/** What the user lays over a peer's operations, by wire name. */
export type Overlay = Record<string, OperationOverlay>;

/** Throws unless each operation has a method name of its own. `where` names the file to mend. */
export function checkMethods(operations: Operation[], where: string): void {
  const owners = new Map<string, string>();
  for (const { name, method } of operations) {
    const owner = owners.get(method);
    if (!isMethodName(method) || owner !== undefined) {
      const fault = owner === undefined ? "cannot be a method's name" : `is also the method of "${oneLine(owner)}"`;
      throw new ConfigError(
        "config",
        `In ${where}, "${oneLine(method)}" for "${oneLine(name)}" ${fault}. Choose another.`,
      );
    }
    owners.set(method, name);
  }
}

/**
 * Throws if an overlay names an operation that the peer lacks. A name that an earlier overlay had is no misspelling:
 * the peer has dropped the operation, and `check` says so.
 */
export function checkOverlay(own: Contract, overlay: Overlay, earlier: Overlay, filter: NameFilter): void {
  if (takesNewOperations(own)) return;
  const fresh = Object.keys(overlay).filter((name) => !Object.hasOwn(earlier, name));
  const names = own.operations.map(({ name }) => name);
  try {
    checkNames(fresh.filter(filterTest(filter)), names, `the overlay of ${own.name}`);
  } catch (cause) {
    throw new ConfigError("config", `${(cause as Error).message} Its keys are wire names, not method names.`, {
      cause,
    });
  }
}

/** Whether the peer is an agent that lists no skills, so that an overlay's entries are its operations. */
function takesNewOperations({ protocol, operations }: Contract): boolean {
  return protocol === "a2a" && operations.length === 0;
}

/** An operation with what the user says of its stream and its pages. */
function withHttp(operation: Operation, { item, pages }: OperationOverlay): Operation {
  const { http, name } = operation;
  if (item === undefined && pages === undefined) return operation;
  if (!http)
    throw new ConfigError("config", `"item" and "pages" are for HTTP APIs, and "${oneLine(name)}" is not of one.`);
  const cursor = pages?.cursor;
  const inputs = (http.parameters ?? []).map((parameter) => parameter.key ?? parameter.name);
  if (cursor !== undefined && !inputs.includes(cursor) && !(http.body && cursor.startsWith("body."))) {
    const fault = `The cursor "${oneLine(cursor)}" is no input of "${oneLine(name)}".`;
    throw new ConfigError("config", fault + suggestion(cursor, inputs));
  }
  if (item === undefined) return { ...operation, http: { ...http, pages } };
  const stream = { types: [http.accept?.split(",")[0] ?? "application/jsonl"], ...http.stream, text: undefined, item };
  const output = stream.only ? { type: "array", items: item } : operation.output;
  return { ...operation, output, http: { ...http, stream, pages } };
}

/** One operation with the user's schemas and names in place of its own. */
export function overlayOperation(operation: Operation, overlay: Overlay = {}): Operation {
  const laid = Object.hasOwn(overlay, operation.name) ? overlay[operation.name] : undefined;
  if (!laid) return operation;
  const { item, pages, ...own } = laid;
  const result = { ...withHttp(operation, laid), ...(defined(own) as Partial<Operation>) };
  if (laid.output === undefined) return result;
  return { ...result, overlaid: saysNothing(operation.output) ? "adds" : "replaces" };
}

/** A peer's operations under an overlay, with those that it adds. */
export function overlayOperations(own: Contract, overlay: Overlay = {}): Operation[] {
  const added = () => nameMethods(Object.keys(overlay).map((name) => ({ name, textOnly: true, unlisted: true })));
  return (takesNewOperations(own) ? added() : own.operations).map((operation) => overlayOperation(operation, overlay));
}

/** A peer's contract under an overlay, with a method of its own for each operation. */
export function applyOverlay(own: Contract, overlay: Overlay | undefined): Contract {
  if (!overlay) return own;
  const operations = overlayOperations(own, overlay);
  checkMethods(operations, `the overlay of ${own.name}`);
  return { ...own, operations };
}

/** The overlay that a config's `generate` block has for the peer called `name`. */
export function findOverlay(generate: Config["generate"], name: string): Overlay | undefined {
  return Object.entries(generate?.peers ?? {}).find(([key]) => peerName(key) === peerName(name))?.[1].operations;
}
