// The log in which a file store keeps its small tasks.
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { open as openFile } from "node:fs/promises";
import { join } from "node:path";
import { FileTaskStore } from "toolnexus-gen";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { Log } from "../../../../runtime/core/log.js";
import { rejection } from "../../../support/http.js";
import { tempDir } from "../../../support/project.js";
import { answerOf, eventually, gate, taskService } from "../support.js";

vi.mock("node:fs", { spy: true });

afterEach(() => vi.restoreAllMocks() && vi.mocked(fs.writeFileSync).mockReset());

const task = (n, revision, state, text = "") => ({ id: `task-000${n}`, revision, status: { state }, text });
const pathsIn = (dir, end = "") => fs.readdirSync(dir).flatMap((name) => (name.endsWith(end) ? [join(dir, name)] : []));
const textIn = (dir, end) =>
  pathsIn(dir, end)
    .map((path) => fs.readFileSync(path, "latin1"))
    .join("");
const count = async (store) => (await store.list("", { limit: 1 })).total;

async function opened(dir, options) {
  const store = new FileTaskStore(dir, options);
  const warnings = [];
  store.log = new Log((line) => warnings.push(line));
  onTestFinished(() => store.close());
  await store.open();
  return Object.assign(store, { warnings });
}

/** A folder with one segment, which holds `tasks`. */
async function logOf(...tasks) {
  const dir = tempDir();
  const store = await opened(dir);
  for (const one of tasks) await store.save(one);
  await store.close();
  const [path] = pathsIn(dir, ".log");
  return { dir, path, bytes: fs.readFileSync(path) };
}

async function spyOnSync() {
  const file = await openFile(import.meta.filename);
  await file.close();
  return vi.spyOn(Object.getPrototypeOf(file), "datasync");
}

test("saves that wait together share one sync, and none counts before it", async () => {
  const dir = tempDir();
  const store = await opened(dir);
  const synced = gate();
  const sync = (await spyOnSync()).mockImplementation(() => synced.opened);
  const saved = vi.fn();
  const saves = Array.from({ length: 50 }, (_, n) => store.save(task(n, 1, "working")).then(saved));
  await eventually(() => expect(sync).toHaveBeenCalled());
  expect([saved.mock.calls.length, await count(store)]).toEqual([0, 0]);
  synced.open();
  await Promise.all(saves);
  expect([sync.mock.calls.length, await count(store)]).toEqual([1, 50]);
  if (process.platform !== "win32") for (const path of pathsIn(dir)) expect(fs.statSync(path).mode & 0o077).toBe(0);
});

test("a save whose sync fails is refused, and is not found at the next start", async () => {
  const dir = tempDir();
  const store = await opened(dir);
  await store.save(task(1, 1, "working"));
  (await spyOnSync()).mockRejectedValueOnce(new Error("EIO"));
  await expect(store.save(task(2, 1, "working"))).rejects.toThrow("EIO");
  await store.save(task(3, 1, "working"));
  await store.close();
  expect((await (await opened(dir)).unfinished()).map(({ id }) => id).sort()).toEqual(["task-0001", "task-0003"]);
});

test("a full disk refuses new tasks, and loses none that was acknowledged", async () => {
  const dir = tempDir();
  const go = gate();
  const running = vi.fn(() => go.opened);
  const agent = await taskService({ store: `file:${dir}`, handler: running });
  const { id } = await agent.submit("a");
  await eventually(() => expect(running).toHaveBeenCalled());
  const write = vi.mocked(fs.writeFileSync).mockImplementation((fd, bytes) => {
    fs.writeSync(fd, bytes, 0, 20);
    throw Object.assign(new Error("ENOSPC: no space left on device"), { code: "ENOSPC" });
  });
  const error = await rejection(agent.submit("b"));
  expect([error.reason, error.cause.code, await agent.service.healthy()]).toEqual(["UNAVAILABLE", "ENOSPC", false]);
  const tries = write.mock.calls.length;
  go.open("kept");
  await eventually(() => expect(write.mock.calls.length).toBeGreaterThan(tries + 3));
  expect([(await agent.get(id)).status.state, agent.ends]).toEqual(["working", []]);
  expect((await new FileTaskStore(dir).get(id)).status.state).toBe("working");
  write.mockReset();
  await agent.reaches(id, "completed");
  await agent.service.stop(0);
  const next = await opened(dir);
  expect([answerOf(await next.get(id)), await count(next), next.warnings]).toEqual(["kept", 1, []]);
});

test("a log that is cut at any byte of its last write keeps all before it, and goes on", async () => {
  const [first, before, after] = [task(1, 1, "completed"), task(2, 1, "working"), task(2, 2, "completed")];
  const { dir, path, bytes } = await logOf(first, before);
  const { bytes: tail } = await logOf(after);
  (await spyOnSync()).mockResolvedValue();
  for (let cut = 0; cut <= tail.length; cut++) {
    for (const old of pathsIn(dir, ".log")) fs.rmSync(old);
    fs.writeFileSync(path, Buffer.concat([bytes, tail.subarray(0, cut)]));
    const isWhole = cut >= tail.length - 1;
    // The lock's thread is slow to start, so most cuts are given only to a reader.
    if (cut % 20 === 2 || cut < 2 || isWhole) {
      const store = await opened(dir);
      await store.save(task(3, 1, "working"));
      await store.close();
      expect(store.warnings).toEqual(isWhole || cut < 2 ? [] : [expect.stringContaining("cut short")]);
      const next = await opened(dir);
      await next.close();
      expect([await count(next), next.warnings]).toEqual([3, []]);
    }
    const reader = new FileTaskStore(dir);
    expect([await reader.get(first.id), await reader.get(after.id)]).toEqual([first, isWhole ? after : before]);
  }
});

