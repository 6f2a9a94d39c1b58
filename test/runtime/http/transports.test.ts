import { once } from "node:events";
import { createServer } from "node:net";
import { setImmediate } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { describe, expect, it, onTestFinished } from "vitest";
import { Scope } from "../../../runtime/core/scope.js";
import { readText } from "../../../runtime/http/body.js";
import { directDispatcher } from "../../../runtime/http/dispatcher.js";
import { sendWithNodeHttp } from "../../../runtime/http/node-http.js";
import { ResponseHandler } from "../../../runtime/http/response-handler.js";

const undici = await directDispatcher();
const TRANSPORTS = {
  "node:http": sendWithNodeHttp,
  undici: ({ url, method }, handler) => undici.dispatch({ origin: url.origin, path: "/", method }, handler),
};
const zipped = gzipSync("hello").toString("latin1");
const LOST = "connection-lost unknown";

function post(send, server) {
  const url = new URL(`http://127.0.0.1:${server.address().port}`);
  const request = { url, method: "POST", headers: {}, scope: new Scope() };
  return new Promise((resolve, reject) => send(request, new ResponseHandler(request, resolve, reject)))
    .then(async (response) => `${response.status} ${await readText(response)}`)
    .catch(({ code, outcome }) => `${code} ${outcome}`);
}

async function rawServer(onRequest) {
  const server = createServer((socket) => {
    socket.on("error", () => {}).on("data", () => onRequest(socket));
    socket.unref();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return server;
}

describe.each(Object.entries(TRANSPORTS))("through %s", (_, send) => {
  it.each([
    ["a body that ends with its connection", "200 OK", "abc", "200 abc"],
    ["a short body", "200 OK\r\ncontent-length: 9", "abc", LOST],
    ["chunks with no last one", "200 OK\r\nconnection: close\r\ntransfer-encoding: chunked", "3\r\nabc\r\n", LOST],
    ["gzip, named with a space after it", "200 OK\r\ncontent-encoding: gzip ", zipped, "200 hello"],
    ["gzip, named with a tab after it", "200 OK\r\ncontent-encoding: gzip\t", zipped, "200 hello"],
    ["gzip that is cut short", "200 OK\r\ncontent-encoding: gzip", zipped.slice(0, 15), LOST],
    ["an encoding for no bytes", "202 OK\r\ncontent-encoding: gzip\r\ncontent-length: 0", "", "202 "],
    ["a length for no body", "304 Not Modified\r\ncontent-length: 3", "", "304 "],
    ["early hints", "103 Early Hints", "HTTP/1.1 200 OK\r\n\r\na", "200 a"],
    ["a switch of protocols that nobody asked for", "101 Switching Protocols", "", LOST],
    ["too many bytes of headers", `200 OK\r\nx-note: ${"a".repeat(20_000)}`, "", LOST],
  ])("reads %s", async (_, head, body, expected) => {
    const server = await rawServer((socket) => socket.end(`HTTP/1.1 ${head}\r\n\r\n${body}`, "latin1"));
    expect(await post(send, server)).toBe(expected);
  });

  it.each([
    ["closed", (socket) => socket.destroy()],
    ["answered with a 408", (socket) => socket.end("HTTP/1.1 408 Request Timeout\r\ncontent-length: 0\r\n\r\n")],
    // undici fails such a request, as one that was not sent.
    ...(send === sendWithNodeHttp ? [["reset", (socket) => socket.resetAndDestroy()]] : []),
  ])("sends a request once, on a new connection, where the idle one was just %s", async (_, hangUp) => {
    const sockets = [];
    const server = await rawServer((socket) => {
      sockets.push(socket);
      socket.write(`HTTP/1.1 200 OK\r\ncontent-length: 1\r\n\r\n${sockets.length}`);
    });
    expect(await post(send, server)).toBe("200 1");
    await setImmediate();
    hangUp(sockets[0]);
    expect(await post(send, server)).toBe("200 2");
    expect(sockets[1]).not.toBe(sockets[0]);
  });
});
