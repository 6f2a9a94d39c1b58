/// <reference types="node" preserve="true" />

import type { IncomingMessage, ServerResponse } from "node:http";
import type { Readable, Writable } from "node:stream";
import type { Caller, ToolSource } from "../../core/tool.js";
import type { ToolModeOptions } from "../../tools/menu.js";
import type { WaitingCalls } from "../operator/waiting-calls.js";

/** How a toolkit presents itself to MCP clients. */
export interface McpProfile extends ToolModeOptions {
  /** Default: `toolnexus`. */
  name?: string | undefined;
  /** Default: `0.1.0`. */
  version?: string | undefined;
  /** Tells a client's model how to use the tools. */
  instructions?: string | undefined;
  /** The tools to offer, by name or by a pattern with `*`. Default: all but the built-in ones. */
  tools?: readonly string[] | undefined;
}

/** What `onCall` is told about one `tools/call`. */
export interface McpCallEvent {
  name: string;
  source: ToolSource;
  ms: number;
  isError: boolean;
  /** Who called, where `auth` named them. */
  caller?: Caller | undefined;
  /** The details of a failure, which the caller may not have been shown. */
  error?: string | undefined;
}

/** The options of `buildMcpServer`. */
export interface McpServerOptions extends McpProfile {
  /** Called after each `tools/call`. What it throws is ignored. */
  onCall?: ((event: McpCallEvent) => unknown) | undefined;
  /** @internal Where calls wait for the operator's approval. Without it, they are denied at once. */
  waiting?: WaitingCalls | undefined;
}

/** What the server around the handler knows about a request. */
export interface McpRequestContext {
  /** Who is calling. Sessions and open questions belong to this caller. */
  caller?: Caller | undefined;
  /** The body, where a framework has already read it: parsed JSON, text or bytes. */
  body?: unknown;
}

/** A toolkit as an MCP server. */
export interface McpServer {
  /**
   * Answers one request to the MCP endpoint, whatever its method and path, and never rejects. It checks neither
   * Host, Origin nor credentials: `serve()` and `toolkit.handler()` do.
   */
  handle(request: IncomingMessage, response: ServerResponse, context?: McpRequestContext): Promise<void>;
  /** Serves one client on standard input and output, or on the given streams, until the input ends. */
  stdio(streams?: { input?: Readable | undefined; output?: Writable | undefined }): Promise<void>;
  /** Refuses new calls, gives running ones `drainMs` (default 0) to end, cancels the rest and ends every stream. */
  close(drainMs?: number): Promise<void>;
}
