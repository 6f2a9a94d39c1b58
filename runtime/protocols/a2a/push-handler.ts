import type { TaskState } from "../../client/task-state.js";
import type { TaskHandle } from "../../client/types.js";
import { ConfigError } from "../../core/errors.js";
import { expand } from "../../core/expand.js";
import { isDeeperThan, parseJson, stringifyJson } from "../../core/json.js";
import { MAX_DEPTH, MiB } from "../../core/limits.js";
import { Log } from "../../core/log.js";
import { checkOptions, type OptionTable } from "../../core/options.js";
import type { Reply } from "../../core/reply.js";
import { EndedTask } from "./connection.js";
import { decodeEvent } from "./decode.js";
import type { TaskEvent } from "./model.js";
import { textOf, withoutTraces } from "./parts.js";
import { TOKEN_HEADER } from "./push-methods.js";

/** What an agent has told a webhook. The same one may come more than once. */
export type PushNotification<Data = unknown> = {
  taskId: string;
  contextId: string | undefined;
  /** What the agent said with the state: a question, or why it failed. */
  text: string;
  /** For answering the task's question, or reading it. */
  task: TaskHandle<Data>;
  /** All that was sent, in one shape for every dialect. */
  event: TaskEvent;
} & ({ state: "completed"; reply: Reply<Data> } | { state: Exclude<TaskState, "completed">; reply?: undefined });

/** The options of `pushHandler`. */
export interface PushHandlerOptions<Data = unknown> {
  /**
   * The `token` of the config, in which `${VAR}` expands. Or a function that gives a task's token, and nothing for a
   * task that is not known.
   */
  token: string | ((taskId: string) => string | undefined | Promise<string | undefined>);
  /** The agent is answered when this has finished. If it throws, the answer is 500, so that the agent tries again. */
  onNotification(notification: PushNotification<Data>): unknown;
  /** The largest notification. Default: 4 MiB. */
  maxBodyBytes?: number | undefined;
  /** Told why a notification was answered with 500. Default: the console. */
  onError?: ((error: unknown) => unknown) | undefined;
}

/** The part of Node's request that a `PushHandler` uses. Middleware may have read it into `body`. */
export interface NodeRequestLike extends AsyncIterable<Uint8Array> {
  method?: string | undefined;
  headers: Record<string, string | string[] | undefined>;
  readableEnded: boolean;
  body?: unknown;
}

/** A webhook, as a `node:http` handler and as an Express route. */
export interface PushHandler {
  (
    request: NodeRequestLike,
    response: { writeHead(status: number, headers: Record<string, string>): { end(): unknown } },
  ): Promise<void>;
  /** The same as a function from `Request` to `Response`. */
  fetch(request: Request): Promise<Response>;
}

type Chunks = AsyncIterable<Uint8Array> | Uint8Array[];
type HeaderOf = (name: string) => unknown;

const OPTIONS: OptionTable<PushHandlerOptions> = {
  token: "any",
  onNotification: "function",
  maxBodyBytes: "positive",
  onError: "function",
};

const bytesOf = (text: string) => new TextEncoder().encode(text);
const digestOf = async (text: string) => new Uint8Array(await crypto.subtle.digest("SHA-256", bytesOf(text)));

/** Whether one of `offered` is the token. Whole digests are compared, so the time that it takes tells nothing. */
async function hasToken(offered: string[], token: unknown): Promise<boolean> {
  if (typeof token !== "string" || token === "") return false;
  const wanted = await digestOf(token);
  const digests = await Promise.all(offered.map(digestOf));
  return digests.some((digest) => digest.reduce((bits, byte, i) => bits | (byte ^ (wanted[i] as number)), 0) === 0);
}

/** The event in a body, or the status that refuses it. */
async function readEvent(chunks: Chunks, limit: number): Promise<TaskEvent | number> {
  const decoder = new TextDecoder();
  let text = "";
  try {
    for await (const chunk of chunks) {
      limit -= chunk.length;
      if (limit < 0) return 413;
      text += decoder.decode(chunk, { stream: true });
    }
    const json = parseJson(text);
    return isDeeperThan(json, MAX_DEPTH) ? 400 : decodeEvent(json);
  } catch {
    return 400;
  }
}

