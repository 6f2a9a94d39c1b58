// Which calls need the operator's approval, and what the operator's answer comes to.
import { checkList, fits, matcher } from "../../config/filter.js";
import { ConfigError } from "../../core/errors.js";
import { stringifyJson } from "../../core/json.js";
import { suggestion } from "../../core/options.js";
import { oneLine } from "../../core/text.js";
import type { Tool } from "../../core/tool.js";
import { asSentence } from "../checks.js";
import type { ToolCall } from "./policy.js";

/** Whether a call needs approval. */
export type ApprovalTest = (call: ToolCall) => boolean | Promise<boolean>;

/**
 * Which calls need the operator's approval: a function of the call, or a list. An entry is a tool's name or its name
 * at its peer, in which `*` stands for any text, or `"destructive"` for the tools with `destructiveHint`.
 */
export type Approve = readonly string[] | ApprovalTest;

const DESTRUCTIVE = "destructive";

/** The entries of the lists among `given`. */
export function approvalPatterns(given: (Approve | undefined)[]): string[] {
  return given.flatMap((approve) => {
    if (approve === undefined || typeof approve === "function") return [];
    checkList(approve, '"approve", unless it is a function,');
    return approve;
  });
}

/** The tests of the config's `approve` and the code's. A call needs approval if any says so. */
export function approvalTests(given: (Approve | undefined)[]): ApprovalTest[] {
  const patterns = approvalPatterns(given);
  const listed = matcher(patterns);
  const isListed: ApprovalTest = ({ name, operation, annotations }) =>
    listed(name) ||
    (operation !== undefined && listed(operation)) ||
    (annotations?.destructiveHint === true && patterns.includes(DESTRUCTIVE));
  return [...(patterns.length > 0 ? [isListed] : []), ...given.filter((approve) => typeof approve === "function")];
}

/** Whether one of `tests` marks the call. */
export async function isMarked(tests: readonly ApprovalTest[], call: ToolCall): Promise<boolean> {
  for (const test of tests) if (await test(call)) return true;
  return false;
}

/**
 * An entry that matches nothing would let calls through unapproved, so it is an error. Only a plain name that is like
 * no other may be for a tool still to be registered, and while a peer is away, any pattern may be for one of its tools.
 */
export function checkApprove(
  patterns: string[],
  tools: Tool[],
  isPeerAway: boolean,
  warn: (line: string) => void,
): void {
  const names = tools.map(({ name }) => name);
  const known = [...names, ...tools.flatMap(({ operation }) => operation ?? [])];
  for (const pattern of patterns) {
    if (pattern === "*" || pattern === DESTRUCTIVE || known.some((name) => fits(pattern, name))) continue;
    const message = `"${oneLine(pattern)}" in "approve" matches no tool`;
    const hint = suggestion(pattern, [...known, DESTRUCTIVE]) || didYouMean(pattern, names);
    const mayCome = !pattern.startsWith("mcp__") && (isPeerAway ? /^[\w*./-]+$/ : /^[\w-]+$/).test(pattern);
    const advice = " Only * is special in it. For tools that are added later, give whole names or a function.";
    if (hint || !mayCome) throw new ConfigError("usage", `${message}.${hint || advice}`);
    warn(`${message} yet.`);
  }
}

function didYouMean(end: string, names: string[]): string {
  const prefixed = names.find((name) => name.endsWith(`_${end}`));
  return prefixed ? ` Did you mean "${prefixed}"?` : "";
}

/** What a model or a caller is told of a call that the operator denied. */
export function denialText(tool: string, reason: string | undefined): string {
  const said = reason ? ` The answer was: ${asSentence(oneLine(reason, 1000))}` : "";
  return `The operator denied the call of ${tool}.${said}`;
}

/** What they are told of a call whose arguments the operator edited. */
export function editText(args: unknown): string {
  return `The operator changed the arguments, and the call was made with: ${stringifyJson(args)}`;
}
