// What a toolkit adds to each tool: the check of its arguments, approvals, `waitFor` and a span.

import { hideCredentials } from "../../core/credentials.js";
import { ToolnexusError } from "../../core/errors.js";
import { asObject, defined, isObject, jsonForm } from "../../core/json.js";
import type { Meter } from "../../core/meter.js";
import { toPending } from "../../core/pause.js";
import { Scope } from "../../core/scope.js";
import { messageOf } from "../../core/text.js";
import { type ExecuteOptions, scopeOf, type Tool, type ToolResult } from "../../core/tool.js";
import { errorResult } from "../../core/tool-result.js";
import { traced } from "../../core/trace.js";
import { adaptJson } from "../../schema/adapt.js";
import { readAnswer, readApproval } from "../../schema/answer.js";
import {
  afterStart,
  asSentence,
  type CheckingExecute,
  hasStarted,
  invalidArguments,
  notRunResult,
  toolSpan,
} from "../checks.js";
import { restoreArguments } from "../declare.js";
import { thrownResult } from "../define-tool.js";
import { unknownTool } from "./allow.js";
import { type ApprovalTest, denialText, isMarked } from "./approve.js";
import { type HookContext, type ToolHooks, withHooks } from "./hooks.js";
import { askApproval, type PauseState, pausedArgs, unfitAnswer, withEdit } from "./pause-state.js";
import type { Policy, ToolCall } from "./policy.js";

/** What a toolkit's `execute` takes besides the arguments. */
export interface ToolkitExecuteOptions extends ExecuteOptions {
  /** @internal Returns each pause, rather than put it to the toolkit's `waitFor`. */
  hold?: boolean | undefined;
  /** @internal For a sub-agent's call: the `approve` of the toolkits that hold the sub-agent. */
  outerTests?: readonly ApprovalTest[] | undefined;
  /** @internal What hooks are told about a call that a model made. */
  origin?: (HookContext & { id: string }) | undefined;
}

/** The `execute` of a guarded tool. A copy of the tool with another `execute` is not guarded. */
export type GuardedExecute = Tool["execute"] & {
  /** Whether a call would be left waiting for approval. It runs nothing. */
  needsApproval?(args: unknown): Promise<boolean>;
  /** The hooks that it runs, and the name that they are told. */
  hooked?: { hooks: ToolHooks; name: string };
  /** Where its calls are measured. */
  meter?: Meter;
};

/** A copy of a guarded tool, with an `execute` that calls the tool's own and so is guarded too. */
export function wrapGuarded(tool: Tool, execute: Tool["execute"]): Tool {
  return { ...tool, execute: Object.assign(execute, tool.execute) };
}

/** `guarded` behind the toolkit's `allow` and then its hooks. Where it has neither, a call pays nothing for them. */
function withAllowAndHooks(guarded: Tool, given: Tool, { allow, hooks, secrets }: Policy): Tool {
  const { name } = guarded;
  const { hooked } = given.execute as GuardedExecute;
  let tool = guarded;
  if (hooks) {
    // A sub-agent may be given a tool of the toolkit whose hooks it shares.
    if (hooked?.hooks !== hooks || hooked.name !== name) tool = wrapGuarded(tool, withHooks(tool, hooks, secrets));
    (tool.execute as GuardedExecute).hooked = { hooks, name };
  }
  if (!allow) return tool;
  return wrapGuarded(tool, async (args, options = {}) =>
    (await allow(name, options.caller)) ? tool.execute(args, options) : unknownTool(name, [], options.resume),
  );
}

const MOST_QUESTIONS = 100;

/** Whether this is the first answer to an approval, which counts only once. */
function isFirstAnswer({ answered }: Policy, approval: string): boolean {
  if (answered.has(approval)) return false;
  answered.set(approval, true);
  return true;
}

function stoppedResult({ life }: Policy, options: ExecuteOptions): ToolResult | undefined {
  const reason = life.reason ?? options.scope?.reason ?? (options.signal && scopeOf(options).reason);
  return reason && notRunResult(reason.code, reason.message);
}

/** What the user's own code throws can quote any secret of the toolkit, or of whoever runs it. */
function redacted(result: ToolResult, policy: Policy, { secrets }: ExecuteOptions): ToolResult {
  const output = policy.secrets.redact(result.output);
  return { ...result, output: hideCredentials(secrets?.redact(output) ?? output) };
}

