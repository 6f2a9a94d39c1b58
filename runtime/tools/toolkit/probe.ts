// Asks a peer that has connected whether it is still there, by a request that changes nothing.

import type { Operation } from "../../client/contract.js";
import type { PeerClient } from "../../client/peer-client.js";
import { ToolnexusError } from "../../core/errors.js";

const PROBE_MS = 10_000;
const AWAY = [502, 503, 504];
const LOCKED = [401, 403];

const LIST_TOOLS: Operation = { name: "tools/list", method: "list", mcp: { method: "tools/list" } };
const HEAD: Operation = { name: "HEAD /", method: "head", requirements: [], http: { method: "HEAD", path: "/" } };

/** Takes a refusal for a sign of life, unless it has one of these statuses. */
const unless = (statuses: number[]) => (error: unknown) => {
  const isAnswer = error instanceof ToolnexusError && error.outcome === "answered";
  if (!isAnswer || statuses.includes(error.status ?? 0)) throw error;
};

/** Rejects, with the reason, where the peer cannot be called. */
export async function probe(client: PeerClient, timeout = PROBE_MS): Promise<void> {
  const { connection, contract } = client;
  const request = { operation: undefined, input: {}, options: { timeout } };
  if (contract.protocol === "mcp") {
    await client.timed(request, (call) => connection.call({ ...call, operation: LIST_TOOLS }));
  } else if (contract.protocol === "a2a") {
    // The card may be served from elsewhere, or be a file, so the agent itself is asked for a task that it has not.
    const asking = client.timed(request, async (call) => connection.tasks?.status(crypto.randomUUID(), call));
    await asking.catch(unless([...AWAY, ...LOCKED]));
  } else {
    const once = { ...request, options: { timeout, retries: 0 } };
    await client.timed(once, (call) => connection.call({ ...call, operation: HEAD })).catch(unless(AWAY));
  }
}
