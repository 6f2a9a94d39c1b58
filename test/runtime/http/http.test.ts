import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { inspect } from "node:util";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { expect, it, onTestFinished, vi } from "vitest";
import { Scope } from "../../../runtime/core/scope.js";
import { readText, statusError } from "../../../runtime/http/body.js";
import { HttpClient } from "../../../runtime/http/client.js";
import { deadUrl, fakeServer, flood, listen, rejection } from "../../support/http.js";
import { overEachTransport } from "../../support/transports.js";

overEachTransport((transport, name) => {
  const open = (home, setup) => new HttpClient(new URL(home), { ...transport, ...setup });
  const ask = (http, url = http.home, more = {}) => http.request({ url: new URL(url), scope: new Scope(), ...more });
  const redirecting = (status, to) => fakeServer((_, response) => response.writeHead(status, { location: to }).end());

  it("is the transport that these tests use", async () => {
    const started = vi.fn();
    subscribe("http.client.request.start", started);
    onTestFinished(() => void unsubscribe("http.client.request.start", started));
    await ask(open((await fakeServer(() => ({}))).url));
    expect(started).toHaveBeenCalledTimes(name === "node:http" ? 1 : 0);
  });

  it.each(["POST", "DELETE"])(
    "sends the body of a %s in UTF-8 with its length, and headers in Latin-1",
    async (method) => {
      const { url, requests } = await fakeServer(() => ({}));
      await ask(open(url, { headers: { "x-name": "Zoë" } }), url, { method, body: "héllo" });
      expect(requests).toMatchObject([{ body: "héllo", headers: { "content-length": "6", "x-name": "Zoë" } }]);
    },
  );

  it("uses a connection again", async () => {
    const http = open(await listen((request, response) => response.end(String(request.socket.remotePort))));
    const ports = new Set();
    for (let i = 0; i < 6; i++) ports.add(await readText(await ask(http)));
    expect(ports.size).toBeLessThanOrEqual(2);
  });

  it("sends nothing of a request that is stopped before it has a connection", async () => {
    const { url, requests } = await fakeServer(() => ({}));
    const scope = new Scope();
    const stopped = rejection(ask(open(url), url, { scope, method: "POST", body: "{}" }));
    scope.abort();
    expect((await stopped).code).toBe("aborted");
    await ask(open(url));
    expect(requests.map(({ method }) => method)).toEqual(["GET"]);
  });

  it.each([
    ["nothing", ""],
    ["what is not HTTP", "hello\r\n\r\n"],
    ["another protocol", "HTTP/1.1 101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: other\r\n\r\n"],
    ["half a body", "HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\n{}"],
    ["a broken chunk", "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\n{}\r\nzz\r\n"],
  ])("does not know the outcome where a peer answers with %s", async (_, answer) => {
    const url = await listen(({ socket }) => socket.end(answer));
    expect(await rejection(ask(open(url)).then(readText))).toMatchObject({
      code: "connection-lost",
      outcome: "unknown",
    });
  });

  it("reads past early hints, to a body that ends with its connection", async () => {
    const url = await listen(({ socket }) => socket.end("HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\n\r\nall"));
    expect(await readText(await ask(open(url)))).toBe("all");
  });

  it("expands variables in headers at each request, and never in a call's own", async () => {
    const { url, requests } = await fakeServer(() => ({}));
    const http = open(url, { headers: { "X-Key": "${DEMO_KEY}" } });
    expect((await rejection(ask(http))).message).toMatch(/DEMO_KEY is not set/);
    for (const value of ["first", "second"]) {
      vi.stubEnv("DEMO_KEY", value);
      await ask(http, url, { callHeaders: { "X-Note": "${DEMO_KEY}" } });
    }
    expect(requests.map(({ headers }) => [headers["x-key"], headers["x-note"]])).toEqual([
      ["first", "${DEMO_KEY}"],
      ["second", "${DEMO_KEY}"],
    ]);
  });

  it("refuses a header that would add another, without showing it", async () => {
    const { url, requests } = await fakeServer(() => ({}));
    const error = await rejection(ask(open(url, { headers: { "x-note": "hunter2\r\nx-evil: 1" } })));
    expect(error).toMatchObject({ code: "config", outcome: "not-sent" });
    expect(inspect(error)).not.toContain("hunter2");
    expect(requests).toEqual([]);
  });

  it("keeps credentials from another origin until it is allowed", async () => {
    const other = await fakeServer(() => ({}));
    const headers = { authorization: "Bearer abc" };
    const error = await rejection(ask(open("http://127.0.0.1:1", { headers }), other.url));
    expect(error.message).toContain(`--allow-origin ${other.url}`);
    expect(other.requests).toEqual([]);
    await ask(open("http://127.0.0.1:1", { headers, allowOrigins: [other.url] }), other.url);
    expect(other.requests[0].headers.authorization).toBe("Bearer abc");
  });

  it("follows a read to another origin without credentials, and a write not at all", async () => {
    const other = await fakeServer(() => ({}));
    const http = open((await redirecting(307, other.url)).url, { headers: { "x-key": "abc" }, auth: () => "token" });
    expect((await ask(http)).status).toBe(200);
    expect((await rejection(ask(http, http.home, { method: "POST", body: "{}" }))).code).toBe("origin");
    expect(other.requests).toHaveLength(1);
    expect(JSON.stringify(other.requests)).not.toMatch(/abc|token/);
  });

  it("does not call a write unsent when fetching its result fails", async () => {
    const http = open((await redirecting(303, await deadUrl())).url);
    expect((await rejection(ask(http, http.home, { method: "POST", body: "{}" }))).outcome).toBe("unknown");
  });

  it.each([
    ["/", /more than 5 times/],
    ["file:///etc/hosts", /not safe to follow/],
  ])("refuses a redirect to %s", async (to, message) => {
    expect((await rejection(ask(open((await redirecting(302, to)).url)))).message).toMatch(message);
  });

  it("sends a URL's user and password as Basic", async () => {
    const { url, requests } = await fakeServer(() => ({}));
    await ask(open(url.replace("//", "//ann:p%40ss@")));
    expect(requests[0].headers.authorization).toBe(`Basic ${btoa("ann:p@ss")}`);
  });

  it("asks auth once more after a 401, and no more", async () => {
    const { url, requests } = await fakeServer((_, response) => response.writeHead(401).end());
    expect((await ask(open(url, { auth: ({ retry }) => ({ "x-try": String(retry) }) }))).status).toBe(401);
    expect(requests.map(({ headers }) => headers["x-try"])).toEqual(["false", "true"]);
  });

  it("keeps a credential that the peer echoes out of the error", async () => {
    const { url } = await fakeServer(({ headers }, response) =>
      response.writeHead(403).end(`bad ${headers.authorization}\x1b[2J`),
    );
    const http = open(url, { headers: { Authorization: "Bearer sk-live-12345" } });
    const response = await ask(http, `${url}/x?key=zzz`);
    expect(http.secrets.redactError(statusError(response, await readText(response))).message).toBe(
      `${url}/x answered HTTP 403: bad Bearer [redacted] [2J.`,
    );
  });

  it.each([
    ["gzip", gzipSync],
    ["deflate", deflateSync],
    ["br", brotliCompressSync],
  ])("reads %s", async (encoding, compress) => {
    const url = await listen((_, response) => response.setHeader("content-encoding", encoding).end(compress("héllo")));
    expect(await readText(await ask(open(url)))).toBe("héllo");
  });

  it("stops at the limit, whether a body is endless or inflates past it", async () => {
    const endless = await listen(flood);
    const bomb = await listen((_, response) =>
      response.setHeader("content-encoding", "gzip").end(gzipSync(Buffer.alloc(2 ** 23))),
    );
    for (const url of [endless, bomb]) {
      expect((await rejection(readText(await ask(open(url)), 2 ** 20))).message).toMatch(/limit of 1 MiB/);
    }
  });

  it("tells a request that never left from one that was cut off", async () => {
    expect(await rejection(ask(open(await deadUrl())))).toMatchObject({ code: "unreachable", outcome: "not-sent" });
    const url = await listen((_, response) => response.writeHead(200).write("{", () => response.destroy()));
    const cut = ask(open(url)).then(readText);
    expect(await rejection(cut)).toMatchObject({ code: "connection-lost", outcome: "unknown" });
  });

  it("hangs up on a dripping peer at the deadline", async () => {
    let closed = false;
    const scope = new Scope();
    const url = await listen((_, response) => {
      const timer = setInterval(() => response.write(" "), 5);
      scope.deadline(100, "It");
      response.on("close", () => {
        clearInterval(timer);
        closed = true;
      });
    });
    expect((await rejection(ask(open(url), url, { scope }).then(readText))).code).toBe("timeout");
    await vi.waitFor(() => expect(closed).toBe(true), 20_000);
  });
});
