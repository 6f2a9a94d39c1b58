import type { Secrets } from "../core/secrets.js";
import type { OnWire } from "../core/wire.js";
import { MAX_WIRE_TEXT, wireTap } from "../core/wire-tap.js";
import { isEventStream } from "./body.js";
import type { HttpResponse, RequestBody, Send } from "./transport.js";

const TEXT = /^$|^text\/|json|xml|yaml|urlencoded/i;

/** Reads a body, and shows it: an event stream as its lines come, and any other whole, so that no secret is split. */
async function readShown(
  response: HttpResponse,
  [onChunk, ready]: Parameters<HttpResponse["read"]>,
  show: (body: string) => void,
) {
  const isText = TEXT.test(response.headers["content-type"] ?? "");
  const isStream = isEventStream(response);
  const decoder = new TextDecoder();
  let text = "";
  let size = 0;
  try {
    await response.read((chunk) => {
      size += chunk.length;
      if (isText) {
        const more = decoder.decode(chunk, { stream: true });
        const end = isStream ? more.lastIndexOf("\n") + 1 : 0;
        if (end > 0) show(text + more.slice(0, end));
        if (end > 0) text = "";
        if (text.length < MAX_WIRE_TEXT) text += more.slice(end);
      }
      onChunk(chunk);
    }, ready);
  } finally {
    if (text || !isText) show(isText ? text : `(${size} bytes)`);
  }
}

function sizeOf(body: Exclude<RequestBody, string>): string {
  return body instanceof ReadableStream ? "(a stream)" : `(${body instanceof Blob ? body.size : body.length} bytes)`;
}

/** `send`, with each request and response reported to `listener`. */
export function tapped(send: Send, listener: OnWire, secrets: Secrets): Send {
  const tap = wireTap(listener, secrets);
  return async (request) => {
    const { url, method, headers, body } = request;
    const target = url.href;
    tap({
      direction: "send",
      target,
      method,
      headers,
      body: typeof body === "object" ? sizeOf(body) : body,
    });
    const response = await send(request);
    const { status } = response;
    const received = Object.entries(response.headers).map(([name, value]) => [name, String(value)]);
    tap({ direction: "receive", target, status, headers: Object.fromEntries(received) });
    return {
      url: response.url,
      status,
      headers: response.headers,
      read: (...args) => readShown(response, args, (text) => tap({ direction: "receive", target, body: text })),
      discard: () => response.discard(),
      unref: () => response.unref?.(),
    };
  };
}
