import { type SchemaObject, tryJson } from "../../core/json.js";
import { portableSchema } from "../declare.js";
import type { ToolModeOptions } from "../menu.js";
import { type FrameworkTool, frameworkTools, shownText, type ToolsSource } from "./tools.js";

/** The part of the SDK's `RunContext` that is used. */
interface AgentsRunContext {
  isToolApproved(approval: { toolName: string; callId: string }): boolean | undefined;
}

/** A function tool of the OpenAI Agents SDK. */
export interface OpenAIAgentsTool {
  type: "function";
  name: string;
  description: string;
  parameters: {
    type: "object";
    properties: Record<string, SchemaObject>;
    required: string[];
    additionalProperties: true;
  };
  strict: false;
  needsApproval(context: unknown, input: unknown): Promise<boolean>;
  isEnabled(): Promise<boolean>;
  invoke(
    context: AgentsRunContext,
    input: string,
    details?: { toolCall?: { callId: string } | undefined; signal?: AbortSignal | undefined },
  ): Promise<string>;
}

function adapt({ tool, needsApproval, run }: FrameworkTool): OpenAIAgentsTool {
  const { name, description, inputSchema } = tool;
  return {
    type: "function",
    name,
    description: description || name,
    // The SDK's type has room only for open objects outside strict mode, but it sends any schema as it is.
    parameters: structuredClone(portableSchema(inputSchema)) as OpenAIAgentsTool["parameters"],
    strict: false,
    needsApproval: (_, input) => needsApproval(input),
    isEnabled: async () => true,
    async invoke(context, input, { toolCall, signal } = {}) {
      const args = input.trim() === "" ? {} : tryJson(input);
      if (args === undefined) return "Error: The arguments are not valid JSON. The call did not run.";
      const approved = toolCall !== undefined && context.isToolApproved({ toolName: name, callId: toolCall.callId });
      const result = await run(args, approved === true, signal);
      return result.isError ? `Error: ${result.output}` : shownText(result);
    },
  };
}

/**
 * Hands a toolkit, a generated client or some tools to the OpenAI Agents SDK. A call that the toolkit's `approve`
 * marks becomes one of the run's interruptions, unless the toolkit has a `waitFor` to ask.
 *
 * @example
 * const agent = new Agent({ name: "Support", tools: toOpenAIAgents(toolkit) });
 */
export function toOpenAIAgents(source: ToolsSource, options: ToolModeOptions = {}): OpenAIAgentsTool[] {
  return frameworkTools(source, options, "toOpenAIAgents()").map(adapt);
}
