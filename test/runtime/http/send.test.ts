import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { beforeEach, expect, it, onTestFinished, vi } from "vitest";
import { Scope } from "../../../runtime/core/scope.js";
import { readText } from "../../../runtime/http/body.js";
import { send } from "../../../runtime/http/send.js";
import { fakeServer, listen, rejection } from "../../support/http.js";
import { removeDispatcher } from "../../support/transports.js";

// On Node 24, to import `node:http` is to load undici, which installs one.
beforeEach(removeDispatcher);

const ask = (url, more = {}) => send({ url: new URL(url), method: "GET", headers: {}, scope: new Scope(), ...more });

function watch(channel) {
  const heard = vi.fn();
  subscribe(channel, heard);
  onTestFinished(() => void unsubscribe(channel, heard));
  return heard;
}

it("shows a process's first request to whoever listens to undici", async () => {
  const created = watch("undici:request:create");
  await ask((await fakeServer(() => ({}))).url);
  expect(created).toHaveBeenCalledOnce();
});

it("is not seen by a wrapper of http.request, and sends no user name from the URL", async () => {
  const wrapper = vi.spyOn(process.getBuiltinModule("node:http"), "request");
  const { url, requests } = await fakeServer(() => ({}));
  await ask(`${url.replace("//", "//user:%zz@")}/a?b=c#d`);
  expect(wrapper).not.toHaveBeenCalled();
  expect(requests.map(({ path, headers }) => [path, headers.authorization])).toEqual([["/a?b=c", undefined]]);
});

it.each([
  ["a proxy", (Original, construct) => new Proxy(Original, { construct })],
  ["a function", (_, construct) => construct],
])("goes around %s that a mocking library puts in the place of ClientRequest", async (_, replace) => {
  const http = process.getBuiltinModule("node:http");
  const { ClientRequest } = http;
  onTestFinished(() => void Object.assign(http, { ClientRequest }));
  const { url } = await fakeServer(() => ({}));
  const construct = vi.fn();
  http.ClientRequest = replace(ClientRequest, construct);
  expect((await ask(url)).status).toBe(200);
  expect(construct).not.toHaveBeenCalled();
});

it.each([{ "transfer-encoding": "chunked" }, { "content-length": "1" }, { "x-note": "a\nb" }])(
  "does not send a request with %j",
  async (headers) => {
    const { url, requests } = await fakeServer(() => ({}));
    expect((await rejection(ask(url, { method: "POST", headers, body: "{}" }))).name).toBe("ConnectionError");
    expect(requests).toEqual([]);
  },
);

it("gives a reader that was waiting all that came before a break", async () => {
  let peer;
  const response = await ask(
    await listen((_, reply) => {
      peer = reply;
      reply.write("a");
    }),
  );
  let text = "";
  const reading = response.read(
    (chunk) => {
      text += chunk;
      if (text === "a") peer.write("b", () => peer.destroy());
    },
    () => new Promise(() => {}),
  );
  expect((await rejection(reading)).code).toBe("connection-lost");
  expect(text).toBe("ab");
});

it("moves from node:http to undici once requests are many", async () => {
  const started = watch("http.client.request.start");
  const url = await listen((request, response) => response.end(request.url));
  for (let i = 0; i < 520; i++) expect(await readText(await ask(`${url}/${i}`))).toBe(`/${i}`);
  expect(started.mock.calls.length).toBeGreaterThan(490);
  expect(started.mock.calls.length).toBeLessThanOrEqual(500);
});
