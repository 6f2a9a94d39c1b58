import type { Peer } from "../runtime/client/connection.js";
import type { Contract, Source } from "../runtime/client/contract.js";
import { bindingSchemas } from "../runtime/client/http-binding.js";
import { applyLearnt } from "../runtime/client/learnt.js";
import { moduleName, nameMethods, nameTemplates, RESOURCES } from "../runtime/client/names.js";
import type { ClientOptions } from "../runtime/client/types.js";
import { filterTest } from "../runtime/config/filter.js";
import { applyOverlay, checkOverlay } from "../runtime/config/overlay.js";
import { mapConcurrently } from "../runtime/core/concurrently.js";
import { ConfigError } from "../runtime/core/errors.js";
import { defined } from "../runtime/core/json.js";
import { Secrets } from "../runtime/core/secrets.js";
import { oneLine } from "../runtime/core/text.js";
import { parseSource } from "../runtime/protocols/discovery/source.js";
import { standalone } from "../runtime/schema/walk.js";
import { findSettings, type PeerSettings, type Project, withOverlay } from "./project.js";
import { maskEchoes, secretsSent, withoutEchoes } from "./secrets/echoes.js";
import { type MaskedSecret, maskSource } from "./secrets/mask.js";
import { type Choices, type Snapshot, toSnapshot } from "./snapshot.js";
import { type Additions, findTargets, sameSource, snapshotTarget, type Target, withAdditions } from "./sources.js";

/** How a peer is read. */
export interface ReadOptions extends Additions {
  /** The longest wait for the peer, in milliseconds. */
  timeout?: number | undefined;
  /** The options of the connection that reading may open. */
  client?: ClientOptions | undefined;
  /** @internal Is told of the secrets in each source that is read. */
  secrets?: Secrets | undefined;
}

/** A snapshot that was just made. */
export interface Fresh {
  snapshot: Snapshot;
  /** The literal secrets that variables have replaced. */
  secrets: MaskedSecret[];
  warnings: string[];
}

/** The name of a config file's peer, as the name of its files. */
export function configuredName({ peer }: Target): string | undefined {
  return peer && moduleName(peer.name);
}

/** The source to connect with, its secrets noted so that no message shows them. */
function liveSource({ source, peer }: Target, options: ReadOptions): Source {
  const { deployment, credentials } = source;
  const live = withAdditions(peer ? defined({ ...peer.source(), deployment, credentials }) : source, options);
  for (const { value } of secretsSent(live, "")) options.secrets?.add(value);
  return live;
}

async function open(target: Target, options: ReadOptions): Promise<Peer> {
  const { secrets = new Secrets() } = options;
  const source = liveSource(target, { ...options, secrets });
  const { openPeer } = await import("../runtime/protocols/discovery/discover.js");
  const client = { ...target.peer?.options, ...options.client };
  // What a config file calls an MCP server is not asked for a card first.
  const protocol = target.peer?.protocol;
  return openPeer(source, { client, secrets, protocol, timeout: options.timeout ?? target.peer?.connectTimeout });
}

/** Asks a peer for its contract, and leaves nothing open. */
export async function readTarget(target: Target, options: ReadOptions): Promise<Omit<Peer, "connection">> {
  const { connection, ...peer } = await open(target, options);
  const contract =
    connection && peer.contract.mcp?.features?.includes("resources")
      ? await (await import("./resources.js")).withResources(peer, connection)
      : peer.contract;
  await connection?.close();
  return { ...peer, contract };
}

// Each stdio server is a process of its own.
const AT_ONCE = 8;

/** The results of `read` for each of `peers`, in order. Only a few are read at a time. */
export function readEach<Item, Result>(peers: Item[], read: (peer: Item) => Promise<Result>): Promise<Result[]> {
  return mapConcurrently(peers, AT_ONCE, read);
}

/** Throws where keys could not be kept: a config's entry outranks the snapshot, so later runs would not use them. */
export function checkKeysCanBeKept({ peer }: Target, { cardKeys }: Additions): void {
  if (!peer || cardKeys === undefined) return;
  throw new ConfigError("usage", `${peer.name} is in a config file. Give "cardKeys" in its entry there.`);
}

