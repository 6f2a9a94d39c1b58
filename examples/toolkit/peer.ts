// A tiny A2A agent for the examples: one skill, whose tasks end as `outcome` says.
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export async function startPeer(name: string, skill: string, outcome: (request: IncomingMessage) => object) {
  const server = createServer(async (request, response) => {
    response.setHeader("content-type", "application/json");
    if (request.method === "GET") {
      return response.end(
        JSON.stringify({ name, url: `${url}/`, skills: [{ id: skill, description: `Does ${skill}` }] }),
      );
    }
    const { id, method } = (await json(request)) as { id: unknown; method: string };
    const task = method === "SendMessage" ? { status: { state: "submitted" } } : outcome(request);
    return response.end(JSON.stringify({ jsonrpc: "2.0", id, result: { id: "t1", ...task } }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { card: `${url}/.well-known/agent-card.json`, close: () => server.close() };
}

export const completed = (text: string) => ({
  status: { state: "completed" },
  artifacts: [{ parts: [{ kind: "text", text }] }],
});

export const failed = (text: string) => ({
  status: { state: "failed", message: { role: "agent", parts: [{ kind: "text", text }] } },
});
