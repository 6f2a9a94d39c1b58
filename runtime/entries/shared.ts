// What each entry point for generated code exports besides its own `bind`.

export type { Contract, Operation, Source } from "../client/contract.js";
export type {
  FileContent,
  FileInput,
  HttpEvent,
  HttpFailure,
  HttpMethod,
  ItemEvent,
  StreamMethod,
} from "../client/http-types.js";
export { InputRequiredError } from "../client/input-required.js";
export type {
  Completion,
  McpClient,
  Prompt,
  PromptData,
  Resource,
  ResourceSubscription,
  Resources,
  Root,
  Sampling,
  SamplingRequest,
  SamplingResult,
  Template,
} from "../client/mcp-types.js";
export type { PushConfig } from "../client/push-types.js";
export type { TaskState } from "../client/task-state.js";
export type {
  AgentClient,
  BasicCredential,
  CallEvent,
  CallOptions,
  Client,
  ClientOptions,
  MessagePart,
  Method,
  OnMismatch,
  TaskHandle,
  TaskMethod,
  TaskReport,
  TextInput,
  TypedCallOptions,
} from "../client/types.js";
export {
  AbortError,
  ConfigError,
  ConnectionError,
  type ErrorCode,
  HttpError,
  LimitError,
  OperationError,
  type Outcome,
  ProtocolError,
  TimeoutError,
  ToolnexusError,
  ValidationError,
} from "../core/errors.js";
export type { JsonSchema } from "../core/json.js";
export type { Pending, WaitFor } from "../core/pause.js";
export type { FileData, Mismatch, Reply } from "../core/reply.js";
export type { LogEntry, LogLevel } from "../core/tool.js";
export type { OnWire, WireEvent } from "../core/wire.js";
export { type ClientCredentialsOptions, clientCredentials } from "../http/oauth/client-credentials.js";
export type { SecurityRequirement, SecurityScheme } from "../http/security.js";
export type { Auth, AuthRequest, Fetch, HeadersFunction } from "../http/transport.js";
