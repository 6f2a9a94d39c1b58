// What an MCP call over HTTP costs the client's process and the server's, beside the official SDK 2.x.
import assert from "node:assert/strict";
import { Pool } from "undici";
import { interleave, quick, type Row, repeat, startWorker } from "../harness.ts";

type Worker = Awaited<ReturnType<typeof startWorker>>;

const MODERN = "2026-07-28";
const REVISIONS = [MODERN, "2025-11-25"];
const WIDTH = 16;
const scale = quick ? 0.2 : 1;

const start = (file: string, ...args: string[]) => startWorker(new URL(file, import.meta.url), ...args);

/** Runs `work` with our worker and the SDK's. */
async function withBoth<T>(file: string, argument: string, work: (ours: Worker, sdk: Worker) => Promise<T>) {
  const [ours, sdk] = await Promise.all([start(file, "ours", argument), start(file, "sdk", argument)]);
  return work(ours, sdk).finally(() => Promise.all([ours.stop(), sdk.stop()]));
}

async function clientRow(revision: string): Promise<Row> {
  const server = await start("servers.ts", `bare-${revision}`, "1");
  const count = 2000 * scale;
  const cpu = (client: Worker) => async () => (await client.cpuDuring(() => client.call("calls", count))) / count;
  const figures = await withBoth("clients.ts", await server.call("url"), (ours, sdk) =>
    interleave({ ours: cpu(ours), theirs: cpu(sdk) }),
  ).finally(server.stop);
  const work = `MCP client over HTTP, CPU per call, ${revision}`;
  return { work, unit: "µs", beside: "the SDK's default client", ...figures, goal: { times: 3 } };
}

/** Calls a server's first tool `count` times, as a client of `revision` does. */
async function load(server: Worker, revision: string, count: number): Promise<void> {
  const pool = new Pool(new URL(await server.call<string>("url")).origin);
  const headers: Record<string, string> = {
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
    "mcp-protocol-version": revision,
  };
  const post = (id: number, method: string, params: object) =>
    pool.request({
      path: "/mcp",
      method: "POST",
      headers,
      body: JSON.stringify({ jsonrpc: "2.0", id, method, params }),
    });
  let _meta: object | undefined;
  if (revision === MODERN) {
    Object.assign(headers, { "mcp-method": "tools/call", "mcp-name": "echo0" });
    _meta = { "io.modelcontextprotocol/protocolVersion": revision, "io.modelcontextprotocol/clientCapabilities": {} };
  } else {
    const clientInfo = { name: "bench", version: "1" };
    const opened = await post(0, "initialize", { protocolVersion: revision, capabilities: {}, clientInfo });
    await opened.body.text();
    const session = opened.headers["mcp-session-id"];
    if (session) headers["mcp-session-id"] = String(session);
  }
  await repeat(count, WIDTH, async (i) => {
    const { body } = await post(i + 1, "tools/call", { name: "echo0", arguments: { text: `n${i}` }, _meta });
    const reply = await body.text();
    assert(reply.includes(`"text":"n${i}"`), reply.slice(0, 500));
  });
  await pool.close();
}

function serverRows(tools: number, revisions: string[], count: number): Promise<Row[]> {
  return withBoth("servers.ts", String(tools), async (ours, sdk) => {
    const rows: Row[] = [];
    for (const revision of revisions) {
      const cpu = (server: Worker, calls: number) => async () =>
        (await server.cpuDuring(() => load(server, revision, calls))) / calls;
      rows.push({
        work: `MCP server with ${tools} tools, CPU per call, ${revision}`,
        unit: "µs",
        beside: "the SDK's documented stateless server",
        // About the same time for each, so that both are as warm.
        ...(await interleave({ ours: cpu(ours, 4000 * scale), theirs: cpu(sdk, count * scale) })),
        goal: { times: 5 },
      });
    }
    return rows;
  });
}

export default async function mcp(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const revision of REVISIONS) rows.push(await clientRow(revision));
  return [...rows, ...(await serverRows(50, REVISIONS, 1000)), ...(await serverRows(500, [MODERN], 200))];
}
