import { LimitError } from "../../core/errors.js";
import { expand } from "../../core/expand.js";
import { asObject, isObject, type JsonObject } from "../../core/json.js";
import { MAX_DEPTH, MAX_STREAM_BYTES } from "../../core/limits.js";
import type { Scope } from "../../core/scope.js";
import { Secrets } from "../../core/secrets.js";
import {
  failureWords,
  isEventStream,
  isOk,
  parseReply,
  readEvents,
  readText,
  statusError,
  tooLarge,
} from "../../http/body.js";
import type { HttpResponse } from "../../http/transport.js";
import { isTooDeep, type Model, type ModelReply, type ModelRequest, type OnDelta, type OnLostUsage } from "../model.js";
import { cutShort, invalidReply, type ModelError, reportedError, withWords } from "../model-errors.js";
import type { LlmClientOptions, ModelStyle } from "../options.js";
import { bodyWriter } from "./body.js";
import { chooseStyle, endpointOf, FORMATS } from "./endpoint.js";
import type { Assembler, ServerTraits } from "./format.js";
import { wholeTurn } from "./whole-turn.js";

// Room for a call's arguments at their own limit, inside a reply.
const MAX_REPLY_DEPTH = MAX_DEPTH * 2;
/** How often one request is sent, each time without something that the server has refused. */
const MOST_TRIES = 5;

function parse(text: string, url: URL): JsonObject {
  const value = asObject(parseReply(text, url));
  if (isTooDeep(value, text, MAX_REPLY_DEPTH)) {
    const message = `The model's reply is nested more than ${MAX_REPLY_DEPTH} levels deep.`;
    throw new LimitError("limit", message, { outcome: "answered" });
  }
  return value;
}

async function readStream(response: HttpResponse, assembler: Assembler, scope: Scope): Promise<JsonObject> {
  let size = 0;
  let closed = false;
  let ended = false;
  await readEvents(response, ({ data }) => {
    if (ended || data === "") return;
    scope.touch();
    size += data.length;
    if (size > MAX_STREAM_BYTES) throw tooLarge(response.url, MAX_STREAM_BYTES);
    closed = data === "[DONE]";
    const event = closed ? undefined : parse(data, response.url);
    if (event?.error) throw reportedError(event.error);
    ended = !event || assembler.add(event);
    if (ended) response.discard();
  });
  const reply = assembler.reply(closed);
  if (!reply) throw cutShort();
  return reply;
}

function refusal(response: HttpResponse, text: string): ModelError {
  // Gemini gives its delay in the body.
  const delay = /"retryDelay":\s*"([\d.]+)s"/.exec(text)?.[1];
  if (delay) response.headers["retry-after"] ??= delay;
  const error: ModelError = statusError(response, text, `Check "apiKey".`);
  const advice = response.headers["x-should-retry"];
  if (advice !== undefined) error.shouldRetry = advice === "true";
  else if (text.includes('"insufficient_quota"')) error.shouldRetry = false;
  return withWords(error, failureWords(text), text);
}

/** A model that is called over HTTP, in one of the provider formats. */
export function httpModel(options: LlmClientOptions, written: string): Model {
  const name = expand(written, "the model's name");
  const secrets = new Secrets();
  const speak = (style: ModelStyle) => {
    const format = FORMATS[style];
    const origin = `${style} ${name}`;
    const headers = { "content-type": "application/json", ...format.headers };
    return {
      style,
      format,
      origin,
      headers,
      endpoint: endpointOf(options, format, secrets),
      write: bodyWriter(format, origin),
    };
  };
  let wire = speak(chooseStyle(options, name));
  let learnt: Partial<ServerTraits> = {};

  async function call(
    request: ModelRequest,
    scope: Scope,
    onDelta: OnDelta,
    onLost: OnLostUsage,
    tries = 1,
  ): Promise<ModelReply> {
    const { style, format, headers, endpoint } = wire;
    const { http, url, official } = endpoint();
    const stream = request.stream || (options.stream === undefined && official && format.prefersStream === true);
    const bodyNow = () => wire.write({ ...request, stream, model: name, server: { ...learnt, official } });
    const body = bodyNow();
    const response = await http.request({ url, method: "POST", headers, body: body.text, scope });
    if (!isOk(response)) {
      const said = await readText(response);
      const error = refusal(response, said);
      const news = (response.status === 400 || response.status === 422) && !error.tooLong && format.learn(said);
      if (!news || tries === MOST_TRIES) throw error;
      learnt = { ...learnt, ...news };
      if (news.needsResponses && wire.style === "openai") wire = speak("openai-responses");
      // What the user's own options put there stays, and would only be refused again.
      if (bodyNow().text === body.text) throw error;
      return call(request, scope, onDelta, onLost, tries + 1);
    }
    const assembler = isEventStream(response) ? format.assembler(onDelta) : undefined;
    let json: JsonObject | undefined;
    try {
      json = assembler ? await readStream(response, assembler, scope) : parse(await readText(response), response.url);
      if (json.error) throw reportedError(json.error);
      const reply = format.decode(json, body.fields);
      if (!reply) throw invalidReply(`a reply that is not of the style "${style}". Check "style" and "baseUrl"`);
      return reply;
    } catch (error) {
      const counts = json?.usage ?? assembler?.usage();
      if (isObject(counts)) onLost(format.usage(counts));
      throw error;
    }
  }

  return {
    name,
    provider: wire.format.provider,
    get origin() {
      return wire.origin;
    },
    secrets,
    withText: (native, text) => wire.format.withText(native, text),
    call: wholeTurn(() => wire.origin, call),
  };
}
