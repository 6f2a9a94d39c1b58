import type { IncomingMessage } from "node:http";
import { MiB } from "../../core/limits.js";
import { endOfTurn } from "../../core/turn.js";
import { BATCH, Backlog, type EventFormat } from "./backlog.js";
import { CatchUp } from "./catch-up.js";
import { failResponse, type HttpExchange, limitStall, outgoing } from "./exchange.js";

const MAX_BACKLOG = 64 * MiB;
const HEARTBEAT_MS = 15_000;

const STREAM_HEADERS = {
  "content-type": "text/event-stream",
  // `no-transform` keeps compression middleware, and the next header nginx, from holding events back.
  "cache-control": "no-cache, no-transform",
  "x-accel-buffering": "no",
};

/** Whether a request takes server-sent events in reply. */
export function acceptsEvents({ headers }: IncomingMessage): boolean {
  return headers.accept?.includes("text/event-stream") === true;
}

interface HeartbeatListener {
  beat(): void;
}

/** One timer for all of an endpoint's open replies. It stops by itself once there are none. */
export class Heartbeat {
  readonly #listeners = new Set<HeartbeatListener>();
  readonly #intervalMs: number;
  #timer: NodeJS.Timeout | undefined;

  constructor(intervalMs = HEARTBEAT_MS) {
    this.#intervalMs = intervalMs;
  }

  add(listener: HeartbeatListener): void {
    this.#listeners.add(listener);
    this.#timer ??= setInterval(() => this.#tick(), this.#intervalMs).unref();
  }

  delete(listener: HeartbeatListener): void {
    this.#listeners.delete(listener);
  }

  #tick(): void {
    for (const listener of this.#listeners) listener.beat();
    if (this.#listeners.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}

/**
 * A reply of server-sent events, which begins with its first event. Those of one turn of the event loop go out in one
 * write. While the reader is behind, they wait in a `Backlog`.
 */
export class EventStream<Event> {
  readonly #exchange: HttpExchange;
  readonly #format: EventFormat<Event>;
  readonly #heartbeat: Heartbeat;
  #batch = "";
  #due = false;
  #blocked = false;
  #backlog: Backlog<Event> | undefined;
  /** Set while the reader is past a limit. */
  #catchUp: CatchUp | undefined;
  /** What follows the last event, once the stream has been ended. */
  #last: string | undefined;
  /** Whether any event was sent. */
  begun = false;

  constructor(exchange: HttpExchange, format: EventFormat<Event>, heartbeat: Heartbeat) {
    this.#exchange = exchange;
    this.#format = format;
    this.#heartbeat = heartbeat;
  }

  /** About how much waits for a reader that is behind. */
  get backlogBytes(): number {
    return (this.#backlog?.bytes ?? 0) + (this.#blocked ? this.#exchange.response.writableLength : 0);
  }

  send(event: Event): void {
    if (this.#exchange.scope.reason) return;
    this.begun = true;
    if (this.#blocked) {
      this.#hold(event);
      return;
    }
    this.#batch += this.#format.frame(event);
    if (this.#batch.length >= BATCH) this.#writeBatch();
    else this.#flushSoon();
  }

  /** Sends a comment, which shows proxies and clients that the stream is alive. */
  beat(): void {
    if (this.#blocked) return;
    this.#batch += ":\n\n";
    this.#flushSoon();
  }

  /** Ends the stream after all its events, and then `last`. */
  end(last = ""): void {
    this.#last = last;
    this.#flushSoon();
  }

  #hold(event: Event): void {
    const { load, caller } = this.#exchange;
    this.#backlog ??= new Backlog(this.#format, load.traffic.backlog, caller?.id ?? "");
    this.#backlog.push(event);
    this.#checkLimits();
  }

  /** Counts what the reader has not taken, and starts or stops its time to catch up. */
  #checkLimits(): void {
    const { load, response } = this.#exchange;
    const unread = response.writableLength + (this.#backlog?.encodedBytes ?? 0);
    if (load.tryUnread(this.#exchange, unread) && this.backlogBytes <= MAX_BACKLOG) {
      this.#catchUp?.stop();
      this.#catchUp = undefined;
      return;
    }
    this.#catchUp ??= new CatchUp(
      () => this.backlogBytes,
      () => response.destroy(),
    );
    this.#catchUp.grew();
  }

  #flushSoon(): void {
    if (this.#due) return;
    this.#due = true;
    const flush = () => {
      this.#due = false;
      if (this.#blocked || this.#exchange.scope.reason) return;
      if (this.#last === undefined) this.#writeBatch();
      else this.#finish(this.#batch + this.#last);
    };
    endOfTurn()
      .then(flush)
      .catch((error) => failResponse(this.#exchange, error));
  }

  #finish(text: string): void {
    const { response } = this.#exchange;
    this.#stopTimers();
    const body = outgoing(this.#exchange, text);
    if (response.headersSent) limitStall(this.#exchange);
    else response.writeHead(200, { "content-length": Buffer.byteLength(body), ...STREAM_HEADERS });
    response.end(body);
  }

  #writeBatch(): void {
    const text = this.#batch;
    this.#batch = "";
    this.#write(text);
  }

  #write(piece: string | Buffer): void {
    const { response } = this.#exchange;
    if (!response.headersSent) this.#open();
    if (response.write(typeof piece === "string" && piece.length > BATCH ? Buffer.from(piece) : piece)) return;
    this.#blocked = true;
    this.#checkLimits();
    limitStall(this.#exchange);
  }

  #open(): void {
    const { response, scope } = this.#exchange;
    response.writeHead(200, STREAM_HEADERS).on("drain", () => this.#drained());
    this.#heartbeat.add(this);
    scope.onAbort(() => {
      this.#stopTimers();
      this.#backlog?.close();
      this.#backlog = undefined;
    });
  }

  #drained(): void {
    if (!this.#blocked) return;
    this.#blocked = false;
    this.#exchange.response.setTimeout(0);
    this.#exchange.load.tryUnread(this.#exchange, 0);
    this.#checkLimits();
    while (!this.#blocked) {
      const piece = this.#backlog?.take();
      if (!piece?.length) break;
      this.#write(piece);
    }
    if (this.#last !== undefined) this.#flushSoon();
  }

  #stopTimers(): void {
    this.#heartbeat.delete(this);
    this.#catchUp?.stop();
  }
}
