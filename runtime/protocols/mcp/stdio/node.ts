import { existsSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import type { Readable } from "node:stream";
import { inputJson } from "../../../client/input-json.js";
import { type CommandSpec, resolveCommand } from "../../../core/command.js";
import { ConnectionError, LimitError, type ToolnexusError } from "../../../core/errors.js";
import { isObject, tryJson } from "../../../core/json.js";
import { MAX_REPLY_BYTES, MiB } from "../../../core/limits.js";
import { readLines } from "../../../core/lines.js";
import { startProcess } from "../../../core/process.js";
import type { Secrets } from "../../../core/secrets.js";
import { serverName } from "../../../core/server-name.js";
import { oneLine } from "../../../core/text.js";
import { wireListener } from "../../../core/wire.js";
import { LONGEST_SECRET, wireTap } from "../../../core/wire-tap.js";
import type { McpTransport } from "../transport.js";

const KEPT_OUTPUT = 16_384;
const SHOWN_OUTPUT = 600;
const MAX_WARNINGS = 3;
// How long a server that has done work may take to save it.
const GRACE_MS = 1000;
// A descendant can hold the pipes open after the server's exit.
const LAST_OUTPUT_MS = 200;

const LOCAL_PATH = /^\.[\\/]|^\.\.[\\/]|^[\w.-][\w. \\/-]*\.([cm]?[jt]s|py|rb|sh|jar|dll)$|^(node_modules|\.venv)[\\/]/;

/** The folders with a package.json at and above `start`, nearest first. */
function packagesAbove(start: string): string[] {
  const above = dirname(start) === start ? [] : packagesAbove(dirname(start));
  return existsSync(join(start, "package.json")) ? [start, ...above] : above;
}

/**
 * Where a generated client's server runs. Its relative paths start from the project's root. Where they lead nowhere
 * from the current folder, the root is the nearest package, above that folder or the main script, that has them.
 */
function serverFolder({ command, cwd }: CommandSpec): string | undefined {
  if (cwd !== undefined && (isAbsolute(cwd) || cwd.includes("${"))) return cwd;
  const path = [command].flat().find((word) => LOCAL_PATH.test(word) && !word.includes("${"));
  const fits = (root: string) => existsSync(resolve(root, cwd ?? "", path ?? ""));
  if (fits("")) return cwd;
  const root = [resolve(), dirname(resolve(process.argv[1] ?? ""))].flatMap(packagesAbove).find(fits);
  return root === undefined ? cwd : resolve(root, cwd ?? "");
}

/** Hands on each line that has text, the unfinished last one too. One with no end comes in pieces. */
function followLines(stream: Readable, onLine: (line: string) => void): void {
  let partial = "";
  const give = (line: string) => line.trim() !== "" && onLine(line.trimEnd());
  stream.on("data", (chunk: string) => {
    const lines = (partial + chunk).split("\n");
    partial = (lines.at(-1) as string).length > MiB ? "" : (lines.pop() as string);
    for (const line of lines) give(line);
  });
  stream.once("close", () => give(partial));
}

/** Starts a stdio server: one JSON message per line, each way. `onStderr` takes each line of its standard error. */
export async function openStdio(
  spec: CommandSpec,
  secrets: Secrets,
  onStderr?: (line: string) => void,
): Promise<McpTransport> {
  const command = resolveCommand(spec.recorded ? { ...spec, cwd: serverFolder(spec) } : spec, secrets);
  const { child, stop } = await startProcess(command);
  const target = spec.name ?? secrets.redact(serverName([command.program, ...command.args]));
  const label = `The server ${target}`;
  const listener = wireListener(spec.onWire);
  const tap = listener && wireTap(listener, secrets);
  const warnings: string[] = [];
  let output = "";
  let used = false;
  let ended: ToolnexusError | undefined;

  const keep = (text: string) => {
    output = (output + text).slice(-KEPT_OUTPUT);
  };
  const lastOutput = () => {
    // Output that was cut may begin with the end of a secret, which redaction cannot recognise.
    const start = output.length < KEPT_OUTPUT ? 0 : LONGEST_SECRET;
    const redacted = secrets.redact(output).slice(start);
    // Stack frames would crowd out the line that says what went wrong.
    const words = redacted.replace(/^\s+at .*$/gm, "").trim();
    return words ? ` Its last output: ${oneLine(words.slice(-SHOWN_OUTPUT), SHOWN_OUTPUT)}` : "";
  };
  const end = (error: ToolnexusError) => {
    if (ended) return;
    ended = error;
    transport.receiver?.lose(error);
    void stop(0);
  };
  const exit = () => {
    const how = child.signalCode ? `was ended by ${child.signalCode}` : `exited with code ${child.exitCode}`;
    const unknown = used ? ", so the outcome is unknown" : "";
    const code = used ? "connection-lost" : "unreachable";
    end(new ConnectionError(code, `${label} ${how}${unknown}.${lastOutput()}`, { outcome: "unknown" }));
  };
  const onLine = (line: string) => {
    tap?.({ direction: "receive", target, body: line });
    // Text that was printed with no line feed ends up in front of the next message.
    const start = line.startsWith("{") ? 0 : Math.max(0, line.search(/\{\s*"(jsonrpc|result|id|method)"/));
    const message = tryJson(line.slice(start));
    const isMessage = isObject(message) && message.jsonrpc === "2.0";
    if (isMessage) transport.receiver?.receive(message);
    const stray = isMessage ? line.slice(0, start) : line;
    if (stray.trim() === "") return;
    keep(`${stray}\n`);
    if (warnings.length >= MAX_WARNINGS) return;
    warnings.push(`${label} printed a line that is not MCP, which was skipped: ${oneLine(stray, 120)}`);
  };

  const transport: McpTransport = {
    kind: "stdio",
    label,
    warnings,
    async send(message) {
      if (ended) throw new ConnectionError("unreachable", ended.message);
      used ||= message.method === "tools/call";
      const body = inputJson(message);
      tap?.({ direction: "send", target, body });
      child.stdin.write(`${body}\n`);
    },
    close: () => stop(used ? GRACE_MS : 0),
  };
  const tooLong = `${label} sent a message larger than the limit of ${MAX_REPLY_BYTES / MiB} MiB.`;
  readLines(child.stdout, onLine, () => end(new LimitError("limit", tooLong, { outcome: "unknown" })));
  child.stderr.setEncoding("utf8").on("data", keep);
  if (onStderr) followLines(child.stderr, onStderr);
  child.once("close", exit).once("exit", () => setTimeout(exit, LAST_OUTPUT_MS).unref());
  return transport;
}
