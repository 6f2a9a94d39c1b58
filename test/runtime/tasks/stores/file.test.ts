// A file store's folder, and the tasks that are large enough to have files of their own.
import { copyFileSync, existsSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from "node:fs";
import * as fs from "node:fs/promises";
import { join } from "node:path";
import { FileTaskStore } from "toolnexus-gen";
import { afterEach, expect, test, vi } from "vitest";
import { FORMAT_FILE } from "../../../../runtime/tasks/stores/file-names.js";
import { rejection } from "../../../support/http.js";
import { tempDir } from "../../../support/project.js";
import { answerOf, eventually, gate, taskService } from "../support.js";

vi.mock("node:fs/promises", { spy: true });

afterEach(() => vi.mocked(fs.writeFile).mockReset());

const PADDING = " ".repeat(17_000);
const handler = ({ text, ask }) => (text.trim() === "ask" ? ask("?") : text.trim());
const namesIn = (dir) => readdirSync(dir).filter((name) => name !== FORMAT_FILE);
const fileOf = (dir, id) =>
  join(
    dir,
    readdirSync(dir).find((name) => name.startsWith(id)),
  );

/** A folder with the tasks of these texts, and no server. */
async function folderWith(...texts) {
  const dir = tempDir();
  const agent = await taskService({ store: `file:${dir}`, handler });
  const ids = [];
  for (const text of texts) ids.push((await agent.run(text + PADDING, { messageId: `${ids.length}` })).id);
  await agent.service.stop(0);
  return { dir, ids, open: () => taskService({ store: `file:${dir}`, handler }) };
}

test("a full disk refuses new tasks, and loses none that was acknowledged", async () => {
  const dir = tempDir();
  const go = gate();
  const running = vi.fn(() => go.opened);
  const agent = await taskService({ store: `file:${dir}`, handler: running });
  const { id } = await agent.submit(PADDING);
  await eventually(() => expect(running).toHaveBeenCalled());
  vi.mocked(fs.writeFile).mockImplementation(async (path, text) => {
    writeFileSync(path, text.slice(0, 20));
    throw Object.assign(new Error("ENOSPC: no space left on device"), { code: "ENOSPC" });
  });
  const error = await rejection(agent.submit(PADDING));
  expect([error.reason, error.cause.code, await agent.service.healthy()]).toEqual(["UNAVAILABLE", "ENOSPC", false]);
  const tries = vi.mocked(fs.writeFile).mock.calls.length;
  go.open("kept");
  await eventually(() => expect(vi.mocked(fs.writeFile).mock.calls.length).toBeGreaterThan(tries + 1));
  expect([(await agent.get(id)).status.state, agent.ends]).toEqual(["working", []]);
  vi.mocked(fs.writeFile).mockReset();
  expect(answerOf(await agent.reaches(id, "completed"))).toBe("kept");
  await agent.service.stop(0);
  expect(namesIn(dir)).toEqual([expect.stringContaining(id)]);
});

test.each([
  ["cut off", (text) => text.slice(0, 50)],
  ["empty", () => ""],
  ["zeroed", (text) => "\0".repeat(text.length)],
  ["other JSON", () => "[1]"],
])("a file that is %s costs only its task", async (_, damage) => {
  const { dir, ids, open } = await folderWith("one", "ask", "three", "ask");
  const damaged = ids.slice(0, 2).map((id) => fileOf(dir, id));
  for (const path of damaged) writeFileSync(path, damage(readFileSync(path, "utf8")));
  const agent = await open();
  expect((await agent.service.list({ pageSize: 9 }, {})).tasks.map(({ id }) => id)).toEqual([ids[3], ids[2]]);
  for (const id of ids.slice(0, 2)) expect((await rejection(agent.get(id))).reason).toBe("TASK_NOT_FOUND");
  expect(damaged.map((path) => existsSync(`${path}.damaged`))).toEqual([true, true]);
  expect(agent.warnings.toSorted()).toEqual(
    damaged.toSorted().map((path) => expect.stringContaining(`${path}.damaged`)),
  );
  expect(answerOf(await agent.run("done", { taskId: ids[3] }))).toBe("done");
  expect(answerOf(await agent.run("anew", { messageId: "0" }))).toBe("anew");
});

test("a store that the user made warns through the toolkit that serves it", async () => {
  const { dir, ids } = await folderWith("ask");
  writeFileSync(fileOf(dir, ids[0]), "");
  const agent = await taskService({ store: new FileTaskStore(dir), handler });
  expect(agent.warnings).toEqual([expect.stringContaining("is damaged")]);
});

test("what a crash leaves behind is cleared away, and other files are left alone", async () => {
  const { dir, ids, open } = await folderWith("ask");
  const old = fileOf(dir, ids[0]);
  const text = readFileSync(old);
  const first = await open();
  await first.run("new", { taskId: ids[0] });
  await first.service.stop(0);
  const kept = [...readdirSync(dir), "notes.json", "notes.tmp"];
  for (const path of [old, `${old}.1234.tmp`, join(dir, "notes.json"), join(dir, "notes.tmp")])
    writeFileSync(path, text);
  expect(answerOf(await (await open()).get(ids[0]))).toBe("new");
  await eventually(() => expect(readdirSync(dir).sort()).toEqual([...kept, "server.lock"].sort()));
});

test("a file that an editor saved is read, and one of a later format is refused", async () => {
  const { dir, ids, open } = await folderWith("ask");
  const path = fileOf(dir, ids[0]);
  const task = JSON.parse(readFileSync(path, "utf8"));
  writeFileSync(path, `\uFEFF${JSON.stringify(task, null, 2).replaceAll("\n", "\r\n")}`);
  expect(await new FileTaskStore(dir).get(ids[0])).toEqual(task);
  writeFileSync(path, JSON.stringify({ ...task, format: 2 }));
  await expect(open()).rejects.toThrow(/has format 2, and this version reads 1\. Upgrade/);
  expect(namesIn(dir)).toHaveLength(1);
});

test("a folder with a later layout is refused", async () => {
  const { dir, open } = await folderWith("one");
  writeFileSync(join(dir, FORMAT_FILE.replace(".2.", ".3.")), JSON.stringify({ format: 3 }));
  await expect(open()).rejects.toThrow(/has format 3, .* Upgrade/);
});

test("starting and listing read no ended task's file but those on the page", async () => {
  const { dir, ids, open } = await folderWith("one");
  const path = fileOf(dir, ids[0]);
  for (let i = 0; i < 300; i++)
    copyFileSync(path, path.replace(ids[0], crypto.randomUUID()).replace(/.{4}\.\d+\.json$/, `${1000 + i}.json`));
  vi.mocked(fs.readFile).mockClear();
  expect((await (await open()).service.list({ pageSize: 5 }, {})).totalSize).toBe(301);
  expect(fs.readFile).toHaveBeenCalledTimes(5);
});

test("a second server is kept out, but not a reader, nor one whose lock is stale", async () => {
  const { dir, open } = await folderWith();
  const first = await open();
  const reader = new FileTaskStore(dir);
  expect(await reader.get("nothing")).toBeUndefined();
  const { id } = await first.run("one");
  expect(answerOf(await reader.get(id))).toBe("one");
  await expect(open()).rejects.toThrow(/Another server is using the task store/);
  await first.service.stop(0);
  writeFileSync(join(dir, "server.lock"), "x 1 another-host");
  utimesSync(join(dir, "server.lock"), new Date(0), new Date(0));
  expect(answerOf(await (await open()).get(id))).toBe("one");
});

test("used alone, it keeps any id inside its folder, in a private file", async () => {
  const dir = join(tempDir(), "new");
  const ids = ["../up", "A", "a", "CON", "x".repeat(500)];
  for (const id of ids) await new FileTaskStore(dir).save({ id, status: { state: "completed" } });
  for (const id of ids) expect((await new FileTaskStore(dir).get(id)).id).toBe(id);
  expect(namesIn(dir)).toHaveLength(ids.length);
  if (process.platform !== "win32") expect(statSync(join(dir, namesIn(dir)[0])).mode & 0o077).toBe(0);
});

test("past `maxTasks`, the files of the tasks that ended first are deleted", async () => {
  const dir = tempDir();
  const agent = await taskService({ store: new FileTaskStore(dir, { maxTasks: 2 }), handler });
  const ids = [];
  for (const text of ["ask", "1", "2", "3"]) ids.push((await agent.run(text + PADDING)).id);
  const kept = [ids[0], ids[2], ids[3], "server"].sort();
  await eventually(() =>
    expect(
      namesIn(dir)
        .map((name) => name.split(".")[0])
        .sort(),
    ).toEqual(kept),
  );
});
