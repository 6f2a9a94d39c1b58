// The same small server on both majors of the official SDK. Plain JavaScript, so that a child process can run it.
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";

const text = (value) => ({ content: [{ type: "text", text: value }] });
const NAME_FORM = { type: "object", properties: { name: { type: "string" } }, required: ["name"] };
const greeting = (answer) => text(answer.action === "accept" ? `Hello, ${answer.content.name}` : answer.action);

/** Every kind of content block. */
export const BLOCKS = [
  { type: "text", text: "first" },
  { type: "image", mimeType: "image/png", data: "AQID" },
  { type: "audio", mimeType: "audio/wav", data: "BAUG" },
  { type: "resource", resource: { uri: "demo://notes", mimeType: "text/markdown", text: "# Notes" } },
  { type: "resource", resource: { uri: "demo://blob", mimeType: "application/pdf", blob: "BwgJ" } },
  { type: "resource_link", uri: "https://files.example/report.csv", name: "report.csv", mimeType: "text/csv" },
  { type: "text", text: "last", annotations: { audience: ["user"] } },
];

/** Adds the tools that both majors share. `log` gets a line for each call of `slow`, and for its cancellation. */
function addTools(server, log, contextOf) {
  const echo = { description: "Says it back.", inputSchema: z.object({ text: z.string() }) };
  server.registerTool("echo", { ...echo, annotations: { readOnlyHint: true } }, (args) => text(args.text));
  server.registerTool(
    "add",
    { inputSchema: z.object({ a: z.number(), b: z.number() }), outputSchema: z.object({ sum: z.number() }) },
    ({ a, b }) => ({ ...text(`It is ${a + b}.`), structuredContent: { sum: a + b } }),
  );
  server.registerTool("media", {}, () => ({ content: BLOCKS }));
  server.registerTool("fail", {}, () => ({ ...text("Out of stock."), isError: true }));
  server.registerTool("slow", { inputSchema: z.object({ steps: z.number(), ms: z.number() }) }, async (args, extra) => {
    const { signal, _meta, notify } = contextOf(extra);
    log.push("started");
    signal.addEventListener("abort", () => log.push("canceled"));
    for (let progress = 1; progress <= args.steps; progress++) {
      await sleep(args.ms, undefined, { signal });
      const params = { progressToken: _meta?.progressToken, progress, total: args.steps, message: `step ${progress}` };
      if (params.progressToken !== undefined) await notify({ method: "notifications/progress", params });
    }
    return text("done");
  });
}

const QUESTION = { inputSchema: z.object({ prompt: z.string().default("Who are you?") }) };

/** A server on SDK 1.x. Its question goes out unrelated to the call, as the SDK's own examples send it. */
export async function serverV1(log = []) {
  const { McpServer } = await import("@modelcontextprotocol/sdk/server/mcp.js");
  const server = new McpServer({ name: "demo", version: "1.0.0" });
  addTools(server, log, (extra) => ({ ...extra, notify: extra.sendNotification }));
  server.registerTool("greet", QUESTION, async ({ prompt }) =>
    greeting(await server.server.elicitInput({ message: prompt, requestedSchema: NAME_FORM })),
  );
  return server;
}

/** A server on SDK 2.x. It also has `primes`, whose output is not an object. */
export async function serverV2(log = []) {
  const { McpServer, inputRequired } = await import("@modelcontextprotocol/server");
  const server = new McpServer({ name: "demo", version: "2.0.0" });
  addTools(server, log, ({ mcpReq }) => mcpReq);
  server.registerTool("greet", QUESTION, ({ prompt }, { mcpReq }) => {
    if (mcpReq.inputResponses?.who) return greeting(mcpReq.inputResponses.who);
    return inputRequired({
      inputRequests: { who: inputRequired.elicit({ message: prompt, requestedSchema: NAME_FORM }) },
    });
  });
  server.registerTool("primes", { outputSchema: z.array(z.number()) }, () => ({
    content: [],
    structuredContent: [2, 3, 5],
  }));
  return server;
}
