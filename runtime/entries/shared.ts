// What each entry point for generated code exports besides its own `bind`.
export type { TaskState } from "../a2a/model.js";
export { type ClientCredentialsOptions, clientCredentials } from "../auth/client-credentials.js";
export { InputRequiredError } from "../client/input-required.js";
export type {
  AgentClient,
  BasicCredential,
  CallEvent,
  CallOptions,
  Client,
  ClientOptions,
  Method,
  TaskHandle,
  TaskMethod,
  TaskReport,
  TextInput,
} from "../client/types.js";
export type { Contract, JsonSchema, Operation, SecurityScheme, Source } from "../contract/contract.js";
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
export type { Pending, WaitFor } from "../core/pause.js";
export type { FileData, Reply } from "../core/reply.js";
export type { Auth, AuthRequest, Fetch } from "../net/transport.js";
