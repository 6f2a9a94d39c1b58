import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { MAX_REPLY_BYTES } from "../core/limits.js";
import { Scope } from "../core/scope.js";
import { Calls } from "./call.js";
import type { Runs } from "./runs.js";
import { ToolkitServer } from "./server.js";
import type { McpProfile, McpServer } from "./types.js";

type Streams = NonNullable<Parameters<McpServer["stdio"]>[0]>;

/** Serves one client on a pair of streams. `closed` resolves when its input has ended, or after `close()`. */
export function startStdio(runs: Runs, profile: McpProfile, { input, output }: Streams) {
  const service = { runs, calls: new Calls(runs), profile };
  const transport = new StdioServerTransport(input, output, { maxBufferSize: MAX_REPLY_BYTES });
  // The SDK may make a server for a client's probe, and then another for the revision that the client settles on.
  let current: ToolkitServer | undefined;
  const handle = serveStdio(
    () => {
      const server: ToolkitServer = new ToolkitServer(service, ({ signal }) => ({
        scope: Scope.of(signal),
        capabilities: server.getClientCapabilities(),
      }));
      current = server;
      return server;
    },
    { transport },
  );
  const unwatch = runs.toolkit.onChange(() => void current?.sendToolListChanged().catch(() => {}));
  const closed = new Promise<void>((resolve) => {
    const { onclose } = transport;
    transport.onclose = () => {
      onclose?.();
      unwatch();
      resolve();
    };
  });
  return { closed, close: () => handle.close() };
}
