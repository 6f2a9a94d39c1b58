import { basename, dirname, join } from "node:path";
import type { Contract } from "../runtime/client/contract.js";
import { applyLearnt, type Learnt } from "../runtime/client/learnt.js";
import { isPeerName } from "../runtime/client/names.js";
import { readLearnt } from "../runtime/config/learnt.js";
import { applyOverlay, checkMethods, type Overlay } from "../runtime/config/overlay.js";
import { readTextFile } from "../runtime/core/document.js";
import { ConfigError } from "../runtime/core/errors.js";
import { asObject, asText, isDeeperThan, isObject, type JsonObject, jsonForm, tryJson } from "../runtime/core/json.js";
import { MAX_DEPTH, MiB } from "../runtime/core/limits.js";
import { codeOf, messageOf } from "../runtime/core/text.js";
import { isProtocol } from "../runtime/protocols/registry.js";
import { safeJson } from "../runtime/schema/typescript/text.js";

// Importing `node:fs` as a module would load all of Node's streams.
const fs = process.getBuiltinModule("node:fs");

/** What the user chose when generating a peer, kept for `update`. */
export interface Choices {
  /** The patterns of `--only`. */
  only?: readonly string[] | undefined;
  /** The user gave the name, so it is not the peer's name for itself. */
  named?: boolean | undefined;
  /** The config file that the peer or its overlay came from, where that is not `toolnexus.json`. */
  config?: string | undefined;
  overlay?: Overlay | undefined;
  /** `--paths` was given. */
  paths?: boolean | undefined;
  /** What `learn` found. It has a file of its own. */
  learnt?: Learnt | undefined;
}

/** One generated peer, as `<name>.contract.json` records it. */
export interface Snapshot extends Choices {
  /** What is printed and called: `own` with the overlay and the learnt types applied. */
  contract: Contract;
  /** The contract as the peer gave it. */
  own: Contract;
  /** With `paths`, the document that was just read. It is not stored. */
  document?: JsonObject | undefined;
}

export const SNAPSHOT_SUFFIX = ".contract.json";
export const PATHS_SUFFIX = ".paths.ts";
const FORMAT_VERSION = 1;
const MARK = /"generator":\s*"toolnexus-gen"/;
const MAX_SNAPSHOT_BYTES = 500 * MiB;

/** Whether the generator wrote a snapshot, though it may have been damaged since. */
export function isSnapshotText(text: string): boolean {
  return MARK.test(text);
}

/** Makes the snapshot of a contract. It holds what JSON can, so it prints the same once it has been saved and read. */
export function toSnapshot(
  contract: Contract,
  { named, config, only, paths, overlay, learnt }: Choices = {},
): Snapshot {
  const { name, protocol, title, description, version, source, int64, operations, $defs, ...address } = contract;
  const ordered = { name, protocol, title, description, version, source, ...address, int64, operations, $defs };
  const own = jsonForm(ordered) as Contract;
  const choices = jsonForm({ named, config, only, paths, overlay }) as Choices;
  return { ...choices, learnt, own, contract: applyLearnt(applyOverlay(own, choices.overlay), learnt) };
}

/** The text of `<name>.contract.json`. */
export function snapshotText({ own, named, config, only, paths, overlay }: Snapshot): string {
  const head = { generator: "toolnexus-gen", formatVersion: FORMAT_VERSION, named, config, only, paths, overlay };
  return `${safeJson({ ...head, ...own }, 2)}\n`;
}

function isContract({ name, protocol, operations }: JsonObject): boolean {
  const isOperation = (item: unknown) => isObject(item) && asText(item.name) && asText(item.method);
  const isNamed = typeof name === "string" && isPeerName(name);
  return isNamed && isProtocol(protocol) && Array.isArray(operations) && operations.every(isOperation);
}

function parseSnapshot(text: string, path: string): Snapshot {
  const {
    generator: _,
    formatVersion,
    named,
    config,
    only,
    paths,
    overlay,
    ...rest
  } = asObject(tryJson(text, JSON.parse));
  if (typeof formatVersion === "number" && formatVersion > FORMAT_VERSION) {
    const message = `${path} has format version ${formatVersion}, and this toolnexus-gen reads version ${FORMAT_VERSION}.`;
    throw new ConfigError("source", `${message} Upgrade toolnexus-gen.`);
  }
  if (formatVersion !== FORMAT_VERSION || !isContract(rest) || isDeeperThan(rest, MAX_DEPTH + 8)) {
    const fault = /^<{7} /m.test(text) ? "has a merge conflict" : "is damaged";
    throw new ConfigError("source", `${path} ${fault}. Restore it, or delete it and generate the peer again.`);
  }
  const own = rest as unknown as Contract;
  const choices = { named, config, only, paths, overlay } as Choices;
  checkMethods(own.operations, path);
  const learnt = readLearnt(dirname(path), own.name);
  return { ...choices, learnt, own, contract: applyLearnt(applyOverlay(own, choices.overlay), learnt) };
}

/** Reads one snapshot file. */
export function readSnapshot(path: string): Snapshot {
  return parseSnapshot(readTextFile(path, MAX_SNAPSHOT_BYTES), path);
}

function snapshotTexts(out: string): { name: string; path: string; text: string }[] {
  let files: string[] = [];
  try {
    files = fs.readdirSync(out).filter((file) => file.endsWith(SNAPSHOT_SUFFIX));
  } catch (cause) {
    const code = codeOf(cause);
    const why = code === "ENOTDIR" ? "it is not a folder" : messageOf(cause);
    if (code !== "ENOENT") throw new ConfigError("config", `Cannot use ${out}: ${why}. Choose another with --out.`);
  }
  return files
    .map((file) => basename(file, SNAPSHOT_SUFFIX))
    .sort()
    .map((name) => ({ name, path: join(out, name + SNAPSHOT_SUFFIX) }))
    .map((file) => ({ ...file, text: readTextFile(file.path, MAX_SNAPSHOT_BYTES) }))
    .filter(({ text }) => isSnapshotText(text));
}

/** The names of the peers in a folder. */
export function snapshotNames(out: string): string[] {
  return snapshotTexts(out).flatMap(({ name }) => (isPeerName(name) ? name : []));
}

/** The snapshots in a folder, by name. A file that the generator did not write is passed over. */
export function readSnapshots(out: string): Snapshot[] {
  return snapshotTexts(out).map(({ name, path, text }) => {
    const snapshot = parseSnapshot(text, path);
    if (snapshot.own.name === name) return snapshot;
    const step = "To rename a peer, restore the file, remove the peer and generate it with --name.";
    throw new ConfigError("source", `${path} holds the peer "${snapshot.own.name}". ${step}`);
  });
}
