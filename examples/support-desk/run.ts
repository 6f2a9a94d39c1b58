// A customer asks the desk for help. The desk is killed while a refund waits for approval, and the next process
// finishes the same task. Run: npx tsx examples/support-desk/run.ts
// With --console, you give the approval yourself, in the browser.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { refunds, serveBilling } from "./billing.js";
import { createSupportDeskClient } from "./generated/support-desk.js";
import { serveModel } from "./model.js";
import { serveShipping } from "./shipping.js";

const { env } = process;
for (const name of ["BILLING_TOKEN", "CUSTOMER_TOKEN", "STAFF_TOKEN"]) env[name] = randomUUID();
await using billing = await serveBilling();
await using shipping = await serveShipping();
await using model = await serveModel();
const data = await mkdtemp(join(tmpdir(), "desk-"));
Object.assign(env, { BILLING_URL: billing.url, SHIPPING_URL: shipping.url, MODEL_URL: model.url, DESK_DATA: data });

/** Runs desk.ts as a process of its own, which is killed with no warning at the end of the block. */
async function startDesk() {
  const args = [...process.execArgv, join(import.meta.dirname, "desk.ts")];
  const child = spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] });
  async function kill() {
    if (child.kill("SIGKILL")) await once(child, "exit");
  }
  for await (const url of createInterface(child.stdout)) return { url, [Symbol.asyncDispose]: kill };
  throw new Error("The desk did not start.");
}

/** What a click on Approve does in the console, for all that is in the inbox. */
async function approveAll(api: string) {
  const headers = { Authorization: `Bearer ${env.STAFF_TOKEN}`, "Content-Type": "application/json" };
  const inbox = await fetch(`${api}/inbox`, { headers });
  const { items } = (await inbox.json()) as { items: { taskId: string; id: string; tool: string; args: unknown }[] };
  for (const { taskId, id, tool, args } of items) {
    console.log(`staff: approves ${tool} ${JSON.stringify(args)}`);
    const body = JSON.stringify({ answers: [{ id, approved: true }] });
    const response = await fetch(`${api}/tasks/${taskId}/answers`, { method: "POST", headers, body });
    if (!response.ok) throw new Error(await response.text());
  }
}

let ticket: string;
{
  await using first = await startDesk();
  const task = await createSupportDeskClient({ url: first.url }).help.submit("Order A-17 never came.");
  ticket = task.id;
  for await (const event of task.events()) {
    if (event.type === "status" && event.text === "Waiting for approval.") break;
  }
  console.log(`customer: waiting for approval, ${refunds.length} refunds so far`);
}
console.log("desk: killed, and started again");
{
  await using second = await startDesk();
  if (process.argv.includes("--console"))
    console.log(`staff: open ${second.url}/operator/ with the token ${env.STAFF_TOKEN}`);
  else await approveAll(`${second.url}/operator/api`);
  const reply = await createSupportDeskClient({ url: second.url }).help.task(ticket).result();
  console.log(`customer: ${reply.text}`);
}
console.log(`billing: refunded ${refunds.join(", ")}`);
await rm(data, { recursive: true });
