import type { Protocol, Source } from "../client/contract.js";
import type { ClientOptions } from "../client/types.js";
import { readTextFile } from "../core/document.js";
import { ConfigError } from "../core/errors.js";
import { expand } from "../core/expand.js";
import { asObject, defined } from "../core/json.js";
import { oneLine } from "../core/text.js";
import { parseSource } from "../protocols/discovery/source.js";
import { checkShape, pathText } from "./check.js";
import { splitCodeOptions } from "./code-options.js";
import type { PeerConfig } from "./config.js";
import { PEER_BLOCKS } from "./find.js";
import { ConfigLocation, type ConfigOrigin } from "./location.js";
import { agentsBlock, type ConfigFile } from "./shape.js";

type BlockEntry<Block extends keyof ConfigFile> = Exclude<
  NonNullable<ConfigFile[Block]> extends Record<string, infer Value> ? Value : never,
  string
>;
type ServerEntry = BlockEntry<"mcpServers">;
type DocumentEntry = BlockEntry<"agents"> & BlockEntry<"apis">;

/** The key of an entry that names the peer's document. */
const DOCUMENT_KEYS = { a2a: "card", http: "spec" } as const;
type DocumentedProtocol = keyof typeof DOCUMENT_KEYS;

// What only an editor can fill in.
const UNKNOWN_VARIABLE = /\$\{(?:command|config|workspaceFolder):[^{}]*\}|\{file:[^{}]*\}/;
// Cline and Roo Code count `timeout` in seconds, up to an hour.
const MOST_SECONDS = 3600;

function mapValues(values: object | undefined, change: (text: string) => string): Record<string, string> | undefined {
  const entries = Object.entries(values ?? {}).filter(([, value]) => value !== null);
  return entries.length > 0
    ? Object.fromEntries(entries.map(([key, value]) => [key, change(String(value))]))
    : undefined;
}

function remote(entry: ServerEntry | DocumentEntry, location: ConfigLocation): Source {
  return { headers: mapValues(entry.headers, (text) => location.text(text)), allowOrigins: entry.allowOrigins };
}

/** Reads the text of a .env file. It is loaded only for a config that names one. */
type ParseEnv = (text: string) => Record<string, string>;

function readEnvFile(path: string, parse: ParseEnv): Record<string, string> {
  return parse(readTextFile(expand(path, "envFile")));
}

function serverSource(entry: ServerEntry, location: ConfigLocation): Source {
  const url = entry.url ?? entry.httpUrl ?? entry.serverUrl;
  if (url !== undefined) return defined({ url: location.text(url), ...remote(entry, location) });
  const fill = (text: string) => location.text(text);
  const cwd = entry.cwd?.startsWith("${workspace") ? fill(entry.cwd) : location.path(entry.cwd ?? ".");
  const [command = "", ...args] = [entry.command ?? [], entry.args ?? []].flat().map(String);
  return defined({
    command: fill(command.replace(/^~(?=[\\/])/, "${userHome}")),
    args: args.map(fill),
    env: mapValues({ ...entry.environment, ...entry.env }, fill),
    cwd: cwd === "." ? undefined : cwd,
  });
}

function documentSource(written: string, entry: DocumentEntry, location: ConfigLocation): Source {
  const text = location.text(written);
  // A variable may hold a URL or a path, and need not be set yet.
  const isVariable = text.startsWith("${");
  const url = isVariable ? text : parseSource(text).url;
  const address =
    url === undefined || /^\$\{(HOME\}|projectFolder:)/.test(text) ? { file: location.path(written) } : { url };
  const keys = entry.cardKeys;
  const cardKeys = typeof keys === "string" ? location.text(keys) : keys && JSON.stringify(keys);
  return defined({ ...address, ...remote(entry, location), cardKeys });
}

/** Reads the peers of one config. */
class PeerReader {
  readonly #name: string;
  readonly #here: ConfigLocation;
  readonly #anywhere: ConfigLocation;

  constructor(origin: ConfigOrigin, inputs: ConfigFile["inputs"]) {
    this.#name = origin.name;
    this.#here = new ConfigLocation(origin, inputs, false);
    this.#anywhere = new ConfigLocation(origin, inputs, true);
  }

