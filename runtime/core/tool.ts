import type { AgentContexts } from "./agent-contexts.js";
import type { JsonSchema, SchemaObject } from "./json.js";
import type { Pause, Resume } from "./pause.js";
import type { FileData } from "./reply.js";
import { Scope } from "./scope.js";
import type { Secrets } from "./secrets.js";

/** Where a tool comes from. */
export type ToolSource = "a2a" | "mcp" | "http" | "native" | "skill" | "builtin" | "agent";

/** The ways to offer tools to a model. */
export const TOOL_MODES = ["direct", "search", "code", "auto"] as const;

/** Who made a request to `serve()`, as `auth` named them. */
export interface Caller {
  id: string;
  claims?: Record<string, unknown> | undefined;
}

/** @internal The MCP session that a call came in, which is all that tells callers apart where there is no `auth`. */
export interface InboundSession {
  id: string;
  /** Stops when the client ends the session. */
  life: Scope;
}

/** A report on work under way. */
export interface Progress {
  progress?: number | undefined;
  total?: number | undefined;
  message?: string | undefined;
}

/**
 * What a served agent shows of one of its tool calls. It has `args` and `output` only where its operator shows them.
 * A call that a script or a sub-agent makes has the id of the call of that as `parentId`.
 */
export type ToolActivity = { id: string; parentId?: string | undefined; name: string } & (
  | { type: "tool-call"; args?: unknown }
  | ({ type: "tool-progress" } & Progress)
  | { type: "tool-result"; isError: boolean; output?: string | undefined }
);

/** How severe a log message is, from least to most. */
export type LogLevel = "debug" | "info" | "notice" | "warning" | "error" | "critical" | "alert" | "emergency";

/** A server's log message, or a line of its standard error. Known secrets are taken out. */
export interface LogEntry {
  level: LogLevel;
  /** The server's name for the source, or `stderr`. */
  logger?: string | undefined;
  /** What the server logged: any JSON. */
  data: unknown;
  /** `data` as text. */
  message: string;
}

/** @internal Takes an MCP server's log messages about one call. The server is asked for those of `level` and above. */
export interface LogListener {
  level: LogLevel;
  write(entry: LogEntry): void;
}

/** The tools that the operator lets a remote caller reach. */
export interface ToolLookup {
  get(name: string): Tool | undefined;
}

/** What a tool may be given besides its arguments. */
export interface ExecuteOptions {
  signal?: AbortSignal | undefined;
  /** @internal The package's own, cheaper form of `signal`. */
  scope?: Scope | undefined;
  /** Under `serve()`, the remote caller. */
  caller?: Caller | undefined;
  /** @internal The served task that the call is for. */
  taskId?: string | undefined;
  /** @internal */
  session?: InboundSession | undefined;
  /** @internal The call is on behalf of a remote caller, so its questions go to that caller and not to the operator. */
  served?: boolean | undefined;
  /** @internal With `served`: a sub-agent keeps only those of its built-in tools that are among these. */
  reach?: ToolLookup | undefined;
  /** @internal Secrets of whoever runs the tool, such as a model's key, which its failure must not show. */
  secrets?: Secrets | undefined;
  /** @internal The contexts that the calling conversation has with A2A agents. */
  contexts?: AgentContexts | undefined;
  onProgress?: ((progress: Progress) => void) | undefined;
  /** The `_meta` of the request, for a tool of an MCP server. */
  metadata?: Record<string, unknown> | undefined;
  /** @internal */
  log?: LogListener | undefined;
  /** @internal The call is an MCP client's own, so it may pause with `inputRequests`. */
  relays?: boolean | undefined;
  /** Set when the call is entered again: after a pause, or to find work that was under way at a crash. */
  resume?: Resume | undefined;
  /** Stores what is needed to find this call's work again after a crash. It comes back as `resume.state`. */
  checkpoint?: ((state: unknown) => void | Promise<void>) | undefined;
}

/** What a tool's `execute` resolves to. */
export interface ToolResult<Data = unknown> {
  /** What a model is shown. */
  output: string;
  isError: boolean;
  metadata: Record<string, unknown>;
  data?: Data | undefined;
  files?: FileData[] | undefined;
  /** Set, with `isError`, when the call waits for an answer. Execute it again with `resume` to go on. */
  pause?: Pause | undefined;
}

/** Anything that a model or a remote caller can run. */
export interface Tool<Input = unknown, Data = unknown> {
  name: string;
  description: string;
  inputSchema: SchemaObject;
  outputSchema?: JsonSchema | undefined;
  /** @internal `outputSchema` was learnt, or is from an OpenAPI document, so results may well not fit it. */
  outputMayDiffer?: boolean | undefined;
  source: ToolSource;
  title?: string | undefined;
  /** Its name at the peer that it comes from, or the name of the skill that it runs. */
  operation?: string | undefined;
  /** @internal The peer that it comes from, and its method on that peer's client. */
  peer?: { name: string; description: string | undefined; method: string } | undefined;
  /** MCP's hints, such as `readOnlyHint`. */
  annotations?: Record<string, unknown> | undefined;
  /** Running it twice does no more than running it once, so it may run again after a crash. */
  idempotent?: boolean | undefined;
  /** @internal What the tool sends to its peer, which a toolkit keeps out of what its other tools throw. */
  secrets?: Secrets | undefined;
  /** Does not throw: a failure is a result with `isError`. */
  execute(args: Input, options?: ExecuteOptions): Promise<ToolResult<Data>>;
}

/** The scope that a call was given in either form, or one that never stops. */
export function scopeOf(options: ExecuteOptions | undefined): Scope {
  return options?.scope ?? (options?.signal ? Scope.of(options.signal) : new Scope());
}
