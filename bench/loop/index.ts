import { join } from "node:path";
import { interleave, quick, type Row, scratch, startWorker } from "../harness.ts";

const PEERS = ["ai", "@openai/agents", "openai"] as const;
const NAMES = ["ours", ...PEERS] as const;
const ROUND_MS = quick ? 50 : 300;

const file = (name: string) => new URL(`./${name}.ts`, import.meta.url);

// The number of tools, whether replies are streamed, the runs that every contender first does to warm up, and the rounds.
const CASES = [
  [20, false, 480, 5],
  [20, true, 120, 5],
  [200, false, 8, 3],
  [200, true, 8, 3],
] as const;

async function tenTurns(url: string): Promise<Row[]> {
  const workers = await Promise.all(NAMES.map((name) => startWorker(file("contender"), name, url)));
  const rows: Row[] = [];
  try {
    for (const [tools, stream, warmUp, rounds] of CASES) {
      await Promise.all(workers.map((worker) => worker.call("setUp", tools)));
      await Promise.all(workers.map((worker) => worker.call("runs", quick ? 8 : warmUp, stream)));
      const contenders = workers.map((worker, i) => [NAMES[i], () => worker.call("round", ROUND_MS, stream)]);
      const ms = await interleave(Object.fromEntries(contenders), quick ? 1 : rounds);
      const fastest = Math.min(...PEERS.map((peer) => ms[peer]));
      const work = `ten-turn run, ${tools} tools, ${stream ? "streamed" : "plain"}, CPU`;
      for (const beside of PEERS) {
        const goal = ms[beside] === fastest && { goal: { times: 5 } };
        rows.push({ work, unit: "ms", ours: ms.ours, beside: `\`${beside}\``, theirs: ms[beside], ...goal });
      }
    }
  } finally {
    await Promise.all(workers.map((worker) => worker.stop()));
  }
  return rows;
}

/** Every request carries the whole conversation, so CPU must grow with it. What is written must not. */
async function longConversation(url: string): Promise<Row[]> {
  const worker = await startWorker(file("conversation"), url, join(scratch(), "conversations"));
  const rows: Row[] = [];
  const asks = quick ? 5 : 50;
  try {
    await worker.call("ask", asks);
    for (const length of [1000, 10_000]) {
      await worker.call("grow", length);
      await worker.call("ask", asks);
      const before = await worker.call<number>("bytes");
      const cpu = await worker.cpuDuring(() => worker.call("ask", asks));
      const work = `one more ask after ${length.toLocaleString("en-US")} turns, file store`;
      rows.push({ work: `${work}, CPU`, unit: "ms", ours: cpu / asks / 1000 });
      rows.push({
        work: `${work}, written`,
        unit: "bytes",
        ours: ((await worker.call<number>("bytes")) - before) / asks,
      });
    }
  } finally {
    await worker.stop();
  }
  return rows;
}

export default async function loop(): Promise<Row[]> {
  const model = await startWorker(file("model"));
  try {
    const url = await model.call<string>("url");
    return [...(await tenTurns(url)), ...(await longConversation(url))];
  } finally {
    await model.stop();
  }
}
