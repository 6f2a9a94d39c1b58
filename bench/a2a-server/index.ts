// What a served task costs the server's process, beside @a2a-js/sdk on Express. This process is the caller.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { connect } from "node:net";
import { Pool } from "undici";
import { interleave, quick, type Row, repeat, startWorker } from "../harness.ts";

const beside = "@a2a-js/sdk on Express";
const floor = "bare `node:http`, which checks and stores nothing";
const WIDTH = 16;
const PIPELINE = 50;
const MB = 1e6;
const headers = { "content-type": "application/json", "a2a-version": "1.0" };

function bodyOf(method: string, parts: unknown[]): string {
  const params = { message: { messageId: randomUUID(), role: "ROLE_USER", parts } };
  return JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
}

interface Reply {
  text(): Promise<string>;
}

async function start(name: "ours" | "sdk" | "bare", ...args: string[]) {
  const worker = await startWorker(new URL(`${name}.ts`, import.meta.url), ...args);
  const url = await worker.call<string>("url");
  const pool = new Pool(url);
  const post = async (method: string, parts: unknown[]): Promise<Reply> =>
    (await pool.request({ path: "/", method: "POST", headers, body: bodyOf(method, parts) })).body;
  const callers = {
    undici: post,
    fetch: (method: string, parts: unknown[]) => fetch(url, { method: "POST", headers, body: bodyOf(method, parts) }),
  };
  const expectEcho = async (body: Reply, said: string) => {
    const reply = await body.text();
    assert(reply.includes(`"echo: ${said}"`) && reply.includes("TASK_STATE_COMPLETED"), reply.slice(0, 500));
  };
  return {
    ...worker,
    post,
    expectEcho,
    tasks: (method: string, count: number, by: keyof typeof callers = "undici") =>
      repeat(count, WIDTH, async (i) => expectEcho(await callers[by](method, [{ text: `task ${i}` }]), `task ${i}`)),
    stop: () => pool.destroy().then(worker.stop),
  };
}

type Served = Awaited<ReturnType<typeof start>>;

type Servers = Record<"ours" | "sdk" | "bare", Served>;

async function withServers(args: string[], work: (servers: Servers) => Promise<Row[]>): Promise<Row[]> {
  const [ours, sdk, bare] = await Promise.all([start("ours", ...args), start("sdk", ...args), start("bare")]);
  return work({ ours, sdk, bare }).finally(() => Promise.all([ours.stop(), sdk.stop(), bare.stop()]));
}

/** One figure of ours, beside the SDK's and beside the floor. */
function compared(work: string, unit: string, figures: Record<keyof Servers, number>, times?: number): Row[] {
  const { ours, sdk, bare } = figures;
  return [
    { work, unit, ours, beside, theirs: sdk, ...(times && { goal: { times } }) },
    { work, unit, ours, beside: floor, theirs: bare },
  ];
}

async function perTask({ ours, sdk, bare }: Servers): Promise<Row[]> {
  const count = quick ? 500 : 2000;
  const heapPerTask = async (server: Served) => {
    await server.tasks("SendMessage", count);
    const before = await server.heap();
    await server.tasks("SendMessage", count);
    return ((await server.heap()) - before) / count;
  };
  const rows: Row[] = [
    {
      work: "A2A server, heap per finished task",
      unit: "bytes",
      ours: await heapPerTask(ours),
      beside,
      theirs: await heapPerTask(sdk),
      goal: { times: 1 },
    },
  ];
  for (const [method, by, how] of [
    ["SendMessage", "undici", "waiting"],
    ["SendStreamingMessage", "undici", "streamed"],
    ["SendMessage", "fetch", "waiting, called by `fetch`"],
    ["SendStreamingMessage", "fetch", "streamed, called by `fetch`"],
  ] as const) {
    // Each compiles for some thousands of tasks on a new path, which a running server has long behind it.
    await Promise.all([ours, sdk, bare].map((server) => server.tasks(method, count * 3, by)));
    const cpu = (server: Served, tasks: number) => async () =>
      (await server.cpuDuring(() => server.tasks(method, tasks, by))) / tasks;
    // About the same time for each, so that a round's start after an idle spell weighs the same on all.
    const figures = await interleave({ ours: cpu(ours, count * 4), sdk: cpu(sdk, count), bare: cpu(bare, count * 4) });
    rows.push(...compared(`A2A server, CPU per task, ${how}`, "µs", figures, 4));
  }
  return rows;
}

