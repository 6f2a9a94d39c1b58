// The tool calls of one turn: their hooks, their pauses, and what becomes of those that were cut off.

import { AgentContexts } from "../core/agent-contexts.js";
import { asObject, asText, defined, jsonForm } from "../core/json.js";
import { type Pending, type Resume, toPending } from "../core/pause.js";
import { loggable } from "../core/plain-json.js";
import { messageOf, oneLine } from "../core/text.js";
import type { Tool, ToolResult } from "../core/tool.js";
import { readApproval } from "../schema/answer.js";
import { afterStart, CUT_OFF, isRepeatable } from "../tools/checks.js";
import { isRunCode, runCodeTool } from "../tools/code/tool.js";
import { skillAllows } from "../tools/skills/allowed-tools.js";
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
import { limitingSkills } from "./active-skills.js";
import { realCall } from "./call-tool.js";
import { readerName, readResult } from "./context/read-result.js";
import { contextOptions, maxResultOf } from "./context/window.js";
import { type ModelCall, openCalls, sortResults, type ToolMessage, toolMessage } from "./messages.js";
import { argumentsOf } from "./model.js";
import { peerIsLate } from "./outage.js";
import type { ToolCallRecord } from "./result.js";
import { effectsOf, executeScript, isScript, toolsOfScript } from "./scripts.js";
import type { Transcript } from "./transcript.js";

/** How often one turn's pauses are put to `waitFor`. A tool that still asks then leaves the run pending. */
const MAX_ROUNDS = 100;
const STILL_OPEN =
  "The call has no result yet. It is still waiting, for an approval, an answer or its peer, and may yet take effect. Do not make it again.";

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

/** What the run waits for. */
export function pendingOf(run: ActiveRun): Pending[] {
  const { messages, calls } = run.transcript;
  const { taskId } = run.options;
  return openCalls(messages)
    .map(realCall)
    .flatMap((call) => {
      const { pause, pendingId = "", args = argumentsOf(call) } = calls.get(call.id) ?? {};
      return pause
        ? [toPending(taskId ? { ...pause, taskId } : pause, pendingId, call.name, args, run.options.caller)]
        : [];
    });
}

/**
 * Gives each open call a result that says what became of it, as providers refuse a call without one. With `goesOn`,
 * their run has not ended, and can still make them.
 */
export function closeOpenCalls(transcript: Transcript, goesOn = false): void {
  for (const call of openCalls(transcript.messages)) {
    const { pause, postponed } = transcript.calls.get(call.id) ?? {};
    const unanswered =
      pause?.kind === "approval" && !pause.call
        ? "was not approved, and did not run"
        : "got no answer, and did not finish. What it did before it asked may have taken effect";
    const ended = pause ? `The call ${unanswered}.` : postponed ? "The call did not run." : CUT_OFF;
    const said = [goesOn ? STILL_OPEN : ended, effectsOf(transcript, call.id)];
    transcript.add(toolMessage(call, said.filter(Boolean).join("\n"), true));
  }
  transcript.calls.clear();
  sortResults(transcript.messages);
}

/** Turns the pause `pendingId` into a call that goes on with `answer`. Gives the call's id, if it waited. */
export function takeAnswer(transcript: Transcript, pendingId: string, answer: unknown): string | undefined {
  const call = [...transcript.calls.values()].find((open) => open.pause && open.pendingId === pendingId);
  if (!call) return undefined;
  const resume = { state: call.pause?.state, answer: jsonForm(answer) };
  transcript.note(call.id, { pause: undefined, pendingId: undefined, resume, checkpointed: false });
  return call.id;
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
  const skills =
    known?.resume || isMenuTool || readerFor(run, name)
      ? []
      : limitingSkills(run.options.toolkit?.skills() ?? [], run.transcript.messages);
  const against = skills.find((skill) => !skillAllows(skill, name, args));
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

/** Puts each pause to the `waitFor` handlers, one at a time, as a person may be reading. Gives the calls that go on. */
async function collectAnswers(run: ActiveRun): Promise<ModelCall[]> {
  const answered = new Set<string | undefined>();
  for (const pending of pendingOf(run)) {
    if (run.options.served && pending.kind !== "approval") continue;
    for (const waitFor of run.waitForHandlers) {
      const answer = await run.scope.race(waitFor(pending, run.scope));
      if (answer === undefined) continue;
      answered.add(takeAnswer(run.transcript, pending.id, answer));
      break;
    }
  }
  return openCalls(run.transcript.messages).filter(({ id }) => answered.has(id));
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
