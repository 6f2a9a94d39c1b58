import { readTextFile } from "../../runtime/core/document.js";
import { HTTP_TOKEN } from "../../runtime/core/text.js";
import type { ReadOptions } from "../peers.js";
import { runSecrets, usageError } from "../terminal/output.js";
import type { FlagTable, Values } from "./command.js";

/** The flags that say where a project's files are. Their values are the argument of `openProject`. */
export const PROJECT_OPTIONS = {
  out: { type: "string", short: "o", value: "DIR", help: "The folder of generated files. Default: generated" },
  config: { type: "string", value: "FILE", help: "The config file. Default: toolnexus.json, if there is one" },
} as const satisfies FlagTable;

/** The flags that say how a peer is read. `readOptions` turns their values into options. */
export const SOURCE_OPTIONS = {
  header: { type: "string", short: "H", multiple: true, value: "'K: V'", help: "Send a header. ${VAR} expands in it" },
  "allow-origin": { type: "string", multiple: true, value: "ORIGIN", help: "Another origin that may get the headers" },
  "card-keys": { type: "string", value: "FILE|URL", help: "Public keys that must have signed an agent's card" },
  timeout: { type: "string", value: "MS", help: "The longest wait for a peer, in milliseconds" },
} as const satisfies FlagTable;

function parseHeader(text: string): [string, string] {
  const [, name = "", value = ""] = /^\s*([^\s:]*)\s*:(.*)$/s.exec(text) ?? [];
  // The text is not shown, since it may be a bare secret.
  if (!HTTP_TOKEN.test(name)) throw usageError("--header takes the form 'Name: value'.");
  if (/^\s*(bearer|basic)?\s*$/i.test(value)) {
    throw usageError(`--header ${name} has no value. Use single quotes, so that the shell leaves \${VAR} alone.`);
  }
  return [name, value.trim()];
}

/** Throws where one of `flags` was given no text, as happens with a shell variable that is not set. */
export function refuseEmpty<Flags>(values: Flags, flags: readonly (keyof Flags & string)[]): void {
  const empty = flags.find((flag) => values[flag] === "");
  if (empty) throw usageError(`--${empty} is empty. If it is a variable, check that it is set.`);
}

/** The value of `--port`. 0 stands for a free one. */
export function readPort(text = "0"): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw usageError("--port takes a number from 0 to 65535.");
  return Number(text);
}

/** Checks the values of `SOURCE_OPTIONS`. */
export function readOptions(values: Values<typeof SOURCE_OPTIONS>): ReadOptions {
  const timeout = values.timeout === undefined ? undefined : Number(values.timeout);
  if (timeout !== undefined && !(timeout > 0)) throw usageError("--timeout takes a number of milliseconds above zero.");
  const keys = values["card-keys"];
  return {
    headers: values.header && Object.fromEntries(values.header.map(parseHeader)),
    allowOrigins: values["allow-origin"],
    // A file's keys are recorded, so that the snapshot needs no file beside it.
    cardKeys: keys === undefined || /^(https?:|\$\{)/.test(keys) ? keys : readTextFile(keys),
    timeout,
    secrets: runSecrets,
  };
}
