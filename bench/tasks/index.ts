// Durable tasks: how throughput grows with nodes, what we cost over bare BullMQ, and a file store that is full of tasks.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { FileTaskStore, type StoredTask } from "toolnexus-gen";
import { Pool } from "undici";
import { hasRedis, startRedis } from "../../test/support/redis.ts";
import { interleave, median, quick, type Row, repeat, scratch, startWorker } from "../harness.ts";
import { operatorLists } from "./operator.ts";

const WIDTH = 32;
const SLOTS = 50;
const headers = { "content-type": "application/json", "a2a-version": "1.0" };

async function startNode(kind: "ours" | "bare", store: string, name: string) {
  const worker = await startWorker(new URL("node.ts", import.meta.url), kind, store, name, `${SLOTS}`);
  const pool = new Pool(await worker.call<string>("url"));
  const rpc = async (method: string, params: unknown) => {
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
    return (await pool.request({ path: "/", method: "POST", headers, body })).body.text();
  };
  return {
    ...worker,
    rpc,
    async submit(ms: number) {
      const message = { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text: `${ms}` }] };
      assert.match(await rpc("SendMessage", { message, configuration: { returnImmediately: true } }), /SUBMITTED/);
    },
    stop: () => pool.destroy().then(worker.stop),
  };
}

type Node = Awaited<ReturnType<typeof startNode>>;

/** Tasks a second that end with the right result, of `count` that `send` sends. The clock starts after `warmUp`. */
async function rate(nodes: Node[], count: number, send: () => Promise<unknown>, warmUp = 0): Promise<number> {
  const done = async () => (await Promise.all(nodes.map((node) => node.call<number>("done")))).reduce((a, b) => a + b);
  const before = await done();
  const timeOf = async (nth: number) => {
    while ((await done()) < before + nth) await sleep(10);
    return performance.now();
  };
  const [, start, end] = await Promise.all([send(), timeOf(warmUp), timeOf(count)]);
  return ((count - warmUp) * 1000) / (end - start);
}

const overHttp = (nodes: Node[], count: number, ms: number, warmUp?: number) =>
  rate(nodes, count, () => repeat(count, WIDTH, (i) => (nodes[i % nodes.length] as Node).submit(ms)), warmUp);

async function scaling(url: string): Promise<Row[]> {
  const nodes: Node[] = [];
  const rows: Row[] = [];
  for (let count = 1; count <= 4; count++) {
    nodes.push(await startNode("ours", url, "scaling"));
    await overHttp(nodes, 200, 0);
    rows.push({
      work: `Redis, one-second tasks on ${count} ${count === 1 ? "node" : "nodes"} of ${SLOTS} slots`,
      unit: "tasks/s",
      ours: await overHttp(nodes, count * SLOTS * (quick ? 2 : 5), 1000, count * SLOTS),
      beside: "every slot always busy",
      theirs: count * SLOTS,
      higher: true,
      goal: { times: 0.9 },
    });
  }
  await Promise.all(nodes.map((node) => node.stop()));
  return rows;
}

async function takeOver(url: string): Promise<Row> {
  const victim = await startNode("ours", url, "takeover");
  await victim.submit(600_000);
  while (!(await victim.rpc("ListTasks", {})).includes("WORKING")) await sleep(10);
  const heir = await startNode("ours", url, "takeover");
  await victim.stop();
  const killed = performance.now();
  // The task is not idempotent, so the node that takes it over ends it.
  while (!(await heir.rpc("ListTasks", {})).includes("outcome is unknown")) await sleep(50);
  const ours = (performance.now() - killed) / 1000;
  await heir.stop();
  return { work: "Redis, from a node's death until another has its task", unit: "s", ours, goal: { under: 15 } };
}

