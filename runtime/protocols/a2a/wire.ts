import type { AgentEndpoint } from "../../client/contract.js";
import { inputJson } from "../../client/input-json.js";
import type { PushConfig } from "../../client/push-types.js";
import { ProtocolError, type ToolnexusError } from "../../core/errors.js";
import { asList, asObject, asText, isObject, type JsonObject, tryJson } from "../../core/json.js";
import type { Scope } from "../../core/scope.js";
import { displayUrl, oneLine } from "../../core/text.js";
import {
  failureWords,
  isEventStream,
  isOk,
  parseReply,
  readEvents,
  readText,
  retryAfter,
  statusError,
} from "../../http/body.js";
import type { HttpClient, HttpRequest } from "../../http/client.js";
import type { HttpResponse } from "../../http/transport.js";
import { type Dialect, V1, type Verb } from "./dialects.js";
import { ERROR_CODES, type Message } from "./model.js";
import { encodePushConfig } from "./push-config.js";

/** One way to talk to an agent. */
export interface AgentRoute extends AgentEndpoint {
  target: URL;
  dialect: Dialect;
  /** The protocol's headers for this route. */
  headers: Record<string, string>;
}

/** One request, before it is put in a dialect. */
export interface AgentRequest {
  verb: Verb;
  taskId?: string | undefined;
  message?: Message | undefined;
  wait?: boolean | undefined;
  /** The user's own fields of a send's `configuration`, which outrank ours. */
  configuration?: JsonObject | undefined;
  push?: PushConfig | undefined;
  /** Makes another request of the one that `verb` gives. Its reply may be empty. */
  rewrite?(plain: HttpRequest, route: AgentRoute): HttpRequest;
  /** How many of the task's last messages the reply may hold. */
  historyLength?: number | undefined;
  callHeaders: Record<string, string> | undefined;
  caller?: HttpRequest["caller"];
  requirements?: HttpRequest["requirements"];
  scope: Scope;
  onSend?: HttpRequest["onSend"];
  /** Takes each result, and returns true when it wants no more. */
  onResult(result: unknown, route: AgentRoute, streamed: boolean): boolean;
}

const HEARTBEAT = /^(ping|heartbeat|keep-?alive)$/i;

let lastId = 0;

function parameters({ dialect, tenant }: AgentRoute, request: AgentRequest): JsonObject {
  const { message, taskId, historyLength, push, wait = false } = request;
  if (!message) return { id: taskId, historyLength, tenant };
  return {
    message: dialect.message(message),
    configuration: {
      ...dialect.configuration(wait),
      historyLength,
      [dialect.pushField]: push && encodePushConfig(dialect, push),
      ...request.configuration,
    },
    tenant,
  };
}

function restTarget({ target, dialect, tenant }: AgentRoute, { verb, taskId = "" }: AgentRequest): URL {
  const task = `/tasks/${encodeURIComponent(taskId)}`;
  // A URL reads such a segment as a step up, even when it is escaped.
  if (/^\.\.?$/.test(taskId) || /^\.\.?$/.test(tenant ?? "")) {
    throw new ProtocolError("invalid-reply", "A task id or tenant made of dots cannot be part of a URL.");
  }
  const path = {
    send: "/message:send",
    stream: "/message:stream",
    get: task,
    cancel: `${task}:cancel`,
    subscribe: `${task}:subscribe`,
    card: dialect === V1 ? "/extendedAgentCard" : "/card",
  }[verb];
  const url = new URL(target);
  const base = target.pathname.replace(/\/+$/, "");
  url.pathname = base + (dialect === V1 ? (tenant ? `/${encodeURIComponent(tenant)}` : "") : "/v1") + path;
  return url;
}

function httpRequest(route: AgentRoute, request: AgentRequest): HttpRequest {
  const { verb, callHeaders, caller, requirements, scope, onSend } = request;
  const accept = verb === "stream" || verb === "subscribe" ? "text/event-stream, application/json" : "application/json";
  const headers: Record<string, string> = { accept, "content-type": "application/json", ...route.headers };
  const params = parameters(route, request);
  if (route.binding === "JSONRPC") {
    const body = inputJson({ jsonrpc: "2.0", id: ++lastId, method: route.dialect.methods[verb], params });
    return { url: route.target, method: "POST", headers, callHeaders, caller, requirements, body, scope, onSend };
  }
  const url = restTarget(route, request);
  if (verb !== "get" && verb !== "card") {
    const body = inputJson(request.message ? params : {});
    return { url, method: "POST", headers, callHeaders, caller, requirements, body, scope, onSend };
  }
  if (request.historyLength !== undefined) url.searchParams.set("historyLength", String(request.historyLength));
  delete headers["content-type"];
  return { url, headers, callHeaders, caller, requirements, scope };
}

/** The words may echo a credential, so logging the error does not print them. */
function withWords(error: ToolnexusError, words: string): ToolnexusError {
  return Object.defineProperty(error, "peerWords", { value: words });
}

/** The agent's own error in a body, in any binding's form. */
function agentError(body: JsonObject, response: HttpResponse): ToolnexusError | undefined {
  const error = isObject(body.error) ? body.error : body;
  const reasons = asList(error.details).map((detail) => asText(asObject(detail).reason) ?? "");
  const reason = reasons.find((name): name is keyof typeof ERROR_CODES => Object.hasOwn(ERROR_CODES, name));
  const code = reason ? ERROR_CODES[reason] : error.code;
  const rpcCode = typeof code === "number" ? code : undefined;
  const { status } = response;
  if ((rpcCode ?? 0) >= 0 && !(isOk(response) && body.error)) return undefined;
  if (status === 401 || status === 403) return undefined;
  const words = oneLine(asText(error.message) ?? asText(body.error) ?? "");
  const message = `${displayUrl(response.url)} answered with ${rpcCode ? `error ${rpcCode}` : "an error"}: ${words}`;
  const details = { rpcCode, status: isOk(response) ? undefined : status, retryAfter: retryAfter(response) };
  const outcome = status > 501 ? "unknown" : "answered";
  return withWords(new ProtocolError("rpc", message, { outcome, ...details }), words);
}

/** Sends one request over one route, and passes on its result, or each result of its stream. */
export async function exchange(http: HttpClient, route: AgentRoute, request: AgentRequest): Promise<void> {
  const plain = httpRequest(route, request);
  const response = await http.request(request.rewrite?.(plain, route) ?? plain);
  const streamed = isOk(response) && isEventStream(response);
  const take = (text: string) => {
    const body = asObject(parseReply(text, response.url));
    // A task may have an `error` of its own.
    const error = body.result || isObject(body.status) ? undefined : agentError(body, response);
    if (error) throw error;
    return request.onResult(body.result ?? body, route, streamed);
  };
  if (streamed) {
    let done = false;
    return readEvents(response, ({ event, data }) => {
      if (done || data.trim() === "" || data === "[DONE]" || (event && HEARTBEAT.test(event))) return;
      done = take(data);
      if (done) response.discard();
    });
  }
  const text = await readText(response);
  if (isOk(response)) take(request.rewrite ? text || "{}" : text);
  else
    throw (
      agentError(asObject(tryJson(text)), response) ??
      withWords(statusError(response, text, http.signInHint), failureWords(text))
    );
}
