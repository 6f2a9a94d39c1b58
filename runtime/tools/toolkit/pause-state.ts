// What a toolkit keeps in a paused call's state, and the pauses that it makes itself.

import { jsonForm, type SchemaObject, stringifyJson } from "../../core/json.js";
import type { Pause } from "../../core/pause.js";
import { oneLine } from "../../core/text.js";
import type { ToolResult } from "../../core/tool.js";
import { pausedResult } from "../../core/tool-result.js";
import { yesOrNo } from "../../schema/answer.js";
import { editText } from "./approve.js";

const LONGEST_PROMPT = 2000;

/** A question whose answer is to be checked, with all that it takes to ask it again. */
type Question = Pick<Pause, "prompt" | "data" | "files"> & { schema: SchemaObject };

/** A pause's state as it leaves the toolkit: an approval that is asked for, or the tool's own state. */
export interface PauseState {
  tool: string;
  approval?: string;
  /** The arguments that an approval covers, from the request until the call's end. */
  args?: unknown;
  /** They are the operator's, and not those that the call came with. */
  edited?: boolean | undefined;
  inner?: unknown;
  asked?: Question | undefined;
}

/** The arguments that a guarded call's approval is about, or was. */
export const pausedArgs = ({ state }: Pause): unknown => (state as PauseState).args;

/** The state with which the tool itself paused. */
export const innerState = ({ state }: Pause): unknown => (state as PauseState).inner;

/** The pause that asks the operator to approve a call. */
export function askApproval(tool: string, args: unknown): ToolResult {
  const state: PauseState = { tool, approval: crypto.randomUUID(), args: jsonForm(args) };
  const shown = oneLine(stringifyJson(args), LONGEST_PROMPT);
  const cut = shown.length > LONGEST_PROMPT ? " The arguments go on beyond what is shown here." : "";
  const prompt = `Allow the call of ${tool} with ${shown}?${cut}`;
  return pausedResult({ kind: "approval", prompt, state });
}

/** A result that tells of the arguments that the operator put in place of the call's own. */
export function withEdit(result: ToolResult, { args, edited }: PauseState): ToolResult {
  if (!edited) return result;
  const output = result.pause ? result.output : `${editText(args)}\n${result.output}`;
  return { ...result, output, metadata: { ...result.metadata, editedArgs: args } };
}

/** A plain no declines a question that cannot take it. After any other answer that does not fit, it is asked again. */
export function unfitAnswer(state: PauseState, asked: Question, answer: unknown, problem: string): ToolResult {
  if (yesOrNo(answer) === false) {
    const output = `${state.tool} stopped, since its question was declined: ${asked.prompt}`;
    return { output, isError: true, metadata: { code: "rejected", outcome: "answered" } };
  }
  const prompt = `${asked.prompt}\nThe last answer did not fit. ${problem}`;
  return pausedResult({ kind: "question", ...asked, prompt, state });
}
