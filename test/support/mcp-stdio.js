// Runs a server of mcp-sdk.js on stdio: `v1`, `v2`, or `v2-only`, which refuses all that came before 2026-07-28.
import { serverV1, serverV2 } from "./mcp-sdk.js";

const [variant] = process.argv.slice(2);
if (variant === "v1") {
  const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
  await (await serverV1()).connect(new StdioServerTransport());
} else {
  const { serveStdio } = await import("@modelcontextprotocol/server/stdio");
  serveStdio(() => serverV2(), { legacy: variant === "v2-only" ? "reject" : "serve" });
}
