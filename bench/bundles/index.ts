// What a generated client adds to a page.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";
import { command, type Row, STRIPE, scratch, timeNode } from "../harness.ts";

const schema = { type: "object", properties: { id: { type: "string" } }, required: ["id"] };
const card = (skill: object) => ({ name: "peer", url: "https://peer.example", skills: [{ id: "find", ...skill }] });
const responses = { 200: { description: "Found", content: { "application/json": { schema } } } };

const PEERS: [work: string, document: object, goal?: Row["goal"], splitting?: boolean][] = [
  ["an A2A client, until it meets a schema", card({}), { under: 25 }, true],
  ["an A2A client, as one file", card({ outputSchema: schema })],
  ["an OpenAPI client", { openapi: "3.1.0", info: { title: "peer" }, paths: { "/": { get: { responses } } } }],
  ["an MCP client, with the SDK", { tools: [{ name: "find", inputSchema: schema }] }],
];

const LOADED_LATER = /\b(schema-checks|tap|locate)-[\w-]+\.js$/;

const ONE_CALL = ["--only", "PostPaymentIntents"];
const STRIPE_FLAGS: [work: string, flags: string[], goal?: Row["goal"]][] = [
  ["one Stripe call, with `--only` and `--slim`", [...ONE_CALL, "--slim"], { under: 60 }],
  ["one Stripe call, with `--only`", ONE_CALL],
  ["one Stripe call, from the whole client", []],
];

/** The gzipped kilobytes that a page loads at its start, where it makes a client of `document`. */
async function bundleSize(document: string, flags: string[], splitting = false): Promise<number> {
  const cwd = scratch();
  writeFileSync(join(cwd, "peer.json"), document);
  await timeNode([command, "peer.json", "--name", "peer", ...flags], { cwd });
  writeFileSync(join(cwd, "page.ts"), 'export { createPeerClient } from "./generated/peer.ts";');
  const entryPoints = [join(cwd, "page.ts")];
  const options = { entryPoints, bundle: true, minify: true, format: "esm", splitting, outdir: cwd } as const;
  const first = buildSync({ ...options, write: false }).outputFiles.filter(({ path }) => !LOADED_LATER.test(path));
  return first.reduce((sum, { contents }) => sum + gzipSync(contents).length, 0) / 1000;
}

export default async function (): Promise<Row[]> {
  const rows: Row[] = [];
  for (const [work, document, goal, splitting] of PEERS) {
    rows.push({ work, unit: "kB", ours: await bundleSize(JSON.stringify(document), [], splitting), goal });
  }
  for (const [work, flags, goal] of STRIPE_FLAGS) {
    rows.push({ work, unit: "kB", ours: await bundleSize(readFileSync(STRIPE, "utf8"), flags), goal });
  }
  return rows;
}
