// Another team's agent, written with the official SDK. It knows nothing of this package.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { AgentCard, Task } from "@a2a-js/sdk";
import { AgentEvent, type AgentExecutor, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import express from "express";

const executor: AgentExecutor = {
  async execute({ taskId, contextId, userMessage }, bus) {
    const text = `Parcel ${userMessage.parts[0]?.content?.value} was lost in transit.`;
    const artifacts = [{ artifactId: "answer", parts: [{ text }] }];
    const status = { state: "TASK_STATE_COMPLETED" };
    bus.publish(AgentEvent.task(Task.fromJSON({ id: taskId, contextId, status, artifacts })));
    bus.finished();
  },
  async cancelTask() {},
};

export async function serveShipping() {
  const app = express();
  const server = createServer(app).listen(0, "127.0.0.1");
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const card = AgentCard.fromJSON({
    name: "shipping",
    supportedInterfaces: [{ url: `${url}/a2a`, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    skills: [{ id: "track", name: "Track", description: "Says where an order's parcel is. Send the order's id." }],
  });
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }));
  app.use("/a2a", jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
  return { url, [Symbol.asyncDispose]: () => server[Symbol.asyncDispose]() };
}
