#!/usr/bin/env node

// From 22.1, Node can keep compiled code between runs. That covers only what loads after the call.
const nodeModule = process.getBuiltinModule("node:module") as { enableCompileCache?(): unknown };
nodeModule.enableCompileCache?.();
const { runCommand } = await import("./cli.js");

const streams = [process.stdout, process.stderr];
// A reader that has seen enough, as `head` has, is no failure.
for (const stream of streams) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") process.exit(1);
  });
}

const status = await runCommand(process.argv.slice(2));
// A pipe takes its text in pieces, and exiting would cut it short.
await Promise.all(streams.map((stream) => new Promise((flushed) => stream.write("", flushed))));
process.exit(status);
