import type { Contract, Source } from "../runtime/client/contract.js";
import { isPeerName, otherNames, peerName } from "../runtime/client/names.js";
import { checkNames, matcher, selectNames } from "../runtime/config/filter.js";
import { pascalCase } from "../runtime/core/casing.js";
import { ConfigError, ToolnexusError } from "../runtime/core/errors.js";
import { checkOptions, type OptionTable, suggestion } from "../runtime/core/options.js";
import { Secrets } from "../runtime/core/secrets.js";
import { messageOf, oneLine } from "../runtime/core/text.js";
import { sourceLabel } from "../runtime/protocols/discovery/source.js";
import { checkUsable } from "../runtime/protocols/discovery/usable.js";
import { IMPORT_EXTENSIONS, type ImportExtension } from "../templates/index-module.js";
import type { FileChange } from "./files.js";
import { writeSnapshots } from "./output.js";
import {
  checkKeysCanBeKept,
  configuredName,
  type Fresh,
  type ReadOptions,
  readEach,
  readTarget,
  snapshotOf,
} from "./peers.js";
import { findSettings, openProject, type Project, type ProjectOptions, sameName, withOverlay } from "./project.js";
import { maskSource } from "./secrets/mask.js";
import type { Snapshot } from "./snapshot.js";
import { findTargets, sameSource, type Target, withAdditions } from "./sources.js";

/** The options of `generate`: the flags of the command. */
export interface GenerateOptions extends ProjectOptions, Omit<ReadOptions, "client" | "secrets"> {
  /** URLs, files and names of peers; a list is the command of a stdio server. With none, the snapshots are printed again. */
  sources?: readonly (string | readonly string[])[] | undefined;
  /** The peer's name, in place of its own. Of a config file with several peers, it picks one. */
  name?: string | undefined;
  /** Keeps only the operations whose wire names fit one of these, where `*` stands for any text. */
  only?: readonly string[] | undefined;
  /** Also writes `<name>.paths.ts` for an HTTP API, in this run and later ones: what openapi-typescript prints. */
  paths?: boolean | undefined;
  /** Makes an HTTP API's client small, for a browser: it has no prose, and checks only the upper levels of large replies. */
  slim?: boolean | undefined;
  /** Type-checks the output before it is written. */
  verify?: boolean | undefined;
  /** How `index.ts` names the modules, in this run and later ones. Default: what the project's tsconfig can resolve. */
  importExtension?: ImportExtension | undefined;
}

/** What `generate` did. */
export interface Generated {
  /** The folder that was written to. */
  out: string;
  contracts: Contract[];
  files: FileChange[];
  /** The variables that stand in for literal secrets, and where each secret stood. Clients need them set. */
  variables: { name: string; place: string }[];
  warnings: string[];
}

const OPTIONS: OptionTable<GenerateOptions> = {
  sources: "list",
  out: "string",
  config: "string",
  name: "string",
  only: "list",
  paths: "boolean",
  slim: "boolean",
  verify: "boolean",
  importExtension: "string",
  headers: "headers",
  allowOrigins: "list",
  cardKeys: "string",
  timeout: "positive",
};

function checkName(name: string): void {
  if (isPeerName(name)) return;
  const rule = "letters, digits, - and _, and is not reserved as `index` is";
  throw new ConfigError(
    "usage",
    `"${oneLine(name, 80)}" cannot name a peer. A name has ${rule}. Try "${peerName(name)}".`,
  );
}

async function chooseTargets(
  project: Project,
  { sources = [], name, secrets }: GenerateOptions & ReadOptions,
): Promise<Target[]> {
  const targets = (await Promise.all(sources.map((source) => findTargets(project, source, secrets)))).flat();
  if (name === undefined || targets.length === 1) return targets;
  const listed = targets.flatMap(({ peer }) => peer?.name ?? []);
  const picked = targets.filter(({ peer }) => peer && sameName(peer.name, name));
  if (sources.length === 1 && picked.length === 1) return picked;
  const hint =
    sources.length > 1
      ? " Generate them one at a time."
      : suggestion(name, listed) || ` Pick one of: ${oneLine(listed.join(", "))}.`;
  throw new ConfigError("usage", `--name is for one peer, and there are ${targets.length}.${hint}`);
}

