import { join } from "node:path";
import type { ConnectionOptions } from "../../client/connection.js";
import type { Operation } from "../../client/contract.js";
import { applyLearnt } from "../../client/learnt.js";
import { moduleName, otherNames } from "../../client/names.js";
import { PeerClient } from "../../client/peer-client.js";
import { peerToolNames } from "../../client/tool-names.js";
import { peerTools } from "../../client/tools.js";
import type { Config, PeerConfig } from "../../config/config.js";
import { checkNames, filterTest, type NameFilter } from "../../config/filter.js";
import { readLearnt } from "../../config/learnt.js";
import { checkOverlay, findOverlay, type Overlay, overlayOperations } from "../../config/overlay.js";
import { ToolnexusError } from "../../core/errors.js";
import type { Log } from "../../core/log.js";
import type { Scope } from "../../core/scope.js";
import { Secrets } from "../../core/secrets.js";
import { messageOf } from "../../core/text.js";
import type { Tool } from "../../core/tool.js";
import { connectionFor, openPeer } from "../../protocols/discovery/discover.js";

/** A peer that a toolkit is to use, from its config or from code. */
export interface PeerSpec extends Omit<PeerConfig, "name"> {
  /** Default: the peer's name for itself. */
  name: string | undefined;
}

/** A peer that has answered. */
export interface OpenPeer {
  client: PeerClient;
  overlay: Overlay | undefined;
  warnings: string[];
}

/** What a toolkit gives each of its peers. */
export interface PeerContext {
  life?: Scope;
  log?: Log;
  onListChanged?: ConnectionOptions["onListChanged"];
  /** It has the overlays, and says where learnt types are. */
  config?: Pick<Config, "generate" | "dir"> | undefined;
}

const CONNECT_MS = 10_000;
const START_MS = 30_000;
const LEAST_CONNECT_MS = 3000;

/** Reads a peer, and connects to it. */
export async function connectPeer(
  spec: PeerSpec,
  { life, log, config, onListChanged }: PeerContext = {},
): Promise<OpenPeer> {
  const { protocol } = spec;
  const secrets = new Secrets();
  const options = { ...spec.options, secrets, onListChanged, log };
  const source = spec.source();
  const usual = source.command === undefined ? CONNECT_MS : START_MS;
  const timeout = spec.connectTimeout ?? Math.min(usual, Math.max(options.timeout ?? usual, LEAST_CONNECT_MS));
  const peer = await openPeer(source, { client: options, secrets, protocol, timeout, signal: life?.signal });
  const own = { ...peer.contract, name: spec.name ?? peer.contract.name };
  const overlay = findOverlay(config?.generate, own.name);
  const warnings = [...peer.warnings];
  try {
    checkOverlay(own, overlay ?? {}, {}, spec);
  } catch (error) {
    // The peer may have dropped the operation, and its others are still of use.
    warnings.push(messageOf(error));
  }
  let contract = { ...own, operations: overlayOperations(own, overlay) };
  try {
    const file = moduleName(own.name);
    if (config)
      contract = applyLearnt(contract, readLearnt(config.generate?.out ?? join(config.dir, "generated"), file));
  } catch (error) {
    warnings.push(messageOf(error));
  }
  const connection = peer.connection ?? (await connectionFor(contract, options, true));
  return { client: new PeerClient(contract, options, connection), overlay, warnings };
}

/** Throws if an entry of the peer's filter is neither an operation's name nor a tool's. */
export function checkFilter({ only = [], except = [] }: NameFilter, { contract }: PeerClient): void {
  const wire = contract.operations.map(({ name }) => name);
  const names = [wire, otherNames(contract)].flatMap((list) => [...list, ...peerToolNames(contract.name, list)]);
  checkNames(only, names, `"only" of ${contract.name}`);
  checkNames(except, names, `"except" of ${contract.name}`);
}

/** Whether the filter keeps what has these names: the toolkit's, and the peer's own. */
export function keepsNames({ only, except = [], denied = [] }: PeerSpec): (...names: string[]) => boolean {
  const kept = filterTest({ only });
  const allowed = filterTest({ except: [...except, ...denied] });
  return (...names) => names.some(kept) && names.every(allowed);
}

/** The tools for those of `operations` that the filter keeps. Filtering changes no tool's name. */
export function filteredTools(
  spec: PeerSpec,
  client: PeerClient,
  operations: Operation[] = client.contract.operations,
): Tool[] {
  const keeps = keepsNames(spec);
  const tools = peerTools(client, operations, spec.options.waitFor !== undefined);
  return tools.filter((tool, i) => keeps(tool.name, operations[i]?.name ?? tool.name));
}

/** Whether a failure to connect may pass by itself. */
export function isTransient(error: unknown): boolean {
  if (!(error instanceof ToolnexusError)) return false;
  const { code, status = 0 } = error;
  return code === "unreachable" || code === "connection-lost" || code === "timeout" || status >= 500 || status === 429;
}
