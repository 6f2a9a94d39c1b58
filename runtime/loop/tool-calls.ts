// The tool calls of one turn: their hooks, their results, and which of those that were cut off run again.

import { AgentContexts } from "../core/agent-contexts.js";
import { asObject, asText, defined, jsonForm } from "../core/json.js";
import type { Resume } from "../core/pause.js";
import { loggable } from "../core/plain-json.js";
import { messageOf, oneLine } from "../core/text.js";
import type { Tool, ToolResult } from "../core/tool.js";
import { readApproval } from "../schema/answer.js";
import { afterStart, CUT_OFF, isRepeatable } from "../tools/checks.js";
import { isRunCode, runCodeTool } from "../tools/code/tool.js";
import { runAfterTool, runBeforeTool } from "../tools/toolkit/hooks.js";
import {
  type ActiveRun,
  hookContext,
  type LoopCallOptions,
  menuOf,
  nestedIn,
  reportCall,
  toolListenerOf,
  visibleTools,
} from "./active-run.js";
import { skillAgainst } from "./active-skills.js";
import { realCall } from "./call-tool.js";
import { readerName, readResult } from "./context/read-result.js";
import { contextOptions, maxResultOf } from "./context/window.js";
import { type ModelCall, openCalls, sortResults, type ToolMessage, toolMessage } from "./messages.js";
import { argumentsOf } from "./model.js";
import { peerIsLate } from "./outage.js";
import { collectAnswers } from "./pauses.js";
import type { ToolCallRecord } from "./result.js";
import { executeScript, isScript, toolsOfScript } from "./scripts.js";

/** How often one turn's pauses are put to `waitFor`. A tool that still asks then leaves the run pending. */
const MAX_ROUNDS = 100;

const failure = (output: string): ToolResult => ({ output, isError: true, metadata: {} });

/** What answers a call of `name`, where that is the loop's own tool for reading handles. */
function readerFor(run: ActiveRun, name: string): ((args: unknown) => Promise<ToolResult>) | undefined {
  const options = name === readerName(run.options.toolkit) ? contextOptions(run) : undefined;
  return options && (async (args) => readResult(run.transcript.messages, args, maxResultOf(run, options)));
}

/** A finished call as results and events show it. */
export function recordOf(made: ModelCall, { content, isError, editedArgs }: ToolMessage): ToolCallRecord {
  const call = realCall(made);
  return {
    id: call.id,
    name: call.name,
    args: editedArgs ?? argumentsOf(call) ?? call.arguments,
    output: content,
    isError,
  };
}

/** The conversation's contexts with A2A agents, which its tool results keep from one run to the next. */
function contextsOf(run: ActiveRun): AgentContexts {
  if (run.agentContexts) return run.agentContexts;
  const contexts = new AgentContexts();
  for (const message of run.transcript.messages) {
    if (message.role === "tool" && message.context) contexts.set(message.context.agent, message.context.id);
  }
  run.agentContexts = contexts;
  return contexts;
}

/** The tool of the run's mode that a call is for, such as `search_tools`, if it is for one. */
async function menuToolOf(run: ActiveRun, { id, name, target }: ModelCall): Promise<Tool | undefined> {
  if (target !== undefined) return undefined;
  const { toolkit } = run.options;
  // A script that has begun goes on in any mode.
  if (toolkit && isScript(run.transcript, id)) return runCodeTool(toolkit);
  // Finding a caller's tools asks `allow` about each, so it is done only for a call that can need it.
  return menuOf(run, toolkit)?.fixed(name) && menuOf(run, await visibleTools(run))?.fixed(name);
}

