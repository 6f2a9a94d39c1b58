import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import { bearerAuth } from "toolnexus-gen";
import { describe, expect, it, onTestFinished } from "vitest";
import { root, tempDir } from "../../support/project.js";
import { desk, envelope, http, rpc, saying, V1 } from "./support.js";

const SERVER = `
import { createToolkit } from "toolnexus-gen";
const handler = (task) => (task.resumed ? "answered" : task.text === "hold" ? new Promise(() => {}) : task.ask("?"));
const { url } = await (await createToolkit({})).serve("127.0.0.1:0", { a2a: { store: process.argv[1], handler } });
console.log(url);
`;

/** A server in a process whose heap is smaller than what the tests send it. */
async function smallServer(store) {
  const flags = ["--max-old-space-size=64", "--input-type=module", "-e", SERVER, store];
  const child = spawn(process.execPath, flags, { cwd: root, stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => void child.kill("SIGKILL"));
  const url = String((await once(child.stdout, "data"))[0]).trim();
  return { url, crash: () => child.kill("SIGKILL") && once(child, "exit") };
}

const raw = "A".repeat(2_000_000);
const message = (text, part, more) => ({ parts: [{ text }, part], metadata: undefined, ...more });
const many = (count, make) => Promise.all(Array.from({ length: count }, (_, i) => make(i)));

describe.each(["memory", "file"])("under a small heap, the %s store", (kind) => {
  const place = () => (kind === "file" ? `file:${tempDir()}` : kind);

  it("keeps, lists, reads and answers paused uploads, after a crash too", async () => {
    const store = place();
    let server = await smallServer(store);
    const ids = [];
    for (let i = 0; i < 40; i++) {
      const params = saying("", message("ask", { raw }), { historyLength: 0 });
      ids.push((await rpc(server.url, "SendMessage", params)).result.task.id);
    }
    if (kind === "file") server = await server.crash().then(() => smallServer(store));
    const listed = [];
    let pageToken = "";
    do {
      const { result } = await rpc(server.url, "ListTasks", { pageToken });
      listed.push(...result.tasks.map(({ id }) => id));
      pageToken = result.nextPageToken;
    } while (pageToken);
    expect(listed.sort()).toEqual([...ids].sort());
    const answers = await many(40, (i) =>
      rpc(server.url, "SendMessage", saying("yes", { taskId: ids[i], metadata: undefined }, { historyLength: 0 })),
    );
    expect(new Set(answers.map(({ result }) => result.task.status.state))).toEqual(new Set(["TASK_STATE_COMPLETED"]));
  });

  it("queues bodies of many small objects, and refuses one that could never fit", async () => {
    const { url } = await smallServer(place());
    const send = (count) => {
      const sent = message("hold", { data: Array(count).fill({}) }, { contextId: "c" });
      const json = envelope("SendMessage", saying("", sent, { returnImmediately: true, historyLength: 0 }));
      return http(url, { json, headers: V1 });
    };
    for (let i = 0; i < 15; i++) expect((await send(60_000)).json.result).toBeDefined();
    expect((await send(1_000_000)).status).toBe(413);
  });
});

it("holds a caller's calls to /mcp to its rate, and no other caller's", async () => {
  const tokens = { ann: "ann-token-0123456789", bob: "bob-token-0123456789" };
  const { url } = await desk({ a2a: { perCaller: { rate: 0.01 } }, auth: bearerAuth(tokens) });
  const call = (name) =>
    http(`${url}/mcp`, {
      json: envelope("tools/call", { name: "whoami" }),
      headers: { authorization: `Bearer ${tokens[name]}`, accept: "application/json, text/event-stream" },
    });
  expect((await call("ann")).status).toBe(200);
  expect(await call("ann")).toMatchObject({ status: 429, headers: { "retry-after": "1" } });
  expect((await call("bob")).status).toBe(200);
});

const APPROVER = `
import { createToolkit, defineSkill } from "toolnexus-gen";
const skills = [defineSkill({ name: "file", description: "Files it.", run: () => "filed" })];
const toolkit = await createToolkit({ skills, approve: ["file"] });
const server = await toolkit.serve("127.0.0.1:0", { a2a: { store: process.argv[1] } });
for (let i = 0; i < 40; i++) {
  const message = { messageId: String(i), role: "ROLE_USER", parts: [{ text: "x".repeat(2_000_000) }] };
  const body = JSON.stringify({ message, configuration: { returnImmediately: true, historyLength: 0 } });
  await fetch(server.url + "/message:send", { method: "POST", headers: { "content-type": "application/json" }, body });
}
while ((await server.pending()).length < 40);
console.log((await server.pending()).reduce((sum, { args }) => sum + args.task.length, 0));
await server.stop();
`;

it("lists approvals whose arguments are larger than the heap", async () => {
  const flags = ["--max-old-space-size=64", "--input-type=module", "-e", APPROVER, `file:${tempDir()}`];
  const { stdout } = await promisify(execFile)(process.execPath, flags, { cwd: root });
  expect(stdout).toBe("80000000\n");
});
