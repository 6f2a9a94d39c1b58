import { type ErrorCode, ToolnexusError } from "../core/errors.js";

const CODES = {
  TASK_NOT_FOUND: "usage",
  TASK_NOT_CANCELABLE: "conflict",
  UNSUPPORTED_OPERATION: "conflict",
  INVALID_PARAMS: "invalid-input",
  /** The queue is full. */
  BUSY: "limit",
  /** The store is away or full, or the server is stopping. */
  UNAVAILABLE: "unavailable",
} as const satisfies Record<string, ErrorCode>;

/** Why a request about a task was refused. */
export type TaskErrorReason = keyof typeof CODES;

/** A refused request. Its message is meant for the remote caller; anything private is in `cause`. */
export class TaskError extends ToolnexusError {
  readonly reason: TaskErrorReason;

  constructor(reason: TaskErrorReason, message: string, cause?: unknown) {
    const passing = reason === "BUSY" || reason === "UNAVAILABLE";
    super(CODES[reason], message, { outcome: "answered", cause, retryAfter: passing ? 1000 : undefined });
    this.reason = reason;
  }

  override get name(): string {
    return "TaskError";
  }
}
