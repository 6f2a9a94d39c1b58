// The floor: Node's own server, which parses a request and writes the same replies, and checks and stores nothing.
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { expose } from "../harness.ts";
import { gate, gateControls } from "./gate.ts";

const status = (state: string) => ({ state: `TASK_STATE_${state}`, timestamp: new Date().toISOString() });

async function answer(body: string, response: ServerResponse): Promise<void> {
  const { id, method, params } = JSON.parse(body);
  const [{ text }, file] = params.message.parts;
  const [taskId, contextId] = [crypto.randomUUID(), crypto.randomUUID()];
  const reply = (result: object) => JSON.stringify({ jsonrpc: "2.0", id, result });
  const event = (result: object) => `data: ${reply(result)}\n\n`;
  const task = { id: taskId, contextId, history: [params.message] };
  const said = file ? Buffer.from(file.raw, "base64").length : text;
  const artifact = { artifactId: "a", parts: [{ text: `echo: ${said}` }] };
  if (method === "SendMessage") {
    response.setHeader("content-type", "application/json");
    response.end(reply({ task: { ...task, status: status("COMPLETED"), artifacts: [artifact] } }));
    return;
  }
  const update = (state: string) => event({ statusUpdate: { taskId, contextId, status: status(state) } });
  response.setHeader("content-type", "text/event-stream");
  response.write(event({ task: { ...task, status: status("SUBMITTED") } }) + update("WORKING"));
  if (text === "hold") await gate.opened;
  response.end(event({ artifactUpdate: { taskId, contextId, artifact } }) + update("COMPLETED"));
}

const server = createServer((request, response) => {
  const chunks: Buffer[] = [];
  request.on("data", (chunk) => chunks.push(chunk)).on("end", () => answer(Buffer.concat(chunks).toString(), response));
});
await once(server.listen(0, "127.0.0.1", 4096), "listening");

expose({
  url: () => `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
  ...gateControls,
});
