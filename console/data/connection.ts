import { ConnectionError, TimeoutError, ToolnexusError } from "../../runtime/core/errors.js";
import { asObject, asText } from "../../runtime/core/json.js";
import { Store } from "./store.js";

/** How the last request went. */
export const connection = new Store<"online" | "offline" | "signed-out">("online");

/** The HTTP status of a failed request. */
export const statusOf = (error: unknown) => (error instanceof ToolnexusError ? error.status : undefined);

/** Whether the server is down, or a proxy says so. */
export function isOutage(error: unknown): boolean {
  return error instanceof ConnectionError || error instanceof TimeoutError || [502, 504].includes(statusOf(error) ?? 0);
}

/** Awaits a request, and notes what its end says about the connection. */
export async function tracked<T>(request: Promise<T>): Promise<T> {
  const note = (state: typeof connection.value) => connection.value === "signed-out" || connection.set(state);
  try {
    const result = await request;
    note("online");
    return result;
  } catch (error) {
    if (statusOf(error) === 401) note("signed-out");
    else if (isOutage(error)) note("offline");
    else if (statusOf(error)) note("online");
    throw error;
  }
}

/** What to tell the operator about a failure. */
export function explain(error: unknown): string {
  if (isOutage(error)) return "The server cannot be reached.";
  const refusal = error instanceof ToolnexusError ? asObject(asObject(error.reply?.data).error) : {};
  return asText(refusal.message) ?? (error instanceof Error ? error.message : String(error));
}
