import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import type { Config } from "../../runtime/config/config.js";
import { findConfig } from "../../runtime/config/find.js";
import { loadConfig, type PeerConfig } from "../../runtime/config/load.js";
import { ConfigError } from "../../runtime/core/errors.js";
import { expand } from "../../runtime/core/expand.js";
import { asObject } from "../../runtime/core/json.js";
import { oneLine } from "../../runtime/core/text.js";
import { TOOL_MODES } from "../../runtime/core/tool.js";
import { createToolkit, type Toolkit } from "../../runtime/entries/toolkit.js";
import { isLoopback, parseAddr } from "../../runtime/server/http/address.js";
import { buildMcpServer, type McpCallEvent, type ServeHandle, type ServeOptions } from "../../runtime/server/index.js";
import type { ToolMode } from "../../runtime/tools/menu.js";
import { openBrowser } from "../terminal/browser.js";
import { note, runSecrets, say, usageError, warn } from "../terminal/output.js";
import { defineCommand } from "./command.js";

const DEFAULT_ADDR = "127.0.0.1:8080";
const STDIO_DRAIN_MS = 5000;

/** Resolves on the first SIGTERM or SIGINT. A second one ends the process at once. */
function shutdownSignal(): Promise<void> {
  let asked = false;
  return new Promise((resolve) => {
    const onSignal = () => {
      if (asked) process.exit(1);
      asked = true;
      resolve();
    };
    process.on("SIGTERM", onSignal).on("SIGINT", onSignal);
  });
}

// Callers are told little of a failure, so the operator reads it here.
function onCall({ name, error }: McpCallEvent): void {
  if (error !== undefined) note(`${oneLine(name, 80)} failed: ${oneLine(error, 500)}`);
}

/** Whether `peer` is this command over the file `config`. An editor's file may list it, and it would start itself without end. */
function startsServerOf(config: string, peer: PeerConfig): boolean {
  const written = peer.portable.args ?? [];
  if (!peer.enabled || !written.includes("serve") || !written.includes("--stdio")) return false;
  try {
    const { args = [], cwd = "." } = peer.source();
    const words = args.flatMap((arg) =>
      arg.startsWith("--config=") ? ["--config", arg.slice("--config=".length)] : arg,
    );
    const named = words.includes("--config") ? words[words.indexOf("--config") + 1] : undefined;
    if (named === undefined && !/toolnexus-gen/.test(`${peer.portable.command} ${written}`)) return false;
    const path = resolve(expand(cwd, peer.name), expand(named ?? "toolnexus.json", peer.name));
    return realpathSync(path) === realpathSync(config);
  } catch {
    // It names another file, or cannot start.
    return false;
  }
}

/** What the command line says about how to serve. */
interface Serving {
  addr: string | undefined;
  toolMode: ToolMode | undefined;
  withConsole: boolean;
}

async function openConsole(toolkit: Toolkit, addr: string | undefined, options: ServeOptions) {
  return (await import("../../runtime/server/operator/serve-console.js")).serveWithConsole(toolkit, addr, options);
}

const servesHttp = ({ a2a, mcpServer, serve }: Config, toolMode: ToolMode | undefined) =>
  Boolean(a2a ?? mcpServer ?? toolMode ?? serve?.operator ?? serve?.chat);

const consoleLine = (link: string) => `Console (the link works once): ${link}`;

function warnOfApprovals({ approvalTests }: Toolkit, remedy: string): void {
  if (approvalTests.length > 0) warn(`Nobody can answer the approvals that "approve" asks for. Add ${remedy}.`);
}

async function overStdio(toolkit: Toolkit, { toolMode, withConsole }: Serving): Promise<void> {
  const beside = withConsole
    ? await openConsole(toolkit, undefined, { a2a: false, chat: false, mcp: false })
    : undefined;
  // Standard output belongs to the MCP client.
  if (beside) note(consoleLine(beside.link));
  else warnOfApprovals(toolkit, "--console");
  // Editors hide standard error. The link cannot go to the client, whose model could then approve its own calls.
  beside?.whenUnattended(openBrowser);
  const profile = { ...toolkit.config.mcpServer, ...(toolMode && { toolMode }) };
  try {
    const server = buildMcpServer(toolkit, { ...profile, onCall, waiting: beside?.waiting });
    await Promise.race([server.stdio(), shutdownSignal()]);
    await server.close(toolkit.config.serve?.drainTimeout ?? STDIO_DRAIN_MS);
  } finally {
    await beside?.stop({ drainTimeout: 0 });
  }
}