async function emptyTasks(url: string): Promise<Row[]> {
  const count = quick ? 1000 : 4000;
  const pairOf = (kind: "ours" | "bare") => Promise.all([1, 2].map(() => startNode(kind, url, kind)));
  const [ours, bare] = await Promise.all([pairOf("ours"), pairOf("bare")]);
  const rates = await interleave({
    ours: () => overHttp(ours, count, 0),
    behindHttp: () => overHttp(bare, count, 0),
    direct: () => rate(bare, count, () => Promise.all(bare.map((node) => node.call("add", count / 2, WIDTH / 2)))),
  });

  const redis = new Redis(url);
  const use = async () => {
    const info = await redis.info();
    const read = (name: string) => Number(new RegExp(`^${name}:(.*)$`, "m").exec(info)?.[1]);
    return { cpu: read("used_cpu_sys") + read("used_cpu_user"), bytes: read("used_memory") };
  };
  const before = await use();
  await overHttp(ours, 2 * count, 0);
  const after = await use();
  redis.disconnect();
  await Promise.all([...ours, ...bare].map((node) => node.stop()));

  const row = {
    work: "Redis, empty tasks sent to two nodes over HTTP",
    unit: "tasks/s",
    ours: rates.ours,
    higher: true,
  };
  return [
    { ...row, beside: "bare BullMQ behind bare HTTP", theirs: rates.behindHttp, goal: { times: 0.5 } },
    { ...row, beside: "bare BullMQ, with no HTTP", theirs: rates.direct },
    { work: "Redis, its own CPU per empty task", unit: "µs", ours: ((after.cpu - before.cpu) * 1e6) / (2 * count) },
    { work: "Redis, its memory per ended empty task", unit: "bytes", ours: (after.bytes - before.bytes) / (2 * count) },
  ];
}

/** A folder with `count` copies of `task`, each with ids and a time of its own. */
async function folderOf(count: number, task: StoredTask): Promise<string> {
  const dir = scratch();
  const store = new FileTaskStore(dir);
  await store.open();
  await repeat(count, 256, () => {
    const history = task.history.map((message) => ({ ...message, messageId: randomUUID() }));
    const status = { ...task.status, timestamp: new Date().toISOString() };
    return store.save({ ...task, id: randomUUID(), contextId: randomUUID(), status, history });
  });
  await store.close();
  return dir;
}

async function fileStore(): Promise<Row[]> {
  const dir = scratch();
  const writer = await startNode("ours", `file:${dir}`, "file");
  const count = quick ? 500 : 10_000;
  // A round fills dozens of segments, so its time includes their compaction.
  const rates = await interleave({ ours: () => overHttp([writer], count, 0) });
  await writer.stop();
  const row = { work: "File store, empty tasks", unit: "tasks/s", ours: rates.ours, higher: true };
  const rows: Row[] = [{ ...row, goal: { over: 2500 } }];

  const reader = new FileTaskStore(dir);
  const { places } = await reader.list("", { limit: 1 });
  const task = await reader.get(places[0]?.id ?? "");
  assert(task);
  for (const size of quick ? [1000] : [10_000, 100_000]) {
    const node = await startNode("ours", `file:${await folderOf(size, task)}`, "file");
    const lists: number[] = [];
    for (let i = 0; i < 5; i++) {
      const started = performance.now();
      assert.equal(JSON.parse(await node.rpc("ListTasks", {})).result.totalSize, size);
      lists.push(performance.now() - started);
    }
    const work = `File store of ${size.toLocaleString("en")} tasks`;
    rows.push(
      { work: `${work}, start-up`, unit: "ms", ours: await node.call<number>("startMs"), goal: { under: 2000 } },
      { work: `${work}, one page of a list`, unit: "ms", ours: median(lists), goal: { under: 200 } },
    );
    await node.stop();
  }
  return rows;
}

export default async (): Promise<Row[]> => {
  const rows = [...(await fileStore()), ...(await operatorLists())];
  if (!hasRedis("the Redis benchmarks")) return rows;
  const redis = await startRedis();
  try {
    return [...rows, ...(await scaling(redis.url)), await takeOver(redis.url), ...(await emptyTasks(redis.url))];
  } finally {
    await redis.stop();
  }
};
