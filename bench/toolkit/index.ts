// How a toolkit's costs grow: with its peers, with its skills, and per call.
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { createToolkit, defineTool, type Toolkit, type ToolkitOptions } from "toolnexus-gen";
import { z } from "zod";
import { interleave, quick, type Row, scratch } from "../harness.js";

const DELAY_MS = 50;
const TOOLS_EACH = 20;
const inputSchema = { type: "object", properties: { n: { type: "number" } }, required: ["n"] } as const;

/** Agents under /a2a/<n> and MCP servers under /mcp/<n>, which answer each request after a delay. */
async function startPeers() {
  const ids = Array.from({ length: TOOLS_EACH }, (_, i) => `work${i}`);
  const results: Record<string, object> = {
    initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
    "tools/list": { tools: ids.map((name) => ({ name, inputSchema })) },
  };
  const server = createServer(async (request, response) => {
    await sleep(DELAY_MS);
    const send = (body: object) => response.setHeader("content-type", "application/json").end(JSON.stringify(body));
    if (request.url?.startsWith("/a2a")) return send({ name: "agent", url, skills: ids.map((id) => ({ id })) });
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method } = (await json(request)) as { id?: unknown; method: string };
    if (id === undefined) return response.writeHead(202).end();
    const result = results[method];
    return send({ jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "Not found" } }) });
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 2048 }), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const block = (kind: string, count: number) =>
    Object.fromEntries(Array.from({ length: count }, (_, i) => [`${kind}${i}`, { url: `${url}/${kind}/${i}` }]));
  return {
    config: (count: number) => ({ agents: block("a2a", count / 2), mcpServers: block("mcp", count / 2) }),
    close: () => server.close().closeAllConnections(),
  };
}

function writeSkills(count: number): string {
  const dir = join(scratch(), "skills");
  for (let i = 0; i < count; i++) {
    mkdirSync(join(dir, `s${i}`), { recursive: true });
    const description = i % 2 ? `Does job ${i}: use it when asked` : `"Does job ${i}"`;
    writeFileSync(
      join(dir, `s${i}/SKILL.md`),
      `---\nname: s${i}\ndescription: ${description}\n---\n${"Step.\n".repeat(300)}`,
    );
  }
  return dir;
}

/** The time to a toolkit that is ready for a model. `found` must give `expected`. */
async function start(work: string, options: ToolkitOptions, found: (toolkit: Toolkit) => number, expected: number) {
  const ours = async () => {
    const started = performance.now();
    const toolkit = await createToolkit(options);
    const count = found(toolkit);
    const ms = performance.now() - started;
    await toolkit.close();
    if (count !== expected) throw new Error(`${work}: found ${count}, not ${expected}`);
    return ms;
  };
  return { work, unit: "ms", ...(await interleave({ ours }, quick ? 1 : 3)) };
}

async function perCall(kind: string, schema: typeof inputSchema | z.ZodObject<{ n: z.ZodNumber }>): Promise<Row> {
  const tool = defineTool({ name: "next", description: "", inputSchema: schema, run: ({ n }) => n + 1 });
  const toolkit = await createToolkit({ extraTools: [tool] });
  const calls = quick ? 20_000 : 100_000;
  const ours = async () => {
    const before = process.cpuUsage();
    for (let n = 0; n < calls; n++) {
      if ((await toolkit.execute("next", { n })).data !== n + 1) throw new Error("A call gave a wrong result.");
    }
    const { user, system } = process.cpuUsage(before);
    return (user + system) / calls;
  };
  return { work: `toolkit.execute, arguments checked by ${kind}`, unit: "µs CPU", ...(await interleave({ ours })) };
}

export default async function toolkitBench(): Promise<Row[]> {
  const rows = [await perCall("zod", z.object({ n: z.number() })), await perCall("JSON Schema", inputSchema)];
  const peers = await startPeers();
  for (const count of quick ? [2, 50] : [2, 50, 500]) {
    const work = `start a toolkit of ${count} peers, each with ${TOOLS_EACH} tools and ${DELAY_MS} ms a request`;
    rows.push(await start(work, { config: peers.config(count) }, (kit) => kit.toOpenAI().length, count * TOOLS_EACH));
  }
  peers.close();
  for (const count of quick ? [1000] : [1000, 10_000]) {
    const listed = (kit: Toolkit) => kit.skillsPrompt().split("\n- ").length - 1;
    const work = `start a toolkit of ${count.toLocaleString("en")} skills`;
    rows.push(await start(work, { skillsDir: writeSkills(count) }, listed, count));
  }
  return rows;
}
