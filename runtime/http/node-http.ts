import type { Agent, ClientRequest, IncomingMessage } from "node:http";
import { endOfTurn } from "../core/turn.js";
import type { ResponseHandler } from "./response-handler.js";
import type { RawRequest } from "./transport.js";

// These are undici's defaults, so that a connection behaves the same whichever of the two made it.
const CONNECT_MS = 10_000;
const AGENT_OPTIONS = { keepAlive: true, keepAliveMsecs: 60_000, timeout: 4000 };
// undici checks or refuses these, where `node:http` would send them as they are.
const FRAMING_HEADERS = ["connection", "content-length", "expect", "keep-alive", "transfer-encoding", "upgrade"];

const agents = new Map<string, Agent>();

/** A request that `sendWithNodeHttp` can send. */
type SimpleRequest = RawRequest & { body?: string | Uint8Array | undefined };

/** Whether a request has its body in memory, and leaves its framing to the transport. */
export function isSimple(request: RawRequest): request is SimpleRequest {
  const { body = "", headers } = request;
  return (typeof body === "string" || body instanceof Uint8Array) && !FRAMING_HEADERS.some((name) => name in headers);
}

/** Whether a library such as nock stands in for Node's request, and would see a process's first requests alone. */
export function isNodeHttpMocked(): boolean {
  const { ClientRequest, OutgoingMessage } = process.getBuiltinModule("node:http");
  const isProxy = ClientRequest.prototype.constructor !== ClientRequest;
  return isProxy || Object.getPrototypeOf(ClientRequest) !== OutgoingMessage;
}

function open({ url, method, headers }: RawRequest): ClientRequest {
  const http = process.getBuiltinModule("node:http");
  const { Agent } = url.protocol === "https:" ? process.getBuiltinModule("node:https") : http;
  const agent = agents.get(url.protocol) ?? new Agent(AGENT_OPTIONS);
  agents.set(url.protocol, agent);
  const target = process.getBuiltinModule("node:url").urlToHttpOptions(new URL(url.origin));
  // Tracers wrap `http.request`, and would add the application's baggage to a process's first requests alone.
  return new http.ClientRequest({ ...target, path: url.pathname + url.search, method, headers, agent });
}

function relay(response: IncomingMessage, handler: ResponseHandler): void {
  handler.onHeaders(response.statusCode as number, response.rawHeaders, () => response.resume());
  response.on("data", (chunk) => handler.onData(chunk) || response.pause()).on("end", () => handler.onComplete());
}

/** Sends a request over a direct connection, and tells `handler` of it as undici would. */
export function sendWithNodeHttp(request: SimpleRequest, handler: ResponseHandler): void {
  let outgoing: ClientRequest;
  try {
    outgoing = open(request);
  } catch (error) {
    handler.onError(error as Error);
    return;
  }
  let response: IncomingMessage | undefined;
  let stage: "waiting" | "sent" | "replaced" = "waiting";
  const fail = (error: Error) => {
    if (stage === "replaced" || response?.complete) return;
    if (stage === "waiting" && outgoing.reusedSocket) {
      stage = "replaced";
      outgoing.destroy();
      sendWithNodeHttp(request, handler);
      return;
    }
    // What came before the break is still the reader's.
    while (response?.readableLength) handler.onData(response.removeAllListeners("data").read());
    handler.onError(error);
  };
  const connecting = setTimeout(() => outgoing.destroy(new Error(`no connection in ${CONNECT_MS} ms`)), CONNECT_MS);
  outgoing
    .on("socket", (socket) => {
      // Nothing is written before there is a connection, so that a failure until then is known to have sent nothing.
      const write = () => {
        if (stage === "replaced") return;
        stage = "sent";
        clearTimeout(connecting);
        handler.socket = socket;
        handler.onSend(() => outgoing.destroy());
        if (outgoing.destroyed) return;
        // With a string for a body, Node would write the headers in UTF-8 too.
        const body = typeof request.body === "string" ? Buffer.from(request.body) : request.body;
        if (body?.length) outgoing.setHeader("content-length", body.length);
        outgoing.end(body);
      };
      // The peer may have closed it while this process was busy or suspended. Between two turns, sockets are read.
      if (outgoing.reusedSocket) void endOfTurn().then(endOfTurn).then(write);
      else socket.once(request.url.protocol === "https:" ? "secureConnect" : "connect", write);
    })
    .on("response", (incoming) => {
      // Some servers send a 408 as they close an idle connection.
      if (stage !== "sent") return fail(new Error("a response came before the request"));
      response = incoming;
      relay(incoming, handler);
    })
    .on("error", fail)
    .on("close", () => {
      clearTimeout(connecting);
      fail(new Error("other side closed"));
    });
}
