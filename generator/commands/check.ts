import { join } from "node:path";
import { reviewLines } from "../check/report.js";
import { addCalls, type Review, reviewPeers } from "../check/review.js";
import { annotations, type Stale, showJson, statusOf } from "../check/verdict.js";
import { staleFiles } from "../output.js";
import { openProject, type Project, portablePath, selectSnapshots } from "../project.js";
import { SNAPSHOT_SUFFIX } from "../snapshot.js";
import { sameSource } from "../sources.js";
import { usageError, warn } from "../terminal/output.js";
import { Spinner } from "../terminal/spinner.js";
import { count, type Line, show } from "../terminal/style.js";
import { defineCommand } from "./command.js";
import { PROJECT_OPTIONS, readOptions, refuseEmpty, SOURCE_OPTIONS } from "./options.js";

const fs = process.getBuiltinModule("node:fs");

/** The files that printing again would change, and the snapshots of peers that the config has since moved. */
async function findStale(project: Project, reviews: Review[]): Promise<Stale[]> {
  const paths = await staleFiles(
    project,
    reviews.map(({ snapshot }) => snapshot),
  );
  const stale = paths.map((path) => {
    const fault = fs.existsSync(path) ? "is not what its snapshot prints" : "is missing";
    return { file: portablePath(path), message: `${fault}. Run \`toolnexus-gen\` to print it again.` };
  });
  for (const {
    snapshot: { own },
    fresh,
  } of reviews) {
    if (!fresh || sameSource(own.source, fresh.snapshot.own.source)) continue;
    const file = portablePath(join(project.out, own.name + SNAPSHOT_SUFFIX));
    stale.push({ file, message: `has another source than the config. Run \`toolnexus-gen update ${own.name}\`.` });
  }
  return stale;
}

/** The last lines of the report: what failed, and the next step. */
function conclusion(reviews: Review[], stale: Stale[]): Line[] {
  const having = (status: string) =>
    reviews.filter((review) => statusOf(review) === status).map(({ snapshot }) => snapshot.own.name);
  const [breaking, unreachable, safe] = [having("breaking"), having("unreachable"), having("safe")];
  const lines = stale.map(({ file, message }): Line => ["red", `stale: ${file} ${message}`]);
  if (breaking.length > 0)
    lines.push(`To take the changes, run \`toolnexus-gen update ${breaking.join(" ")}\` and mend your calls.`);
  else if (safe.length > 0)
    lines.push(`Nothing breaks. To take the changes, run \`toolnexus-gen update ${safe.join(" ")}\`.`);
  const faults = [
    breaking.length > 0 && `breaking changes in ${breaking.join(", ")}`,
    unreachable.length > 0 && `could not read ${unreachable.join(", ")}`,
    stale.length > 0 && count(stale.length, "stale file"),
  ].filter(Boolean);
  if (faults.length > 0) lines.push(["red", `Failed: ${faults.join("; ")}.`]);
  else if (having("offline").length > 0)
    lines.push(["green", `The output of ${count(reviews.length, "peer")} is up to date.`]);
  return lines;
}

export const command = defineCommand({
  usage: ["check [name]... [--url URL] [--offline] [--used] [--json]"],
  description:
    "Compares each peer with its snapshot, and names your calls that a breaking change affects. It writes nothing.\n" +
    "Exits 1 on a breaking change, on stale output, and on a peer that cannot be read.",
  options: {
    url: { type: "string", value: "URL", help: "Compare one peer's snapshot with another deployment" },
    offline: { type: "boolean", help: "Ask no peer: only check that the output matches the snapshots" },
    used: { type: "boolean", help: "Fail only on the breaking changes that this project's calls meet" },
    json: { type: "boolean", help: "Print the result as JSON" },
    ...SOURCE_OPTIONS,
    ...PROJECT_OPTIONS,
  },
  async run({ values, positionals }) {
    const { url, offline, used, json } = values;
    refuseEmpty(values, ["url"]);
    if (url !== undefined && offline) throw usageError("Give --url or --offline, not both.");
    const options = { ...readOptions(values), url };
    const project = await openProject(values);
    const snapshots = selectSnapshots(project, positionals);
    if (snapshots.length > 1 && (url ?? options.headers) !== undefined) {
      throw usageError(`--url and --header are for one peer. Name it: toolnexus-gen check ${snapshots[0]?.own.name} …`);
    }
    const reviews = offline
      ? snapshots.map((snapshot): Review => ({ snapshot, changes: [] }))
      : await new Spinner(`Reading ${count(snapshots.length, "peer")}`).during(
          reviewPeers(project, snapshots, options),
        );
    const stale = await findStale(project, reviews);
    await new Spinner("Looking for your calls").during(addCalls(project, reviews, { used }));

    const ok = stale.length === 0 && !reviews.some((review) => /breaking|unreachable/.test(statusOf(review)));
    if (json) showJson({ ok, stale }, reviews);
    else {
      for (const { snapshot, fresh } of reviews)
        for (const line of fresh?.warnings ?? []) warn(`${snapshot.own.name}: ${line}`);
      show([...(offline ? [] : reviews.flatMap(reviewLines)), ...conclusion(reviews, stale)]);
    }
    if (process.env.GITHUB_ACTIONS === "true" && !ok) {
      // The runner reads both streams, and JSON must have stdout to itself.
      (json ? process.stderr : process.stdout).write(`${annotations(project.out, reviews, stale).join("\n")}\n`);
    }
    return ok ? 0 : 1;
  },
});
