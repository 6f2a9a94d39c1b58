// The same tools on each server. `bare` does the least that a server can, so that a client's figure is its own.
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { z } from "zod";
import { expose } from "../harness.ts";

const [kind, count] = process.argv.slice(2);
const names = Array.from({ length: Number(count) }, (_, i) => `echo${i}`);
const description = "Says it back.";
// Made once, which is the SDK's best case.
const inputSchema = z.object({ text: z.string() });
const said = (text: string) => ({ content: [{ type: "text" as const, text }] });

async function listen(handler: RequestListener): Promise<string> {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;
}

async function ours(): Promise<string> {
  const { createToolkit, defineTool } = await import("toolnexus-gen");
  const extraTools = names.map((name) => defineTool({ name, description, inputSchema, run: ({ text }) => text }));
  const toolkit = await createToolkit({ extraTools });
  return `${(await toolkit.serve("127.0.0.1:0", { mcp: {} })).url}/mcp`;
}

async function sdk(): Promise<string> {
  const { createMcpHandler, McpServer } = await import("@modelcontextprotocol/server");
  const { toNodeHandler } = await import("@modelcontextprotocol/node");
  const handler = createMcpHandler(() => {
    const server = new McpServer({ name: "bench", version: "1" });
    for (const name of names) server.registerTool(name, { description, inputSchema }, ({ text }) => said(text));
    return server;
  });
  return listen(toNodeHandler(handler));
}

function bare(modern: boolean): Promise<string> {
  const capabilities = { tools: {} };
  const tools = names.map((name) => ({ name, description, inputSchema: z.toJSONSchema(inputSchema) }));
  const stamp = modern ? { resultType: "complete" } : {};
  const cache = modern ? { ttlMs: 0, cacheScope: "private" } : {};
  const results: Record<string, object | undefined> = {
    "server/discover": modern ? { supportedVersions: ["2026-07-28"], capabilities, ...cache } : undefined,
    initialize: { protocolVersion: "2025-11-25", capabilities, serverInfo: { name: "bench", version: "1" } },
    "tools/list": { tools, ...cache },
  };
  return listen((request, response) => {
    let body = "";
    request.setEncoding("utf8").on("data", (chunk) => {
      body += chunk;
    });
    request.on("end", () => {
      const { id, method, params } = JSON.parse(body || "{}");
      if (id === undefined) return void response.writeHead(body ? 202 : 405).end();
      const result = method === "tools/call" ? said(params.arguments.text) : results[method];
      const answer = result ? { result: { ...result, ...stamp } } : { error: { code: -32601, message: "Not found" } };
      response.setHeader("content-type", "application/json").end(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
    });
  });
}

const url = await (kind === "ours" ? ours() : kind === "sdk" ? sdk() : bare(kind === "bare-2026-07-28"));
expose({ url: () => url });
