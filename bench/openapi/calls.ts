// The cost of one call: to an HTTP API beside openapi-fetch, which checks nothing, and to a mock of it.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import createClient from "openapi-fetch";
import { connect } from "toolnexus-gen";
import { mock } from "toolnexus-gen/testing";
import { interleave, quick, type Row, repeat, scratch, startWorker } from "../harness.js";
import { items, LIBRARY, type ListName } from "./library.js";

const CALLS = quick ? 100 : 2000;

const LISTS: [words: string, list: ListName, operation: string, limit: number, goal: number][] = [
  ["a list of 1", "books", "listBooks", 1, 2],
  ["a list of 100", "books", "listBooks", 100, 1.2],
  ["a list of 1,000", "books", "listBooks", 1000, 1],
  ["1,000 records of long ids in quotes", "loans", "listLoans", 1000, 1],
  ["1,000 texts that are not ASCII", "reviews", "listReviews", 1000, 1],
  ["1,000 members of a union", "events", "listEvents", 1000, 1],
  ["1,000 rows of fractions", "vectors", "listVectors", 1000, 1],
];

function library(url?: string) {
  const file = join(scratch(), "library.json");
  writeFileSync(file, JSON.stringify(LIBRARY));
  return connect(file, url ? { url, onMismatch: "throw" } : {});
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
  for (const [words, list, operation, limit, times] of LISTS) {
    const params = { path: { shelf: "a" }, query: { limit } };
    const round = (calls: number) => {
      const count = Math.ceil(calls / Math.sqrt(limit));
      return {
        ours: () => cpuPerCall(count, limit, () => ours.$call(operation, { shelf: "a", limit })),
        theirs: () => cpuPerCall(count, limit, () => theirs.GET(`/shelves/{shelf}/${list}`, { params })),
      };
    };
    // Both compile for some thousands of calls, which a running service has long behind it.
    await interleave(round(CALLS * 3), 0);
    const figures = await interleave(round(CALLS));
    const work = `HTTP API client, CPU per call, ${words}`;
    rows.push({ work, unit: "µs", beside: "openapi-fetch, which checks no reply", ...figures, goal: { times } });
  }
  await server.stop();
  return rows;
}

export async function mocks(): Promise<Row[]> {
  const { $contract } = await library();
  const rows: Row[] = [];
  for (const length of [1, 100, 1000]) {
    const data = items("books", length);
    const client = mock($contract, { listBooks: () => data });
    const call = () => client.$call("listBooks", { shelf: "a" });
    const { ours } = await interleave({ ours: () => cpuPerCall(Math.ceil(CALLS / Math.sqrt(length)), length, call) });
    rows.push({ work: `mock in process, CPU per call, a list of ${length}`, unit: "µs", ours });
  }
  return rows;
}
