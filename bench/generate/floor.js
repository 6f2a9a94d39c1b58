// The least that any generator does: start the server, list its tools, and save them. It checks and prints nothing.
import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const server = spawn(process.execPath, process.argv.slice(2), { stdio: ["pipe", "pipe", "inherit"] });
const replies = createInterface({ input: server.stdout })[Symbol.asyncIterator]();

async function ask(id, method) {
  server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params: {} })}\n`);
  return JSON.parse((await replies.next()).value).result;
}

await ask(1, "initialize");
const { tools } = await ask(2, "tools/list");
server.stdin.end();
writeFileSync("tools.json", JSON.stringify(tools, null, 2));
