// One client, which makes calls when it is told to and checks each reply.
import assert from "node:assert/strict";
import { setMaxListeners } from "node:events";
import { expose, repeat } from "../harness.ts";

const [kind, url = ""] = process.argv.slice(2);
const WIDTH = 16;

async function ours() {
  const { connect } = await import("toolnexus-gen");
  const client = await connect(url);
  return async (text: string) => (await client.$call("echo0", { text })).text;
}

async function sdk() {
  const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  // Its requests share one signal, which would otherwise be warned about at each call.
  setMaxListeners(0);
  process.removeAllListeners("warning");
  const client = new Client({ name: "bench", version: "1" }, { versionNegotiation: { mode: "auto" } });
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  await client.listTools();
  return async (text: string) => {
    const [block] = (await client.callTool({ name: "echo0", arguments: { text } })).content;
    return block?.type === "text" ? block.text : "";
  };
}

const call = await (kind === "ours" ? ours() : sdk());
expose({ calls: (count: number) => repeat(count, WIDTH, async (i) => assert.equal(await call(`n${i}`), `n${i}`)) });
