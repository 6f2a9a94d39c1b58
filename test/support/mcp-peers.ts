// MCP servers for tests. Those on the SDKs have the tools echo, add, media, fail, slow and greet (see mcp-sdk.js).
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { fakeServer, listen } from "./http.js";
import { serverV1, serverV2 } from "./mcp-sdk.js";
import { root } from "./project.js";

/** `v1` has sessions, `v1-json` has none and replies in JSON, `sse` is the older transport, `v2-only` is 2026 only. */
export const HTTP_VARIANTS = ["v1", "v1-json", "sse", "v2", "v2-only"];

/** The source of `@modelcontextprotocol/server-everything`, on stdio. */
export const everything = {
  command: process.execPath,
  args: [join(root, "node_modules/@modelcontextprotocol/server-everything/dist/index.js"), "stdio"],
};

/** The source of a stdio server on an SDK: `v1`, `v2` or `v2-only`. */
export const sdkStdio = (variant) => ({
  command: process.execPath,
  args: [join(import.meta.dirname, "mcp-stdio.js"), variant],
});

async function handlerFor(variant, open, sessions) {
  if (variant.startsWith("v2")) {
    const { createMcpHandler } = await import("@modelcontextprotocol/server");
    const { toNodeHandler } = await import("@modelcontextprotocol/node");
    const handler = createMcpHandler(open, variant === "v2-only" ? { legacy: "reject" } : {});
    onTestFinished(() => handler.close());
    return Object.assign(toNodeHandler(handler), { announce: () => handler.notify.toolsChanged() });
  }
  if (variant === "sse") {
    const { SSEServerTransport } = await import("@modelcontextprotocol/sdk/server/sse.js");
    return async (request, response) => {
      const { pathname, searchParams } = new URL(request.url, "http://host");
      const known = sessions.get(searchParams.get("sessionId"));
      if (known) return known.handlePostMessage(request, response);
      if (request.method !== "GET" || pathname !== "/mcp") return response.writeHead(404).end();
      const transport = new SSEServerTransport("/messages", response);
      sessions.set(transport.sessionId, transport);
      await (await open()).connect(transport);
    };
  }
  const { StreamableHTTPServerTransport } = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  return async (request, response) => {
    const id = request.headers["mcp-session-id"];
    if (request.url !== "/mcp" || (id && !sessions.has(id))) return response.writeHead(404).end();
    if (id) return sessions.get(id).handleRequest(request, response);
    if (request.method !== "POST") return response.writeHead(405).end();
    const transport = new StreamableHTTPServerTransport(
      variant === "v1-json"
        ? { enableJsonResponse: true }
        : { sessionIdGenerator: randomUUID, onsessioninitialized: (session) => sessions.set(session, transport) },
    );
    await (await open()).connect(transport);
    await transport.handleRequest(request, response);
  };
}

/** Serves one of `HTTP_VARIANTS` until the test ends. `addTool` adds and announces a tool; `restart` forgets all clients. */
export async function sdkServer(variant) {
  const log = [];
  const servers = [];
  const added = [];
  const sessions = new Map();
  const sockets = new Set();
  const register = (server, name) => server.registerTool(name, {}, () => ({ content: [{ type: "text", text: name }] }));
  const open = async () => {
    const server = await (variant.startsWith("v2") ? serverV2 : serverV1)(log);
    for (const name of added) register(server, name);
    servers.push(server);
    return server;
  };
  const handler = await handlerFor(variant, open, sessions);
  const base = await listen((request, response) => {
    sockets.add(request.socket);
    return handler(request, response);
  });
  return {
    url: `${base}/mcp`,
    log,
    addTool(name) {
      added.push(name);
      if (handler.announce) handler.announce();
      else for (const server of servers) register(server, name);
    },
    restart() {
      sessions.clear();
      servers.length = 0;
      for (const socket of sockets) socket.destroy();
    },
  };
}

/**
 * A scripted legacy server. It shakes hands and lists `tools`; `answer(message, response, request)` may give the result of
 * any request, or write the response itself and return it. `calls()` gives the params of each `tools/call` so far.
 */
export async function fakeMcp({ tools = [{ name: "work", inputSchema: { type: "object" } }], answer = () => {} } = {}) {
  const { url, requests } = await fakeServer(async (request, response) => {
    const { id, method } = request.json ?? {};
    const result = await answer(request.json ?? {}, response, request);
    if (result === response) return response;
    if (request.method !== "POST") return response.writeHead(405).end();
    if (id === undefined || method === undefined) return response.writeHead(202).end();
    const usual = {
      initialize: {
        protocolVersion: "2025-11-25",
        capabilities: { tools: {} },
        serverInfo: { name: "fake", version: "1" },
      },
      "tools/list": { tools },
      "tools/call": { content: [{ type: "text", text: "ok" }] },
    };
    const found = result ?? usual[method];
    return { jsonrpc: "2.0", id, ...(found ? { result: found } : { error: { code: -32601, message: "Not found" } }) };
  });
  const calls = () => requests.filter(({ json }) => json?.method === "tools/call").map(({ json }) => json.params);
  return { url: `${url}/mcp`, requests, calls };
}
