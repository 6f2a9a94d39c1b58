import { interleave, quick, type Row, startWorker } from "../harness.ts";

const CALLS = quick ? 200 : 2000;
// Both clients compile for some thousands of calls, which a running service has long behind it.
const WARM_UP = CALLS * 3;

async function caller(...how: unknown[]) {
  const worker = await startWorker(new URL("caller.ts", import.meta.url));
  await worker.call("open", ...how);
  return worker;
}

async function cpuRow(work: string, url: string, way: string, beside: string, other = "sdk"): Promise<Row> {
  const workers = { ours: await caller("ours", url), theirs: await caller(other, url) };
  for (const worker of Object.values(workers)) await worker.call("run", way, WARM_UP, 16);
  const cost = (worker: typeof workers.ours) => async () =>
    (await worker.cpuDuring(() => worker.call("run", way, CALLS, 16))) / CALLS;
  const figures = await interleave({ ours: cost(workers.ours), theirs: cost(workers.theirs) });
  for (const worker of Object.values(workers)) await worker.stop();
  return { work, unit: "µs", beside, ...figures, ...(other === "sdk" && { goal: { times: 4 } }) };
}

async function pollRow(url: string): Promise<Row> {
  const workers = { ours: await caller("ours", url), theirs: await caller("ours", url, 1000) };
  const wait = (worker: typeof workers.ours) => async () => {
    const started = performance.now();
    await worker.call("run", "call", 1, 1);
    return performance.now() - started;
  };
  const figures = await interleave({ ours: wait(workers.ours), theirs: wait(workers.theirs) });
  for (const worker of Object.values(workers)) await worker.stop();
  return {
    work: "a 50 ms task on a peer that can only be polled",
    unit: "ms",
    beside: "polling each second",
    ...figures,
    goal: { times: 10 },
  };
}

export default async function (): Promise<Row[]> {
  const agents = await startWorker(new URL("agents.ts", import.meta.url));
  try {
    const [plain, streams] = [await agents.call<string>("instant", false), await agents.call<string>("instant", true)];
    const streaming = await agents.call<string>("sdk", true);
    const [send, stream] = ["`@a2a-js/sdk` `sendMessage`", "`@a2a-js/sdk` `sendMessageStream`"];
    return [
      await cpuRow("CPU per call, instant agent", plain, "call", send),
      await cpuRow("CPU per streamed call, instant agent", streams, "stream", stream),
      await cpuRow("CPU per call, instant agent that streams", streams, "call", send),
      await cpuRow("CPU per call, the SDK's server, which streams", streaming, "call", send),
      await cpuRow("the same", streaming, "call", "bare undici, which only parses the events", "bare"),
      await pollRow(await agents.call("pollOnly", 50)),
    ];
  } finally {
    await agents.stop();
  }
}
