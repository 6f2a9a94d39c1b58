import { join, resolve } from "node:path";
import { LEARNT_SUFFIX } from "../runtime/config/learnt.js";
import { ConfigError } from "../runtime/core/errors.js";
import { type ImportExtension, INDEX_FILE, indexModule } from "../templates/index-module.js";
import { currentText, type FileChange, isGenerated, replaceFiles } from "./files.js";
import { importStyle } from "./import-extension.js";
import { setMergeRule } from "./learn/merge-rule.js";
import { isCurrent, printFiles } from "./print.js";
import { type Project, withOverlay } from "./project.js";
import { PATHS_SUFFIX, SNAPSHOT_SUFFIX, type Snapshot, snapshotNames } from "./snapshot.js";

const SHOWN = 20;

interface WriteOptions {
  verify?: boolean | undefined;
  files?: Map<string, string>;
  importExtension?: ImportExtension | undefined;
}

/** What prints the index of `out` from the names of its peers. */
async function indexPrinter(out: string, chosen?: ImportExtension): Promise<(peers: string[]) => string> {
  const style = await importStyle(out, currentText(join(out, INDEX_FILE)), chosen);
  return (peers) => indexModule([...new Set(peers)], style);
}

async function verifyFiles(out: string, files: Map<string, string>): Promise<void> {
  const { verify } = await import("./compiler/verify.js");
  const errors = await verify([...files].map(([name, text]) => ({ path: resolve(out, name), text })));
  if (errors.length === 0) return;
  const lines = ["The generated code does not compile, so nothing was changed:", ...errors.slice(0, SHOWN)];
  throw new ConfigError("invalid-schema", lines.join("\n  "));
}

/**
 * Prints the `changed` peers and the index, and writes them all or none. `verify` type-checks them first, and `files`
 * are written with them.
 */
export async function writeSnapshots(
  { out, snapshots }: Project,
  changed: Snapshot[],
  { verify = false, files: others, importExtension }: WriteOptions = {},
): Promise<FileChange[]> {
  const files = new Map([...(others ?? []), ...(await printFiles(changed))]);
  if (verify) await verifyFiles(out, files);
  const printIndex = await indexPrinter(out, importExtension);
  files.set(INDEX_FILE, printIndex([...snapshots, ...changed].map(({ own }) => own.name)));
  const changes = replaceFiles(new Map(Array.from(files, ([name, text]) => [join(out, name), text])));
  // Another run may have added a peer to the folder meanwhile. The last one to get here sees them all.
  for (let index = files.get(INDEX_FILE); ; ) {
    const complete = printIndex(snapshotNames(out));
    if (complete === index) return changes;
    index = complete;
    replaceFiles(new Map([[join(out, INDEX_FILE), index]]));
  }
}

/** Deletes the files of some peers, and the index with the last of them. A module that the user has taken over stays. */
export async function removeSnapshots({ out, snapshots }: Project, removed: Snapshot[]): Promise<FileChange[]> {
  const printIndex = await indexPrinter(out);
  const paths = removed.flatMap(({ own }) =>
    [".ts", PATHS_SUFFIX, SNAPSHOT_SUFFIX, LEARNT_SUFFIX].map((suffix) => join(out, own.name + suffix)),
  );
  const ours = paths.filter((path) => isGenerated(path, currentText(path) ?? ""));
  const left = snapshots.flatMap((snapshot) => (removed.includes(snapshot) ? [] : snapshot.own.name));
  const files = new Map<string, string | undefined>(ours.map((path) => [path, undefined]));
  const changes = replaceFiles(files.set(join(out, INDEX_FILE), left.length > 0 ? printIndex(left) : undefined));
  if (!snapshots.some(({ own, learnt }) => learnt?.size && left.includes(own.name))) setMergeRule(out, false);
  return changes;
}

/** The modules of `snapshots`, and the index, that printing again would change. Line ends do not count. */
export async function staleFiles(project: Project, snapshots: Snapshot[] = project.snapshots): Promise<string[]> {
  const stale: string[] = [];
  for (const snapshot of snapshots) {
    const { contract } = await withOverlay(project, snapshot);
    const path = join(project.out, `${contract.name}.ts`);
    if (!(await isCurrent(contract, currentText(path) ?? ""))) stale.push(path);
  }
  const index = join(project.out, INDEX_FILE);
  const printIndex = await indexPrinter(project.out);
  if (currentText(index) !== printIndex(project.snapshots.map(({ own }) => own.name))) stale.push(index);
  return stale;
}
