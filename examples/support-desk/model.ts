// A stand-in for a real model, so that the example runs offline: it tracks the parcel, refunds it, and reports.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

interface ChatRequest {
  messages: { role: string; content: string }[];
}

const call = (name: string, args: object) => ({
  tool_calls: [{ id: name, function: { name, arguments: JSON.stringify(args) } }],
});

function answer({ messages }: ChatRequest) {
  const [parcel, refund] = messages.filter(({ role }) => role === "tool");
  if (!parcel) return call("shipping_track", { task: "A-17" });
  if (!refund) return call("billing_refund", { order: "A-17", cents: 4000 });
  return { content: `${parcel.content} Billing says ${refund.content}` };
}

export async function serveModel() {
  const server = createServer(async (request, response) => {
    const message = answer((await json(request)) as ChatRequest);
    response.setHeader("content-type", "application/json").end(JSON.stringify({ choices: [{ message }] }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return { url, [Symbol.asyncDispose]: () => server[Symbol.asyncDispose]() };
}