/** Reads all peers, and reports every one that fails. */
async function readAll(targets: Target[], options: ReadOptions) {
  const results = await readEach(targets, (target) =>
    readTarget(target, options).catch((error: unknown) => ({ error })),
  );
  const failures = results.flatMap((result, i) => {
    if (!("error" in result)) return [];
    const { peer, source } = targets[i] as Target;
    const label = peer?.name ?? sourceLabel(maskSource(source, "").source);
    const message = messageOf(result.error);
    return { ...result, line: message.includes(label) ? message : `${oneLine(label)}: ${message}` };
  });
  const [first] = failures;
  if (!first) return results.flatMap((result) => ("error" in result ? [] : result));
  const lines = failures.map(({ line }) => line);
  if (targets.length > 1)
    lines.push("Nothing was written. Mend or leave out what failed; --name picks one peer of a config file.");
  const code = first.error instanceof ToolnexusError ? first.error.code : "source";
  throw new ToolnexusError(code, lines.join("\n"), { cause: first.error });
}

function isFrom({ own }: Snapshot, source: Source): boolean {
  return sameSource(maskSource(source, own.name).source, own.source);
}

/** The snapshot that a peer replaces. Throws if its name, or one that differs only in spelling, is another source's. */
function predecessor(held: Snapshot[], target: Target, name: string): Snapshot | undefined {
  const holder = held.find(({ own }) => pascalCase(own.name).toLowerCase() === pascalCase(name).toLowerCase());
  if (!holder) return undefined;
  const listing = target.configs.find(({ peers }) => peers.some((peer) => peer === target.peer));
  // toolnexus.json outranks any snapshot; another config file only those that came from it.
  const configured = listing && [undefined, holder.config].includes(listing.recorded);
  const same = configured || target.snapshot === holder || isFrom(holder, target.source);
  if (same && holder.own.name === name) return holder;
  const { name: owner, source = {} } = holder.own;
  const label = oneLine([source.command ?? sourceLabel(source), ...(source.args ?? [])].join(" "));
  throw new ConfigError(
    "conflict",
    `The name "${owner}" is already held by ${label}. ` +
      `Choose another with --name, or run \`toolnexus-gen remove ${owner}\` first.`,
  );
}

/** The name of a peer's files, and whether the user chose it. */
function nameOf(target: Target, { name: own, operations }: Contract, option: string | undefined, held: Snapshot[]) {
  const { peer, snapshot, source } = target;
  const given = option !== undefined && !(peer && sameName(peer.name, option)) ? option : undefined;
  if (given !== undefined) checkName(given);
  else if (snapshot) return { name: snapshot.own.name, named: snapshot.named };
  const chosen = given ?? configuredName(target);
  if (chosen !== undefined) return { name: chosen, named: peer !== undefined || chosen !== own || undefined };
  // A peer that has renamed itself keeps its files. One with no operation in common has only taken over the address.
  const wireNames = new Set(operations.map(({ name }) => name));
  const earlier = held.filter((each) => !each.named && isFrom(each, source)).map((each) => each.own);
  const same =
    earlier.find(({ name }) => name === own) ??
    earlier.find((each) => each.operations.some(({ name }) => wireNames.has(name)));
  return { name: same?.name ?? own, named: undefined };
}

