// Drives clients, the loop and a server with calls that succeed, fail, time out and are aborted, and prints one line of
// JSON per round with what the process then holds. It never calls process.exit(), so a leak keeps it running.
// After a build: node --expose-gc test/soak/run.js [rounds] [calls of each kind per round]
import { subscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, createClient, createToolkit, defineSkill, defineTool, MemoryTaskStore } from "toolnexus-gen";

const [rounds = 20, calls = 100] = process.argv.slice(2).map(Number);
const hanging = new Set();
const unnamed = new Set();
const arrivals = new Map();
const started = [];
subscribe("child_process", ({ process }) => started.push(process));

/** Does as `task` says. One that hangs is in `hanging` until it is canceled. */
async function work({ task }, { signal, ask, resumed }) {
  if (task === "fail") throw new Error("No.");
  if (task === "ask" && !resumed) return ask("Sure?");
  if (task.startsWith("hang") && !signal.aborted) {
    hanging.add(task);
    await Promise.all([once(signal, "abort"), arrivals.get(task)?.()]);
    hanging.delete(task);
  }
  return "done";
}

// The model passes its prompt to the tool, and then repeats the result.
const provider = createServer(async (request, response) => {
  const last = (await json(request).catch(() => undefined))?.messages.at(-1);
  if (!last || last.content.startsWith("Error")) return response.writeHead(400).end("{}");
  const call = { id: "c", function: { name: "work", arguments: JSON.stringify({ task: last.content }) } };
  const message = last.role === "tool" ? { content: last.content } : { tool_calls: [call] };
  response.setHeader("content-type", "application/json").end(JSON.stringify({ choices: [{ message }] }));
});
await once(provider.listen(0, "127.0.0.1"), "listening");
const model = createClient({ baseUrl: `http://127.0.0.1:${provider.address().port}`, model: "m" });

const inputSchema = { type: "object", properties: { task: { type: "string" } }, required: ["task"] };
const toolkit = await createToolkit({
  extraTools: [defineTool({ name: "work", description: "Works.", inputSchema, run: work })],
  skills: [
    defineSkill({ name: "code", description: "Works.", run: work }),
    defineSkill({ name: "loop", description: "Works.", instructions: "Work." }),
  ],
});
// Once this and the 10,000 conversations beside it are full, any growth is a leak.
const store = new MemoryTaskStore({ maxTasks: 50 });
const server = await toolkit.serve("127.0.0.1:0", { a2a: { store }, mcp: {}, client: model, onTask() {} });

const waitFor = () => "yes";
const agent = await connect(server.url, { waitFor });
const tools = await connect(`${server.url}/mcp`, { waitFor });
const stdio = { command: process.execPath, args: [join(import.meta.dirname, "../support/mcp-stdio.js"), "v1"] };

async function throughLoop(task, options) {
  const result = await model.run(task, { toolkit, waitFor, ...options });
  if (result.status !== "done") throw Object.assign(new Error(), { code: result.limit });
  return result;
}

const throughSkill = (skill) => (task, options) =>
  agent.$call(skill, task, options).catch((error) => {
    // A client listens only briefly for the id of a task that it has given up on, and a busy machine can miss that.
    if (!error.taskId && error.outcome === "unknown") unnamed.add(task);
    throw error;
  });
const uncanceled = () => [...hanging].filter((task) => !unnamed.has(task)).length;

const callers = {
  skill: throughSkill("code"),
  servedLoop: throughSkill("loop"),
  tool: (task, options) => tools.$call("work", { task }, options),
  loop: throughLoop,
};

// One signal outlives every call, as an application's shutdown signal does.
const { signal: lasting } = new AbortController();
let serial = 0;
const kinds = {
  done: (call) => call("go", { signal: lasting }),
  asked: (call) => call("ask", { signal: lasting }),
  failed: (call) => call("fail", { signal: lasting }),
  timeout: (call) => call(`hang ${serial++}`, { timeout: 30, signal: lasting }),
  aborted(call) {
    const [task, stop] = [`hang ${serial++}`, new AbortController()];
    arrivals.set(task, () => stop.abort());
    return call(task, { signal: stop.signal }).finally(() => arrivals.delete(task));
  },
};

async function churn() {
  const [child, other, session] = await Promise.all([stdio, server.url, `${server.url}/mcp`].map((to) => connect(to)));
  await Promise.all([
    child.$call("add", { a: 1, b: 2 }),
    other.$call("code", "go"),
    session.$call("work", { task: "go" }),
  ]);
  await Promise.all([child, other, session].map((client) => client.$close()));
}

/** How many of the processes that this one has started are still there. */
const children = () => started.filter(({ exitCode, signalCode }) => exitCode === null && signalCode === null).length;

async function report(facts) {
  for (let waited = 0; (uncanceled() > 0 || children() > 0) && waited < 100; waited++) await sleep(100);
  globalThis.gc();
  const { heapUsed, rss } = process.memoryUsage();
  const resources = {};
  for (const kind of process.getActiveResourcesInfo()) resources[kind] = (resources[kind] ?? 0) + 1;
  console.log(
    JSON.stringify({
      ...facts,
      hanging: uncanceled(),
      missed: hanging.size - uncanceled(),
      started: started.length,
      children: children(),
      heapUsed,
      rss,
      resources,
    }),
  );
}

for (let round = 1; round <= rounds; round++) {
  const outcomes = {};
  const lanes = Object.entries(callers).flatMap(([caller, call]) =>
    Object.entries(kinds).map(async ([kind, attempt]) => {
      for (let i = 0; i < calls; i++) {
        const outcome = await attempt(call).then(
          ({ text }) => text,
          ({ code }) => code,
        );
        outcomes[`${caller} ${kind}: ${outcome}`] = true;
      }
    }),
  );
  await Promise.all([...lanes, churn()]);
  await report({ round, outcomes: Object.keys(outcomes).sort() });
}

await Promise.all([agent.$close(), tools.$close()]);
await server.stop();
await toolkit.close();
provider.close();
provider.closeAllConnections();
await sleep(100);
await report({ round: "closed" });