async function openStreams({ ours, sdk, bare }: Servers): Promise<Row[]> {
  const count = quick ? 500 : 5000;
  const measure = async (server: Served, readHeap = server.heap) => {
    const before = await readHeap();
    await server.call("hold");
    const streams: Reply[] = [];
    let cpu = await server.cpuDuring(() =>
      repeat(count, 100, async () => streams.push(await server.post("SendStreamingMessage", [{ text: "hold" }]))),
    );
    const heap = (await readHeap()) - before;
    cpu += await server.cpuDuring(() =>
      Promise.all([server.call("release"), ...streams.map((stream) => server.expectEcho(stream, "hold"))]),
    );
    return { cpu: cpu / 1000, heap: heap / MB };
  };
  const [a, b, c] = [await measure(ours), await measure(sdk), await measure(bare)];
  // To read the heap forces a collection, in which an idle server loses much of its optimised code.
  const cpu = (server: Served) => async () => (await measure(server, async () => 0)).cpu;
  const warm = await interleave({ ours: cpu(ours), sdk: cpu(sdk), bare: cpu(bare) });
  const work = `A2A server, ${count.toLocaleString("en")} open streams`;
  return [
    ...compared(`${work} just after its start, CPU`, "ms", { ours: a.cpu, sdk: b.cpu, bare: c.cpu }, 3),
    ...compared(`${work} once warm, CPU`, "ms", warm, 3),
    ...compared(`${work}, heap`, "MB", { ours: a.heap, sdk: b.heap, bare: c.heap }),
  ];
}

async function largeTasks({ ours, sdk, bare }: Servers): Promise<Row[]> {
  const rows: Row[] = [];
  for (const size of quick ? [1] : [1, 10]) {
    const raw = Buffer.alloc(size * MB, "file").toString("base64");
    const cpu = (server: Served) => async () => {
      const send = async () =>
        server.expectEcho(await server.post("SendMessage", [{ text: "file" }, { raw }]), `${size * MB}`);
      // Enough in a round for it to hold its share of garbage collection.
      const count = Math.ceil(20 / size);
      return (await server.cpuDuring(() => repeat(count, 1, send))) / count / 1000;
    };
    const figures = await interleave({ ours: cpu(ours), sdk: cpu(sdk), bare: cpu(bare) });
    rows.push(...compared(`A2A server, CPU for a file part of ${size} MB`, "ms", figures, 2));
  }
  for (const count of quick ? [10_000] : [10_000, 100_000, 1_000_000]) {
    const stream = async () => {
      const body = await ours.post("SendStreamingMessage", [{ text: `chunks ${count}` }]);
      const reply = await body.text();
      assert.equal(reply.split('0123456789"').length - 1, count);
    };
    rows.push({
      work: `A2A server, CPU for an artifact in ${count.toLocaleString("en")} chunks`,
      unit: "ms",
      ours: (await ours.cpuDuring(stream)) / 1000,
    });
  }
  return rows;
}

/** Sends tasks down one connection, many at a time, so that the caller costs next to nothing. */
async function pipeline(url: string, method: string, count: number): Promise<void> {
  const { host, port } = new URL(url);
  const socket = connect(Number(port), "127.0.0.1").setEncoding("latin1");
  const chunks = socket[Symbol.asyncIterator]();
  const head = Object.entries({ host, ...headers }).map(([name, value]) => `${name}: ${value}\r\n`);
  const request = () => {
    const body = bodyOf(method, [{ text: "soak" }]);
    return `POST / HTTP/1.1\r\n${head.join("")}content-length: ${body.length}\r\n\r\n${body}`;
  };
  for (let sent = 0; sent < count; sent += PIPELINE) {
    socket.write(Array.from({ length: PIPELINE }, request).join(""));
    // Each reply has both marks once. What follows the last mark may be the start of another.
    for (let marks = 0, rest = ""; marks < 2 * PIPELINE; ) {
      const { done, value } = await chunks.next();
      assert(!done && !/"error"|_FAILED/.test(value), value);
      const pieces = (rest + value).split(/"echo: soak"|TASK_STATE_COMPLETED/);
      marks += pieces.length - 1;
      rest = pieces.at(-1) as string;
    }
  }
  socket.destroy();
}

/** The store is full well before the first reading, so any growth after it is a leak. */
async function soak(): Promise<Row[]> {
  const server = await start("ours");
  const url = await server.call<string>("url");
  const total = quick ? 50_000 : 1_000_000;
  const readings: number[] = [];
  for (let fifth = 0; fifth < 5; fifth++) {
    const method = fifth % 2 ? "SendStreamingMessage" : "SendMessage";
    await Promise.all([1, 2].map(() => pipeline(url, method, total / 10)));
    readings.push((await server.heap()) / MB);
  }
  await server.stop();
  const [first, last] = [total / 5, total].map((count) => `after ${count.toLocaleString("en")} tasks`);
  return [
    {
      work: `A2A server, heap ${last}`,
      unit: "MB",
      ours: readings[4] as number,
      beside: `itself ${first}`,
      theirs: readings[0] as number,
      ...(!quick && { goal: { plus: 10 } }),
    },
  ];
}

export default async (): Promise<Row[]> => [
  ...(await withServers([], perTask)),
  ...(await withServers([], openStreams)),
  ...(await withServers(["large"], largeTasks)),
  ...(await soak()),
];
