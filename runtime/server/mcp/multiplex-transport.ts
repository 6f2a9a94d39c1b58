import {
  type JSONRPCMessage,
  ProtocolErrorCode,
  type Transport,
  type TransportSendOptions,
} from "@modelcontextprotocol/server";
import { asObject, type JsonObject } from "../../core/json.js";
import type { RequestContext } from "./active-calls.js";
import type { JsonRpcReply } from "./reply.js";

/** A request on its way through a shared server. */
export interface InboundRequest extends RequestContext {
  /** The id that the client gave it. */
  id: unknown;
  reply: JsonRpcReply;
}

/**
 * The transport of one SDK server that all HTTP callers share, since making a server per request costs several times
 * what the request does. Each request gets an id of ours, and what the server sends goes to that request's reply.
 */
export class MultiplexTransport implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: Transport["onclose"];
  readonly #requests = new Map<unknown, InboundRequest>();
  readonly #bySession = new Map<string, Set<number>>();
  /** The session that each of the server's own open requests went to. */
  readonly #asked = new Map<unknown, string | undefined>();
  readonly #refusalStatus: number;
  #lastId = 0;
  #dispatching = false;

  /** `refusalStatus` is the HTTP status for a request that the server refuses on sight, or for a missing capability. */
  constructor(refusalStatus: number) {
    this.#refusalStatus = refusalStatus;
  }

  async start(): Promise<void> {}

  async close(): Promise<void> {
    for (const id of this.#requests.keys()) this.cancel(id as number);
    this.onclose?.();
  }

  /** The request that has this id at the server. */
  get(id: unknown): InboundRequest | undefined {
    return this.#requests.get(id);
  }

  /** Hands a request to the server, and gives the id that it has there. */
  dispatch(request: JsonObject, inbound: InboundRequest): number {
    const id = ++this.#lastId;
    this.#requests.set(id, inbound);
    const session = inbound.session?.id;
    if (session !== undefined) this.#bySession.set(session, (this.#bySession.get(session) ?? new Set()).add(id));
    this.#dispatching = true;
    this.onmessage?.({ ...request, id } as JSONRPCMessage);
    this.#dispatching = false;
    return id;
  }

  /** Hands the server a client's response, if it answers what that session was asked. */
  answer(response: JsonObject, session: string | undefined): void {
    if (session === undefined || this.#asked.get(response.id) !== session) return;
    this.#asked.delete(response.id);
    this.onmessage?.(response as JSONRPCMessage);
  }

  /** Stops a request, which then gets no response. */
  cancel(id: number): void {
    const inbound = this.#take(id);
    inbound?.scope.abort();
    inbound?.reply.respond(undefined);
  }

  /** Stops those of a session's requests that `matches` picks by the client's id. */
  cancelIn(session: string, matches: (id: unknown) => boolean): void {
    for (const id of this.#bySession.get(session) ?? []) if (matches(this.#requests.get(id)?.id)) this.cancel(id);
  }

  async send(sent: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    const message = sent as JsonObject;
    if (message.method === undefined) return this.#respond(message);
    if (message.method === "notifications/cancelled") this.#asked.delete(asObject(message.params).requestId);
    const inbound = this.#requests.get(options?.relatedRequestId);
    const isSent = inbound?.reply.push(message);
    if (message.id === undefined) return;
    if (!isSent) throw new Error("The client cannot be asked.");
    this.#asked.set(message.id, inbound?.session?.id);
  }

  #respond(message: JsonObject): void {
    const inbound = this.#take(message.id as number);
    if (!inbound) return;
    const lacks = asObject(message.error).code === ProtocolErrorCode.MissingRequiredClientCapability;
    inbound.reply.respond({ ...message, id: inbound.id }, lacks || this.#dispatching ? this.#refusalStatus : 200);
  }

  #take(id: number): InboundRequest | undefined {
    const inbound = this.#requests.get(id);
    this.#requests.delete(id);
    if (inbound?.session === undefined) return inbound;
    const ids = this.#bySession.get(inbound.session.id);
    if (ids?.delete(id) && ids.size === 0) this.#bySession.delete(inbound.session.id);
    return inbound;
  }
}
