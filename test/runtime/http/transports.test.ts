import { once } from "node:events";
import { createServer } from "node:net";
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

describe.each(Object.entries(TRANSPORTS))("through %s", (_, send) => {
  it.each([
    ["a body that ends with its connection", "200 OK", "abc", "200 abc"],
    ["a short body", "200 OK\r\ncontent-length: 9", "abc", LOST],
    ["chunks with no last one", "200 OK\r\nconnection: close\r\ntransfer-encoding: chunked", "3\r\nabc\r\n", LOST],
    ["gzip, named with a space after it", "200 OK\r\ncontent-encoding: gzip ", zipped, "200 hello"],
    ["gzip that is cut short", "200 OK\r\ncontent-encoding: gzip", zipped.slice(0, 15), LOST],
    ["an encoding for no bytes", "202 OK\r\ncontent-encoding: gzip\r\ncontent-length: 0", "", "202 "],
    ["a length for no body", "304 Not Modified\r\ncontent-length: 3", "", "304 "],
    ["early hints", "103 Early Hints", "HTTP/1.1 200 OK\r\n\r\na", "200 a"],
    ["a switch of protocols that nobody asked for", "101 Switching Protocols", "", LOST],
    ["too many bytes of headers", `200 OK\r\nx-note: ${"a".repeat(20_000)}`, "", LOST],
  ])("reads %s", async (_, head, body, expected) => {
    const server = createServer((socket) =>
      socket.on("error", () => {}).once("data", () => socket.end(`HTTP/1.1 ${head}\r\n\r\n${body}`, "latin1")),
    ).listen(0, "127.0.0.1");
    onTestFinished(() => void server.close());
    await once(server, "listening");
    const url = new URL(`http://127.0.0.1:${server.address().port}`);
    const request = { url, method: "GET", headers: {}, scope: new Scope() };
    const read = await new Promise((resolve, reject) => send(request, new ResponseHandler(request, resolve, reject)))
      .then(async (response) => `${response.status} ${await readText(response)}`)
      .catch(({ code, outcome }) => `${code} ${outcome}`);
    expect(read).toBe(expected);
  });
});
