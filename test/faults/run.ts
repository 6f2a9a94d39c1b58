// Three nodes work through tasks while they are killed and frozen and Redis is killed. After `npm run build`:
//   npx tsx test/faults/run.ts [tasks] [seed]
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { startRedis } from "../support/redis.js";
import { readJournal, startModel, startNode } from "./cluster.js";

const SKILLS = ["loop", "loop", "once", "safe", "ask"];
const FAULTS = ["kill", "freeze", "redis"];
/** Longer than a node may be silent, so that its tasks are taken from it. */
const FREEZE_MS = 13_000;
const PATIENCE_MS = 90_000;

function seeded(seed) {
  let state = seed;
  return (below) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

async function inLanes(count, work) {
  let next = 0;
  const lane = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: 24 }, lane));
}

function judge(tasks, journal, shown) {
  const problems = [];
  const byKey = new Map();
  for (const entry of journal) {
    const key = entry.kind === "end" ? entry.id : `${entry.kind} ${entry.job}`;
    byKey.set(key, [...(byKey.get(key) ?? []), entry]);
  }
  for (const { id, job, skill, state, text } of tasks) {
    const ends = byKey.get(id) ?? [];
    const interrupted = skill === "once" && state === "failed" && text.includes("outcome is unknown");
    if (state !== "completed" && !interrupted) problems.push(`${job} is ${state}: ${text}`);
    if (ends.length > 1 || ends.some((end) => end.state !== state)) problems.push(`${job} has two end states`);
    if (skill === "loop" && !shown.has(`${job} 2`)) problems.push(`${job} skipped a step`);
  }
  for (const [key, runs] of byKey)
    if (/^(first|charge|once) /.test(key) && runs.length > 1) problems.push(`${key} ran twice`);
  for (const [call, results] of shown) if (results.size > 1) problems.push(`${call} had two results`);
  const known = new Set(tasks.map(({ id }) => id));
  for (const { kind, id } of journal)
    if (kind === "end" && !known.has(id)) problems.push(`${id} is a second task of one message`);
  const seen = [...shown.values()].flatMap((results) => [...results]);
  return {
    problems,
    completed: tasks.filter(({ state }) => state === "completed").length,
    failedAsInterrupted: tasks.filter(({ state }) => state === "failed").length,
    toolOutcomesUnknown: seen.filter((result) => result.includes("outcome is unknown")).length,
    idempotentRepeats: [...byKey].filter(([key, runs]) => /^(look|safe) /.test(key) && runs.length > 1).length,
    endsNotReported: tasks.filter(({ id }) => !byKey.has(id)).length,
  };
}

/** Sends `count` tasks, with a fault after every `every` of them, and says what went wrong. */
export async function faultRun(count, every, seed) {
  const random = seeded(seed);
  const dir = mkdtempSync(join(tmpdir(), "toolnexus-faults-"));
  const journal = join(dir, "journal");
  const [redis, model] = await Promise.all([startRedis("--appendfsync", "always"), startModel()]);
  const nodes = await Promise.all(
    ["a", "b", "c"].map((name) => startNode({ name, store: redis.url, model: model.url, journal })),
  );
  const ailing = new Map();
  const faults = { kill: 0, freeze: 0, redis: 0 };
  let turn = 0;

  // A node does not start while Redis is away, and is started again as a supervisor would.
  const restart = (node) => node.start().catch(() => restart(node));
  const inflict = {
    kill: (node) => node.kill().then(() => restart(node)),
    freeze: (node) => sleep(node.signal("SIGSTOP") && FREEZE_MS).then(() => node.signal("SIGCONT")),
    redis: () =>
      redis
        .kill()
        .then(() => sleep(random(2000)))
        .then(redis.start),
  };
  async function strike(kind) {
    // One node is always left to take requests.
    while (kind === "redis" ? ailing.has(redis) : nodes.filter((node) => ailing.has(node)).length === 2) {
      await Promise.race(ailing.values());
    }
    const well = nodes.filter((node) => !ailing.has(node));
    const victim = kind === "redis" ? redis : well[random(well.length)];
    faults[kind]++;
    ailing.set(
      victim,
      inflict[kind](victim).finally(() => ailing.delete(victim)),
    );
  }

  /** As a caller behind a load balancer does: tries again, on any node, until it has an answer. */
  async function anywhere(ask) {
    for (;;) {
      const well = nodes.filter((node) => !ailing.has(node));
      try {
        return await ask(well[turn++ % well.length]);
      } catch (error) {
        if (error.status === 200) throw error;
        await sleep(50);
      }
    }
  }

  try {
    const tasks = Array.from({ length: count }, (_, i) => ({ job: `job${i}`, skill: SKILLS[random(SKILLS.length)] }));
    await inLanes(count, async (i) => {
      const task = tasks[i];
      const nth = i / every;
      if (i > 0 && Number.isInteger(nth)) await strike(FAULTS[nth <= FAULTS.length ? nth - 1 : random(FAULTS.length)]);
      const text = task.skill === "loop" ? `${task.job} first look charge` : task.job;
      // Neighbours share a conversation, so that a turn that is lost would hold up the next.
      task.id = await anywhere((node) => node.submit(task.skill, text, { contextId: `c${Math.floor(i / 3)}` }));
      // Senders keep pace with the work, so that faults strike tasks at every stage.
      if (i % 4 === 0) await sleep(100);
    });
    let deadline = Date.now() + PATIENCE_MS;
    await inLanes(count, async (i) => {
      const task = tasks[i];
      while (Date.now() < deadline || !task.state) {
        const lost = (error) => ({ state: "lost", text: error.message });
        Object.assign(task, await anywhere((node) => node.get(task.id)).catch(lost));
        if (task.state === "input_required")
          await anywhere((node) => node.submit("ask", `${task.job} answer`, { taskId: task.id }));
        else if (task.state === "submitted" || task.state === "working") await sleep(100);
        else {
          deadline = Date.now() + PATIENCE_MS;
          return;
        }
      }
    });
    // Frozen nodes wake, and get their chance to do harm.
    await Promise.all(ailing.values());
    await sleep(1000);
    await inLanes(count, async (i) => {
      const { state, text } = await anywhere((node) => node.get(tasks[i].id));
      if (state !== tasks[i].state || text !== tasks[i].text) tasks[i].state = `${tasks[i].state}, then ${state}`;
    });
    return { tasks: count, faults, ...judge(tasks, readJournal(journal), model.shown) };
  } finally {
    await Promise.allSettled(ailing.values());
    await Promise.all([...nodes.map((node) => node.kill()), redis.stop(), model.stop()]);
    rmSync(dir, { recursive: true, force: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [count = 10_000, seed = 1] = process.argv.slice(2).map(Number);
  const report = await faultRun(count, 400, seed);
  console.log(report);
  process.exitCode = report.problems.length > 0 ? 1 : 0;
}
