// The ways to run a script. The sandbox and the compiler load only when one runs.

import { asObject, type SchemaObject } from "../../core/json.js";
import type { Tool, ToolResult } from "../../core/tool.js";
import { traced } from "../../core/trace.js";
import { notRunResult, toolSpan } from "../checks.js";
import type { RunCodeOptions, ScriptToolkit } from "./options.js";

const RUN_CODE = "run_code";

const DESCRIPTION = `Runs a script that calls tools, and gives what it returns and logs. Only that comes back to you, so \
loop, filter and join in the script. It is the body of an async TypeScript function, and is type-checked before it runs.
Call a tool as its declaration shows: \`const { data, text } = await tools.<peer>.<method>(input)\`. A call that fails \
throws. Promise.all runs calls side by side. There are no imports, timers, network or files, and nothing is kept from \
one script to the next.`;
const ABOUT_READER = "Where a result was cut or cleared, `await tools.readResult({ handle })` gives all of it.";

const INPUT: SchemaObject = {
  type: "object",
  properties: { code: { type: "string", description: "The script. Use `return` for its result." } },
  required: ["code"],
  additionalProperties: false,
};

let loading: Promise<typeof import("./run.js")> | undefined;

/** Runs a script, or goes on with one, up to its end or its next pause. It does not throw. */
export async function runScript(toolkit: ScriptToolkit, code: string, options: RunCodeOptions): Promise<ToolResult> {
  loading ??= import("./run.js");
  const { run } = await loading;
  return traced(
    () => toolSpan(RUN_CODE),
    async (span) => {
      const result = await run(toolkit, code, options);
      if (result.isError && !result.pause) span?.setAttributes({ "error.type": String(result.metadata.code) });
      return result;
    },
  );
}

/** Whether `tool` is the package's `run_code`, and not another of that name. */
export const isRunCode = (tool: Tool | undefined): boolean => tool?.inputSchema === INPUT;

/** The tool that runs a script over `toolkit`. `hasReader` says that whoever runs it gives scripts `readResult`. */
export function runCodeTool(toolkit: ScriptToolkit, hasReader = false): Tool {
  const execute: Tool["execute"] = async (args, options = {}) => {
    const { code } = asObject(args);
    if (typeof code === "string") return runScript(toolkit, code, options);
    return notRunResult("invalid-input", `${RUN_CODE} takes the script as text, in "code".`);
  };
  // It is a script's calls that are approved, each with its own arguments.
  const needsApproval = async () => false;
  const description = hasReader ? `${DESCRIPTION} ${ABOUT_READER}` : DESCRIPTION;
  const declaration = { name: RUN_CODE, description, inputSchema: INPUT };
  return { ...declaration, source: "native", execute: Object.assign(execute, { needsApproval }) };
}
