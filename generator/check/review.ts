import { join } from "node:path";
import type { Contract, Operation } from "../../runtime/client/contract.js";
import { type ErrorCode, ToolnexusError } from "../../runtime/core/errors.js";
import { messageOf, oneLine } from "../../runtime/core/text.js";
import { checkUsable } from "../../runtime/protocols/discovery/usable.js";
import { clientNames } from "../../templates/names.js";
import type { CallSite, ChangedClient } from "../compiler/calls.js";
import { type DetailedChange, isBreaking } from "../diff/change.js";
import { currentText } from "../files.js";
import { type Fresh, type RefreshOptions, readEach, refresh } from "../peers.js";
import { printClient } from "../print.js";
import type { Project } from "../project.js";
import type { Snapshot } from "../snapshot.js";
import { warn } from "../terminal/output.js";

/** A change, and for a breaking one the user's calls that it affects. */
export interface ReviewedChange extends DetailedChange {
  calls?: CallSite[];
}

/** One peer, held against its snapshot. It has `fresh` or `error`, or neither where it was not asked. */
export interface Review {
  snapshot: Snapshot;
  fresh?: Fresh;
  error?: { code: ErrorCode; message: string };
  changes: ReviewedChange[];
}

/**
 * The two contracts to compare: the peer's own schemas, under the client's method names. Where the peer had no schema,
 * an overlay's stands in, on both sides until the peer has one.
 */
function sides({ own, contract }: Snapshot, fresh: Snapshot): [before: Contract, after: Contract] {
  const earlier = new Map(own.operations.map((operation, i) => [operation.name, i]));
  const seen = (operation: Operation, method: string): Operation => {
    const i = earlier.get(operation.name) ?? -1;
    const [old, used] = [own.operations[i], contract.operations[i]];
    const schemaOf = (side: "input" | "output") =>
      operation[side] ?? (old?.[side] === undefined ? used?.[side] : undefined);
    return { ...operation, method: used?.method ?? method, input: schemaOf("input"), output: schemaOf("output") };
  };
  // Learnt types stand in as an overlay's do, and have definitions of their own.
  const { $defs: earlierDefs } = contract;
  // The operations that an overlay added go when the card begins to list skills.
  const added = ({ operations }: Contract) =>
    own.operations.length > 0 ? [] : operations.filter((each) => each.unlisted);
  const side = ({ own, contract }: Pick<Snapshot, "own" | "contract">) => ({
    ...own,
    $defs: { ...earlierDefs, ...own.$defs },
    operations: own.operations
      .map((operation, i) => seen(operation, (contract.operations[i] as Operation).method))
      .concat(added(contract)),
  });
  return [side({ own, contract }), side(fresh)];
}

/** Whether the client finds the peer's address when it runs, and not in its snapshot. */
function findsAddress({ source, http }: Contract): boolean {
  return (
    source?.deployment !== undefined || (source?.url?.includes("${") === true && (!http || http.basePath !== undefined))
  );
}

async function changesOf(snapshot: Snapshot, fresh: Snapshot, url: string | undefined): Promise<DetailedChange[]> {
  if (JSON.stringify(snapshot.own) === JSON.stringify(fresh.own)) return [];
  const { detailedChanges } = await import("../diff/contracts.js");
  const [before, after] = sides(snapshot, fresh);
  return detailedChanges(before, after, { otherDeployment: url !== undefined || findsAddress(before) });
}

async function reviewPeer(project: Project, snapshot: Snapshot, options: RefreshOptions): Promise<Review> {
  let fresh: Fresh;
  try {
    fresh = await refresh(project, snapshot, options);
    if (options.writes) checkUsable({ ...fresh, contract: fresh.snapshot.own });
  } catch (error) {
    if (error instanceof ToolnexusError && error.code === "usage") throw error;
    const code = error instanceof ToolnexusError ? error.code : "source";
    return { snapshot, changes: [], error: { code, message: oneLine(messageOf(error), 2000) } };
  }
  return { snapshot, fresh, changes: await changesOf(snapshot, fresh.snapshot, options.url) };
}

/** Reads peers side by side, and compares each with its snapshot. One that cannot be read does not stop the others. */
export function reviewPeers(project: Project, snapshots: Snapshot[], options: RefreshOptions): Promise<Review[]> {
  return readEach(snapshots, (snapshot) => reviewPeer(project, snapshot, options));
}

/**
 * Adds to each breaking change the calls that it affects. The compiler loads only if there is such a change. With
 * `used`, it adds the places that may be such calls too, and marks the changes that have neither.
 */
export async function addCalls({ out }: Project, reviews: Review[], { used = false } = {}): Promise<void> {
  const broken = reviews
    .map(({ snapshot, changes }) => ({
      snapshot,
      changes: changes.filter((change) => isBreaking(change) && change.method),
    }))
    .filter(({ changes }) => changes.length > 0);
  if (broken.length === 0) return;
  const clients = broken.map(async ({ snapshot: { contract }, changes }) => {
    const path = join(out, `${contract.name}.ts`);
    const text = currentText(path) ?? (await printClient(contract));
    return { module: { path, text }, type: clientNames(contract.name).client, changes };
  });
  const { findCalls } = await import("../compiler/calls.js");
  // The verdict does not depend on the user's code, and must not be lost to a file that the compiler trips over.
  const search = async (changed: ChangedClient[]) => [
    await findCalls(changed, out),
    ...(used ? [await (await import("../compiler/doubts.js")).findDoubts(changed, out)] : []),
  ];
  const sites = await search(await Promise.all(clients)).catch((error) => {
    warn(`Your calls could not be searched: ${oneLine(messageOf(error))}`);
  });
  if (!sites) return;
  for (const change of broken.flatMap(({ changes }) => changes)) {
    change.calls = sites.flatMap((found) => found.get(change) ?? []);
    if (used && change.calls.length === 0) change.unused = true;
  }
}
