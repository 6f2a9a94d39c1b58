// Serves an agent, generates its client with the command, and calls it. It needs no key and no network.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { serveVideoDesk } from "./agent.js";

await using server = await serveVideoDesk();

// The variable, and not today's port, is what the snapshot records.
process.env.VIDEO_DESK_URL = server.url;
console.log(`$ VIDEO_DESK_URL=${server.url} npx toolnexus-gen '\${VIDEO_DESK_URL}'`);
const command = join(import.meta.dirname, "../../dist/cli/main.js");
const { stdout } = await promisify(execFile)(process.execPath, [command, "${VIDEO_DESK_URL}"], {
  cwd: import.meta.dirname,
});
console.log(stdout);

console.log("$ npx tsx call.ts");
await import("./call.js");
