// A shop's chat. An AG-UI client approves a refund across a restart, and the AI SDK's transport reads the same reply.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { HttpAgent } from "@ag-ui/client";
import { DefaultChatTransport, readUIMessageStream } from "ai";
import { createClient, createToolkit, defineTool } from "toolnexus-gen";
import { mockModel } from "toolnexus-gen/testing";
import { z } from "zod";

const refund = defineTool({
  name: "refund",
  description: "Refunds an order.",
  inputSchema: z.object({ order: z.number() }),
  run: ({ order }) => `Order ${order} is refunded.`,
});

// In place of a real model, so that this runs with no key.
const model = await mockModel([{ calls: [{ name: "refund", args: { order: 7 } }] }, "Your money is on its way."]);
const dir = await mkdtemp(join(tmpdir(), "chat-"));
const toolkit = await createToolkit({ extraTools: [refund], approve: ["refund"] });
const serve = () =>
  toolkit.serve("127.0.0.1:0", {
    client: createClient(model.options),
    a2a: { store: `file:${dir}` },
    chat: { showTools: { results: true }, delegateApprovals: ["refund"] },
  });

const first = await serve();
const agent = new HttpAgent({ url: `${first.url}/ag-ui` });
agent.addMessage({ id: crypto.randomUUID(), role: "user", content: "Please refund order 7." });
await agent.runAgent();
for (const { message } of agent.pendingInterrupts) console.log("asked:", message);

await first.stop();
const second = await serve();
agent.url = `${second.url}/ag-ui`;
const payload = { approved: true };
await agent.runAgent({
  resume: agent.pendingInterrupts.map(({ id }) => ({ interruptId: id, status: "resolved", payload })),
});
console.log("AG-UI:", agent.messages.at(-1)?.content);

const stream = await new DefaultChatTransport({ api: `${second.url}/chat` }).reconnectToStream({
  chatId: agent.threadId,
});
let parts: string[] = [];
if (stream) for await (const message of readUIMessageStream({ stream })) parts = message.parts.map(({ type }) => type);
console.log("useChat:", parts.join(", "));

await second.stop();
await Promise.all([toolkit.close(), model.close(), rm(dir, { recursive: true })]);
