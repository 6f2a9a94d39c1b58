import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** Serves a Node handler on loopback until the current test ends, and gives its base URL. */
export async function listen(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

/**
 * A scripted server. `answer({ method, path, headers, body, json }, response)` returns JSON to send, or nothing
 * after writing the response itself. Every request is kept in `requests`.
 */
export async function fakeServer(answer) {
  const requests = [];
  const url = await listen(async (incoming, response) => {
    const body = await text(incoming).catch(() => "");
    const isJson = /json/.test(incoming.headers["content-type"] ?? "") && body !== "";
    const { method, url: path, headers } = incoming;
    const request = { method, path, headers, body, json: isJson ? JSON.parse(body) : undefined };
    requests.push(request);
    const reply = await answer(request, response);
    if (reply !== undefined && reply !== response)
      response.setHeader("content-type", "application/json").end(JSON.stringify(reply));
  });
  return { url, requests };
}

/** A handler whose reply never ends. It waits for `drain`, since a write to a closed socket calls back at once. */
export function flood(_, response) {
  const chunk = Buffer.alloc(1 << 20, "x");
  response.on("drain", () => response.write(chunk)).write(chunk);
}

/** A loopback URL where nothing listens. */
export async function deadUrl() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return `http://127.0.0.1:${port}`;
}

/** What a promise rejects with. It fails if the promise resolves. */
export function rejection(promise) {
  return promise.then(
    (value) => Promise.reject(new Error(`Expected a rejection, got ${JSON.stringify(value)}`)),
    (error) => error,
  );
}

/** Everything that an async iterator yields. */
export async function collect(iterator) {
  const items = [];
  for await (const item of iterator) items.push(item);
  return items;
}
