import type { ToolnexusError } from "../../core/errors.js";
import type { JsonObject } from "../../core/json.js";
import type { Scope } from "../../core/scope.js";
import type { Caller } from "../../core/tool.js";

/** What a transport knows about a message that it carries. */
export interface Delivery {
  scope: Scope;
  /** The user's headers for this call. */
  callHeaders?: Record<string, string> | undefined;
  caller?: Caller | undefined;
  /** Tells callers apart in a shared session, so that no question or cookie of one reaches another. */
  callerKey?: string | undefined;
  /** The protocol's own headers, besides those that the message implies. */
  headers?: Record<string, string> | undefined;
  /** Set once the request has its response, or has failed. */
  settled?: boolean | undefined;
  /** Set by the transport: the HTTP status that came with a JSON-RPC error. */
  status?: number | undefined;
  /** Set by the transport: the server has forgotten the session, and so did not look at the request. */
  sessionExpired?: boolean | undefined;
  /** Set by the transport: stops the open response from keeping the process alive. */
  unref?: (() => void) | undefined;
}

/** Where a transport hands what it receives. */
export interface Receiver {
  /** `via` is the request on whose response the message came, where the transport tells. */
  receive(message: JsonObject, via?: Delivery): void;
  /** The transport has ended for good. */
  lose(error: ToolnexusError): void;
}

/** Carries JSON-RPC messages to one server and back. */
export interface McpTransport {
  readonly kind: "http" | "sse" | "stdio";
  /** The server, as messages name it. */
  readonly label: string;
  receiver?: Receiver | undefined;
  /** The revision that the handshake settled on. */
  revision?: string | undefined;
  /** The id that a legacy server gave the session. */
  readonly sessionId?: string | undefined;
  /** What the server did wrong without harm, one line each. */
  readonly warnings?: string[] | undefined;
  /** Rejects with a `ToolnexusError` where the message was not delivered, or its response cannot come any more. */
  send(message: JsonObject, delivery: Delivery): Promise<void>;
  /**
   * Opens the stream for messages that belong to no request, and resolves once it is open, or the server
   * has said that it offers none. `onEnd` is called when an open one ends.
   */
  listen?(delivery: Delivery, onEnd: () => void): Promise<void>;
  close(): Promise<void>;
}
