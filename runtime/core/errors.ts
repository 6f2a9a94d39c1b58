import type { Reply } from "./reply.js";
import type { Usage } from "./usage.js";

/**
 * Whether trying again is safe. `not-sent`: the peer never got the call. `unknown`: it may have run.
 * `answered`: the peer refused it or finished it, as the error says.
 */
export type Outcome = "not-sent" | "unknown" | "answered";

/** What went wrong, for programs. The manual's page on errors describes each. */
export type ErrorCode =
  | "usage"
  | "config"
  | "origin"
  | "source"
  | "unreachable"
  | "connection-lost"
  | "timeout"
  | "aborted"
  | "closed"
  | "unauthorized"
  | "http"
  | "rpc"
  | "invalid-reply"
  | "invalid-input"
  | "invalid-output"
  | "invalid-schema"
  | "failed"
  | "canceled"
  | "rejected"
  | "input-required"
  | "limit"
  | "conflict"
  | "unavailable"
  | "store";

/** What an error may carry besides its code and message. */
export interface ErrorDetails {
  /** Default: `not-sent`. */
  outcome?: Outcome | undefined;
  cause?: unknown;
  reply?: Reply | undefined;
  taskId?: string | undefined;
  status?: number | undefined;
  rpcCode?: number | undefined;
  retryAfter?: number | undefined;
  /** @internal */
  peerWords?: string | undefined;
}

const brand = Symbol.for("toolnexus-gen.error");

/** The base of every failure that this package reports. `instanceof` works across duplicate installs. */
export class ToolnexusError extends Error {
  readonly code: ErrorCode;
  /** Whether trying again is safe. */
  outcome: Outcome;
  /** What the peer answered, where it did. */
  declare reply?: Reply | undefined;
  /** The A2A task, where one was started. `method.task(taskId)` finds it again. */
  declare taskId?: string | undefined;
  /** The HTTP status, where that is the failure. */
  declare readonly status?: number | undefined;
  /** The JSON-RPC error code, where the peer sent one. */
  declare readonly rpcCode?: number | undefined;
  /** How long the peer asked callers to wait, in milliseconds. */
  declare readonly retryAfter?: number | undefined;
  /** The tokens that a run of the loop had used when it failed, with those of its sub-agents. */
  declare usage?: Usage | undefined;
  /** @internal What a peer said in refusing, with no secret hidden. Logic reads this, and never the message. */
  declare peerWords?: string | undefined;

  constructor(code: ErrorCode, message: string, { outcome = "not-sent", cause, ...rest }: ErrorDetails = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.code = code;
    this.outcome = outcome;
    for (const [key, value] of Object.entries(rest)) {
      // What a peer sent can be large and can echo a credential, so logging the error does not print it.
      if (value !== undefined)
        Object.defineProperty(this, key, { value, writable: true, enumerable: key !== "reply" && key !== "peerWords" });
    }
    Object.defineProperty(this, brand, { value: true });
  }

  override get name(): string {
    return "ToolnexusError";
  }

  static override [Symbol.hasInstance](value: unknown): boolean {
    // biome-ignore lint/complexity/noThisInStatic: `this` is the subclass that is asked about.
    const { prototype } = this;
    if (!(value instanceof Error && brand in value)) return false;
    const named = Object.hasOwn(prototype, "name") && value.name === prototype.name;
    return prototype === ToolnexusError.prototype || named || Object.prototype.isPrototypeOf.call(prototype, value);
  }
}

/** The program or its configuration is wrong: `usage`, `config`, `origin` or `source`. */
export class ConfigError extends ToolnexusError {
  override get name(): string {
    return "ConfigError";
  }
}

/** The peer could not be reached (`unreachable`), or the connection broke (`connection-lost`). */
export class ConnectionError extends ToolnexusError {
  override get name(): string {
    return "ConnectionError";
  }
}

/** `timeout` or `idleTimeout` ran out. */
export class TimeoutError extends ToolnexusError {
  override get name(): string {
    return "TimeoutError";
  }
}

/** The caller's signal fired (`aborted`), or the client or server was shut down (`closed`). */
export class AbortError extends ToolnexusError {
  override get name(): string {
    return "AbortError";
  }
}

/** The peer answered with an HTTP status that is not a success: `unauthorized` for 401 and 403, else `http`. */
export class HttpError extends ToolnexusError {
  override get name(): string {
    return "HttpError";
  }
}

/** The peer sent a JSON-RPC error (`rpc`), or something that its protocol does not allow (`invalid-reply`). */
export class ProtocolError extends ToolnexusError {
  override get name(): string {
    return "ProtocolError";
  }
}

/** The operation ran and did not succeed: `failed`, `canceled` or `rejected`. */
export class OperationError extends ToolnexusError {
  override get name(): string {
    return "OperationError";
  }
}

/** A value does not fit its schema (`invalid-input`, `invalid-output`), or the schema is faulty (`invalid-schema`). */
export class ValidationError extends ToolnexusError {
  override get name(): string {
    return "ValidationError";
  }
}

/** A stated limit of size, nesting or count was passed. */
export class LimitError extends ToolnexusError {
  override get name(): string {
    return "LimitError";
  }
}
