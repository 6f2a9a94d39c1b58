// A stand-in for a real model, so that the example runs offline. It calls the first tool that it is offered, and
// then reports the result.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

interface ChatRequest {
  messages: { role: string; content: string }[];
  tools: { function: { name: string } }[];
}

const ARGUMENTS: Record<string, object> = {
  billing: { task: "Refund order A-17." },
  refund: { order: "A-17", euros: 40 },
};

function answer({ messages, tools }: ChatRequest) {
  const last = messages.at(-1);
  if (last?.role === "tool") {
    const wantsJson = messages[0]?.content.includes("JSON Schema");
    return { content: wantsJson ? JSON.stringify({ solved: true, note: last.content }) : last.content };
  }
  const name = tools[0]?.function.name ?? "";
  return { tool_calls: [{ id: "call_1", function: { name, arguments: JSON.stringify(ARGUMENTS[name]) } }] };
}

const server = createServer(async (request, response) => {
  const message = answer((await json(request)) as ChatRequest);
  const usage = { prompt_tokens: 20, completion_tokens: 5 };
  response.setHeader("content-type", "application/json").end(JSON.stringify({ choices: [{ message }], usage }));
});
await once(server.listen(0, "127.0.0.1").unref(), "listening");

export const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