test("damage to any byte of a record costs no other task, and brings no earlier revision back", async () => {
  const tasks = [task(2, 1, "submitted"), task(1, 1, "working"), task(2, 2, "completed"), task(3, 1, "working")];
  const { dir, path, bytes } = await logOf(...tasks);
  const start = bytes.lastIndexOf("\n", bytes.indexOf("task-0002.2"));
  const end = bytes.indexOf("\n", start + 1);
  for (let at = start; at <= end; at++) {
    const damaged = Buffer.from(bytes);
    damaged[at] = [0, 10, 32, 33].filter((byte) => byte !== bytes[at])[at % 3];
    fs.writeFileSync(path, damaged);
    const reader = new FileTaskStore(dir);
    expect([await reader.get("task-0001"), await reader.get("task-0003")]).toEqual([tasks[1], tasks[3]]);
    expect([undefined, tasks[2]]).toContainEqual(await reader.get("task-0002"));
  }
});

test.each(["before", "after"])("a record that is damaged %s the start is set aside, with one warning", async (when) => {
  const { dir, path, bytes } = await logOf(task(1, 1, "completed", "mine"), task(2, 1, "completed"));
  const damage = () => fs.writeFileSync(path, bytes.toString().replace("mine", "mind"));
  if (when === "before") damage();
  const store = await opened(dir);
  if (when === "after") damage();
  expect([await store.get("task-0001"), await count(store)]).toEqual([undefined, 1]);
  expect(store.warnings).toEqual([expect.stringContaining(`${path}.damaged`)]);
  expect(textIn(dir, ".damaged")).toContain("mind");
  await store.close();
  expect((await opened(dir)).warnings).toEqual([]);
});

test("what a save replaces leaves the disk, as a task grows and shrinks", async () => {
  const dir = tempDir();
  const store = await opened(dir);
  const texts = ["first", "second", "third".repeat(9000), "fourth"];
  for (const [revision, text] of texts.entries()) {
    await store.save(task(1, revision, "working", text));
    expect(texts.filter((one) => textIn(dir).includes(one))).toEqual([text]);
  }
});

test.each([1, 9000])("a task of %i words that is deleted leaves nothing on the disk", async (words) => {
  const { dir } = await logOf(task(1, 1, "working", "secret"), task(2, 1, "completed", "other"));
  const store = await opened(dir);
  await store.save(task(1, 2, "completed", "secret".repeat(words)));
  await store.delete("task-0001");
  expect(textIn(dir) + pathsIn(dir)).not.toMatch(/secret|task-0001/);
  expect([await store.get("task-0001"), (await store.get("task-0002")).text]).toEqual([undefined, "other"]);
});

test("the folder stays within twice what is kept, and compaction keeps each task and its mark", async () => {
  const dir = tempDir();
  const store = await opened(dir, { maxTasks: 50 });
  const text = "x".repeat(8000);
  const kept = [];
  for (let round = 0; round < 20; round++) {
    // One in each round stays, and so keeps its segment from being empty.
    kept.push({ ...task(`k${round}`, 1, "failed", text), caller: { id: `${round}` }, undelivered: true });
    const passing = Array.from({ length: 60 }, (_, n) => task(`${round}-${n}`, 1, "completed", `gone${round};${text}`));
    await Promise.all([kept[round], ...passing].map((one) => store.save(one)));
    if (round % 2) await store.markDelivered(kept[round - 1].id);
  }
  await eventually(() => expect(textIn(dir, ".log").length).toBeLessThan(2 * 60 * 8200 + 512 * 1024));
  await eventually(() => expect(textIn(dir, ".log")).not.toContain("gone18;"));
  for (const one of kept) expect((await store.get(one.id)).text).toBe(text);
  await store.close();
  const next = await opened(dir);
  expect((await next.undelivered()).sort()).toEqual(kept.flatMap(({ id }, n) => (n % 2 ? [id] : [])).sort());
  expect([await count(next), next.warnings, store.warnings]).toEqual([40, [], []]);
});

const WRITER = `
  import { writeSync } from "node:fs";
  import { FileTaskStore } from "toolnexus-gen";
  const store = new FileTaskStore(process.argv[1]);
  await store.open();
  for (let lane = 0; lane < 16; lane++) (async () => {
    for (let n = 0; ; n++) {
      const id = "task-00" + lane + "-" + (n % 9 ? n % 5 : n);
      const revision = ((await store.get(id))?.revision ?? 0) + 1;
      await store.save({ id, revision, status: { state: "working" }, text: "x".repeat(n % 23 ? 9000 : 20000) });
      writeSync(1, id + " " + revision + "\\n");
    }
  })();
`;

test("a process that is killed while it writes and compacts loses nothing that it acknowledged", async () => {
  const dir = tempDir();
  const acknowledged = new Map();
  for (const saves of [1, 500, 130, 900]) {
    const child = spawn(process.execPath, ["--input-type=module", "-e", WRITER, dir], { stdio: [0, "pipe", 2] });
    onTestFinished(() => void child.kill("SIGKILL"));
    let output = "";
    child.stdout.on("data", (chunk) => {
      output += chunk;
      if (output.split("\n").length > saves) child.kill("SIGKILL");
    });
    expect(await once(child, "close")).toEqual([null, "SIGKILL"]);
    for (const line of output.trim().split("\n")) acknowledged.set(...line.split(" "));
    const found = new Map((await new FileTaskStore(dir).unfinished()).map(({ id, revision }) => [id, revision]));
    expect([...acknowledged].filter(([id, revision]) => !(found.get(id) >= Number(revision)))).toEqual([]);
  }
});
