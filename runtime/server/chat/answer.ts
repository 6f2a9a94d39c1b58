// Answers the requests of `routes.ts`. It is loaded by the first of them.

import { isObject, type JsonObject, stringifyJson } from "../../core/json.js";
import { isAnonymous, type RoutedExchange, sendJson } from "../http/exchange.js";
import { AgUiRun, readRunInput } from "./ag-ui.js";
import { readUiRequest, UiMessageStream, uiMessages } from "./ai-sdk.js";
import { Chat } from "./chat.js";
import { badRequest, type ChatInput, readId, readObjects } from "./input.js";
import type { ChatAgent } from "./routes.js";
import { type ChatProtocol, streamReply } from "./stream.js";

/** The length of the random id that `useChat` makes. */
const RANDOM_ID_LENGTH = 16;
const NOTHING_NEW: ChatInput = { prompt: undefined, regenerate: false, approvals: new Map() };

function openChat({ service }: ChatAgent, exchange: RoutedExchange, given: unknown, streams = false): Chat {
  const { caller, scope, load, request } = exchange;
  const id = readId(given, "A chat's id");
  if (isAnonymous(exchange) && id.length < RANDOM_ID_LENGTH) {
    throw badRequest(
      `Anyone may call this agent, so a chat's id must have ${RANDOM_ID_LENGTH} random characters or more.`,
    );
  }
  if (streams) load.stayOpen(exchange);
  return new Chat(id, service, { caller, scope, room: load.room(exchange, streams), headers: request.headers });
}

async function readBody({ bodies }: ChatAgent, exchange: RoutedExchange): Promise<JsonObject> {
  const body = await bodies.readJson(exchange);
  if (!isObject(body)) throw badRequest("The request must be a JSON object.");
  return body;
}

function take({ checkPrompt }: ChatAgent, chat: Chat, input: ChatInput): Promise<string | undefined> {
  if (input.prompt) checkPrompt?.(input.prompt);
  return chat.take(input);
}

function streamUi(agent: ChatAgent, exchange: RoutedExchange, ui: ChatProtocol, chat: Chat, taskId: string) {
  exchange.response.setHeader("x-vercel-ai-ui-message-stream", "v1");
  return streamReply(exchange, agent.heartbeat, ui, chat, taskId);
}

/** `POST /chat`: a message, approvals, or a regeneration. */
export async function send(agent: ChatAgent, exchange: RoutedExchange): Promise<void> {
  const body = await readBody(agent, exchange);
  // The AI SDK's guide to stored chats has the page send only its last message.
  const messages = readObjects(body.messages ?? [body.message], '"messages"');
  const input = readUiRequest(messages, body.trigger);
  const chat = openChat(agent, exchange, body.id, true);
  const taskId = await take(agent, chat, input);
  if (!taskId) throw badRequest("This chat has no reply to go on with. Send a message of the user.");
  return streamUi(agent, exchange, new UiMessageStream(input.prompt ? [] : messages), chat, taskId);
}

/** `GET /chat/:id/stream`: the last reply from its start. One that has ended is sent too, as its end may have been missed. */
export async function stream(agent: ChatAgent, exchange: RoutedExchange, id?: string): Promise<void> {
  const chat = openChat(agent, exchange, id, true);
  const taskId = await chat.take(NOTHING_NEW);
  if (taskId) return streamUi(agent, exchange, new UiMessageStream(), chat, taskId);
  exchange.response.writeHead(204, { "cache-control": "no-store" }).end();
}

/** `GET /chat/:id/messages`. */
export async function messages(agent: ChatAgent, exchange: RoutedExchange, id?: string): Promise<void> {
  const replies = await openChat(agent, exchange, id).replies();
  sendJson(exchange, 200, stringifyJson(replies.flatMap(uiMessages)), { "cache-control": "no-store" });
}

/** `POST /chat/:id/stop`. */
export async function stop(agent: ChatAgent, exchange: RoutedExchange, id?: string): Promise<void> {
  await openChat(agent, exchange, id).stop();
  exchange.response.writeHead(204).end();
}

/** `POST /ag-ui`: a run. One with no new message gives what the client lacks. */
export async function run(agent: ChatAgent, exchange: RoutedExchange): Promise<void> {
  const body = await readBody(agent, exchange);
  const messages = readObjects(body.messages, '"messages"');
  const input = readRunInput(messages, body);
  const runId = readId(body.runId, '"runId"');
  const chat = openChat(agent, exchange, body.threadId, true);
  const taskId = await take(agent, chat, input);
  const earlier = messages.some(({ role }) => role === "user") ? undefined : await chat.replies();
  return streamReply(exchange, agent.heartbeat, new AgUiRun(chat, runId, messages, earlier), chat, taskId);
}
