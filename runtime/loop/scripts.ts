// A call of `run_code`. Each call of its script passes the run's skills, hooks, events and metrics, like the model's own.

import { asObject } from "../core/json.js";
import { loggable } from "../core/plain-json.js";
import type { Tool, ToolResult } from "../core/tool.js";
import { notRunResult } from "../tools/checks.js";
import { describeEffects } from "../tools/code/effects.js";
import type { RunCodeOptions, ScriptHost } from "../tools/code/options.js";
import type { BeginEntry, ScriptState } from "../tools/code/record.js";
import { SKILL_TOOL } from "../tools/skills/catalogue.js";
import { withHooks } from "../tools/toolkit/hooks.js";
import {
  type ActiveRun,
  hookContext,
  type LoopCallOptions,
  nestedIn,
  reportCall,
  toolListenerOf,
} from "./active-run.js";
import { skillAgainst } from "./active-skills.js";
import { readerName, readWhole, scriptReader } from "./context/read-result.js";
import { contextOptions } from "./context/window.js";
import type { Transcript } from "./transcript.js";

/** The whole state of the script `id`, whose record is in its journal. */
function stateOf(transcript: Transcript, id: string): ScriptState {
  const { pause, resume } = transcript.calls.get(id) ?? {};
  return { ...asObject((pause ?? resume)?.state), record: transcript.journalOf(id).entries } as ScriptState;
}

/** Whether the open call `id` is a script that has begun. */
export function isScript(transcript: Transcript, id: string): boolean {
  if (!transcript.calls.get(id)?.journal) return false;
  return asObject(transcript.journalOf(id).entries[0]).type === "begin";
}

/** The tools that the open call `id` names, where that is a script that has begun. */
export function toolsOfScript(transcript: Transcript, id: string): string[] {
  return isScript(transcript, id) ? Object.values((transcript.journalOf(id).entries[0] as BeginEntry).tools) : [];
}

/** What a model is told of the calls that the open call `id` has made, where that is a script. */
export function effectsOf(transcript: Transcript, id: string): string | undefined {
  return isScript(transcript, id) ? describeEffects(stateOf(transcript, id)) : undefined;
}

/** What keeps a script from making a new call, if anything does. */
function whyDenied(run: ActiveRun, { name, source }: Tool, args: unknown): string | undefined {
  // A skill's limits start with the model's own call of it.
  if (source === "skill" && name === SKILL_TOOL) return `A script cannot load a skill: call ${name} directly.`;
  const against = skillAgainst(run, name, args);
  return against && `The skill ${against.name} does not allow this call.`;
}

function hostOf(run: ActiveRun, parentId: string, outer: LoopCallOptions): ScriptHost {
  const { hooks } = run.config.options;
  const { toolkit } = run.options;
  const onEvent = toolListenerOf(run);
  const reader = contextOptions(run) && scriptReader(readerName(toolkit));

  const execute: ScriptHost["execute"] = async (found, args, given, call) => {
    const isReader = found === reader;
    const tool: Tool = isReader
      ? { ...found, execute: async (input) => readWhole(run.transcript.messages, input) }
      : found;
    const refusal = given.resume || isReader ? undefined : whyDenied(run, tool, args);
    if (refusal) return notRunResult("denied", refusal);
    const about = { id: `${parentId}.${call}`, parentId, name: tool.name };
    let outage: unknown;
    let running = true;
    let hasSaved = false;
    const checkpoint = (state: unknown) => {
      hasSaved = true;
      return given.checkpoint?.(state);
    };
    const options: LoopCallOptions = {
      ...given,
      origin: { ...hookContext(run), id: about.id },
      checkpoint: outer.checkpoint && checkpoint,
      journal: undefined,
      onProgress: onEvent && ((progress) => running && onEvent({ ...progress, type: "tool-progress", ...about })),
      onToolEvent: onEvent && nestedIn(about.id, (event) => running && onEvent(event)),
    };
    if (outer.onOutage) {
      options.onOutage = (error) => {
        outage = error;
        outer.onOutage?.(error);
      };
    }
    const started = performance.now();
    onEvent?.(loggable({ type: "tool-call", ...about, args }));
    const result = await (hooks ? withHooks(tool, hooks, run.secrets) : tool.execute)(args, options);
    running = false;
    if (outage) {
      // A sub-agent saves each of its steps. One that has taken none starts again.
      if (!hasSaved) await given.checkpoint?.(given.resume?.state);
      throw outage;
    }
    run.scope.check();
    reportCall(run, tool.name, started, result);
    const { output, isError, metadata, pause } = result;
    if (!pause)
      onEvent?.(loggable({ type: "tool-result", ...about, args: metadata.editedArgs ?? args, output, isError }));
    return result;
  };
  return { tools: reader ? [reader] : [], execute };
}

/** Runs the model's call `id` of `runCode`, and keeps the script's record in the call's journal. */
export async function executeScript(
  run: ActiveRun,
  id: string,
  runCode: Tool,
  args: unknown,
  options: LoopCallOptions,
): Promise<ToolResult> {
  const { transcript, scope } = run;
  const { entries } = transcript.journalOf(id);
  const withoutRecord = (state: unknown) => {
    const { record, open } = state as ScriptState;
    for (const entry of record.slice(entries.length)) entries.push(entry);
    return { open };
  };
  let running = true;
  const given: RunCodeOptions = {
    ...options,
    host: hostOf(run, id, options),
    resume: options.resume && { ...options.resume, state: stateOf(transcript, id) },
    checkpoint(whole) {
      if (!running || scope.reason) return undefined;
      const state = withoutRecord(whole);
      // A run that is not stored needs the state too, to say what took effect if its time runs out.
      return options.checkpoint ? options.checkpoint(state) : transcript.note(id, { resume: { state } });
    },
  };
  const result = await runCode.execute(args, given);
  running = false;
  return result.pause ? { ...result, pause: { ...result.pause, state: withoutRecord(result.pause.state) } } : result;
}
