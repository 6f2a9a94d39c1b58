import type { JSONRPCMessage, Transport } from "@modelcontextprotocol/client";
import { ToolnexusError } from "../core/errors.js";
import { asObject, isObject, type JsonObject } from "../core/json.js";
import { Scope } from "../core/scope.js";
import { Askers } from "./askers.js";
import type { Channel, Delivery, Receiver } from "./channel.js";
import { Exchange, type Question } from "./exchange.js";
import { isModern } from "./revision.js";

const NOTICE_MS = 5000;

// The SDK refuses a whole list or result for one part that it does not know. It gets an empty one, and the parts are
// read one by one from the exchange.
const EMPTY_RESULT = { resultType: "complete", content: [], tools: [], ttlMs: 0, cacheScope: "private" };

/**
 * The SDK's `Transport` over one of our channels. It also ties progress, questions and failures to the requests that
 * they belong to, which the SDK leaves to its transports or does not do.
 */
export class Wire implements Transport, Receiver {
  onmessage?: Transport["onmessage"];
  onclose?: Transport["onclose"];
  readonly channel: Channel;
  /** Why the channel has ended, once it has. */
  lost: ToolnexusError | undefined;
  /** The latest failure of a request that the SDK made by itself, which it reports only in its own words. */
  failure: ToolnexusError | undefined;
  /** Called when a request is over, and when the channel ends. */
  onSettled: (() => void) | undefined;
  readonly #callHeaders: Record<string, string> | undefined;
  readonly #byToken = new Map<unknown, Exchange>();
  readonly #byId = new Map<string, Exchange>();
  readonly #askers = new Askers(({ id }) => this.#tell({ id, result: { action: "cancel" } }));
  #lastToken = 0;

  /** `callHeaders` go with the messages that belong to no call. */
  constructor(channel: Channel, callHeaders: Record<string, string> | undefined) {
    this.channel = channel;
    this.#callHeaders = callHeaders;
    channel.receiver = this;
  }

  /** Whether no tool is being listed or called. */
  get idle(): boolean {
    return this.#byToken.size === 0;
  }

  async start(): Promise<void> {}

  /** Fails what is under way. The channel stays open, since it may be tried with another revision. */
  async close(): Promise<void> {
    for (const exchange of this.#byId.values()) exchange.scope.abort(this.lost);
    this.onclose?.();
  }

  setProtocolVersion(revision: string): void {
    this.channel.revision = revision;
  }

  /** Runs `request` with a progress token, by which the message that the SDK then sends is known as `exchange`. */
  async carry(exchange: Exchange, request: (progressToken: number) => Promise<unknown>): Promise<void> {
    const token = ++this.#lastToken;
    this.#byToken.set(token, exchange);
    try {
      await request(token);
    } finally {
      this.#byToken.delete(token);
      this.#askers.settle();
      this.onSettled?.();
    }
  }

  send(sent: JSONRPCMessage): Promise<void> {
    const message = sent as JsonObject;
    if (message.id === undefined || message.method === undefined) return this.#notice(message);
    const token = asObject(asObject(message.params)._meta).progressToken;
    const exchange = this.#byToken.get(token) ?? new Exchange(this.#callHeaders);
    exchange.id = message.id;
    exchange.method = message.method;
    this.#byId.set(String(message.id), exchange);
    // It stays pending after a success, and its rejection is how a transport fails a request.
    return new Promise((_, reject) => {
      const fail = (error: unknown) => {
        if (exchange.answered || !this.#byId.delete(String(message.id))) return;
        if (error instanceof ToolnexusError) this.failure = error;
        reject(error);
      };
      exchange.scope.onAbort(fail);
      this.channel.send(message, exchange).catch(fail);
    });
  }

  receive(message: JsonObject, via?: Delivery): void {
    const { id, method } = message;
    const owner = via instanceof Exchange ? via : undefined;
    if (method === undefined) {
      // A server that could not read a request cannot name it.
      const exchange = id === null || id === undefined ? owner : this.#byId.get(String(id));
      if (exchange && !exchange.answered) this.#respond(exchange, message);
      return;
    }
    const params = asObject(message.params);
    owner?.onActivity?.();
    if (method === "notifications/progress") this.#byToken.get(Number(params.progressToken))?.onActivity?.(params);
    else if (method !== "elicitation/create" || id === undefined) this.onmessage?.(message as JSONRPCMessage);
    else if (owner?.method === "tools/call") owner.ask({ id, params });
    else {
      const calls = [...this.#byToken.values()].filter((exchange) => exchange.method === "tools/call");
      this.#askers.add({ id, params }, calls);
    }
  }

  lose(error: ToolnexusError): void {
    this.lost ??= error;
    void this.close();
    this.onSettled?.();
  }

  /** Sends the answer to a question. */
  answer({ id }: Question, result: JsonObject, delivery: Delivery): Promise<void> {
    return this.channel.send({ jsonrpc: "2.0", id, result }, delivery);
  }

  /** Gives a request up, and tells the server to stop working on it. */
  cancel(exchange: Exchange, reason?: ToolnexusError): void {
    const { callHeaders, id: requestId } = exchange;
    const running = this.#byId.get(String(requestId)) === exchange;
    exchange.scope.abort(reason);
    for (const { id } of exchange.questions.splice(0)) this.#tell({ id, result: { action: "cancel" } }, callHeaders);
    // From 2026-07-28 on, hanging up on an HTTP request is what cancels it.
    if (!running || (this.channel.kind === "http" && isModern(this.channel.revision))) return;
    const params = { requestId, reason: reason?.code === "timeout" ? "The call timed out." : "The call was aborted." };
    this.#tell({ method: "notifications/cancelled", params }, callHeaders);
  }

  #respond(exchange: Exchange, { result, error }: JsonObject): void {
    if (!isObject(result) && (error === undefined || error === null)) return;
    const ours = exchange.method === "tools/call" || exchange.method === "tools/list";
    const { id } = exchange;
    exchange.answered = true;
    this.#byId.delete(String(id));
    if (isObject(result)) exchange.result = result;
    else exchange.error = isObject(error) ? error : { message: error };
    if (exchange.error && !ours) this.failure = exchange.rpcError(this.channel.label);
    const { code, message, data } = exchange.error ?? {};
    const response = exchange.error
      ? { error: { code: Number.isInteger(code) ? code : 0, message: String(message), data } }
      : { result: ours ? EMPTY_RESULT : result };
    this.onmessage?.({ jsonrpc: "2.0", id, ...response } as JSONRPCMessage);
  }

  async #notice(message: JsonObject, callHeaders = this.#callHeaders): Promise<void> {
    const scope = new Scope().deadline(NOTICE_MS, this.channel.label);
    await this.channel.send(message, { scope, callHeaders }).finally(() => scope.close());
  }

  /** Sends a message whose loss harms nobody. */
  #tell(message: JsonObject, callHeaders?: Record<string, string>): void {
    this.#notice({ jsonrpc: "2.0", ...message }, callHeaders).catch(() => {});
  }
}
