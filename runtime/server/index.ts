export { type AgentCard, type AgentCardOptions, type AgentCardSkill, buildAgentCard } from "./a2a/card.js";
export type { CardSigningKey, EditCard, ExtendedCardOptions } from "./a2a/card-options.js";
export { bearerAuth } from "./auth/bearer.js";
export { type JwtAuthOptions, jwtAuth } from "./auth/jwt.js";
export { buildMcpServer } from "./mcp/build.js";
export type { McpCallEvent, McpProfile, McpRequestContext, McpServer, McpServerOptions } from "./mcp/types.js";
export type { TaskControls, TaskFilter } from "./operator/controls.js";
export type {
  Deletion,
  Inbox,
  InboxItem,
  ItemAnswer,
  TaskDetail,
  TaskList,
  TaskSummary,
  TimelineEntry,
} from "./operator/generated/operator.js";
export type {
  A2AProfile,
  AgentExtension,
  Authenticate,
  HandlerOptions,
  IncomingRequest,
  MetricsOptions,
  OperatorOptions,
  PushOptions,
  RouteHandler,
  Routes,
  ServedSecurity,
  ServeHandle,
  ServeHandler,
  ServeOptions,
  ServerControls,
} from "./options.js";
