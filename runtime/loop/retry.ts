import { ConnectionError, ToolnexusError } from "../core/errors.js";

const FIRST_WAIT = 500;
const LONGEST_BACKOFF = 8000;
/** A provider that asks for a longer wait is not tried again; the error's `retryAfter` says when it may be. */
const LONGEST_WAIT = 60_000;

// What a provider said outright about trying again, which outranks the status.
const verdicts = new WeakMap<ToolnexusError, boolean>();

/** Notes whether the provider says that the call may be tried again. */
export function withVerdict(error: ToolnexusError, retry: boolean): ToolnexusError {
  verdicts.set(error, retry);
  return error;
}

/** The error for a stream that ended before its last event. */
export function cutShort(): ConnectionError {
  const message = "The model's reply ended before it was complete.";
  return new ConnectionError("connection-lost", message, { outcome: "unknown" });
}

/** How long to wait before retry number `attempt`, from 1, or `undefined` where another try is of no use. */
export function retryWait(error: unknown, attempt: number): number | undefined {
  if (!(error instanceof ToolnexusError)) return undefined;
  const { code, status = 0, retryAfter } = error;
  const passing =
    /^(unreachable|connection-lost|timeout)$/.test(code) || [408, 409, 429].includes(status) || status >= 500;
  if (!(verdicts.get(error) ?? passing)) return undefined;
  if (retryAfter !== undefined) return retryAfter <= LONGEST_WAIT ? retryAfter : undefined;
  return Math.min(FIRST_WAIT * 2 ** (attempt - 1), LONGEST_BACKOFF) * (1 - Math.random() / 4);
}
