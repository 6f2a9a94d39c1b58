// The same agent on @a2a-js/sdk and Express, set up as its README does, with the same four events per task.
import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { AgentCard, type Artifact, TaskState } from "@a2a-js/sdk";
import { AgentEvent, type AgentExecutor, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { jsonRpcHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import express from "express";
import { expose } from "../harness.ts";
import { gate, gateControls } from "./gate.ts";

const status = (state: TaskState) => ({ state, message: undefined, timestamp: new Date().toISOString() });
const artifactOf = (value: string): Artifact => ({
  artifactId: "a",
  name: "",
  description: "",
  parts: [{ content: { $case: "text", value }, filename: "", mediaType: "", metadata: undefined }],
  metadata: undefined,
  extensions: [],
});

const executor: AgentExecutor = {
  async execute({ taskId, contextId, userMessage }, bus) {
    const [first, second] = userMessage.parts.map((part) => part.content?.value);
    const ids = { taskId, contextId, metadata: undefined };
    const submitted = status(TaskState.TASK_STATE_SUBMITTED);
    bus.publish(
      AgentEvent.task({
        id: taskId,
        contextId,
        status: submitted,
        artifacts: [],
        history: [userMessage],
        metadata: undefined,
      }),
    );
    bus.publish(AgentEvent.statusUpdate({ ...ids, status: status(TaskState.TASK_STATE_WORKING) }));
    if (first === "hold") await gate.opened;
    const artifact = artifactOf(`echo: ${first === "file" ? second.length : first}`);
    bus.publish(AgentEvent.artifactUpdate({ ...ids, artifact, append: false, lastChunk: true }));
    bus.publish(AgentEvent.statusUpdate({ ...ids, status: status(TaskState.TASK_STATE_COMPLETED) }));
    bus.finished();
  },
  async cancelTask() {},
};

const app = express().set("env", "production").disable("etag").disable("x-powered-by");
const server = app.listen(0, "127.0.0.1", 4096);
await once(server, "listening");
const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
const card = AgentCard.fromJSON({
  name: "echo",
  capabilities: { streaming: true },
  supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
});
const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
const handler = jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication });
// The SDK's own parser stops at 100 kB, so the run with a file asks for a larger one in front.
if (process.argv.includes("large")) app.use(express.json({ limit: "256mb" }));
app.use(handler);

expose({
  url: () => `${url}/`,
  ...gateControls,
});