/** `tool` as a toolkit hands it out. */
export function guard(tool: Tool, policy: Policy): Tool {
  const { name, operation, source = "native", annotations } = tool;
  const own = (tool.execute as CheckingExecute).checkedInput;
  const checksItself = own?.json === tool.inputSchema;
  const input = own && checksItself ? own : adaptJson(tool.inputSchema);
  // A sub-agent may be given a tool of the toolkit whose meter it shares.
  const isMeasured = (tool.execute as GuardedExecute).meter === policy.meter;

  /** A tool that another toolkit has guarded already is left to apply the outer tests itself, so that none asks twice. */
  const testsOf = ({ outerTests }: ToolkitExecuteOptions) =>
    outerTests && !("needsApproval" in tool.execute)
      ? [...new Set([...policy.approvalTests, ...outerTests])]
      : policy.approvalTests;

  const isMarkedForApproval = (args: unknown, options: ToolkitExecuteOptions = {}) =>
    isMarked(testsOf(options), {
      name,
      ...(operation && { operation }),
      args: args as ToolCall["args"],
      source,
      annotations,
      caller: options.caller,
    });

  async function wouldWaitForApproval(args: unknown): Promise<boolean> {
    if (policy.approvalTests.length === 0 || policy.waitFor) return false;
    const parsed = await input.parse(restoreArguments(tool, args ?? {}));
    return parsed.problem === undefined && isMarkedForApproval(parsed.value);
  }

  /** Runs the tool itself. `kept` goes with any state that it leaves. */
  async function runTool(args: unknown, options: ToolkitExecuteOptions, kept: PauseState): Promise<ToolResult> {
    const { checkpoint, scope, signal } = options;
    let given: ExecuteOptions =
      source === "agent" ? Object.assign({}, options, { toolkit: policy.toolkit?.under(options.outerTests) }) : options;
    if (checkpoint) given = { ...given, checkpoint: (inner) => checkpoint({ ...kept, inner }) };
    const lifetime = scope || signal ? scopeOf(options) : undefined;
    const started = performance.now();
    let result: ToolResult;
    try {
      const work = tool.execute(args, given);
      // The package's own tools stop when they are told to; a user's function may not.
      result = await (lifetime && source === "native" ? lifetime.race(work) : work);
    } catch (error) {
      result = lifetime?.reason ? errorResult(lifetime.reason) : thrownResult(error);
    }
    if (typeof result?.output !== "string") {
      result = thrownResult(`${name} did not resolve to { output, isError, metadata }. Make it with defineTool().`);
    }
    if (policy.meter.isOn && !isMeasured) {
      const outcome = result.pause ? "paused" : result.isError ? "error" : "ok";
      const ms = performance.now() - started;
      policy.meter.record({ type: "tool", tool: name, source, peer: tool.peer?.name, outcome, ms });
    }
    if (result.pause) {
      const { kind, prompt, schema, data, files, state: inner } = result.pause;
      // Peers and sub-agents check the answers to their own questions.
      const checked = kind === "question" && isObject(schema) && !/^(a2a|mcp|agent)$/.test(source);
      const state: PauseState = { ...kept, inner, ...(checked && { asked: defined({ prompt, schema, data, files }) }) };
      return { ...result, pause: { ...result.pause, state } };
    }
    return result.metadata ? result : { ...result, isError: result.isError === true, metadata: {} };
  }

  /** Does what the operator answered to the approval of a call with `asked`. */
  async function runAnswered(asked: unknown, answer: unknown, options: ExecuteOptions): Promise<ToolResult> {
    const { approved, reason, args: edit } = readApproval(answer);
    if (!approved) return notRunResult("denied", denialText(name, reason));
    if (edit === undefined) return runTool(asked, options, { tool: name, args: asked });
    const args = jsonForm(restoreArguments(tool, edit));
    const { problem } = await input.parse(args);
    if (problem !== undefined)
      return notRunResult(
        "invalid-input",
        `The operator changed the arguments of ${name} to ones that do not fit its schema. ${problem}`,
      );
    const kept = { tool: name, args, edited: true };
    return withEdit(await runTool(args, options, kept), kept);
  }

  /** Runs the call up to its result or its next pause. */
  async function runToPause(given: unknown, options: ExecuteOptions): Promise<ToolResult> {
    const stopped = stoppedResult(policy, options);
    if (stopped) return stopped;
    const { resume } = options;
    const stored = resume && asObject(resume.state).tool === name ? (resume.state as PauseState) : undefined;
    if (stored?.approval !== undefined) {
      if (resume?.answer === undefined || !isFirstAnswer(policy, stored.approval))
        return askApproval(name, stored.args);
      return runAnswered(stored.args, resume.answer, { ...options, resume: undefined });
    }
    let answer = resume?.answer;
    if (stored?.asked && answer !== undefined) {
      const read = await readAnswer(answer, adaptJson(stored.asked.schema));
      if (read.problem !== undefined) return withEdit(unfitAnswer(stored, stored.asked, answer, read.problem), stored);
      answer = read.value;
    }
    const resumed = stored ? { ...options, resume: { state: stored.inner, answer } } : options;
    if (stored && "args" in stored) {
      const kept = { tool: name, args: stored.args, ...(stored.edited && { edited: true }) };
      return withEdit(await runTool(stored.args, resumed, kept), kept);
    }

    const args = restoreArguments(tool, given ?? {});
    const mayAsk = testsOf(options).length > 0;
    if (checksItself && !mayAsk) return runTool(args, resumed, { tool: name });
    const checking = input.parse(args);
    const parsed = checking instanceof Promise ? await checking : checking;
    if (parsed.problem !== undefined) return invalidArguments(tool, parsed.problem);
    // A call that was cleared once may come back with other arguments, so it is judged each time.
    if (mayAsk && (await scopeOf(options).race(isMarkedForApproval(parsed.value, options))))
      return askApproval(name, args);
    return stoppedResult(policy, options) ?? runTool(checksItself ? args : parsed.value, resumed, { tool: name });
  }

  /** Runs the call to its end, as far as `waitFor` answers its pauses. */
  async function runToEnd(args: unknown, options: ToolkitExecuteOptions): Promise<ToolResult> {
    let result: ToolResult | undefined;
    let started = hasStarted(options.resume);
    try {
      result = await runToPause(args, options);
      for (let round = 0; result.pause && policy.waitFor; round++) {
        const { pause } = result;
        started ||= hasStarted({ state: pause.state });
        if (options.hold || (options.served && pause.kind !== "approval")) break;
        if (round === MOST_QUESTIONS)
          throw new ToolnexusError("limit", `${name} asked ${round} questions in one call.`);
        const shown = pausedArgs(pause) ?? restoreArguments(tool, args);
        const pending = toPending(pause, crypto.randomUUID(), name, jsonForm(shown), options.caller);
        const scope = new Scope(policy.life, scopeOf(options));
        const asking = (async () => policy.waitFor?.(pending, scope))();
        const answer = await scope.race(asking).finally(() => scope.close());
        if (answer === undefined) break;
        const resume = { state: pause.state, answer };
        // An answer can take hours, in which the caller may have lost the tool.
        if (policy.allow && !(await policy.allow(name, options.caller))) return unknownTool(name, [], resume);
        result = await runToPause(args, { ...options, resume });
      }
      if (started) result = afterStart(result);
      return result.metadata.thrown ? redacted(result, policy, options) : result;
    } catch (error) {
      // What failed is the schema, `approve` or `waitFor`. The tool has run only if it went on to ask a question.
      const ours = error instanceof ToolnexusError;
      const message = asSentence(messageOf(error));
      const outcome = started ? "unknown" : "not-sent";
      const failure = errorResult(
        new ToolnexusError(ours ? error.code : "failed", message, { outcome }),
        ours ? {} : { thrown: true },
      );
      return redacted(failure, policy, options);
    }
  }

  const span = () => toolSpan(name);
  const execute: GuardedExecute = (args, options = {}) =>
    traced(span, (active) => {
      const work = runToEnd(args, options);
      if (!active) return work;
      return work.then((result) => {
        const failed = result.isError && !result.pause;
        if (failed) active.setAttributes({ "error.type": String(result.metadata.code ?? "tool_error") });
        return result;
      });
    });
  execute.needsApproval = (args) => wouldWaitForApproval(args).catch(() => true);
  execute.meter = policy.meter;

  const guarded = {
    ...tool,
    // A tool may be an instance of a class, whose accessors a spread leaves out.
    name,
    inputSchema: tool.inputSchema,
    description: tool.description ?? "",
    source,
    execute,
  };
  return withAllowAndHooks(guarded, tool, policy);
}