function nodeBody(request: NodeRequestLike): Chunks {
  const { readableEnded, body } = request;
  if (!readableEnded) {
    const chunks = request[Symbol.asyncIterator]();
    // Node's own iterator, if it is left early, closes the socket before the answer.
    return { [Symbol.asyncIterator]: () => ({ next: () => chunks.next() }) };
  }
  return [body instanceof Uint8Array ? body : bytesOf(typeof body === "string" ? body : stringifyJson(body ?? null))];
}

async function notificationOf<Data>(method: { task(id: string): TaskHandle<Data> }, taskId: string, event: TaskEvent) {
  const about = event.type === "task" ? event.task : event.type === "message" ? event.message : event;
  const { state, message } = "status" in about ? about.status : { state: "working" as const, message: undefined };
  const text = textOf(withoutTraces("parts" in about ? about.parts : message?.parts));
  const known = { taskId, contextId: about.contextId, text, task: method.task(taskId), event };
  if (state !== "completed") return { ...known, state };
  // Many agents send only the state, and a large result is left out. The task is then read.
  const { internals } = known.task;
  if (!internals || event.type !== "task" || event.task.artifacts.length === 0) {
    return { ...known, state, reply: await known.task.result() };
  }
  const { peer, operation } = internals;
  const resume = { state: new EndedTask(event.task), answer: undefined };
  const reply = await peer.run({ operation, input: undefined, options: {}, resume, detached: true });
  return { ...known, state, reply: reply as Reply<Data> };
}

/**
 * A webhook for the tasks of one method of a client. It refuses a request without the token, reads any dialect, and
 * gives a completed task's reply checked and typed as a call's would be.
 *
 * @example
 * app.post("/hooks/desk", pushHandler(desk.quote, { token, onNotification: ({ reply }) => save(reply?.data) }));
 */
export function pushHandler<Data>(
  method: { task(id: string): TaskHandle<Data> },
  options: PushHandlerOptions<Data>,
): PushHandler {
  checkOptions(options, OPTIONS, "pushHandler");
  const log = new Log();
  const { token, onNotification, maxBodyBytes = 4 * MiB } = options;
  const { onError = (error) => log.fault("A push notification could not be handled", error) } = options;
  const isToken = typeof token === "function" || (typeof token === "string" && token !== "");
  if (typeof method?.task !== "function" || !onNotification || !isToken) {
    throw new ConfigError("usage", "Call it as pushHandler(client.method, { token, onNotification }).");
  }

  async function receive(verb: string | undefined, header: HeaderOf, body: Chunks): Promise<number> {
    if (verb !== "POST") return 405;
    // An agent that is given `authentication` may send that in place of the token.
    const bearer = /^bearer +(.+)/i.exec(String(header("authorization")))?.[1];
    const offered = [header(TOKEN_HEADER), bearer].filter((value) => typeof value === "string");
    if (offered.length === 0) return 401;
    if (typeof token === "string" && !(await hasToken(offered, expand(token, "pushHandler")))) return 401;
    const event = Number(header("content-length")) > maxBodyBytes ? 413 : await readEvent(body, maxBodyBytes);
    if (typeof event === "number") return event;
    const taskId = event.type === "task" ? event.task.id : (event.type === "message" ? event.message : event).taskId;
    if (!taskId) return 400;
    if (typeof token === "function" && !(await hasToken(offered, await token(taskId)))) return 401;
    await onNotification(await notificationOf(method, taskId, event));
    return 204;
  }

  /** The status to answer a request with. */
  const answer = (...request: Parameters<typeof receive>) =>
    receive(...request).catch((error) => {
      (async () => onError(error))().catch(() => {});
      return 500;
    });

  const headersOf = (status: number): Record<string, string> => (status === 405 ? { allow: "POST" } : {});
  const handler = async (...[request, response]: Parameters<PushHandler>) => {
    const status = await answer(request.method, (name) => request.headers[name], nodeBody(request));
    // A refused body may be endless.
    response.writeHead(status, { ...headersOf(status), ...(!request.readableEnded && { connection: "close" }) }).end();
  };
  handler.fetch = async ({ method: verb, headers, body }: Request) => {
    const status = await answer(verb, (name) => headers.get(name), (body as Chunks | null) ?? []);
    return new Response(null, { status, headers: headersOf(status) });
  };
  return handler;
}
