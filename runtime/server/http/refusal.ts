import type { JsonObject } from "../../core/json.js";
import { ERROR_CODES } from "../../protocols/a2a/model.js";
import { TaskError } from "../../tasks/errors.js";

type StatusCodes = readonly [rpcCode: number, httpStatus: number, grpcStatus: string];

// JSON-RPC reports these inside a 200. Where 1.0.1 of A2A says 400 and 1.0.0 says 409 or 415, the more telling
// status stays: clients go by the reason, and the protocol's test kit by the status.
const OF_PROTOCOL = {
  PARSE_ERROR: [-32700, 400, "INVALID_ARGUMENT"],
  INVALID_REQUEST: [-32600, 400, "INVALID_ARGUMENT"],
  METHOD_NOT_FOUND: [-32601, 404, "UNIMPLEMENTED"],
  INVALID_PARAMS: [-32602, 400, "INVALID_ARGUMENT"],
  TASK_NOT_FOUND: [ERROR_CODES.TASK_NOT_FOUND, 404, "NOT_FOUND"],
  TASK_NOT_CANCELABLE: [ERROR_CODES.TASK_NOT_CANCELABLE, 409, "FAILED_PRECONDITION"],
  PUSH_NOTIFICATION_NOT_SUPPORTED: [ERROR_CODES.PUSH_NOTIFICATION_NOT_SUPPORTED, 400, "FAILED_PRECONDITION"],
  UNSUPPORTED_OPERATION: [ERROR_CODES.UNSUPPORTED_OPERATION, 400, "FAILED_PRECONDITION"],
  CONTENT_TYPE_NOT_SUPPORTED: [ERROR_CODES.CONTENT_TYPE_NOT_SUPPORTED, 415, "INVALID_ARGUMENT"],
  EXTENDED_AGENT_CARD_NOT_CONFIGURED: [ERROR_CODES.EXTENDED_AGENT_CARD_NOT_CONFIGURED, 400, "FAILED_PRECONDITION"],
  EXTENSION_SUPPORT_REQUIRED: [ERROR_CODES.EXTENSION_SUPPORT_REQUIRED, 400, "FAILED_PRECONDITION"],
  VERSION_NOT_SUPPORTED: [ERROR_CODES.VERSION_NOT_SUPPORTED, 400, "FAILED_PRECONDITION"],
} as const satisfies Record<string, StatusCodes>;

// These keep their status in every binding, so that proxies and plain HTTP clients understand them.
const OF_HTTP = {
  UNAUTHENTICATED: [-32000, 401, "UNAUTHENTICATED"],
  FORBIDDEN: [-32000, 403, "PERMISSION_DENIED"],
  NOT_FOUND: [-32601, 404, "NOT_FOUND"],
  METHOD_NOT_ALLOWED: [-32600, 405, "UNIMPLEMENTED"],
  NOT_ACCEPTABLE: [-32600, 406, "INVALID_ARGUMENT"],
  CONFLICT: [-32000, 409, "ABORTED"],
  TOO_LARGE: [-32600, 413, "RESOURCE_EXHAUSTED"],
  BUSY: [-32000, 429, "RESOURCE_EXHAUSTED"],
  INTERNAL: [-32603, 500, "INTERNAL"],
  UNAVAILABLE: [-32000, 503, "UNAVAILABLE"],
} as const satisfies Record<string, StatusCodes>;

const REASONS = { ...OF_PROTOCOL, ...OF_HTTP };
const RETRY_SOON = { "retry-after": "1" };

interface RefusalOptions {
  headers?: Record<string, string>;
  cause?: unknown;
  /** In place of the reason's own JSON-RPC code, where MCP has another than A2A. */
  rpcCode?: number;
}

/** A request that is not served. Its message is for the caller; anything private is in `cause`. */
export class HttpRefusal extends Error {
  readonly reason: keyof typeof REASONS;
  readonly headers: Record<string, string> | undefined;
  readonly #rpcCode: number;

  constructor(reason: keyof typeof REASONS, message: string, options: RefusalOptions = {}) {
    super(message, { cause: options.cause });
    this.reason = reason;
    this.#rpcCode = options.rpcCode ?? REASONS[reason][0];
    this.headers = reason === "BUSY" || reason === "UNAVAILABLE" ? RETRY_SOON : options.headers;
  }

  /** What a caller may be told of anything that was thrown. */
  static from(error: unknown): HttpRefusal {
    if (error instanceof HttpRefusal) return error;
    if (error instanceof TaskError) return new HttpRefusal(error.reason, error.message, { cause: error.cause });
    return new HttpRefusal("INTERNAL", "The server failed to answer.", { cause: error });
  }

  get status(): number {
    return REASONS[this.reason][1];
  }

  /** The HTTP status under A2A's JSON-RPC binding. */
  get rpcStatus(): number {
    return this.reason in OF_PROTOCOL ? 200 : this.status;
  }

  /** As a JSON-RPC response. Only A2A 1.0 has `details`. */
  toRpc(id: unknown, details = false): JsonObject {
    const error = { code: this.#rpcCode, message: this.message, data: details ? this.#details() : undefined };
    return { jsonrpc: "2.0", id, error };
  }

  /** As the body of an HTTP+JSON error. */
  toRest(): JsonObject {
    const [, code, status] = REASONS[this.reason];
    return { error: { code, status, message: this.message, details: this.#details() } };
  }

  #details(): JsonObject[] {
    return [{ "@type": "type.googleapis.com/google.rpc.ErrorInfo", reason: this.reason, domain: "a2a-protocol.org" }];
  }
}
