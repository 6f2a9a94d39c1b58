// What A2A's requests do, whichever binding brought them.

import { type JsonObject, stringifyJson } from "../../core/json.js";
import { SMALL_BYTES, weigh } from "../../core/memory.js";
import { oneLine } from "../../core/text.js";
import { endOfTurn } from "../../core/turn.js";
import type { Dialect, Verb } from "../../protocols/a2a/dialects.js";
import { encodeEvent, encodeTask } from "../../protocols/a2a/encode.js";
import type { Message, Part, Task, TaskEvent } from "../../protocols/a2a/model.js";
import type { PushVerb } from "../../protocols/a2a/push-methods.js";
import type { TaskRequest } from "../../tasks/service.js";
import type { BodyReader } from "../http/body.js";
import { EventStream, type Heartbeat } from "../http/event-stream.js";
import { explain, header, isAnonymous, outgoing, type RoutedExchange, sendJson } from "../http/exchange.js";
import { jsonBody } from "../http/json-body.js";
import { HttpRefusal } from "../http/refusal.js";
import type { A2AProfile } from "../options.js";
import { type PushingAgent, performPush, readWebhook } from "./push.js";
import { readList, readSend, readTaskRef } from "./requests.js";
import type { ServedCards } from "./served-cards.js";

/** A served agent. */
export interface ServedAgent extends PushingAgent {
  profile: A2AProfile;
  /** The media types that a part may have, where they are limited. */
  mediaTypes: string[] | undefined;
  cards: ServedCards;
  bodies: BodyReader;
  heartbeat: Heartbeat;
}

/** Everything that a caller can ask for. */
export type A2AOperation = Verb | "list" | `push:${PushVerb}`;

/** One request, out of its binding, and how that binding answers. */
export interface A2ACall {
  operation: A2AOperation;
  dialect: Dialect;
  params: JsonObject;
  /** The JSON text of a reply, or of one event. */
  result(value: unknown): string;
  failure(refusal: HttpRefusal): JsonObject;
}

/** The major and minor version that a request names, or `undefined` where it names none. */
export function versionOf({ request, query }: RoutedExchange): string | undefined {
  const written = header(request, "a2a-version") ?? query?.get("A2A-Version") ?? query?.get("a2a-version");
  return written === "1.0" ? written : written?.trim().replace(/^(\d+\.\d+)\.\d+$/, "$1") || undefined;
}

/** The refusal of a version. */
export function wrongVersion(version: string | undefined, served: string): HttpRefusal {
  const asked = version ? `A2A ${oneLine(version, 20)}` : "A request with no A2A-Version header, which means 0.3,";
  return new HttpRefusal("VERSION_NOT_SUPPORTED", `${asked} is not served here. Use ${served}.`);
}

function withHistory(task: Task, length: number | undefined): Task {
  if (length === undefined || length >= task.history.length) return task;
  return { ...task, history: task.history.slice(task.history.length - length) };
}

/** For a request that cannot ask for less history. A large one holds the caller's own uploads, and GetTask has it. */
function withoutLargeHistory(task: Task): Task {
  return weigh(task.history) < SMALL_BYTES ? task : withHistory(task, 0);
}

function trimmed(event: TaskEvent, trim: (task: Task) => Task): TaskEvent {
  return event.type === "task" ? { type: "task", task: trim(event.task) } : event;
}

function mediaTypeOf({ mediaType, text, data }: Part): string {
  if (mediaType !== undefined) return mediaType.replace(/\s*;.*/s, "").toLowerCase();
  if (text !== undefined) return "text/plain";
  return data === undefined ? "application/octet-stream" : "application/json";
}

/** Refuses a message with a part of another media type than `modes`. */
export function checkMediaTypes({ parts }: Pick<Message, "parts">, modes: string[]): void {
  for (const part of parts) {
    const type = mediaTypeOf(part);
    const fitting = [type, type.replace(/\/.*/s, "/*"), "*/*"];
    if (modes.some((mode) => fitting.includes(mode.toLowerCase()))) continue;
    const message = `This agent does not take ${oneLine(type, 80)}. It takes: ${modes.join(", ")}.`;
    throw new HttpRefusal("CONTENT_TYPE_NOT_SUPPORTED", message);
  }
}

