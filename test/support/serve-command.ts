import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { root, tempDir, writeFiles } from "./project.js";

/** Runs `toolnexus-gen serve --console` over `config` until the test ends, and gives its link once that is printed. */
export async function serveConsole(config, args = [], files = {}, variables = {}) {
  const cwd = tempDir();
  writeFiles(cwd, { "toolnexus.json": JSON.stringify(config), ...files });
  const env = { ...process.env, USER: "ada", BROWSER: "none", ...variables };
  const child = spawn(process.execPath, [join(root, "dist/cli/main.js"), "serve", "--console", ...args], { cwd, env });
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill();
    await exited;
  });
  const output = { stdout: "", stderr: "" };
  for (const name in output) child[name].on("data", (chunk) => (output[name] += chunk));
  const link = await vi.waitFor(
    () => /http\S+#code=\S+(?=\n)/.exec(output.stdout + output.stderr)?.[0] ?? Promise.reject(new Error(output.stderr)),
    30_000,
  );
  return { link, url: /Listening on (\S+)/.exec(output.stdout)?.[1], child, exited, output };
}

/** Sends `initialize`, with the id 1, to a command that has `--stdio`. Gives the function that sends further messages. */
export function startSession(child) {
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  const clientInfo = { name: "editor", version: "1" };
  send({ id: 1, method: "initialize", params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo } });
  return send;
}
