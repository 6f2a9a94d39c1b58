// What the operator's lists take on each store, with 100,000 tasks of 1,000 callers and two skills.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { bearerAuth, createToolkit, defineSkill, MemoryTaskStore, type StoreOption } from "toolnexus-gen";
import { Pool } from "undici";
import { hasRedis, startRedis } from "../../test/support/redis.ts";
import { median, quick, type Row, repeat, scratch } from "../harness.ts";

const SIZE = quick ? 2000 : 100_000;
const PATHS = {
  "a page of all callers' tasks": "tasks",
  "a page by caller, skill and state": "tasks?caller=7&skill=odd&state=completed",
  "the live summary": "summary",
};

async function measure(title: string, store: StoreOption): Promise<Row[]> {
  const skills = ["even", "odd"].map((name) => defineSkill({ name, description: "Says so.", run: () => "done" }));
  const toolkit = await createToolkit({ skills });
  const server = await toolkit.serve("127.0.0.1:0", {
    a2a: { name: "operated", store, maxQueued: 1e6 },
    auth: ({ headers }) => headers["x-caller"] as string | undefined,
    operator: { auth: bearerAuth({ staff: "secret" }) },
  });
  const pool = new Pool(server.url);
  await repeat(SIZE, 64, async (i) => {
    const metadata = { skillId: i % 2 ? "odd" : "even" };
    const message = { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text: "go" }], metadata };
    const headers = { "content-type": "application/json", "x-caller": `${i % 1000}` };
    const body = JSON.stringify({ message, configuration: { returnImmediately: true } });
    await (await pool.request({ path: "/message:send", method: "POST", headers, body })).body.dump();
  });
  while ((await server.tasks.list({ state: ["submitted", "working"] })).total > 0) await sleep(200);
  assert.equal((await server.tasks.list()).total, SIZE);

  const rows: Row[] = [];
  for (const [what, path] of Object.entries(PATHS)) {
    const times: number[] = [];
    for (let i = 0; i < 9; i++) {
      const started = performance.now();
      const headers = { authorization: "Bearer secret" };
      const { statusCode, body } = await pool.request({ path: `/operator/api/${path}`, method: "GET", headers });
      await body.json();
      assert.equal(statusCode, 200);
      times.push(performance.now() - started);
    }
    const work = `Operator, ${title} of ${SIZE.toLocaleString("en")} tasks, ${what}`;
    rows.push({ work, unit: "ms", ours: median(times), goal: { under: 200 } });
  }
  await Promise.all([pool.destroy(), server.stop()]);
  await toolkit.close();
  return rows;
}

export async function operatorLists(): Promise<Row[]> {
  const rows = await measure("memory store", new MemoryTaskStore({ maxTasks: SIZE }));
  rows.push(...(await measure("file store", `file:${scratch()}`)));
  if (!hasRedis("the operator's lists on Redis")) return rows;
  const redis = await startRedis();
  return [...rows, ...(await measure("Redis", redis.url).finally(redis.stop))];
}
