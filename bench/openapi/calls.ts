// The cost of one call: to an HTTP API beside openapi-fetch, which checks nothing, and to a mock of it.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import createClient from "openapi-fetch";
import { connect } from "toolnexus-gen";
import { mock } from "toolnexus-gen/testing";
import { interleave, quick, type Row, repeat, scratch, startWorker } from "../harness.js";
import { books, LIBRARY } from "./library.js";

const CALLS = quick ? 100 : 1000;

function library(url?: string) {
  const file = join(scratch(), "library.json");
  writeFileSync(file, JSON.stringify(LIBRARY));
  return connect(file, url ? { url } : {});
}

/** The microseconds of this process's CPU that one call takes. Each must give a list of `length`. */
async function cpuPerCall(count: number, length: number, call: () => Promise<{ data?: unknown }>): Promise<number> {
  const before = process.cpuUsage();
  await repeat(count, 8, async () => assert.equal(((await call()).data as unknown[]).length, length));
  const { user, system } = process.cpuUsage(before);
  return (user + system) / count;
}

export async function calls(): Promise<Row[]> {
  const server = await startWorker(new URL("server.ts", import.meta.url));
  const url = await server.call<string>("url");
  const ours = await library(url);
  const theirs = createClient<Record<string, never>>({ baseUrl: url }) as unknown as {
    GET(path: string, init: object): Promise<{ data?: unknown }>;
  };
  const rows: Row[] = [];
  for (const limit of [1, 100, 1000]) {
    const count = Math.ceil(CALLS / Math.sqrt(limit));
    const params = { path: { shelf: "a" }, query: { limit } };
    const figures = await interleave({
      ours: () => cpuPerCall(count, limit, () => ours.$call("listBooks", { shelf: "a", limit })),
      theirs: () => cpuPerCall(count, limit, () => theirs.GET("/shelves/{shelf}/books", { params })),
    });
    const work = `HTTP API client, CPU per call, a list of ${limit}`;
    rows.push({ work, unit: "µs", beside: "openapi-fetch, which checks no reply", ...figures });
  }
  await server.stop();
  return rows;
}

export async function mocks(): Promise<Row[]> {
  const { $contract } = await library();
  const rows: Row[] = [];
  for (const length of [1, 100, 1000]) {
    const data = books(length);
    const client = mock($contract, { listBooks: () => data });
    const call = () => client.$call("listBooks", { shelf: "a" });
    const { ours } = await interleave({ ours: () => cpuPerCall(Math.ceil(CALLS / Math.sqrt(length)), length, call) });
    rows.push({ work: `mock in process, CPU per call, a list of ${length}`, unit: "µs", ours });
  }
  return rows;
}
