// A served task's script races its calls, and its process is killed at seeded points until the task ends.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fc from "fast-check";
import { mockModel } from "toolnexus-gen/testing";
import { expect, it, onTestFinished } from "vitest";
import { fakeServer } from "../../../support/http.js";
import { project } from "../../../support/project.js";
import { script } from "./support.js";

const LANES = 4;
const STEPS = 16;

// Each call's arguments depend on the order in which others ended, on the clock and on chance.
const RACE = `const seen: string[] = [];
  await Promise.all(Array.from({ length: ${LANES} }, async (_, lane) => {
    for (let step = 0; step < ${STEPS}; step++) {
      const input = { key: lane + "." + step, after: seen.length, at: Date.now(), luck: Math.random() };
      const reply = await (step % 2 ? tools.read(input) : tools.write(input)).then(({ text }) => text, (e) => e.outcome);
      seen.push(JSON.stringify({ ...input, reply }));
    }
  }));
  await tools.publish({ count: seen.length });
  return seen.map((entry) => JSON.parse(entry));`;

const AGENT = `import { createClient, createToolkit, defineTool } from "toolnexus-gen";
  const [model, world] = process.argv.slice(2);
  const tool = (name, idempotent) => defineTool({ name, description: name, inputSchema: { type: "object" }, idempotent,
    run: async (args) => (await fetch(world + "/" + name, { method: "POST", body: JSON.stringify(args) })).text() });
  const extraTools = [tool("write"), tool("read", true), tool("publish")];
  const toolkit = await createToolkit({ extraTools, approve: ["publish"], code: { typeCheck: false } });
  const client = createClient({ baseUrl: model, model: "m", toolMode: "code" });
  const server = await toolkit.serve("127.0.0.1:0", { client, a2a: { name: "racer", store: "file:./tasks" } });
  console.log(server.url);
  process.stdin.on("data", async () => {
    const [asked] = await server.pending();
    if (asked) await server.resume(asked.taskId, true);
  });`;

const rpc = async (url, method, params) => {
  const headers = { "content-type": "application/json", "a2a-version": "1.0" };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
  return (await (await fetch(url, { method: "POST", headers, body })).json()).result;
};

it.each([1, 2, 3])("no finished call repeats, wherever the process is killed (seed %i)", async (seed) => {
  const draws = fc.sample(fc.noBias(fc.nat(11)), { seed, numRuns: 500 });
  const draw = () => draws.pop() ?? 0;
  const calls = [];
  let life = { kills: 0, child: undefined, left: Infinity };
  const world = await fakeServer((request, response) => {
    const input = JSON.parse(request.body);
    const mine = life;
    const reply = `reply ${calls.length}`;
    calls.push({ tool: request.path.slice(1), input, reply, life: mine.kills });
    if (--mine.left === 0) setTimeout(() => mine.child.kill("SIGKILL"), draw());
    setTimeout(() => response.end(reply), draw());
  });
  await using model = await mockModel(({ results }) => results[0] ?? script(RACE));
  const cwd = project({ "agent.js": AGENT });
  async function start(kills, left) {
    const child = spawn(process.execPath, ["agent.js", model.url, world.url], {
      cwd,
      stdio: ["pipe", "pipe", "inherit"],
    });
    onTestFinished(() => void child.kill("SIGKILL"));
    life = { kills, child, left };
    const exited = once(child, "exit");
    const [url = ""] = await Promise.race([once(child.stdout, "data"), exited.then(() => [])]);
    return { child, exited, url: String(url).trim() };
  }

  let agent = await start(0, Infinity);
  const message = { messageId: "1", role: "ROLE_USER", parts: [{ text: "Race." }] };
  life.left = 5 + (draw() % 3);
  const { task } = await rpc(agent.url, "SendMessage", { message, configuration: { returnImmediately: true } });
  for (let kills = 1; kills <= 3; kills++) {
    await agent.exited;
    agent = await start(kills, kills < 3 ? 1 + (draw() % 4) : Infinity);
  }
  // The approval too outlasts a process.
  const status = async () => (await rpc(agent.url, "GetTask", { id: task.id })).status;
  await expect.poll(async () => JSON.stringify(await status())).toContain("Waiting for approval");
  agent.child.kill("SIGKILL");
  await agent.exited;
  agent = await start(4, Infinity);
  agent.child.stdin.write("approve\n");
  await expect.poll(async () => (await status()).state).toBe("TASK_STATE_COMPLETED");

  const seen = JSON.parse(model.requests.at(-1).results[0]);
  expect(seen).toHaveLength(LANES * STEPS);
  expect(calls.filter(({ tool }) => tool === "publish")).toHaveLength(1);
  for (const { reply, ...input } of seen) {
    const made = calls.filter((call) => call.input.key === input.key);
    for (const call of made) expect(call.input).toEqual(input);
    if (made[0]?.tool !== "read") expect(made.length).toBeLessThanOrEqual(1);
    if (reply !== "unknown") expect(reply).toBe(made.at(-1).reply);
    // A read may repeat only where it had not finished, and a later call's `after` shows that it had.
    const place = seen.findIndex(({ key }) => key === input.key);
    const firstToKnow = calls.findIndex((call) => call.input.after > place);
    if (firstToKnow >= 0) for (const call of made) expect(call.life).toBeLessThanOrEqual(calls[firstToKnow].life);
  }
  expect(new Set(calls.map((call) => call.life)).size).toBe(5);
});
