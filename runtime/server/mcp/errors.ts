import { ProtocolError, ProtocolErrorCode } from "@modelcontextprotocol/server";

/** Refuses a request for a later page. Many clients read one page only, so each list has only one. */
export function refuseCursor(cursor: unknown): void {
  if (cursor) throw new ProtocolError(ProtocolErrorCode.InvalidParams, "The cursor is unknown.");
}

/** What a handler throws for `error`. The SDK would pass any message on to the caller, so a fault goes to `report`. */
export function asProtocolError(error: unknown, report: (error: unknown) => void): ProtocolError {
  if (error instanceof ProtocolError) return error;
  report(error);
  return new ProtocolError(ProtocolErrorCode.InternalError, "Internal error");
}