/** Tells the caller which of the extensions that it asked for are on, and refuses one that left out a required one. */
function activateExtensions(
  { extensions = [] }: A2AProfile,
  { request, response }: RoutedExchange,
  dialect: Dialect,
): void {
  if (extensions.length === 0) return;
  const list = header(request, "a2a-extensions") ?? header(request, "x-a2a-extensions") ?? "";
  const asked = list.split(",").map((uri) => uri.trim());
  const missing = extensions.find(({ uri, required }) => required && !asked.includes(uri));
  if (missing) throw new HttpRefusal("EXTENSION_SUPPORT_REQUIRED", `This agent requires the extension ${missing.uri}.`);
  const active = extensions.map(({ uri }) => uri).filter((uri) => asked.includes(uri));
  if (active.length > 0) response.setHeader(dialect.extensionsHeader, active.join(", "));
}

function readMessage(
  { profile, mediaTypes }: ServedAgent,
  exchange: RoutedExchange,
  { params, dialect }: A2ACall,
): ReturnType<typeof readSend> {
  const send = readSend(params, dialect);
  if (mediaTypes) checkMediaTypes(send.message, mediaTypes);
  activateExtensions(profile, exchange, dialect);
  return send;
}

async function stream(
  agent: ServedAgent,
  exchange: RoutedExchange,
  call: A2ACall,
  request: TaskRequest,
): Promise<void> {
  const { dialect } = call;
  let trim = withoutLargeHistory;
  const frame = (event: TaskEvent) => `data: ${call.result(encodeEvent(dialect, trimmed(event, trim)))}\n\n`;
  const events = new EventStream(exchange, { frame, weigh }, agent.heartbeat);
  const onEvent = (event: TaskEvent) => events.send(event);
  try {
    exchange.load.stayOpen(exchange);
    request.room = exchange.load.room(exchange, true);
    if (call.operation === "subscribe") await agent.service.subscribe(readTaskRef(call.params).id, onEvent, request);
    else {
      const send = readMessage(agent, exchange, call);
      if (send.push !== undefined) request.webhook = await readWebhook(agent, send.push, dialect);
      trim = (task) => withHistory(task, send.historyLength);
      await agent.service.stream(send.message, onEvent, request);
    }
    events.end();
  } catch (error) {
    // A 0.3 client takes any 200 for a stream, and looks for the error there.
    const inStream = events.begun || (dialect.name === "0.3" && HttpRefusal.from(error).rpcStatus === 200);
    if (!inStream || exchange.scope.reason) throw error;
    events.end(`event: error\ndata: ${stringifyJson(call.failure(explain(exchange, error)))}\n\n`);
  }
}

async function list({ service }: ServedAgent, { params, dialect }: A2ACall, request: TaskRequest): Promise<JsonObject> {
  const { query, historyLength, artifacts } = readList(params);
  const shown = (task: Task) => withHistory(artifacts ? task : { ...task, artifacts: [] }, historyLength);
  const { tasks, nextPageToken, totalSize } = await service.list({ ...query, shown }, request);
  return {
    tasks: tasks.map((task) => encodeTask(dialect, task)),
    nextPageToken,
    pageSize: query.pageSize,
    totalSize,
  };
}

/** Carries out a call and answers it. What it throws has not been answered. */
export async function perform(agent: ServedAgent, exchange: RoutedExchange, call: A2ACall): Promise<void> {
  const { service } = agent;
  const { dialect, params } = call;
  const anonymous = isAnonymous(exchange);
  const { caller, scope, load } = exchange;
  const room = load.room(exchange, false);
  const request: TaskRequest = { caller, anonymous, scope, room, headers: exchange.request.headers };
  let result: unknown;
  switch (call.operation) {
    case "send": {
      const { message, wait, historyLength, push } = readMessage(agent, exchange, call);
      if (push !== undefined) request.webhook = await readWebhook(agent, push, dialect);
      if (wait) {
        load.stayOpen(exchange);
        request.room = load.room(exchange, true);
      }
      const trim = (task: Task) => withHistory(task, historyLength);
      result = encodeEvent(dialect, trimmed(await service.send(message, wait, request), trim));
      break;
    }
    case "get": {
      const { id, historyLength } = readTaskRef(params);
      result = encodeTask(dialect, withHistory(await service.get(id, request), historyLength));
      break;
    }
    case "cancel": {
      const { id, historyLength } = readTaskRef(params);
      result = encodeTask(dialect, withoutLargeHistory(withHistory(await service.cancel(id, request), historyLength)));
      break;
    }
    case "list":
      result = await list(agent, call, request);
      break;
    case "stream":
    case "subscribe":
      return stream(agent, exchange, call, request);
    case "card":
      result = await agent.cards.extended(exchange);
      break;
    default:
      result = await performPush(agent, call.operation.slice("push:".length) as PushVerb, call, request);
  }
  const reply = outgoing(exchange, jsonBody(result, call.result));
  result = undefined;
  await endOfTurn();
  sendJson(exchange, 200, reply);
}
