// A skill's code that a caller asks for is a call of its tool, `skill_<name>`, and passes the same hooks.
import { stringifyJson } from "../core/json.js";
import { dataOf, filesOf, textOf } from "../protocols/a2a/parts.js";
import { skillToolName } from "../tools/skills/catalogue.js";
import { runAfterTool, runBeforeTool, type ToolHooks } from "../tools/toolkit/hooks.js";
import type { TaskOutcome } from "./checkpoint.js";
import { type AnswerHook, runCode, type TaskRun } from "./run-code.js";
import type { RunnableSkill } from "./skills.js";
import { toParts } from "./writer.js";

function callOf({ task: { id, contextId }, caller }: TaskRun, skill: RunnableSkill, args: unknown) {
  return {
    id,
    name: skillToolName(skill),
    args,
    caller,
    taskId: id,
    conversationId: contextId,
    agent: undefined,
    turn: 0,
  };
}

/** The input to run the skill with, or the outcome that `beforeTool` puts in its place. */
export async function beforeSkill(
  { beforeTool }: ToolHooks,
  run: TaskRun,
  skill: RunnableSkill,
  input: unknown,
): Promise<{ args: unknown } | TaskOutcome> {
  if (!beforeTool) return { args: input };
  const prepared = await runBeforeTool(run.scope, beforeTool, callOf(run, skill, input));
  if ("args" in prepared) return prepared;
  const { isError, output, data = output } = prepared.result;
  return runCode(run, (task) => (isError ? task.reject(output) : data), undefined);
}

/** Puts the skill's answer to `afterTool`, as the result of a tool. */
export function afterSkill(
  { afterTool }: ToolHooks,
  run: TaskRun,
  skill: RunnableSkill,
  input: unknown,
): AnswerHook | undefined {
  if (!afterTool) return undefined;
  return async (parts) => {
    const [text, data, files] = [textOf(parts), dataOf(parts ?? []), filesOf(parts ?? [])];
    const output = text === "" && data !== undefined ? stringifyJson(data) : text;
    const result = { output, data, files, isError: false, metadata: {} };
    const left = await runAfterTool(run.scope, afterTool, { ...callOf(run, skill, input), result });
    if (left.isError) return { failure: left.output };
    if (left.output === output && left.data === data && left.files === files) return { parts };
    const isDataOnly = text === "" && left.data !== undefined;
    return { parts: toParts({ text: isDataOnly ? undefined : left.output, data: left.data, files: left.files }) };
  };
}
