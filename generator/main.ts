#!/usr/bin/env node
import { runCommand } from "./cli.js";

const streams = [process.stdout, process.stderr];
// A reader that has seen enough, as `head` has, is no failure.
for (const stream of streams) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") process.exit(1);
  });
}

// undici parses HTTP in WebAssembly, and the process cannot end until V8 has optimised that, which takes longer than
// most commands do. The flag is set late because it voids the code cache of Node's own modules.
const args = process.argv.slice(2);
if (!args.includes("serve")) {
  process.getBuiltinModule("node:diagnostics_channel").subscribe("undici:client:beforeConnect", () => {
    process.getBuiltinModule("node:v8").setFlagsFromString("--liftoff-only");
  });
}

const status = await runCommand(args);
// A pipe takes its text in pieces, and exiting would cut it short.
await Promise.all(streams.map((stream) => new Promise((flushed) => stream.write("", flushed))));
process.exit(status);
