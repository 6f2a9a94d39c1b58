export type { UntypedClient } from "./client/types.js";
export * from "./config/index.js";
export { parseJson, stringifyJson } from "./core/json.js";
export type { Caller, ExecuteOptions, Progress, Tool, ToolActivity, ToolResult, ToolSource } from "./core/tool.js";
export * from "./entries/shared.js";
export { createToolkit, type Toolkit } from "./entries/toolkit.js";
export * from "./loop/index.js";
export type { Artifact, Message, Part, Task, TaskStatus } from "./protocols/a2a/model.js";
export { connect } from "./protocols/discovery/connect.js";
export type { Schema } from "./schema/adapt.js";
export * from "./server/index.js";
export * from "./tasks/index.js";
export type { BuiltinName, BuiltinOptions, Builtins } from "./tools/builtins/options.js";
export type { ScriptCallReport } from "./tools/code/effects.js";
export type { CodeOptions } from "./tools/code/limits.js";
export type { RunCodeOptions } from "./tools/code/options.js";
export type { AnthropicTool, GeminiTool, OpenAIResponsesTool, OpenAITool } from "./tools/declare.js";
export { defineTool, type ToolContext, type ToolDefinition } from "./tools/define-tool.js";
export { type AISDKTool, type AISDKTools, toAISDK } from "./tools/frameworks/ai-sdk.js";
export { type OpenAIAgentsTool, toOpenAIAgents } from "./tools/frameworks/openai-agents.js";
export type { ToolOutput, ToolsSource } from "./tools/frameworks/tools.js";
export { type HttpToolDefinition, httpTool } from "./tools/http-tool.js";
export type { ToolMode, ToolModeOptions } from "./tools/menu.js";
export type { RankTools, SearchOptions } from "./tools/search/search.js";
export type { Skill } from "./tools/skills/skill.js";
export {
  type Agent,
  type AgentLike,
  type AgentOptions,
  agent,
  agentTools,
  parseAgentsConfig,
} from "./tools/toolkit/agent.js";
export type { Allow } from "./tools/toolkit/allow.js";
export type { Approve } from "./tools/toolkit/approve.js";
export type { ToolkitOptions } from "./tools/toolkit/create.js";
export type { ToolkitExecuteOptions } from "./tools/toolkit/guard.js";
export type { HookCall, HookContext, ToolHooks } from "./tools/toolkit/hooks.js";
export type { PeerStatus } from "./tools/toolkit/peer-health.js";
export type { ToolCall } from "./tools/toolkit/policy.js";
export type { ToolSet } from "./tools/toolkit/tool-set.js";
export type { ViewOptions } from "./tools/toolkit/view.js";
