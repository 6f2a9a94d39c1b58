export type { Usage } from "../core/usage.js";
export { createClient, type LlmClient } from "./client.js";
export type { ContextOptions, ContextReport, ContextStep } from "./context/state.js";
export { type FileConversationOptions, FileConversationStore } from "./conversations/file.js";
export { type MemoryConversationOptions, MemoryConversationStore } from "./conversations/memory.js";
export type { Conversation, ConversationChange, ConversationStore } from "./conversations/store.js";
export type { Hooks, MetricEvent } from "./hooks.js";
export type { AssistantMessage, ChatMessage, MessageFile, ModelCall, ToolMessage, UserMessage } from "./messages.js";
export type {
  AskRunOptions,
  Budget,
  LlmClientOptions,
  ModelStyle,
  ResumeOptions,
  RunOptions,
  SdkLanguageModel,
} from "./options.js";
export type { RunEvent, RunLimit, RunResult, ToolCallRecord } from "./result.js";
export { type SubAgent, type SubAgentOptions, subAgent } from "./sub-agents/sub-agent.js";
