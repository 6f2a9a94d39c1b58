import type { JsonSchema } from "../core/json.js";
import type { SecurityRequirement, SecurityScheme } from "../http/security.js";
import type { HttpApi, HttpBinding } from "./http-binding.js";

/** How a peer is called. */
export type Protocol = "a2a" | "mcp" | "http";

/** Where a contract came from, as the user wrote it. This is the only part of a contract where `${VAR}` expands. */
export interface Source {
  url?: string | undefined;
  /** A saved card, tool list or OpenAPI document. */
  file?: string | undefined;
  /** Where calls go, if not to the address in the document: the default of a client's `url` option. */
  deployment?: string | undefined;
  /** A stdio MCP server. */
  command?: string | undefined;
  args?: string[] | undefined;
  env?: Record<string, string> | undefined;
  cwd?: string | undefined;
  /** The default of a client's `shared` option. */
  shared?: boolean | undefined;
  headers?: Record<string, string> | undefined;
  /** A config's credentials, by security scheme: the default of a client's `credentials` option. */
  credentials?: Record<string, string | Record<string, string | string[]>> | undefined;
  /** Origins besides that of `url` which may be sent credentials. */
  allowOrigins?: string[] | undefined;
  /** The keys that must have signed an agent's card, whenever that is read: as text, or the URL of a key set. */
  cardKeys?: string | undefined;
}

/** One skill, tool or endpoint. */
export interface Operation {
  /** The name on the wire. */
  name: string;
  /** The name on the client. */
  method: string;
  title?: string | undefined;
  description?: string | undefined;
  /** Absent for an A2A skill that takes text. */
  input?: JsonSchema | undefined;
  output?: JsonSchema | undefined;
  /** Set where `output` is an overlay's: `replaces` a schema of the peer's, or `adds` one where the peer's says nothing. */
  overlaid?: "replaces" | "adds" | undefined;
  /** Set where `output` was learnt: from how many replies, whether some had no data, and the peer's own schema. */
  learnt?: { samples: number; mayBeEmpty?: boolean | undefined; output?: JsonSchema | undefined } | undefined;
  examples?: string[] | undefined;
  deprecated?: boolean | undefined;
  /** MCP's hints, such as `readOnlyHint`. */
  annotations?: Record<string, unknown> | undefined;
  /** The A2A skill accepts only text, so an input with a schema travels as JSON text. */
  textOnly?: boolean | undefined;
  /** An overlay added it to an agent whose card lists no skills, so a message does not name it. */
  unlisted?: boolean | undefined;
  /** In place of the contract's `requirements`. Empty where the operation takes no credentials. */
  requirements?: SecurityRequirement[] | undefined;
  http?: HttpBinding | undefined;
  mcp?: McpBinding | undefined;
}

/** How an MCP operation is called, where that is not as a plain tool. */
export interface McpBinding {
  /** Default: `tools/call`. */
  method?: string | undefined;
  /** For a resource template: what the input is filled into, and the type of its resources. */
  uriTemplate?: string | undefined;
  mimeType?: string | undefined;
  /** The server runs the tool only as a task. */
  needsTask?: boolean | undefined;
}

/** What an MCP server may offer besides tools. `subscribe` is to resources. */
export type McpFeature = "prompts" | "resources" | "subscribe" | "completions" | "logging";

/** One address of an A2A agent. */
export interface AgentEndpoint {
  url: string;
  binding: "JSONRPC" | "HTTP+JSON";
  /** Absent where the card does not settle it. */
  version?: "1.0" | "0.3" | undefined;
  tenant?: string | undefined;
}

/** How to reach an A2A agent, by its card's own account. */
export interface AgentAddress {
  /** Best first. Empty for a saved card with no address. */
  endpoints: AgentEndpoint[];
  /** The version that the card stands for, where no endpoint has its own. Absent for the card of a hybrid agent. */
  version?: "1.0" | "0.3" | "0.3-or-hybrid" | undefined;
  streaming?: boolean | undefined;
  /** The agent sends push notifications. */
  push?: boolean | undefined;
  /** The extensions that the agent requires callers to name. */
  extensions?: string[] | undefined;
  /** The agent has a longer card for callers that are signed in. */
  extendedCard?: boolean | undefined;
}

/** How an MCP server was reached. */
export interface McpAddress {
  /** The protocol revision that the tools were listed under; output schemas can differ between revisions. */
  revision?: string | undefined;
  /** Set for a server that speaks only the older HTTP+SSE transport. */
  transport?: "sse" | undefined;
  features?: McpFeature[] | undefined;
}

/** Everything that is known about a peer, as plain JSON. `Client` is the type of its generated client. */
export interface Contract<Client = unknown> {
  /** Safe as a file name and as the start of a tool name. */
  name: string;
  protocol: Protocol;
  /** The peer's name for itself. */
  title?: string | undefined;
  description?: string | undefined;
  version?: string | undefined;
  source?: Source | undefined;
  a2a?: AgentAddress | undefined;
  mcp?: McpAddress | undefined;
  http?: HttpApi | undefined;
  security?: Record<string, SecurityScheme> | undefined;
  /** Which of those schemes a call needs, and with what scopes. It must meet one requirement. */
  requirements?: SecurityRequirement[] | undefined;
  /** Set where every 64-bit integer of a reply is read as a `bigint`. */
  int64?: "bigint" | undefined;
  /** Set by `--slim`: the generated client is made from a smaller copy of the contract. */
  slim?: boolean | undefined;
  operations: Operation[];
  /** An MCP server's prompts and resource templates. */
  prompts?: Operation[] | undefined;
  resourceTemplates?: Operation[] | undefined;
  /** The URIs of an MCP server's resources, in a snapshot of one that lists at most 100. */
  resources?: string[] | undefined;
  /** Schemas that several operations share, as `#/$defs/<name>`. `standalone` adds them to one schema. */
  $defs?: Record<string, JsonSchema> | undefined;
  /** Never set: it only carries the client's type. */
  readonly "~client"?: Client;
}