/** Keeps the operations that pass the filter, under the method names that an earlier snapshot gave them. */
function select(whole: Contract, { filter, overlay = {} }: PeerSettings, earlier: Snapshot | undefined): Contract {
  const pinned = new Map(earlier?.own.operations.map(({ name, method }) => [name, method]));
  // A new operation must not take a method that the overlay has given away. These keys match no operation.
  for (const [name, { method }] of Object.entries(earlier?.overlay ? overlay : {})) {
    if (method !== undefined && pinned.has(name)) pinned.set(`\0${name}`, method);
  }
  const keeps = filterTest(filter);
  const kept = (list: "prompts" | "resourceTemplates", test: (name: string) => boolean) => {
    const methods = earlier?.own[list]?.map(({ name, method }): [string, string] => [name, method]);
    const found = nameTemplates(whole[list] ?? [], methods).filter(({ name }) => test(name));
    return found.length > 0 ? found : undefined;
  };
  const contract = {
    ...whole,
    prompts: kept("prompts", keeps),
    resourceTemplates: kept("resourceTemplates", () => keeps(RESOURCES)),
    resources: keeps(RESOURCES) ? whole.resources : undefined,
  };
  const named = pinned.size > 0 ? nameMethods(contract.operations, pinned) : contract.operations;
  const operations = named.filter(({ name }) => keeps(name));
  if (!contract.$defs || operations.length === named.length) return { ...contract, operations };
  // The shared definitions that only the others used go with them.
  const schemas = [
    ...operations.flatMap(({ input, output, http }) => [input, output, ...bindingSchemas(http)]),
    ...Object.values(overlay).flatMap(({ input, output, item }) => [input, output, item]),
    ...Object.values(contract.http?.webhooks ?? {}),
  ];
  const { $defs } = standalone({ allOf: schemas }, contract.$defs) as Pick<Contract, "$defs">;
  return { ...contract, operations, $defs };
}

/** Makes the snapshot of a contract that was read from `target`, with no secret in it. */
export function snapshotOf(
  read: Omit<Peer, "connection">,
  { source, configs }: Target,
  name: string,
  choices: Choices & Pick<Contract, "slim">,
  earlier: Snapshot | undefined,
): Fresh {
  const settings = findSettings(configs, name, { only: choices.only, overlay: earlier?.overlay, own: earlier?.own });
  const { source: sent = {}, ...contract } = read.contract;
  const masked = maskSource(source, name);
  // What an `envFile` gave the server must come from the client's own environment.
  for (const [variable, value] of Object.entries(sent.env ?? {})) {
    if (Object.hasOwn(source.env ?? {}, variable)) continue;
    masked.source.env = { ...masked.source.env, [variable]: `\${${variable}}` };
    masked.secrets.push({ variable, value, place: "the envFile" });
  }
  const own = select(withoutEchoes({ ...contract, name }, sent), settings, earlier);
  checkOverlay(own, settings.overlay ?? {}, earlier?.overlay ?? {}, settings.filter);
  const snapshot = toSnapshot(
    { ...own, source: masked.source, int64: settings.int64, slim: choices.slim },
    { ...choices, overlay: settings.overlay, learnt: earlier?.learnt },
  );
  if (choices.paths && read.document) snapshot.document = maskEchoes(read.document, sent, name);
  return { snapshot, secrets: masked.secrets, warnings: read.warnings };
}

/** How a generated peer is read again. */
export interface RefreshOptions extends ReadOptions {
  /** Another deployment to read in its place. */
  url?: string | undefined;
  /** The new snapshot will be written. */
  writes?: boolean | undefined;
}

/** Reads a snapshot's peer again. Method names stay as they were. Of `options`, only the card's keys are recorded. */
export async function refresh(project: Project, snapshot: Snapshot, options: RefreshOptions): Promise<Fresh> {
  const target = await snapshotTarget(project, snapshot);
  if (options.writes) checkKeysCanBeKept(target, options);
  let asked = target;
  if (options.url !== undefined) {
    const { headers, allowOrigins, cardKeys } = target.peer?.source() ?? target.source;
    const source = { ...parseSource(options.url), headers, allowOrigins, cardKeys };
    asked = { ...target, source, peer: target.peer && { ...target.peer, source: () => source } };
  }
  const read = await readTarget(asked, options);
  const source = withAdditions(target.source, { cardKeys: options.cardKeys });
  return snapshotOf(read, { ...target, source }, snapshot.own.name, { ...snapshot, slim: snapshot.own.slim }, snapshot);
}

/**
 * The one peer that `what` names, ready to be listed, called or mocked. A generated peer is taken from its snapshot,
 * with no network. Close the `connection`, where there is one.
 */
export async function openSource(
  project: Project,
  what: string | readonly string[],
  options: ReadOptions = {},
): Promise<Peer> {
  const [target, ...more] = (await findTargets(project, what, options.secrets)) as [Target, ...Target[]];
  if (more.length > 0) {
    const names = oneLine([target, ...more].map(({ peer }) => peer?.name).join(", "));
    throw new ConfigError("usage", `${what} lists several peers. Give it as --config, and name one of: ${names}.`);
  }
  if (target.snapshot) {
    const { contract } = await withOverlay(project, target.snapshot);
    const moved = target.peer && contract.a2a && !sameSource(target.source, contract.source);
    // The snapshot knows the address of the deployment that it was read from, and of no other.
    if (!moved && !options.cardKeys)
      return { contract: { ...contract, source: liveSource(target, options) }, warnings: [] };
  }
  const peer = await open(target, options);
  const name = target.snapshot?.own.name ?? configuredName(target) ?? peer.contract.name;
  try {
    const settings = findSettings(target.configs, name, target.snapshot);
    const own = select({ ...peer.contract, name }, settings, target.snapshot);
    return { ...peer, contract: applyLearnt(applyOverlay(own, settings.overlay), target.snapshot?.learnt) };
  } catch (error) {
    await peer.connection?.close();
    throw error;
  }
}
