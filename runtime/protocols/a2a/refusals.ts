// Whether a failed request was a refusal of its method, so that nothing ran and another dialect may be tried.

import { ToolnexusError } from "../../core/errors.js";
import { Scope } from "../../core/scope.js";
import type { HttpClient } from "../../http/client.js";
import { INVALID_REQUEST, METHOD_NOT_FOUND } from "../json-rpc.js";
import { ERROR_CODES } from "./model.js";
import { type AgentRequest, type AgentRoute, exchange } from "./wire.js";

export const NO_SUCH_ROUTE: unknown[] = [404, 405, 501];
const WRONG_DIALECT: unknown[] = [INVALID_REQUEST, METHOD_NOT_FOUND, ERROR_CODES.VERSION_NOT_SUPPORTED];
// These come from a gateway or a guard, and say nothing of the method.
const NOT_THE_METHOD = [401, 402, 403, 408, 413, 429, 502, 503, 504];
const NAMES_SEND = /\bSend(Streaming)?Message\b|message\/(send|stream)/i;
const UNKNOWN_METHOD = /(unknown|unsupported|invalid) method|method (\S+ )?not/i;
const NOT_OFFERED = /support|implement|disabled|enabled|available/i;
const PROBE_MS = 5000;

/** Whether an error says by itself that the agent has no such route or method. */
export function isMissing({ rpcCode, status, outcome, peerWords = "" }: ToolnexusError): boolean {
  if (outcome === "unknown" || status === 413) return false;
  if (rpcCode !== undefined) return WRONG_DIALECT.includes(rpcCode);
  const blamesMethod = NAMES_SEND.test(peerWords) || UNKNOWN_METHOD.test(peerWords);
  return NO_SUCH_ROUTE.includes(status) || ((status === 400 || status === 422) && blamesMethod);
}

/** Whether an error refuses streams as such. The official SDK has the same code for a faulty event of a task that ran. */
export function refusesStreams(error: ToolnexusError, { binding }: AgentRoute): boolean {
  if (error.rpcCode === ERROR_CODES.UNSUPPORTED_OPERATION) return NOT_OFFERED.test(error.peerWords ?? "");
  return isMissing(error) && (binding === "HTTP+JSON" || error.rpcCode !== ERROR_CODES.VERSION_NOT_SUPPORTED);
}

/**
 * Asks for a task that does not exist, which starts nothing. It gives `true` where the agent understood the request,
 * and else the error.
 */
export async function probe(
  http: HttpClient,
  route: AgentRoute,
  request: AgentRequest,
): Promise<true | ToolnexusError> {
  const { callHeaders, caller, requirements } = request;
  const scope = new Scope(request.scope).deadline(PROBE_MS, "The agent");
  const taskId = crypto.randomUUID();
  try {
    await exchange(http, route, {
      verb: "get",
      taskId,
      callHeaders,
      caller,
      requirements,
      scope,
      onResult: () => true,
    });
    return true;
  } catch (error) {
    if (!(error instanceof ToolnexusError)) throw error;
    const isNotFound = /\btask\b.*\bnot found|no such task|unknown task/i.test(error.peerWords ?? "");
    return error.rpcCode === ERROR_CODES.TASK_NOT_FOUND || isNotFound || error;
  } finally {
    scope.close();
  }
}

/**
 * Whether an error that does not say so was a refusal of `route`'s dialect. It was, only if a probe in that dialect
 * fails in the same way. A server that is simply broken does that too, so there must be one more sign: a status that
 * blames the request, words that blame the method, or a probe that is understood over one of the `others`.
 */
export async function wasRefused(
  http: HttpClient,
  error: ToolnexusError,
  route: AgentRoute,
  others: AgentRoute[],
  request: AgentRequest,
): Promise<boolean> {
  const { code, rpcCode, status = 200 } = error;
  const isReply = code === "http" || code === "rpc" || code === "invalid-reply";
  const isA2A = Object.values<unknown>(ERROR_CODES).includes(rpcCode);
  if (!isReply || isA2A || NOT_THE_METHOD.includes(status) || others.length === 0) return false;
  // After a redirect, the status is not about the request that was sent.
  if (status >= 400 && status < 500 && error.outcome === "unknown") return false;
  const again = await probe(http, route, request);
  if (again === true || again.code !== code || again.status !== error.status || again.rpcCode !== rpcCode) return false;
  if (status >= 400 && status < 500) return true;
  if ([error, again].every(({ peerWords = "" }) => UNKNOWN_METHOD.test(peerWords))) return true;
  for (const other of others) {
    // 1.0 and the hybrid dialect share their methods, so the one may well run what the other has failed on.
    if (other.dialect.methods !== route.dialect.methods && (await probe(http, other, request)) === true) return true;
  }
  return false;
}
