import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

/** A stand-in for a model, so that the example runs offline: it asks for a refund, then repeats the result. */
export async function startModel(): Promise<{ baseURL: string; apiKey: string }> {
  const server = createServer(async (request, response) => {
    const { messages } = (await json(request)) as { messages: { role: string; content: string }[] };
    const last = messages.at(-1);
    const call = { id: "call_1", type: "function", function: { name: "refund", arguments: '{"amount":20}' } };
    const message = last?.role === "tool" ? { content: last.content } : { content: null, tool_calls: [call] };
    const choices = [{ index: 0, message: { role: "assistant", ...message }, finish_reason: "stop" }];
    response.setHeader("content-type", "application/json").end(JSON.stringify({ id: "1", choices }));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { baseURL: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, apiKey: "none" };
}
