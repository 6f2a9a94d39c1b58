// One node: ours, or bare BullMQ behind the least HTTP that can take a task.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Queue, Worker } from "bullmq";
import { Redis } from "ioredis";
import { createToolkit } from "toolnexus-gen";
import { expose, repeat } from "../harness.ts";

const [kind, store = "", name = "", slots] = process.argv.slice(2);
const concurrency = Number(slots);
const work = (text: string) => (text === "0" ? "done" : sleep(Number(text), "done"));
let done = 0;

async function ours(): Promise<string> {
  const toolkit = await createToolkit();
  const { url } = await toolkit.serve("127.0.0.1:0", {
    a2a: { name, store, concurrency, maxQueued: 1e6, handler: (task) => work(task.text) },
    onTask: ({ task }) => {
      if (task.artifacts[0]?.parts[0]?.text === "done") done++;
    },
  });
  return url;
}

const connection = () => new Redis(store, { maxRetriesPerRequest: null });
let queue: Queue;

async function bare(): Promise<string> {
  queue = new Queue(name, { connection: connection(), defaultJobOptions: { removeOnComplete: true } });
  const worker = new Worker(name, async (job) => work(job.data.text), { connection: connection(), concurrency });
  worker.on("completed", (_, result) => {
    if (result === "done") done++;
  });
  const server = createServer(async (request, response) => {
    const { params } = (await json(request)) as { params: { message: { parts: unknown[] } } };
    const { id } = await queue.add("task", params.message.parts[0]);
    response.end(JSON.stringify({ result: { task: { id, status: { state: "TASK_STATE_SUBMITTED" } } } }));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

const started = performance.now();
const url = await (kind === "bare" ? bare() : ours());
const startMs = performance.now() - started;

expose({
  url: () => url,
  done: () => done,
  startMs: () => startMs,
  add: (count: number, width: number) => repeat(count, width, () => queue.add("task", { text: "0" })),
});
