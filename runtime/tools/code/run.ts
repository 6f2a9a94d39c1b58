// The entry to scripts. It is loaded when the first one runs.

import { hash } from "node:crypto";
import { ToolnexusError } from "../../core/errors.js";
import { jsonForm } from "../../core/json.js";
import { suggestion } from "../../core/options.js";
import { Scope } from "../../core/scope.js";
import { messageOf, oneLine } from "../../core/text.js";
import type { Tool, ToolResult } from "../../core/tool.js";
import { afterStart, hasStarted, notRunResult } from "../checks.js";
import { checkTypes } from "./check/check.js";
import { type CodeLimits, limitsOf, type ScriptFailure } from "./limits.js";
import { ScriptTools } from "./names.js";
import type { RunCodeOptions, ScriptToolkit } from "./options.js";
import { type BeginEntry, readState, ScriptRecord } from "./record.js";
import { doneResult, failedResult, firstPause, pendingResult, UntypedResults } from "./result.js";
import { Sandbox } from "./sandbox/sandbox.js";
import { ScriptRun, type ScriptSetup } from "./script.js";

const LONGEST_SCRIPT = 1_000_000;

const known = new WeakMap<ScriptToolkit, { key: string; tools: ScriptTools }>();

function scriptToolsOf(toolkit: ScriptToolkit, extra: readonly Tool[]): ScriptTools {
  const key = [toolkit.revision, ...extra.map(({ name }) => name)].join();
  let entry = known.get(toolkit);
  if (entry?.key !== key) {
    entry = { key, tools: new ScriptTools([...toolkit.tools(), ...extra]) };
    known.set(toolkit, entry);
  }
  return entry.tools;
}

/** What keeps a new script from starting, if anything does. */
function checkScript(code: string, tools: ScriptTools, { typeCheck }: CodeLimits, scope: Scope) {
  if (code.trim() === "") return { code: "invalid-input", message: "The script is empty." };
  if (code.length > LONGEST_SCRIPT)
    return { code: "limit", message: `The script is longer than the limit of ${LONGEST_SCRIPT} characters.` };
  return typeCheck ? checkTypes(code, tools, scope) : undefined;
}

function beginOf(code: string, tools: ScriptTools): BeginEntry {
  const names = Array.from(tools.mentionedIn(code), ([path, { name }]) => [path, name]);
  const seed = [...crypto.getRandomValues(new Int32Array(4))];
  return { type: "begin", digest: hash("sha256", code), seed, at: Date.now(), tools: Object.fromEntries(names) };
}

/** Gives the answer to the call that asked, and gives that call's number. */
function takeAnswer(record: ScriptRecord, answer: unknown): number | undefined {
  const [call, pause] = firstPause(record) ?? [];
  if (call === undefined || answer === undefined) return undefined;
  record.open[call] = { resume: { state: pause?.state, answer: jsonForm(answer) } };
  return call;
}

async function runIn(
  toolkit: ScriptToolkit,
  code: string,
  options: RunCodeOptions,
  record: ScriptRecord,
  scope: Scope,
): Promise<ToolResult> {
  const { host, resume, checkpoint, caller } = options;
  const limits = limitsOf(options, toolkit.code);
  const visible = toolkit.allow ? await scope.race(toolkit.forCaller(caller)) : toolkit;
  const extra = host?.tools?.filter(({ name }) => !visible.get(name)) ?? [];
  const tools = scriptToolsOf(visible, extra);
  let [begin] = record.state.record as [BeginEntry?];
  if (resume && begin?.digest !== hash("sha256", code)) {
    const message = "The script cannot go on: the state that it was given is not its own.";
    return { output: message, isError: true, metadata: { code: "conflict", outcome: "unknown" } };
  }
  if (!begin) {
    const refusal = await checkScript(code, tools, limits, scope);
    if (refusal) return failedResult(refusal, record.state);
    begin = beginOf(code, tools);
    record.add(begin);
  }

  const pinned = new Map(Object.entries(begin.tools));
  const nameOf = (path: string) => pinned.get(path) ?? tools.byPath.get(path)?.name ?? "";
  const find = (path: string) => visible.get(nameOf(path)) ?? extra.find(({ name }) => name === nameOf(path));
  const untyped = new UntypedResults();
  const execute: ScriptSetup["execute"] = async ({ call, path }, args, own) => {
    const tool = find(path);
    if (!tool) {
      const hint = suggestion(path, [...tools.byPath.keys()]);
      const missing = notRunResult("unknown-tool", `There is no tool at "tools.${oneLine(path)}".${hint}`);
      return hasStarted(own.resume) ? afterStart(missing) : missing;
    }
    const given = { ...options, signal: undefined, host: undefined, scope, ...own };
    const result = await (host ? host.execute(tool, args, given, call) : tool.execute(args, given));
    if (tool.outputSchema === undefined) untyped.add(path, result.data);
    return result;
  };
  const sandbox = new Sandbox({ code, seed: begin.seed, at: begin.at, limits });
  const answered = takeAnswer(record, resume?.answer);
  const isDurable = checkpoint !== undefined;
  const { done, failure } = await new ScriptRun({
    sandbox,
    record,
    limits,
    scope,
    isDurable,
    answered,
    find,
    execute,
  }).run();
  if (!done && !failure) return pendingResult(record, nameOf);
  const notes = { logs: sandbox.logs, shapes: await untyped.describe() };
  return done ? doneResult(done, record, notes) : failedResult(failure as ScriptFailure, record.state, notes);
}

/** What `runScript` does, once this is loaded. */
export async function run(toolkit: ScriptToolkit, code: string, options: RunCodeOptions): Promise<ToolResult> {
  const record = new ScriptRecord(readState(options.resume?.state), options.checkpoint);
  const scope = new Scope(toolkit.life, options.scope, options.signal);
  try {
    return await runIn(toolkit, code, options, record, scope);
  } catch (error) {
    scope.abort(error);
    const message = toolkit.secrets.redact(`The script was stopped: ${messageOf(error)}`);
    return failedResult({ code: error instanceof ToolnexusError ? error.code : "failed", message }, record.state);
  } finally {
    scope.close();
  }
}
