#!/usr/bin/env node
import { runCommand } from "./cli.js";

const streams = [process.stdout, process.stderr];
// A reader that has seen enough, as `head` has, is no failure.
for (const stream of streams) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") process.exit(1);
  });
}

// Most commands end before V8's optimisers pay off, and the process cannot exit while they work. So undici's
// WebAssembly parser is left as it is, and on Node 20 only code that is very hot is optimised. The flags are set late,
// when a peer is first reached, because they void the code cache of Node's own modules.
const args = process.argv.slice(2);
if (!args.includes("serve")) {
  const flags = process.version.startsWith("v20.") ? "--liftoff-only --interrupt-budget=1500000" : "--liftoff-only";
  for (const event of ["undici:client:beforeConnect", "child_process"]) {
    process.getBuiltinModule("node:diagnostics_channel").subscribe(event, () => {
      process.getBuiltinModule("node:crypto");
      process.getBuiltinModule("node:v8").setFlagsFromString(flags);
    });
  }
}

const status = await runCommand(args);
// A pipe takes its text in pieces, and exiting would cut it short.
await Promise.all(streams.map((stream) => new Promise((flushed) => stream.write("", flushed))));
process.exit(status);
