// A2A and MCP on one port, with a conversation per `contextId`, and a callback for each task and each tool call.
import { setTimeout as sleep } from "node:timers/promises";
import { connect, createClient, createToolkit, defineTool } from "toolnexus-gen";
import { stubModel } from "./stub-model.js";

const model = await stubModel("ack");
const client = createClient({ baseUrl: model.baseUrl, style: "openai", model: "test-model", apiKey: "test-key" });
const toolkit = await createToolkit({
  extraTools: [defineTool({ name: "ping", description: "health check", run: () => "pong" })],
});

const server = await toolkit.serve("127.0.0.1:0", {
  client,
  a2a: { name: "desk" },
  onTask: ({ state, result }) => console.log("onTask:", state, "| tool calls:", result?.toolCallCount),
  mcp: { name: "desk-mcp" },
  onCall: ({ name, isError }) => console.log("onCall:", name, "| failed:", isError),
});

// A request in the hybrid dialect is answered at once, and its task is then polled.
async function rpc(method: string, params: unknown) {
  const response = await fetch(`${server.url}/`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ jsonrpc: "2.0", id: "1", method, params }),
  });
  return ((await response.json()) as { result: { id: string; status: { state: string } } }).result;
}

const message = { role: "user", parts: [{ kind: "text", text: "hi" }], contextId: "peer-1" };
let task = await rpc("SendMessage", { message });
console.log("sent:", task.status.state);
while (task.status.state === "submitted" || task.status.state === "working") {
  await sleep(10);
  task = await rpc("GetTask", { id: task.id });
}
console.log("polled:", task.status.state);

const tools = await connect(`${server.url}/mcp`);
console.log("over MCP:", (await tools.$call("ping", {})).text);

await tools.$close();
await server.stop();
await toolkit.close();
model.close();
