import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { DataOf, InputOf, MethodNames } from "../../client/infer.js";
import { distinctToolName } from "../../client/tool-names.js";
import type { Client } from "../../client/types.js";
import { OperationError } from "../../core/errors.js";
import { asList, asObject } from "../../core/json.js";
import { loggable } from "../../core/plain-json.js";
import { portableSchema } from "../declare.js";
import type { ToolModeOptions } from "../menu.js";
import { type FrameworkTool, frameworkTools, shownText, type ToolOutput, type ToolsSource } from "./tools.js";

/** A tool of the Vercel AI SDK. */
export interface AISDKTool<Input = unknown, Data = unknown> {
  description: string;
  inputSchema: StandardSchemaV1<unknown, Input>;
  strict: false;
  needsApproval(input: Input): Promise<boolean>;
  execute(
    input: Input,
    options: { toolCallId: string; messages: unknown[]; abortSignal?: AbortSignal | undefined },
  ): Promise<ToolOutput<Data>>;
  toModelOutput(options: { output: ToolOutput<Data> }): { type: "text"; value: string };
}

/** The `tools` of `generateText` and `streamText`. A generated client's are keyed and typed by its methods. */
export type AISDKTools<Source> = Source extends Client
  ? { [Name in MethodNames<Source>]: AISDKTool<InputOf<Source[Name]>, DataOf<Source[Name]>> }
  : Record<string, AISDKTool>;

// The SDK passes a schema with this mark on as it is. It would close every open object of a Standard Schema.
const OWN_SCHEMA = Symbol.for("vercel.ai.schema");

/** Whether the last message approves this call, which is how the SDK is told of an approval. */
function isApproved(toolCallId: string, messages: unknown[]): boolean {
  const parts = (message: unknown) => asList(asObject(message).content).map(asObject);
  const granted = parts(messages.at(-1)).filter(
    (part) => part.type === "tool-approval-response" && part.approved === true,
  );
  if (granted.length === 0) return false;
  const asked = messages
    .flatMap(parts)
    .filter((part) => part.type === "tool-approval-request" && part.toolCallId === toolCallId);
  return asked.some((request) => granted.some(({ approvalId }) => approvalId === request.approvalId));
}

function adapt({ tool, needsApproval, run }: FrameworkTool): AISDKTool {
  // The tool checks its arguments when it runs, and tells the model what is wrong with them.
  const standard = { version: 1, vendor: "toolnexus-gen", validate: (value: unknown) => ({ value }) } as const;
  const inputSchema = {
    [OWN_SCHEMA]: true,
    "~standard": standard,
    validate: undefined,
    // Providers may change the schema that they are given.
    get jsonSchema() {
      return structuredClone(portableSchema(tool.inputSchema));
    },
  };
  return {
    description: tool.description || tool.name,
    inputSchema,
    strict: false,
    needsApproval,
    async execute(input, { toolCallId, messages, abortSignal }) {
      const result = await run(input, isApproved(toolCallId, messages), abortSignal);
      const { output, data, files = [], metadata } = result;
      if (!result.isError) return loggable({ output: shownText(result), data, files, metadata });
      const outcome = metadata.outcome === "not-sent" || metadata.outcome === "answered" ? metadata.outcome : "unknown";
      throw new OperationError("failed", output, { outcome });
    },
    toModelOutput: ({ output }) => ({ type: "text", value: output.output }),
  };
}

/**
 * Hands a toolkit, a generated client or some tools to the Vercel AI SDK. A call that the toolkit's `approve` marks
 * becomes one of the SDK's approval requests, unless the toolkit has a `waitFor` to ask.
 *
 * @example
 * const { text } = await generateText({ model, prompt, tools: toAISDK(toolkit), stopWhen: stepCountIs(10) });
 */
export function toAISDK<Source extends ToolsSource>(source: Source, options: ToolModeOptions = {}): AISDKTools<Source> {
  const tools = frameworkTools(source, options, "toAISDK()");
  return Object.fromEntries(
    tools.map((entry) => [distinctToolName(entry.method ?? entry.tool.name), adapt(entry)]),
  ) as AISDKTools<Source>;
}