/** Gives the arguments to run a call with, or the result that stands in its place. */
async function prepareToolCall(
  run: ActiveRun,
  call: ModelCall,
  isMenuTool: boolean,
): Promise<{ args: unknown } | { result: ToolResult }> {
  const { id, name } = call;
  const beforeTool = run.config.options.hooks?.beforeTool;
  const known = run.transcript.calls.get(id);
  const args = known?.args ?? argumentsOf(call);
  if (args === undefined) {
    const output = `The call did not run, as its arguments are not a JSON object: ${oneLine(call.arguments)}`;
    return { result: failure(output) };
  }
  const against = known?.resume || isMenuTool || readerFor(run, name) ? undefined : skillAgainst(run, name, args);
  if (against) return { result: failure(`The skill ${against.name} does not allow this call, and it did not run.`) };
  // The hook judges a call once, and not again after each pause.
  if (!beforeTool || known?.resume) return { args };
  const prepared = await runBeforeTool(run.scope, beforeTool, { ...hookContext(run), id, name, args });
  if ("args" in prepared) run.transcript.note(id, { args: jsonForm(prepared.args) });
  return prepared;
}

/** The arguments that an operator has approved in place of a call's own, if any. */
function editIn(resume: Resume | undefined): unknown {
  const approval = asObject(resume?.state).approval === undefined ? undefined : readApproval(resume?.answer);
  return approval?.approved ? approval.args : undefined;
}

/** Hands a call to the toolkit, with the means to report progress and to save a checkpoint. */
async function invokeTool(
  run: ActiveRun,
  { id, name }: ModelCall,
  args: unknown,
  menuTool?: Tool,
): Promise<ToolResult> {
  const { transcript, scope, secrets } = run;
  const { toolkit, caller, taskId, session, served } = run.options;
  const onEvent = toolListenerOf(run);
  const execute = menuTool?.execute ?? readerFor(run, name) ?? toolkit?.execute.bind(toolkit, name);
  if (!execute) return failure(`There is no tool named "${oneLine(name, 100)}". Answer without tools.`);
  const resume = transcript.calls.get(id)?.resume;
  const reach = run.agent ? run.agent.reach : toolkit;
  const options: LoopCallOptions = { scope, caller, taskId, session, served, reach, secrets, resume, run, hold: true };
  options.contexts = contextsOf(run);
  if (toolkit?.hooks) options.origin = { ...hookContext(run), id };
  // A tool may keep these functions past its end.
  let running = true;
  if (onEvent) {
    options.onProgress = (progress) => running && onEvent({ ...progress, type: "tool-progress", id, name });
    options.onToolEvent = nestedIn(id, (event) => running && onEvent(event));
  }
  if (transcript.ref) {
    options.journal = () => transcript.journalOf(id);
    options.checkpoint = (state) => {
      if (!running) return undefined;
      transcript.note(id, { resume: { state }, checkpointed: true });
      // A failed save stops the run, and with it the tool, whether or not the tool waits for it.
      const saved = transcript.save();
      saved?.catch((error) => scope.abort(error));
      return saved;
    };
  }
  let outage: unknown;
  if (run.options.durable) {
    options.onOutage = (error) => {
      outage = error;
    };
  }
  const started = performance.now();
  onEvent?.(loggable({ type: "tool-call", id, name, args: editIn(resume) ?? args }));
  const work =
    menuTool && isRunCode(menuTool) ? executeScript(run, id, menuTool, args, options) : execute(args, options);
  const result = await scope.race(work).finally(() => {
    running = false;
  });
  if (outage) {
    // A sub-agent saves each of its steps, so the call can go on from what is known of it.
    transcript.note(id, { checkpointed: true });
    await transcript.save();
    throw outage;
  }
  reportCall(run, name, started, result);
  return result;
}

function addResult(
  run: ActiveRun,
  call: ModelCall,
  { output, isError, files, metadata }: ToolResult,
  editedArgs?: unknown,
): void {
  let message: ToolMessage;
  try {
    message = toolMessage(call, String(output), isError, files);
  } catch (error) {
    message = toolMessage(call, `${output}\nThe tool's files were lost. ${messageOf(error)}`, true);
  }
  if (editedArgs !== undefined) message = { ...message, editedArgs };
  const agent = asText(metadata?.agent);
  const contexts = run.agentContexts;
  if (agent && contexts?.has(agent)) {
    message = { ...message, context: defined({ agent, id: contexts.get(agent) }) };
  }
  run.transcript.calls.delete(call.id);
  run.transcript.add(message);
  toolListenerOf(run)?.(loggable({ type: "tool-result", ...recordOf(call, message) }));
}

