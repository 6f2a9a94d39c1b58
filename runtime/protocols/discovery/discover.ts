import { peerHttp } from "../../client/access.js";
import type { Connection, ConnectionOptions, Peer } from "../../client/connection.js";
import type { Contract, Protocol, Source } from "../../client/contract.js";
import type { LiveDiscovery } from "../../client/protocol.js";
import type { ClientOptions } from "../../client/types.js";
import { parseDocument, readTextFile } from "../../core/document.js";
import { ConfigError } from "../../core/errors.js";
import { expand } from "../../core/expand.js";
import { Scope } from "../../core/scope.js";
import { Secrets } from "../../core/secrets.js";
import { userUrl } from "../../http/client.js";
import { PROTOCOLS, readDocument } from "../registry.js";
import { sourceLabel } from "./source.js";
import { discoverUrl } from "./url.js";

/** How a source is read. The client's options apply to discovery too. */
export interface DiscoverOptions {
  /** Used for requests and child processes, and by the connection that discovery may open. */
  client?: ClientOptions | undefined;
  /** @internal Is told of each credential that is sent, then and by that connection. */
  secrets?: Secrets | undefined;
  /** What the source is known to be, which saves the requests that would find out. */
  protocol?: Protocol | undefined;
  /** The most that discovery may take, in milliseconds. Default: 120000, and 15000 of silence from a URL. */
  timeout?: number | undefined;
  signal?: AbortSignal | undefined;
}

// A stdio server may have to be downloaded first.
const DISCOVER_MS = 120_000;
const SILENCE_MS = 15_000;

async function readFile(file: string, secrets: Secrets): Promise<Peer> {
  const path = expand(file, "the source", secrets);
  const label = sourceLabel({ file });
  const name = (path.split(/[\\/]/).at(-1) ?? "").replace(/(\.tools)?\.\w+$/, "");
  const peer = await readDocument(await parseDocument(readTextFile(path), label), { file: path }, name);
  if (peer) return peer;
  throw new ConfigError("source", `${label} is not an agent card, a saved {"tools": [...]} or an OpenAPI document.`);
}

/** A peer as far as the user's keys have signed its card, where there are any. */
async function trusted(peer: Peer, source: Source, options: ConnectionOptions): Promise<Peer> {
  const keys = options.cardKeys ?? source.cardKeys;
  if (keys === undefined) return peer;
  if (!peer.card) {
    await peer.connection?.close();
    throw new ConfigError("source", `"cardKeys" is for A2A agents; ${sourceLabel(source)} is not one.`);
  }
  const [{ trustedCard }, { readCard }] = await Promise.all([
    import("../a2a/trusted-card.js"),
    import("../a2a/card.js"),
  ]);
  return readCard(await trustedCard(peer.card.json, keys), peer.card.from, peer.contract.name);
}

async function readSource(
  source: Source,
  expected: Protocol | undefined,
  options: ConnectionOptions,
  scope: Scope,
): Promise<Peer> {
  const { secrets } = options;
  const checked = async (reading: Promise<Peer>) => trusted(await reading, source, options);
  if (source.file !== undefined) return checked(readFile(source.file, secrets));
  const protocols = Object.values(PROTOCOLS);
  if (source.url === undefined) {
    const live = protocols.find(({ startsCommands }) => startsCommands)?.live as LiveDiscovery;
    return checked(live.discover(source, options, scope));
  }
  const live = expected && PROTOCOLS[expected].live;
  if (live) return checked(live.discover(source, options, scope));

  const http = peerHttp(userUrl(source.url, "the source", secrets), { source }, { ...options, credentials: undefined });
  const candidates = expected ? [] : protocols.flatMap((protocol) => protocol.live ?? []);
  const peer = await checked(
    discoverUrl(http, scope, candidates, (candidate) => candidate.discover(source, options, scope)),
  );
  return PROTOCOLS[peer.contract.protocol].extend?.(peer, source, options, scope) ?? peer;
}

/** Reads a source into a contract. Close the peer's `connection`, where it has one, or go on to use it. */
export async function openPeer(source: Source, options: DiscoverOptions = {}): Promise<Peer> {
  const { secrets = new Secrets() } = options;
  const label = sourceLabel(source);
  const silence = source.url === undefined || options.timeout !== undefined ? undefined : SILENCE_MS;
  const scope = new Scope(options.signal)
    .deadline(options.timeout ?? DISCOVER_MS, `Reading ${label}`)
    .idleLimit(silence, label);
  try {
    const peer = await readSource(source, options.protocol, { ...options.client, secrets }, scope);
    const { protocol } = peer.contract;
    if (options.protocol && protocol !== options.protocol) {
      throw new ConfigError(
        "source",
        `${label} describes a peer of the kind "${protocol}", not "${options.protocol}".`,
      );
    }
    peer.contract.source = source;
    return { ...peer, warnings: peer.warnings.map((warning) => secrets.redactMessage(warning)) };
  } catch (error) {
    throw secrets.redactError(error);
  } finally {
    scope.close();
  }
}

/** Reads a source into a contract, and leaves nothing open. */
export async function discover(source: Source, options?: DiscoverOptions): Promise<Omit<Peer, "connection">> {
  const { connection, document: _, card: __, ...peer } = await openPeer(source, options);
  await connection?.close();
  return peer;
}

/** The connection for a contract of any protocol. `discovered` says that the contract was read a moment ago. */
export function connectionFor(contract: Contract, options: ConnectionOptions, discovered = false): Promise<Connection> {
  return PROTOCOLS[contract.protocol].connect(contract, options, discovered);
}