async function overHttp(toolkit: Toolkit, { addr: given, toolMode, withConsole }: Serving): Promise<void> {
  const { a2a, serve } = toolkit.config;
  const mcp = toolMode ? { ...toolkit.config.mcpServer, toolMode } : toolkit.config.mcpServer;
  const isServed = servesHttp(toolkit.config, toolMode);
  if (!isServed && !withConsole) {
    const advice =
      'Add "mcpServer": {} to serve its tools, "a2a": {} to serve its skills, or --console to try its peers.';
    throw new ConfigError("config", `The config does not say what to serve. ${advice}`);
  }
  const signal = shutdownSignal();
  const addr = given ?? expand(serve?.addr ?? DEFAULT_ADDR, '"serve.addr"');
  const options = { onCall, ...(mcp && { mcp }) };
  // A console alone takes a free port, unless it is given one on loopback.
  const isWanted = isServed || (given !== undefined && isLoopback(parseAddr(given).host));
  const server: ServeHandle & { link?: string } = await (withConsole
    ? openConsole(toolkit, isWanted ? addr : undefined, options)
    : toolkit.serve(addr, options));
  say(`Listening on ${server.url}`);
  if (serve?.chat) say(`  Chat ${server.url}/chat`);
  if (a2a) say(`  A2A  ${server.url}/.well-known/agent-card.json`);
  if (mcp) say(`  MCP  ${server.url}/mcp`);
  if (serve?.operator) say(`  Operator  ${server.url}/operator/`);
  if (server.link) say(consoleLine(server.link));
  else if (!serve?.operator && !a2a?.delegateApprovals && !asObject(serve?.chat).delegateApprovals)
    warnOfApprovals(toolkit, '--console, or "serve.operator"');
  await signal;
  note("Stopping: running work may finish first. A second signal ends it now.");
  await server.stop();
}

export const command = defineCommand({
  usage: ["serve [--config FILE] [--addr HOST:PORT | --stdio] [--console] [--tool-mode MODE]"],
  description: "Serves the config's skills as an A2A agent, and its tools as an MCP server.",
  options: {
    config: { type: "string", value: "FILE", help: "The config file. Default: toolnexus.json." },
    addr: { type: "string", value: "HOST:PORT", help: `Where to listen. Default: serve.addr, else ${DEFAULT_ADDR}.` },
    stdio: { type: "boolean", help: "Serve MCP on standard input and output." },
    console: { type: "boolean", help: "Open the console on loopback, and print a link to it that works once." },
    "tool-mode": { type: "string", value: "MODE", help: `How MCP offers the tools: ${TOOL_MODES.join(", ")}.` },
  },
  async run({
    values: { config = findConfig(), addr, stdio, console: withConsole = false, "tool-mode": mode },
    positionals,
  }) {
    const toolMode = TOOL_MODES.find((known) => known === mode);
    if (mode !== toolMode) throw usageError(`--tool-mode takes one of: ${TOOL_MODES.join(", ")}.`);
    if (positionals.length > 0) throw usageError("serve takes no argument. Name a config file with --config.");
    if (stdio && addr !== undefined) throw usageError("Give --addr or --stdio, not both.");
    if (addr !== undefined) parseAddr(addr);
    if (config === undefined) {
      throw new ConfigError("config", "There is no toolnexus.json here. Write one, or name a file with --config.");
    }
    const loaded = await loadConfig(config);
    loaded.peers = loaded.peers.filter((peer) => !startsServerOf(config, peer));
    // With no caller to fail, a peer that is down is something to look at.
    if (!stdio && !servesHttp(loaded, toolMode)) for (const peer of loaded.peers) peer.required = false;
    const toolkit = await createToolkit({ config: loaded });
    runSecrets.include(toolkit.secrets);
    try {
      await (stdio ? overStdio : overHttp)(toolkit, { addr, toolMode, withConsole });
    } finally {
      await toolkit.close();
    }
    return 0;
  },
});
