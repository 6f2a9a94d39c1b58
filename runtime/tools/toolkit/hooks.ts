// Hooks around a tool's call. The loop runs its client's in steps, and `withHooks` runs any others.

import { asList, asObject, defined, isObject, jsonForm, stringifyJson, tryJson } from "../../core/json.js";
import { checkOptions, type OptionTable } from "../../core/options.js";
import { loggable } from "../../core/plain-json.js";
import type { Scope } from "../../core/scope.js";
import type { Secrets } from "../../core/secrets.js";
import { messageOf } from "../../core/text.js";
import { type Caller, scopeOf, type Tool, type ToolResult } from "../../core/tool.js";
import { asSentence, notRunResult } from "../checks.js";
import { restoreArguments } from "../declare.js";
import type { ToolkitExecuteOptions } from "./guard.js";

/** What every hook is told. */
export interface HookContext {
  /** Under `serve()`, the remote caller. */
  caller: Caller | undefined;
  /** Under `serve()`, the A2A task. */
  taskId: string | undefined;
  /** The conversation, where the run has one. */
  conversationId: string | undefined;
  /** The sub-agent whose run this is, if any. */
  agent: string | undefined;
  /** The model turn, from 1. It is 0 for a call that no model made. */
  turn: number;
}

/** A call of a tool, with parsed arguments. */
export interface HookCall {
  id: string;
  name: string;
  args: unknown;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a hook that only watches has no return statement.
type HookResult<Change> = void | (Change & { deny?: string | undefined });

/** A function that returns nothing, a change, or `{ deny: reason }`. */
export type Hook<Event, Change> = (event: Event & HookContext) => HookResult<Change> | Promise<HookResult<Change>>;

type CallChange = { args?: unknown; output?: string };
type ResultChange = Partial<Pick<ToolResult, "output" | "isError" | "files" | "data">>;

/** The hooks around each call of a tool. */
export interface ToolHooks {
  /** Rewrites the arguments, or gives an `output` in place of the call. Whoever called is told of a denial. */
  beforeTool?: Hook<HookCall, CallChange> | undefined;
  /** Rewrites the result. A denial withholds it. */
  afterTool?: Hook<HookCall & { result: ToolResult }, ResultChange> | undefined;
}

/** The kind of each hook. */
export const TOOL_HOOKS: OptionTable<ToolHooks> = { beforeTool: "function", afterTool: "function" };

type Denial = { deny?: string | undefined };

const BEFORE_TOOL: OptionTable<CallChange & Denial> = { deny: "any", args: "any", output: "any" };
// A hook may return a changed copy of the whole result.
const AFTER_TOOL: OptionTable<ResultChange & Denial & Pick<ToolResult, "metadata">> = {
  deny: "any",
  output: "any",
  isError: "any",
  files: "any",
  data: "any",
  metadata: "any",
};

/**
 * Calls a hook, and gives its changes or its denial. A hook may return its event with changes, but any other field
 * must be in `fields`, as a misspelt denial must not let a call through.
 */
export async function runHook<Event extends object, Answer extends Denial>(
  scope: Scope,
  hook: (event: Event) => unknown,
  event: Event,
  fields: OptionTable<Answer>,
): Promise<Partial<Answer>> {
  const answer = await scope.race(hook("args" in event ? loggable(event) : event));
  if (!isObject(answer) || Object.getPrototypeOf(answer) !== Object.prototype) return {};
  const changed = Object.entries(answer).filter(([key, value]) => value !== Reflect.get(event, key));
  checkOptions(Object.fromEntries(changed), fields, "a hook's answer");
  const isDenied = Boolean(answer.deny) || answer.deny === "";
  return defined({ ...answer, deny: isDenied ? String(answer.deny) : undefined }) as Partial<Answer>;
}

function denied(output: string, outcome: "not-sent" | "answered"): ToolResult {
  return { output, isError: true, metadata: { code: "denied", outcome } };
}

/** Gives the arguments to run a call with, or the result that stands in its place. */
export async function runBeforeTool(
  scope: Scope,
  hook: NonNullable<ToolHooks["beforeTool"]>,
  event: HookCall & HookContext,
): Promise<{ args: unknown } | { result: ToolResult }> {
  const { deny, output, args } = await runHook(scope, hook, event, BEFORE_TOOL);
  if (deny !== undefined) return { result: denied(`The call was denied, and did not run: ${deny}`, "not-sent") };
  if (output === undefined) return { args: args ?? event.args };
  return { result: { ...resultOfText(output), isError: false, metadata: {} } };
}

/** Gives the result as the hook leaves it. */
export async function runAfterTool(
  scope: Scope,
  hook: NonNullable<ToolHooks["afterTool"]>,
  event: HookCall & HookContext & { result: ToolResult },
): Promise<ToolResult> {
  const { result } = event;
  const { deny, ...changes } = await runHook(scope, hook, event, AFTER_TOOL);
  if (deny !== undefined) return denied(`The call ran, but its result is withheld: ${deny}`, "answered");
  const changed = { ...result, ...changes };
  // `data` says what `output` says, so what a hook takes out of one must not leave in the other.
  const isNewText = changed.output !== result.output;
  if (result.data === undefined || isNewText === (changed.data !== result.data)) return changed;
  return isNewText
    ? { ...changed, ...resultOfText(changed.output) }
    : { ...changed, output: stringifyJson(changed.data) };
}

function resultOfText(text: string): Pick<ToolResult, "output" | "data"> {
  const output = String(text);
  const json = tryJson(output);
  return { output, data: typeof json === "object" && json !== null ? json : undefined };
}

/** A call that `beforeTool` has let through. A pause's state lists one for each set of hooks, the outermost last. */
type ClearedCall = Pick<HookCall, "id" | "args">;

const clearedIn = (state: unknown) => asList(asObject(state).cleared) as ClearedCall[];

/** Runs a call between `hooks`, each of which sees it once, however often it pauses. */
async function runHooked(
  tool: Tool,
  { beforeTool, afterTool }: ToolHooks,
  given: unknown,
  options: ToolkitExecuteOptions,
  onStart: () => void,
): Promise<ToolResult> {
  const { caller, taskId, checkpoint, origin } = options;
  const scope = scopeOf(options);
  const earlier = clearedIn(options.resume?.state);
  const resumed = earlier.at(-1);
  const id = resumed?.id ?? origin?.id ?? crypto.randomUUID();
  const event = {
    conversationId: undefined,
    agent: undefined,
    turn: 0,
    ...origin,
    caller,
    taskId,
    id,
    name: tool.name,
  };
  let args = resumed ? resumed.args : restoreArguments(tool, given ?? {});
  if (beforeTool && !resumed) {
    const prepared = await runBeforeTool(scope, beforeTool, { ...event, args });
    if ("result" in prepared) return prepared.result;
    ({ args } = prepared);
  }
  const keep = (state: unknown) => ({
    ...asObject(state),
    cleared: [...clearedIn(state), { id, args: jsonForm(args) }],
  });
  const resume = resumed
    ? { ...options.resume, state: { ...asObject(options.resume?.state), cleared: earlier.slice(0, -1) } }
    : options.resume;
  onStart();
  const inner = { ...options, resume, checkpoint: checkpoint && ((state: unknown) => checkpoint(keep(state))) };
  const result = await tool.execute(args, inner);
  if (result.pause) {
    // Whoever answers must be shown the arguments that will run.
    const isRewritten = stringifyJson(args) !== stringifyJson(restoreArguments(tool, given ?? {}));
    const shown = isRewritten && { call: { tool: tool.name, args: jsonForm(args) } };
    return { ...result, pause: { ...shown, ...result.pause, state: keep(result.pause.state) } };
  }
  if (!afterTool) return result;
  return runAfterTool(scope, afterTool, { ...event, args: result.metadata.editedArgs ?? args, result });
}

/** The `execute` of a guarded tool between `hooks`. A hook that throws stops the call, or withholds its result. */
export function withHooks(tool: Tool, hooks: ToolHooks, secrets: Secrets): Tool["execute"] {
  return async (args, options = {}) => {
    let hasStarted = false;
    try {
      return await runHooked(tool, hooks, args, options, () => {
        hasStarted = true;
      });
    } catch (error) {
      const { reason } = scopeOf(options);
      const said = asSentence(secrets.redact(messageOf(error)));
      const why = reason ? said : `A hook failed: ${options.secrets?.redact(said) ?? said}`;
      const code = reason?.code ?? "failed";
      const result = hasStarted
        ? { output: `${why} The call may have taken effect.`, isError: true, metadata: { code, outcome: "unknown" } }
        : notRunResult(code, why);
      return reason ? result : { ...result, metadata: { ...result.metadata, thrown: true } };
    }
  };
}
