// A program that imports a generated client, makes one call and exits: its time over that of an empty process.
import assert from "node:assert/strict";
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { command, interleave, quick, type Row, root, scratch, startWorker, timeNode } from "../harness.ts";
import { LIBRARY } from "../openapi/library.ts";

interface Peer {
  work: string;
  beside: string;
  /** What the client is generated from. */
  source: string;
  /** The call on the generated client, and the other side's whole program. Both print `prints`. */
  ours: string;
  theirs: string;
  prints: string;
  /** The same call, as arguments of `toolnexus-gen call`. */
  args: string[];
}

const a2a = (url: string): Peer => ({
  work: "an A2A agent",
  beside: "`@a2a-js/sdk`",
  source: url,
  ours: '(await client.helloWorld("hi")).text',
  theirs: `import { ClientFactory } from "@a2a-js/sdk/client";
    const client = await new ClientFactory().createFromUrl("${url}");
    const message = { messageId: "m" + process.pid, role: 1, parts: [{ content: { $case: "text", value: "hi" } }] };
    console.log((await client.sendMessage({ message })).artifacts[0].parts[0].content.value);`,
  prints: "echo: hi",
  args: ["hello-world", "hi"],
});

const mcp = (url: string): Peer => ({
  work: "an MCP server over HTTP",
  beside: "`@modelcontextprotocol/client`",
  source: url,
  ours: '(await client.echo0({ text: "hi" })).text',
  theirs: `import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
    const client = new Client({ name: "bench", version: "1" }, { versionNegotiation: { mode: "auto" } });
    await client.connect(new StreamableHTTPClientTransport(new URL("${url}")));
    console.log((await client.callTool({ name: "echo0", arguments: { text: "hi" } })).content[0].text);`,
  prints: "hi",
  args: ["echo0", "hi"],
});

function http(url: string): Peer {
  const source = join(scratch(), "library.json");
  writeFileSync(source, JSON.stringify({ ...LIBRARY, servers: [{ url }] }));
  return {
    work: "an HTTP API",
    beside: "openapi-fetch",
    source,
    ours: '(await client.listBooks({ shelf: "a", limit: 1 })).data[0].title',
    theirs: `import createClient from "openapi-fetch";
      const params = { path: { shelf: "a" }, query: { limit: 1 } };
      console.log((await createClient({ baseUrl: "${url}" }).GET("/shelves/{shelf}/books", { params })).data[0].title);`,
    prints: "Book 0",
    args: ["listBooks", "shelf=a", "limit=1"],
  };
}

async function rows({ work, beside, source, ours, theirs, prints, args }: Peer): Promise<Row[]> {
  const cwd = scratch();
  for (const name of ["@a2a-js", "@modelcontextprotocol", "openapi-fetch"]) {
    symlinkSync(join(root, "node_modules", name), join(cwd, "node_modules", name), "junction");
  }
  await timeNode([command, source, "--name", "peer"], { cwd });
  buildSync({ entryPoints: [join(cwd, "generated/peer.ts")], outfile: join(cwd, "peer.mjs"), format: "esm" });
  const program = `import { createPeerClient } from "./peer.mjs"; const client = createPeerClient(); console.log(${ours});`;
  for (const [name, text] of Object.entries({ ours: program, theirs, empty: "" })) {
    writeFileSync(join(cwd, `${name}.mjs`), text);
  }
  const timed = (argv: string[], expected: string) => async () => {
    const { ms, stdout } = await timeNode(argv, { cwd });
    assert(stdout.includes(expected), stdout);
    return ms;
  };
  const contenders = {
    empty: timed(["empty.mjs"], ""),
    ours: timed(["ours.mjs"], prints),
    theirs: timed(["theirs.mjs"], prints),
    call: timed([command, "call", "peer", ...args], prints),
  };
  const ms = await interleave(contenders, quick ? 1 : 11);
  return [
    {
      work: `import a client of ${work}, make one call and exit`,
      unit: "ms",
      ours: ms.ours - ms.empty,
      beside,
      theirs: ms.theirs - ms.empty,
      goal: { times: 2 },
    },
    { work: "the same call by `toolnexus-gen call`", unit: "ms", ours: ms.call - ms.empty },
  ];
}

export default async function (): Promise<Row[]> {
  const start = (file: string, ...args: string[]) => startWorker(new URL(file, import.meta.url), ...args);
  const agents = await start("../a2a-client/agents.ts");
  const tools = await start("../mcp/servers.ts", "bare-2026-07-28", "1");
  const api = await start("../openapi/server.ts");
  try {
    return [
      ...(await rows(a2a(await agents.call("sdk", true)))),
      ...(await rows(mcp(await tools.call("url")))),
      ...(await rows(http(await api.call("url")))),
    ];
  } finally {
    await Promise.all([agents.stop(), tools.stop(), api.stop()]);
  }
}
