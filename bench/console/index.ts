// What the console takes in Chromium, from a click to the drawn screen, with 100,000 tasks in the memory store.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { bearerAuth, createToolkit, defineSkill, MemoryTaskStore } from "toolnexus-gen";
import { launchChromium, signIn } from "../../test/support/chromium.ts";
import { median, quick, type Row } from "../harness.ts";

const SIZE = quick ? 2000 : 100_000;

/** Each step follows a link, and ends when the selector matches. */
const STEPS = {
  "the list of tasks": ["#/tasks", "tbody tr"],
  "one task": ["#/tasks/task-500", ".timeline li"],
  "a list by caller and state": ["#/tasks?caller=caller-7&state=completed", "tbody tr"],
  "the inbox": ["#/inbox", ".empty"],
};

/** Runs in the page. */
const timed = (link: string, selector: string) => `new Promise((done) => {
  const started = performance.now();
  location.hash = ${JSON.stringify(link)};
  const look = () => document.querySelector("${selector}") ? done(performance.now() - started) : requestAnimationFrame(look);
  requestAnimationFrame(look);
})`;

export default async (): Promise<Row[]> => {
  const store = new MemoryTaskStore({ maxTasks: SIZE + 1 });
  await using toolkit = await createToolkit({
    skills: [defineSkill({ name: "echo", description: "Repeats.", run: () => "done" })],
  });
  await using server = await toolkit.serve("127.0.0.1:0", {
    a2a: { name: "operated", store },
    operator: { auth: bearerAuth({ staff: "secret" }) },
  });
  const message = { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text: "Where is order A-17?" }] };
  const sent = await fetch(`${server.url}/message:send`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ message }),
  });
  const task = await store.get((await sent.json()).task.id);
  assert(task);
  for (let i = 1; i < SIZE; i++) {
    const history = task.history.map((one) => ({ ...one, messageId: `message-${i}` }));
    await store.save({ ...task, id: `task-${i}`, caller: { id: `caller-${i % 1000}` }, history });
  }

  await using browser = await launchChromium();
  const page = await browser.newPage();
  await page.goto(`${server.url}/operator/#/tasks`);
  await signIn(page, "secret");
  await page.getByText(`${SIZE.toLocaleString("en")} tasks`).waitFor();
  await page.evaluate(timed("#/inbox", ".empty"));

  const steps = Object.entries(STEPS).map(([what, [link = "", selector = ""]]) => ({
    what,
    script: timed(link, selector),
    times: [] as number[],
  }));
  for (let round = 0; round < 9; round++)
    for (const { script, times } of steps) times.push(await page.evaluate<number>(script));
  return steps.map(({ what, times }) => ({
    work: `Console over ${SIZE.toLocaleString("en")} tasks, showing ${what}`,
    unit: "ms",
    ours: median(times),
    goal: { under: 200 },
  }));
};
