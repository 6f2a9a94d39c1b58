import { type JsonObject, stringifyJson } from "../../core/json.js";
import { MiB } from "../../core/limits.js";
import { endOfTurn } from "../../core/turn.js";
import type { EventFormat } from "../http/backlog.js";
import { acceptsEvents, EventStream, type Heartbeat } from "../http/event-stream.js";
import { failResponse, type HttpExchange, outgoing, sendJson } from "../http/exchange.js";

const MAX_UNREAD = MiB;

const MESSAGES: EventFormat<string> = {
  frame: (json) => `event: message\ndata: ${json}\n\n`,
  weigh: (json) => json.length,
};

/** The reply to one HTTP request: plain JSON, unless something has to go out before the last response. */
export class JsonRpcReply {
  readonly #exchange: HttpExchange;
  readonly #heartbeat: Heartbeat;
  readonly #isBatch: boolean;
  readonly #responses: JsonObject[] = [];
  #unanswered: number;
  #events: EventStream<string> | undefined;
  #hasSeenBeat = false;
  #retained = false;

  /** It ends when it has settled as many requests as `requestCount`. */
  constructor(exchange: HttpExchange, heartbeat: Heartbeat, requestCount = 1, isBatch = false) {
    this.#exchange = exchange;
    this.#heartbeat = heartbeat;
    this.#unanswered = requestCount;
    this.#isBatch = isBatch;
    heartbeat.add(this);
  }

  /** Keeps the request counted until it is settled, for calls that go on after their caller has hung up. */
  outlastConnection(): void {
    this.#retained = true;
    this.#exchange.load.retain();
  }

  /** Sends a notification or a request ahead of the responses, and says whether it went. */
  push(message: JsonObject): boolean {
    const events = this.stream();
    // A reader that is far behind loses progress reports, rather than its connection.
    if (!events || (message.id === undefined && events.backlogBytes > MAX_UNREAD)) return false;
    events.send(stringifyJson(message));
    return true;
  }

  /** Settles one request: with its response, or with none where it was canceled. */
  respond(message: JsonObject | undefined, status = 200): void {
    if (message && this.#events) this.#events.send(stringifyJson(message));
    else if (message) this.#responses.push(message);
    if (--this.#unanswered > 0) return;
    if (this.#retained) this.#exchange.load.release();
    this.#heartbeat.delete(this);
    if (this.#responses.length > 0) this.#sendWhole(status);
    else if (this.stream()) this.#events?.end();
    else this.#exchange.response.writeHead(202).end();
  }

  /** Makes the reply a stream, if the client takes one. */
  stream(): EventStream<string> | undefined {
    if (this.#events) return this.#events;
    // From here on the stream sends the heartbeats, or none can be sent.
    this.#heartbeat.delete(this);
    if (!acceptsEvents(this.#exchange.request)) return undefined;
    this.#events = new EventStream(this.#exchange, MESSAGES, this.#heartbeat);
    for (const message of this.#responses.splice(0)) this.#events.send(stringifyJson(message));
    return this.#events;
  }

  /** A reply becomes a stream at its second beat, so that quick calls always get plain JSON. */
  beat(): void {
    if (this.#hasSeenBeat) this.stream()?.beat();
    this.#hasSeenBeat = true;
  }

  #sendWhole(status: number): void {
    const responses = this.#responses.splice(0);
    const reply = outgoing(this.#exchange, stringifyJson(this.#isBatch ? responses : responses[0]));
    endOfTurn()
      .then(() => sendJson(this.#exchange, status, reply))
      .catch((error) => failResponse(this.#exchange, error));
  }
}
