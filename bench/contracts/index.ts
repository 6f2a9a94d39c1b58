// `check`, `list` and `call` as whole commands, on MCP servers of three sizes.
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { command, interleave, quick, type Row, scratch, timeNode } from "../harness.js";

/** With `changed`, every tool has one more required key, deep inside a recursive type. */
function toolsOf(count: number, changed: boolean) {
  const filter = {
    type: "object",
    properties: {
      field: { type: "string" },
      is: { enum: ["eq", "lt", "gt"] },
      value: { anyOf: [{ type: "string" }, { type: "number" }, { type: "null" }] },
      and: { type: "array", items: { $ref: "#/$defs/Filter" } },
    },
    required: changed ? ["field", "is"] : ["field"],
  };
  return Array.from({ length: count }, (_, i) => ({
    name: `search_${i}`,
    description: `Searches table ${i}.`,
    inputSchema: {
      type: "object",
      properties: { query: { type: "string" }, [`limit${i}`]: { type: "integer" }, filter: { $ref: "#/$defs/Filter" } },
      required: ["query"],
      $defs: { Filter: filter },
    },
    outputSchema: { type: "object", properties: { hits: { type: "integer" } }, required: ["hits"] },
  }));
}

/** A server that costs next to nothing, so that the figures are the command's. */
async function serve(results: Record<string, unknown>) {
  const server = createServer(async (request, response) => {
    const { id, method = "" } = (await json(request).catch(() => ({}))) as { id?: number; method?: string };
    if (id === undefined) return void response.writeHead(request.method === "POST" ? 202 : 405).end();
    const reply = results[method] ? { result: results[method] } : { error: { code: -32601, message: "Not found" } };
    response.setHeader("content-type", "application/json").end(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return { server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp` };
}

/** A project of 200 files, of which every tenth calls the peer. */
function writeProject(cwd: string): void {
  mkdirSync(join(cwd, "src"));
  writeFileSync(join(cwd, "package.json"), '{"type":"module"}');
  const caller = `import { createTablesClient } from "../generated/tables.js";
await createTablesClient().search0({ query: "q", filter: { field: "f" } });\n`;
  const other = Array.from({ length: 100 }, (_, i) => `export const add${i} = (n: number) => n + ${i};\n`).join("");
  for (let i = 0; i < 200; i++) writeFileSync(join(cwd, `src/file${i}.ts`), (i % 10 ? "" : caller) + other);
}

async function measure(count: number): Promise<Row[]> {
  const results: Record<string, unknown> = {
    initialize: {
      protocolVersion: "2025-11-25",
      capabilities: { tools: {} },
      serverInfo: { name: "tables", version: "1" },
    },
    "tools/list": { tools: toolsOf(count, false) },
    "tools/call": { content: [], structuredContent: { hits: 7 } },
  };
  const { server, url } = await serve(results);
  const cwd = scratch();
  writeProject(cwd);
  const timed =
    (args: string[], expected: string, exitCode = 0) =>
    async () => {
      const { ms, stdout } = await timeNode([command, ...args], { cwd, exitCode });
      if (!stdout.includes(expected)) throw new Error(`${args[0]} did not print ${expected}`);
      return ms;
    };
  try {
    await timed([url], "wrote")();
    const same = await interleave(
      {
        generate() {
          rmSync(join(cwd, "fresh"), { recursive: true, force: true });
          return timed([url, "--out", "fresh"], "wrote")();
        },
        check: timed(["check"], "tables: unchanged"),
        list: timed(["list", url], `search${count - 1}(input`),
        call: timed(["call", url, "search_0", "q"], '"hits": 7'),
      },
      count > 1000 ? 3 : undefined,
    );
    results["tools/list"] = { tools: toolsOf(count, true) };
    const broken = timed(["check"], 'src/file190.ts:2  search0(): "filter.is" is now required', 1);
    const { breaking } =
      count > 1000 ? { breaking: await broken() } : await interleave({ breaking: broken }, quick ? 1 : 3);
    const tools = `${count.toLocaleString("en")} tools`;
    return [
      {
        work: `check, unchanged, ${tools}`,
        unit: "ms",
        ours: same.check,
        beside: "generating",
        theirs: same.generate,
        goal: { times: 1 },
      },
      { work: `check, all tools broken, with the calls in 200 files, ${tools}`, unit: "ms", ours: breaking },
      { work: `list, ${tools}`, unit: "ms", ours: same.list },
      { work: `call, with discovery, ${tools}`, unit: "ms", ours: same.call },
    ];
  } finally {
    server.close();
  }
}

export default async function run(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const count of quick ? [10] : [10, 1000, 10_000]) rows.push(...(await measure(count)));
  return rows;
}
