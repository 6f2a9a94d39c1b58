// A stdio MCP server that lists as many tools as its argument says. It uses no SDK, so that it adds little to either side.
import { createInterface } from "node:readline";
import { tools } from "./tools.js";

const results = {
  initialize: () => ({
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "records", version: "1" },
  }),
  "tools/list": () => ({ tools: tools(Number(process.argv[2])) }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  const result = results[method]?.();
  const answer = result ? { result } : { error: { code: -32601, message: "Method not found" } };
  if (id !== undefined) process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, ...answer })}\n`);
}