async function fromSources(
  project: Project,
  options: GenerateOptions & ReadOptions,
  warnings: string[],
): Promise<Fresh[]> {
  const targets = await chooseTargets(project, options);
  for (const target of targets) checkKeysCanBeKept(target, options);
  const reads = await readAll(targets, options);
  reads.forEach(checkUsable);
  if ((options.paths || options.slim) && !reads.some(({ document }) => document)) {
    const flag = options.paths ? "--paths" : "--slim";
    throw new ConfigError("usage", `${flag} is for OpenAPI documents, and no source is one.`);
  }
  const wireNames = reads.map(({ contract }) => [
    ...contract.operations.map(({ name }) => name),
    ...otherNames(contract),
  ]);
  checkNames(options.only ?? [], wireNames.flat(), "--only");
  const made = new Map<string, Fresh>();
  reads.forEach((read, i) => {
    const found = targets[i] as Target;
    const names = wireNames[i] as string[];
    if (options.only && !names.some(matcher(options.only))) {
      warnings.push(`${configuredName(found) ?? read.contract.name} is left out: none of its operations fits --only.`);
      return;
    }
    const target = { ...found, source: withAdditions(found.source, options) };
    const held = [...Array.from(made.values(), ({ snapshot }) => snapshot), ...project.snapshots];
    const { name, named } = nameOf(target, read.contract, options.name, held);
    const only = options.only ?? target.snapshot?.only;
    if (!only) selectNames(names, findSettings(target.configs, name).filter, name);
    const config = target.configs.findLast(({ recorded }) => recorded !== undefined)?.recorded;
    const earlier = predecessor(held, target, name);
    const paths = (read.document && (options.paths ?? earlier?.paths)) || undefined;
    const slim = (read.document && (options.slim ?? target.snapshot?.own.slim)) || undefined;
    made.set(name, snapshotOf(read, target, name, { named, only, config, paths, slim }, earlier));
  });
  return [...made.values()];
}

async function fromSnapshots(project: Project, options: GenerateOptions): Promise<Fresh[]> {
  if (
    options.name ??
    options.only ??
    options.paths ??
    options.slim ??
    options.headers ??
    options.allowOrigins ??
    options.cardKeys
  ) {
    throw new ConfigError(
      "usage",
      "--name, --only, --paths, --slim, --header, --allow-origin and --card-keys need a source.",
    );
  }
  if (project.snapshots.length === 0) {
    const source = project.config?.peers.length ? project.config.path : "<url or file>";
    throw new ConfigError(
      "usage",
      `${project.out} holds no snapshots to print. Give a source: toolnexus-gen ${source}`,
    );
  }
  const snapshots = await Promise.all(project.snapshots.map((each) => withOverlay(project, each)));
  return snapshots.map((snapshot) => ({ snapshot, secrets: [], warnings: [] }));
}

/** A warning for each entry of `generate.peers` that names no peer. It may be one that is yet to be generated. */
function straySettings({ config, snapshots, out }: Project, added: Snapshot[]): string[] {
  const known = [...[...snapshots, ...added].map(({ own }) => own), ...(config?.peers ?? [])].map(({ name }) => name);
  return Object.keys(config?.generate?.peers ?? {})
    .filter((key) => !known.some((name) => sameName(key, name)))
    .map((key) => `"${oneLine(key)}" in generate.peers names no peer in ${out}.${suggestion(key, known)}`);
}

/** The variables that the client of a fresh snapshot needs. */
export function variablesOf({ snapshot, secrets }: Fresh): Generated["variables"] {
  return secrets.map(({ variable, place }) => ({ name: variable, place: `${place} of ${snapshot.own.name}` }));
}

/**
 * Reads peers and writes their clients, as the command does. If anything fails, nothing is written.
 *
 * @example
 * await generate({ sources: ["https://desk.example"], out: "src/generated" });
 */
export async function generate(options: GenerateOptions = {}): Promise<Generated> {
  checkOptions(options, OPTIONS, "generate()");
  const secrets = new Secrets();
  try {
    return await generateClients({ ...options, secrets });
  } catch (error) {
    throw secrets.redactError(error);
  }
}

/** `generate`, for options that have been checked. */
export async function generateClients(options: GenerateOptions & ReadOptions): Promise<Generated> {
  if (!IMPORT_EXTENSIONS.includes(options.importExtension ?? "js"))
    throw new ConfigError("usage", "--import-extension takes js, ts or none.");
  const project = await openProject(options);
  const skipped: string[] = [];
  const fresh = await (options.sources?.length
    ? fromSources(project, options, skipped)
    : fromSnapshots(project, options));
  const snapshots = fresh.map(({ snapshot }) => snapshot);
  const files = await writeSnapshots(project, snapshots, options);
  const warnings = fresh.flatMap(({ snapshot, warnings }) => warnings.map((line) => `${snapshot.own.name}: ${line}`));
  return {
    out: project.out,
    contracts: snapshots.map(({ contract }) => contract),
    files,
    variables: fresh.flatMap(variablesOf),
    warnings: [...skipped, ...warnings, ...straySettings(project, snapshots)],
  };
}