/** Runs one call between its hooks, and saves its result or its pause. A `recovered` one has been started before. */
async function executeToolCall(run: ActiveRun, call: ModelCall, recovered: boolean): Promise<void> {
  const real = realCall(call);
  const { id, name } = real;
  const afterTool = run.config.options.hooks?.afterTool;
  const menuTool = await menuToolOf(run, call);
  const prepared = await prepareToolCall(run, real, menuTool !== undefined);
  let result = "result" in prepared ? prepared.result : await invokeTool(run, real, prepared.args, menuTool);
  // A script knows what it has done.
  if (recovered && !isRunCode(menuTool)) result = afterStart(result);
  const editedArgs = result.metadata?.editedArgs;
  if (editedArgs !== undefined) run.transcript.note(id, { args: editedArgs });
  if (afterTool && "args" in prepared && !result.pause) {
    const event = { ...hookContext(run), id, name, args: editedArgs ?? prepared.args, result };
    result = await runAfterTool(run.scope, afterTool, event);
  }
  if (result.pause) run.transcript.note(id, { pause: result.pause, pendingId: crypto.randomUUID(), resume: undefined });
  else addResult(run, call, result, editedArgs);
  run.budget.recordTime();
  await run.transcript.save();
}

/** Whether a call that was cut off may be entered again. A script saves each of its calls before it makes it. */
async function mayRunAgain(run: ActiveRun, call: ModelCall): Promise<boolean> {
  const tool = (await menuToolOf(run, call)) ?? run.options.toolkit?.get(call.target ?? call.name);
  return isRunCode(tool) || isRepeatable(tool) || readerFor(run, call.name) !== undefined;
}

/**
 * Runs the last turn's calls side by side, until each has a result or a pause that nobody answers. A call that is
 * neither paused nor in `notStarted` was under way when its process ended, and runs again only where that is safe.
 */
export async function executeToolCalls(run: ActiveRun, notStarted: ReadonlySet<string>): Promise<void> {
  const { transcript } = run;
  const { toolkit } = run.options;
  const open = openCalls(transcript.messages).filter(({ id }) => !transcript.calls.get(id)?.pause);
  const recovered = new Set(open.filter(({ id }) => !notStarted.has(id) && !transcript.calls.get(id)?.postponed));
  const late = open.filter(({ name, target = name }) => toolkit?.isLate(target));
  // Nothing has been saved yet, so an answer or a remote task's id is still there when the peer is.
  const underWay = late.find((call) => recovered.has(call) || transcript.calls.has(call.id));
  if (underWay) throw peerIsLate(realCall(underWay).name);
  const lateInScript = open.flatMap(({ id }) => toolsOfScript(transcript, id)).find((name) => toolkit?.isLate(name));
  if (lateInScript) throw peerIsLate(lateInScript);
  if (late[0] && run.options.durable) {
    for (const { id } of open) transcript.note(id, { postponed: true });
    await transcript.save();
    throw peerIsLate(realCall(late[0]).name);
  }
  let ready: ModelCall[] = [];
  for (const call of open) {
    const known = transcript.calls.get(call.id);
    if (known?.postponed) transcript.note(call.id, { postponed: undefined });
    const isSafe = !recovered.has(call) || known?.checkpointed || (await mayRunAgain(run, call));
    if (isSafe) ready.push(call);
    else addResult(run, call, failure(CUT_OFF));
  }
  for (let round = 0; ; round++) {
    // Calls are saved before they start, and the save's version check lets only one process use an answer.
    // A resume that brings no answer saves nothing, or it could make another process's save fail that check.
    if (ready.length > 0 || transcript.hasUnsaved) await transcript.save();
    run.scope.check();
    // If one call throws, the others still end and are saved.
    const outcomes = await Promise.allSettled(
      ready.map((call) => executeToolCall(run, call, round === 0 && recovered.has(call))),
    );
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
    if (transcript.calls.size === 0 || run.waitForHandlers.length === 0 || round === MAX_ROUNDS) break;
    ready = await run.budget.untimed(() => collectAnswers(run));
    if (ready.length === 0) break;
  }
  sortResults(transcript.messages);
}
