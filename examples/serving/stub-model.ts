// Stands in for a model provider, so that the examples run offline: an OpenAI-style endpoint with one answer.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

export async function stubModel(answer: string): Promise<{ baseUrl: string; close(): void }> {
  const server = createServer((request, response) => {
    request.resume().on("end", () => {
      const choices = [{ message: { role: "assistant", content: answer }, finish_reason: "stop" }];
      response.setHeader("content-type", "application/json");
      response.end(JSON.stringify({ choices, usage: { prompt_tokens: 4, completion_tokens: 1, total_tokens: 5 } }));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`, close: () => server.close() };
}
