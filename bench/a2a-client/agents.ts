// The agents that both clients call: the official SDK's server, an instant one, and one that can only be polled.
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

/** A 1.0 agent that costs next to nothing, so that the callers are what is busy. Its stream has the SDK's four events. */
function instant(url: string, streaming: boolean): RequestListener {
  const supportedInterfaces = [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }];
  const card = JSON.stringify({
    name: "instant",
    supportedInterfaces,
    capabilities: { streaming },
    skills: [{ id: "hello-world" }],
  });
  const artifact = { artifactId: "echo", parts: [{ text: "echo: hi" }] };
  const status = (state: string) => ({ state: `TASK_STATE_${state}`, timestamp: new Date().toISOString() });
  return async (request, response) => {
    response.setHeader("content-type", "application/json");
    if (request.method === "GET") return response.end(card);
    const { id, method } = (await json(request)) as { id: number; method: string };
    const reply = (result: object) => JSON.stringify({ jsonrpc: "2.0", id, result });
    const [taskId, contextId] = [crypto.randomUUID(), crypto.randomUUID()];
    if (method === "SendMessage") {
      return response.end(
        reply({ task: { id: taskId, contextId, status: status("COMPLETED"), artifacts: [artifact] } }),
      );
    }
    const events = [
      { task: { id: taskId, contextId, status: status("SUBMITTED") } },
      { statusUpdate: { taskId, contextId, status: status("WORKING") } },
      { artifactUpdate: { taskId, contextId, artifact } },
      { statusUpdate: { taskId, contextId, status: status("COMPLETED") } },
    ];
    response.setHeader("content-type", "text/event-stream");
    return response.end(events.map((event) => `data: ${reply(event)}\n\n`).join(""));
  };
}

expose({
  instant: (streaming: boolean) => listen((url) => instant(url, streaming)),
  sdk: (streaming: boolean) => listen((url) => sdkApp(url, { streaming })),
  pollOnly: (ms: number) => listen((url) => pollOnly(url, ms)),
});