  server(block: string, name: string, entry: ServerEntry, parseEnv?: ParseEnv): PeerConfig {
    const hasUrl = (entry.url ?? entry.httpUrl ?? entry.serverUrl) !== undefined;
    const hasCommand = Boolean(entry.command?.length);
    const counts = "autoApprove" in entry || "alwaysAllow" in entry;
    const timeout = counts && entry.timeout && entry.timeout <= MOST_SECONDS ? entry.timeout * 1000 : entry.timeout;
    const except = [entry.except, entry.excludeTools, entry.disabledTools].flatMap((names) => names ?? []);
    const only = entry.only ?? entry.includeTools ?? entry.tools;
    const common = { ...entry, timeout, only, except: except.length > 0 ? except : undefined };
    const { shared, maxSessions, sessionTimeout, relay } = entry;
    const roots = entry.roots?.map((root) =>
      /^(file:|\$\{)/.test(root) ? this.#here.text(root) : this.#here.path(root),
    );
    const peer = this.#peer(name, "mcp", common, { maxSessions, sessionTimeout, roots, relay }, (location) => {
      const source = defined({ ...serverSource(entry, location), shared });
      if (location === this.#anywhere || !entry.envFile || !parseEnv || hasUrl) return source;
      return { ...source, env: { ...readEnvFile(location.path(entry.envFile), parseEnv), ...source.env } };
    });
    if (peer.enabled && hasUrl === hasCommand) {
      throw this.#fault(block, name, hasUrl ? 'has both "command" and "url". Keep one' : 'needs "command" or "url"');
    }
    return peer;
  }

  documented(protocol: DocumentedProtocol, name: string, given: string | DocumentEntry): PeerConfig {
    const [block] = PEER_BLOCKS[protocol];
    const key = DOCUMENT_KEYS[protocol];
    const entry: DocumentEntry = typeof given === "string" ? { [key]: given } : given;
    const written = entry[key] ?? entry.url;
    if (written === undefined) throw this.#fault(block, name, `needs "${key}"`);
    const options = {
      url: entry[key] && entry.url && this.#here.text(entry.url),
      pollEvery: entry.pollEvery,
      dialect: entry.dialect,
      retries: entry.retries,
    };
    return this.#peer(name, protocol, entry, options, (location) => documentSource(written, entry, location));
  }

  #peer(
    name: string,
    protocol: Protocol,
    entry: ServerEntry | DocumentEntry,
    options: ClientOptions,
    read: (location: ConfigLocation) => Source,
  ): PeerConfig {
    const { only, except, connectTimeout, timeout, idleTimeout } = entry;
    const fill = (_: string, value: unknown) => (typeof value === "string" ? this.#here.text(value) : value);
    const credentials = entry.credentials && JSON.parse(JSON.stringify(entry.credentials), fill);
    const portable = read(this.#anywhere);
    return {
      name,
      protocol,
      enabled: entry.enabled !== false && entry.disabled !== true && asObject(entry).isActive !== false,
      required: entry.required === true,
      ...defined({ only, except, connectTimeout }),
      options: defined({ ...options, timeout, idleTimeout, credentials }),
      portable,
      source: () => {
        const [unknown] = UNKNOWN_VARIABLE.exec(JSON.stringify(portable)) ?? [];
        if (unknown === undefined) return read(this.#here);
        const message = `${this.#name}: only an editor can fill in ${oneLine(unknown)}. Write \${VAR} in its place.`;
        throw new ConfigError("config", message);
      },
    };
  }

  #fault(block: string, name: string, what: string): ConfigError {
    return new ConfigError("config", `${this.#name}: ${pathText([block, name])} ${what}.`);
  }
}

/** The peers of a checked config. */
export function readPeers(file: ConfigFile, origin: ConfigOrigin, parseEnv?: ParseEnv): PeerConfig[] {
  const { name } = origin;
  const reader = new PeerReader(origin, file.inputs);
  const blocks = new Map<string, string>();
  const each = <T>(block: string, entries: Record<string, T> = {}, read: (key: string, entry: T) => PeerConfig) =>
    Object.entries(entries).map(([key, entry]) => {
      const other = blocks.get(key);
      if (other)
        throw new ConfigError("config", `${name}: "${oneLine(key)}" is in ${other} and in ${block}. Rename one.`);
      blocks.set(key, block);
      return read(key, entry);
    });
  const readDocumented = (protocol: DocumentedProtocol) => {
    const [block] = PEER_BLOCKS[protocol];
    return each<string | DocumentEntry>(block, file[block], (key, entry) => reader.documented(protocol, key, entry));
  };
  const peers: Record<Protocol, PeerConfig[]> = {
    mcp: PEER_BLOCKS.mcp.flatMap((block) =>
      each(block, file[block], (key, entry) => reader.server(block, key, entry, parseEnv)),
    ),
    a2a: readDocumented("a2a"),
    http: readDocumented("http"),
  };
  return Object.values(peers).flat();
}

/** The peers of an `agents` block that stands alone. */
export function readAgents(block: unknown): PeerConfig[] {
  const name = "The agents block";
  const { data, withCodeOptions } = splitCodeOptions({ agents: block ?? {} }, name);
  const agents = checkShape(agentsBlock(), asObject(data).agents, name);
  return readPeers({ agents }, { name, dir: process.cwd() }).map(withCodeOptions);
}
