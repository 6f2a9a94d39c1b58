// The keys with which editors switch a server or a tool off from outside that server's own entry.
import { ConfigError } from "../core/errors.js";
import { asObject, asText, isObject, type JsonObject } from "../core/json.js";
import type { PeerConfig } from "./config.js";

/** The names in a list, where there is one. A list that cannot be read must not leave everything on. */
function namesAt(document: JsonObject, path: string, file: string): string[] | undefined {
  const list = path.split(".").reduce<unknown>((value, key) => asObject(value)[key], document);
  // Under opencode's `mcp`, an object is a server of that name.
  if (list === undefined || list === null || (isObject(list) && path.startsWith("mcp."))) return undefined;
  if (!Array.isArray(list)) throw new ConfigError("config", `${file}: ${path} must be a list of names.`);
  return list.flatMap((item) => asText(item) ?? asText(asObject(item).serverName) ?? []);
}

// Gemini CLI's keys, then its older ones, then Claude Code's.
const ALLOWED_SERVERS = ["mcp.allowed", "allowMCPServers", "allowedMcpServers"];
const EXCLUDED_SERVERS = [
  "mcp.excluded",
  "excludeMCPServers",
  "deniedMcpServers",
  "disabledMcpServers",
  "disabledMcpjsonServers",
];
const EXCLUDED_TOOLS = ["tools.exclude", "excludeTools", "permissions.deny"];

/** opencode's patterns of tools that are off. */
function switchedOff({ tools, permission }: JsonObject): string[] {
  const permissions = typeof permission === "string" ? { "*": permission } : asObject(permission);
  const settings = [...Object.entries(asObject(tools)), ...Object.entries(permissions)];
  return settings.filter(([, setting]) => setting === false || setting === "deny").map(([pattern]) => pattern);
}

/** A pattern in an editor's spelling, such as `mcp__files__write` or `files__write`, as one for the tools of `server`. */
function toolPattern(pattern: string, server: string): string {
  // In a tool's name, editors write `_` for a character of the server's that models do not take.
  const names = [server, server.replace(/[^\w-]/g, "_")];
  if (pattern === "mcp__*" || names.some((name) => pattern === `mcp__${name}`)) return "*";
  const prefixes = names.flatMap((name) => [`mcp__${name}__`, `mcp_${name}_`, `${name}__`]);
  const prefix = prefixes.find((start) => pattern.startsWith(start));
  return pattern.slice(prefix?.length);
}

/** Whether a document is Gemini CLI's settings, going by its keys. */
export function hasServerLists(document: unknown): boolean {
  const { allowed, excluded } = asObject(asObject(document).mcp);
  return Array.isArray(allowed) || Array.isArray(excluded);
}

/** `peers`, with what the rest of their file switches off. */
export function applySwitches(peers: PeerConfig[], given: unknown, file: string): PeerConfig[] {
  const document = asObject(given);
  // Claude Code keeps each project's own switches in the user's file.
  const places = [document, asObject(asObject(document.projects)[process.cwd()])];
  const lists = (paths: string[]) =>
    places.flatMap((place) => paths.map((path) => namesAt(place, path, file))).filter((names) => names !== undefined);
  const allowed = lists(ALLOWED_SERVERS);
  const excluded = lists(EXCLUDED_SERVERS).flat();
  const tools = [...lists(EXCLUDED_TOOLS).flat(), ...switchedOff(document)];
  return peers.map((peer) => {
    if (peer.protocol !== "mcp") return peer;
    const { name } = peer;
    const enabled = peer.enabled && !excluded.includes(name) && allowed.every((names) => names.includes(name));
    return {
      ...peer,
      enabled,
      ...(tools.length > 0 && { denied: tools.map((pattern) => toolPattern(pattern, name)) }),
    };
  });
}
