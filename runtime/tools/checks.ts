import { safeToolName } from "../client/tool-names.js";
import { ConfigError } from "../core/errors.js";
import { asObject, isObject } from "../core/json.js";
import type { Resume } from "../core/pause.js";
import { oneLine } from "../core/text.js";
import type { Caller, Tool, ToolResult } from "../core/tool.js";
import type { SpanStart } from "../core/trace.js";
import type { AdaptedSchema } from "../schema/adapt.js";
import { renamingNote } from "./declare.js";

/** An `execute` that may check its own arguments, so that a toolkit need not do it again. */
export type CheckingExecute = Tool["execute"] & { checkedInput?: AdaptedSchema };

/** Someone else's words with a full stop, so that a sentence of ours can follow them. */
export const asSentence = (text: string): string => text.replace(/(?<![.?!])$/, ".");

/** The result of a call that was stopped before the tool ran. */
export function notRunResult(code: string, why: string): ToolResult<never> {
  return { output: `${why} The call did not run.`, isError: true, metadata: { code, outcome: "not-sent" } };
}

/** Whether a call that goes on from `resume` has entered its tool before. */
export function hasStarted(resume: Resume | undefined): boolean {
  return resume !== undefined && asObject(resume.state).approval === undefined;
}

/** The result of going on with a call that has been started. That this step did not run says nothing of the call. */
export function afterStart(result: ToolResult): ToolResult {
  if (result.metadata.outcome !== "not-sent") return result;
  const output = result.output.replace(/\bdid not run\b/, "may have taken effect");
  return { ...result, output, metadata: { ...result.metadata, outcome: "unknown" } };
}

/** What is said of a call that was under way when its process ended. */
export const CUT_OFF =
  "The call was interrupted, and its outcome is unknown: it may have taken effect. Check before repeating it.";

/** Whether a tool may run twice. For a peer's tool, its annotations say so. */
export function isRepeatable(tool: Tool | undefined): boolean {
  const hints = tool?.source === "mcp" || tool?.source === "http" ? tool.annotations : undefined;
  return tool?.idempotent ?? (hints?.readOnlyHint === true || hints?.idempotentHint === true);
}

/** The span of a call of the tool `name`, under OpenTelemetry's GenAI conventions. */
export function toolSpan(name: string): SpanStart {
  const attributes = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": name,
    "gen_ai.tool.type": "function",
  };
  return { name: `execute_tool ${name}`, kind: "internal", attributes };
}

/** The result of a call whose arguments do not fit. */
export function invalidArguments(tool: Pick<Tool, "name" | "inputSchema">, problem: string): ToolResult<never> {
  return notRunResult(
    "invalid-input",
    `The arguments do not fit the schema of ${tool.name}. ${problem}${renamingNote(tool)}`,
  );
}

/** Throws unless every provider accepts `name` for a tool. */
export function checkToolName(name: unknown): void {
  if (typeof name !== "string" || name === "") throw new ConfigError("usage", "A tool needs a name.");
  if (safeToolName(name) === name) return;
  throw new ConfigError(
    "usage",
    `Models cannot call a tool named "${oneLine(name, 100)}": use up to 64 letters, digits, "_" and "-", starting ` +
      `with a letter or "_", as in "${safeToolName(name)}".`,
  );
}

/** Throws unless `tool` is one. */
export function checkTool(tool: Tool): void {
  if (!isObject(tool) || typeof tool.execute !== "function" || !isObject(tool.inputSchema)) {
    const which = typeof tool?.name === "string" && tool.name ? `"${oneLine(tool.name, 100)}"` : "A value";
    const next =
      "asTool" in asObject(tool) ? "Pass its asTool()." : "Make one with defineTool(), or pass a client's $tools().";
    throw new ConfigError("usage", `${which} is not a tool, which has an inputSchema and execute(). ${next}`);
  }
  checkToolName(tool.name);
  if (Object.getPrototypeOf(tool.inputSchema) !== Object.prototype && "~standard" in tool.inputSchema) {
    throw new ConfigError("usage", `The inputSchema of ${tool.name} is not a JSON Schema. Use defineTool().`);
  }
}

/** Whether a caller may see and run the tool `name`, as a toolkit's `allow` says. It does not reject. */
export type AllowTest = (name: string, caller: Caller | undefined) => Promise<boolean>;
