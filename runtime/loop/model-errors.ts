// The ways in which a model call fails, and which of them are worth another try.
import { ConnectionError, HttpError, OperationError, ProtocolError, ToolnexusError } from "../core/errors.js";
import { asObject, asText } from "../core/json.js";
import { oneLine } from "../core/text.js";

const FIRST_WAIT = 500;
const LONGEST_BACKOFF = 8000;
/** A provider that asks for a longer wait is not tried again; the error's `retryAfter` says when it may be. */
const LONGEST_WAIT = 60_000;

/** The failure of a model call. */
export interface ModelError extends ToolnexusError {
  /** Set where the provider said whether to try again, which then decides in place of the status. */
  shouldRetry?: boolean;
  /** Set where the provider's code says that the request does not fit the model's window. */
  tooLong?: boolean;
}

const STATUSES: [RegExp, number][] = [
  [/rate_limit/, 429],
  [/overloaded|server_error|api_error|timeout/, 500],
];

/** The error that a provider reported inside a reply of status 200, with the status that it stands for. */
export function reportedError(error: unknown): ModelError {
  const { code, type, message } = asObject(error);
  const words = oneLine(asText(message) ?? asText(error) ?? asText(code) ?? "no details");
  const said = `The model's provider reported an error: ${words}`;
  const codes = `${asText(code)} ${asText(type)}`;
  const status = typeof code === "number" ? code : STATUSES.find(([pattern]) => pattern.test(codes))?.[1];
  const reported =
    status === undefined
      ? new OperationError("failed", said, { outcome: "answered" })
      : new HttpError("http", said, { outcome: "answered", status });
  return withWords(reported, words, codes);
}

/** Notes a refusal's own `words`, and whether one of the provider's `codes` says that the request is too long. */
export function withWords(error: ModelError, words: string, codes: string): ModelError {
  if (/context_length_exceeded|exceed_context_size/.test(codes)) error.tooLong = true;
  // The words may echo a credential, so they are not printed, and go when the error leaves its run.
  return Object.defineProperty(error, "peerWords", { value: words, configurable: true });
}

/** The error for a reply that its format does not allow. */
export function invalidReply(what: string): ProtocolError {
  return new ProtocolError("invalid-reply", `The model's provider sent ${what}.`, { outcome: "unknown" });
}

/** The error for a stream that ended before its last event. */
export function cutShort(): ConnectionError {
  const message = "The model's reply ended before it was complete.";
  return new ConnectionError("connection-lost", message, { outcome: "unknown" });
}

/** Whether a later try may go better. */
export function isTransient(error: unknown): error is ModelError {
  if (!(error instanceof ToolnexusError)) return false;
  const { code, status = 0, shouldRetry }: ModelError = error;
  return (
    shouldRetry ??
    (/^(unreachable|connection-lost|timeout)$/.test(code) || [408, 409, 429].includes(status) || status >= 500)
  );
}

/** How long to wait before retry number `attempt`, from 1, or `undefined` where another try is of no use. */
export function retryWait(error: unknown, attempt: number): number | undefined {
  if (!isTransient(error)) return undefined;
  const { retryAfter } = error;
  if (retryAfter !== undefined) return retryAfter <= LONGEST_WAIT ? retryAfter : undefined;
  return Math.min(FIRST_WAIT * 2 ** (attempt - 1), LONGEST_BACKOFF) * (1 - Math.random() / 4);
}
