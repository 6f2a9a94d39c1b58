import { expect, it, onTestFinished } from "vitest";
import { Scope } from "../../../runtime/core/scope.js";
import { readText } from "../../../runtime/http/body.js";
import { send } from "../../../runtime/http/send.js";
import { globalDispatcher, isPlainAgent, loadAgent } from "../../../runtime/http/undici-internals.js";
import { listen } from "../../support/http.js";

const Agent = await loadAgent();

// This goes first, since importing undici would install an agent of its own.
it("takes the agent that Node's fetch installs for a plain one", async () => {
  await fetch(await listen((_, response) => response.end()));
  expect(isPlainAgent(globalDispatcher())).toBe(true);
});

it("finds undici's Agent by its file", async () => {
  expect(Agent).toBe((await import("undici")).Agent);
});

it("finds the dispatcher that an application set", async () => {
  const { getGlobalDispatcher, setGlobalDispatcher } = await import("undici");
  const before = getGlobalDispatcher();
  onTestFinished(() => setGlobalDispatcher(before));
  const own = new Agent();
  setGlobalDispatcher(own);
  expect(globalDispatcher()).toBe(own);
});

it("tells a plain agent from a dispatcher that was set up for a purpose", async () => {
  const { MockAgent, ProxyAgent, interceptors } = await import("undici");
  expect(isPlainAgent(new Agent())).toBe(true);
  expect(isPlainAgent(new Agent({ keepAliveTimeout: 1000 }))).toBe(true);
  expect(isPlainAgent(new Agent({ connect: { cert: "a certificate" } }))).toBe(false);
  expect(isPlainAgent(new Agent().compose(interceptors.retry()))).toBe(false);
  expect(isPlainAgent(new ProxyAgent("http://127.0.0.1:3128"))).toBe(false);
  expect(isPlainAgent(new MockAgent())).toBe(false);
});

it("gives each of several requests its own socket", async () => {
  const url = new URL(await listen((request, response) => response.end(String(request.socket.remotePort))));
  const requests = [1, 2, 3].map(() => send({ url, method: "GET", headers: {}, scope: new Scope() }));
  for (const response of await Promise.all(requests)) {
    expect(String(response.socket.localPort)).toBe(await readText(response));
  }
});
