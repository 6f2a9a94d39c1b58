// The agents that both clients call: the official SDK's server, and a peer that can only be polled.
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { sdkApp } from "../../test/support/a2a-sdk.ts";
import { expose } from "../harness.ts";

async function listen(make: (url: string) => RequestListener): Promise<string> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  server.on("request", make(url));
  return url;
}

function pollOnly(url: string, ms: number): RequestListener {
  return async (request, response) => {
    response.setHeader("content-type", "application/json");
    if (request.method === "GET")
      return response.end(JSON.stringify({ name: "slow", url, skills: [{ id: "hello-world" }] }));
    const { id, method, params } = (await json(request)) as { id: number; method: string; params: { id: string } };
    const due = method === "SendMessage" ? performance.now() + ms : Number(params.id);
    const done = { status: { state: "completed" }, artifacts: [{ parts: [{ kind: "text", text: "echo: hi" }] }] };
    const result = { id: String(due), ...(performance.now() < due ? { status: { state: "working" } } : done) };
    return response.end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  };
}

expose({
  sdk: (streaming: boolean) => listen((url) => sdkApp(url, { streaming })),
  pollOnly: (ms: number) => listen((url) => pollOnly(url, ms)),
});
