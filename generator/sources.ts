import { resolve } from "node:path";
import type { Source } from "../runtime/client/contract.js";
import type { PeerConfig } from "../runtime/config/config.js";
import { isConfigDocument, PEER_KEYS } from "../runtime/config/find.js";
import { parseJsonc, readTextFile } from "../runtime/core/document.js";
import { ConfigError } from "../runtime/core/errors.js";
import { expand } from "../runtime/core/expand.js";
import { defined } from "../runtime/core/json.js";
import { suggestion } from "../runtime/core/options.js";
import { isSecretName, type Secrets } from "../runtime/core/secrets.js";
import { oneLine } from "../runtime/core/text.js";
import { parseSource } from "../runtime/protocols/discovery/source.js";
import { configsOf, findPeer, type Project, type ProjectConfig, portablePath, readConfig } from "./project.js";
import { readSnapshot, SNAPSHOT_SUFFIX, type Snapshot } from "./snapshot.js";

const fs = process.getBuiltinModule("node:fs");

/** A peer that the user named, before anything has been asked of it. */
export interface Target {
  /** As a snapshot would record it, but for its secrets. */
  source: Source;
  /** Its entry in a config file, which outranks any snapshot. */
  peer?: PeerConfig | undefined;
  /** Set where it was named by its snapshot. */
  snapshot?: Snapshot | undefined;
  /** The config files that may have an overlay for it. */
  configs: ProjectConfig[];
}

/** What the command line adds to a source. */
export type Additions = Pick<Source, "headers" | "allowOrigins" | "cardKeys">;

const CONFIG_KEY = new RegExp(`"(${PEER_KEYS.join("|")})"\\s*:`);
const HOST = /^[\w-]+(\.[\w-]+)*\.(?!json|ya?ml|txt|[cm]?[jt]s\b)\w+(:\d+)?(?=\/|$)/i;
const MAX_CONFIG_BYTES = 1 << 20;

/** `source` with more headers and origins. A header takes the place of one with the same name in any case. */
export function withAdditions(source: Source, { headers, allowOrigins, cardKeys }: Additions): Source {
  if (headers && source.command !== undefined) {
    throw new ConfigError("usage", "--header is for a URL. A stdio server takes `env`, in a config file.");
  }
  const given = new Set(Object.keys(headers ?? {}).map((name) => name.toLowerCase()));
  const kept = Object.entries(source.headers ?? {}).filter(([name]) => !given.has(name.toLowerCase()));
  return defined({
    ...source,
    cardKeys: cardKeys ?? source.cardKeys,
    headers: headers ? { ...Object.fromEntries(kept), ...headers } : source.headers,
    allowOrigins: allowOrigins ? [...new Set([...(source.allowOrigins ?? []), ...allowOrigins])] : source.allowOrigins,
  });
}

/** Whether two sources name one peer, however each is spelt and whatever credentials go with it. */
export function sameSource(a: Source = {}, b: Source = {}): boolean {
  const identity = ({ url, file, command, args = [], cwd = "." }: Source) => {
    if (url === undefined) return JSON.stringify(file === undefined ? [resolve(cwd), command, ...args] : resolve(file));
    const [address = "", query] = url.replace(/\/\/[^/]*@/, "//").split(/[?#]/);
    const base = address.replace(/\/\.well-known\/agent(-card)?\.json$|\/+$/, "");
    return JSON.stringify([base, [...new URLSearchParams(query)].filter(([name]) => !isSecretName(name))]);
  };
  return identity(a) === identity(b);
}

function peerTarget(peer: PeerConfig, configs: ProjectConfig[]): Target {
  const { url: deployment, credentials } = peer.options as Pick<Source, "url" | "credentials">;
  return { source: defined({ ...peer.portable, deployment, credentials }), peer, configs };
}

/** The target that a snapshot stands for. */
export async function snapshotTarget(project: Project, snapshot: Snapshot): Promise<Target> {
  const configs = await configsOf(project, snapshot.config);
  const peer = findPeer(configs, snapshot.own.name);
  return { ...(peer ? peerTarget(peer, configs) : { source: snapshot.own.source ?? {}, configs }), snapshot };
}

async function isConfigFile(path: string): Promise<boolean> {
  const stat = fs.statSync(path, { throwIfNoEntry: false });
  if (!stat?.isFile() || stat.size > MAX_CONFIG_BYTES) return false;
  const text = readTextFile(path);
  if (!/^\s*[{/]/.test(text) || !CONFIG_KEY.test(text)) return false;
  return isConfigDocument(await parseJsonc(text, path));
}

/** A peer that is named by a bare word: one that was generated, or one that the config lists. */
async function namedTarget(project: Project, name: string, configs: ProjectConfig[]): Promise<Target> {
  const snapshot = project.snapshots.find(({ own }) => own.name === name);
  if (snapshot) return snapshotTarget(project, snapshot);
  const peer = findPeer(configs, name);
  if (peer) return peerTarget(peer, configs);
  const known = [
    ...project.snapshots.map(({ own }) => own.name),
    ...configs.flatMap(({ peers }) => peers.map((each) => each.name)),
  ];
  const hint = suggestion(name, known) || " Give a URL with its scheme, a file, or `-- <command>`.";
  const error = new ConfigError("source", `There is no file or peer named "${oneLine(name)}".${hint}`);
  // The command line reads this, since a mistyped command looks like the name of a peer.
  throw Object.defineProperty(error, "unknownName", { value: name });
}

/**
 * The peers that a source stands for, with no network. `what` is a URL, a file, a peer's name or a snapshot; a list
 * is the command of a stdio server. Only a config file gives more than one.
 */
export async function findTargets(
  project: Project,
  what: string | readonly string[],
  secrets?: Secrets,
): Promise<Target[]> {
  const configs = await configsOf(project, undefined);
  if (typeof what !== "string") {
    const [command, ...args] = what;
    return [{ source: defined({ command, args: args.length > 0 ? args : undefined }), configs }];
  }
  const source = parseSource(what);
  // To name a peer by its source again must not switch the check of its card off.
  const withKeys = (named: Source): Source => {
    const signed = project.snapshots.find(({ own }) => own.source?.cardKeys && sameSource(own.source, named));
    return defined({ ...named, cardKeys: signed?.own.source?.cardKeys });
  };
  if (source.file === undefined) return [{ source: withKeys(source), configs }];
  const path = expand(source.file, "the source", secrets);
  if (/^[\w -]+$/.test(path) && !fs.statSync(path, { throwIfNoEntry: false })?.isFile()) {
    return [await namedTarget(project, path, configs)];
  }
  const [host] = HOST.exec(path) ?? [];
  if (host && !fs.existsSync(host)) {
    throw new ConfigError("source", `There is no such file as ${host}. For a URL, start with https:// or http://.`);
  }
  if (path.endsWith(SNAPSHOT_SUFFIX)) return [await snapshotTarget(project, readSnapshot(path))];
  if (!(await isConfigFile(path))) return [{ source: withKeys({ file: portablePath(source.file) }), configs }];
  const config = await readConfig(path);
  const peers = config.peers.filter(({ enabled }) => enabled);
  if (peers.length === 0) throw new ConfigError("source", `${path} lists no peer that is enabled.`);
  return peers.map((peer) => peerTarget(peer, [...configs, config]));
}
