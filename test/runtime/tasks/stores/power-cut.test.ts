// What a file store's folder holds after a power cut, when each file has either all its writes or only the synced ones.
import * as fs from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { FileTaskStore } from "toolnexus-gen";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { tempDir } from "../../../support/project.js";
import { eventually } from "../support.js";

afterEach(() => vi.restoreAllMocks());

const ID = "task-0001";
const LARGE = "x".repeat(20_000);
const task = (revision, state, text = "", id = ID) => ({
  id,
  revision,
  status: { state, timestamp: "2100-01-01T00:00:00.000Z" },
  text,
});

/** The bytes of each file of tasks. */
function contentsOf(dir) {
  const names = fs.readdirSync(dir).filter((name) => /\.(log|json)$/.test(name));
  const read = (name) => {
    try {
      return [[name, fs.readFileSync(join(dir, name))]];
    } catch {
      return [];
    }
  };
  return new Map(names.flatMap(read));
}

/** Follows the syncs in `dir`. `cuts` gathers each folder that a power cut just before one of them could leave. */
async function watchDisk(dir) {
  const synced = contentsOf(dir);
  const disk = { cuts: [], cut };
  function cut() {
    const cached = contentsOf(dir);
    let folders = [[]];
    for (const name of new Set([...synced.keys(), ...cached.keys()])) {
      const [old, now] = [synced.get(name), cached.get(name)];
      const versions = old && now?.equals(old) ? [old] : [old, now];
      folders = folders.flatMap((files) => versions.map((bytes) => (bytes ? [...files, [name, bytes]] : files)));
    }
    disk.cuts.push(...folders);
  }
  const handle = await open(import.meta.filename);
  await handle.close();
  const prototype = Object.getPrototypeOf(handle);
  vi.spyOn(prototype, "datasync").mockImplementation(async function () {
    cut();
    const { ino } = fs.fstatSync(this.fd);
    const isIt = (name) => fs.statSync(join(dir, name), { throwIfNoEntry: false })?.ino === ino;
    for (const [name, bytes] of contentsOf(dir)) if (isIt(name)) synced.set(name, bytes);
  });
  // A sync of the folder settles its names. A task's own file was synced before it got its name.
  vi.spyOn(prototype, "sync").mockImplementation(async function () {
    if (fs.fstatSync(this.fd).ino !== fs.statSync(dir).ino) return;
    cut();
    const cached = contentsOf(dir);
    for (const name of synced.keys()) if (!cached.has(name)) synced.delete(name);
    for (const [name, bytes] of cached) if (name.endsWith(".json")) synced.set(name, bytes);
  });
  return disk;
}

/** What is found of the task in each of the folders. */
async function foundIn(folders) {
  const found = new Set();
  const dir = tempDir();
  for (const files of folders) {
    for (const [name, bytes] of files) fs.writeFileSync(join(dir, name), bytes);
    const stored = await new FileTaskStore(dir).get(ID);
    found.add(stored ? `${stored.status.state} ${stored.text.slice(0, 3)}`.trim() : "nothing");
    for (const [name] of files) fs.rmSync(join(dir, name));
  }
  return [...found].sort();
}

/** A store whose task is running, in a segment of its own that is too full to be compacted, or in a file. */
async function running(text, options) {
  const dir = tempDir();
  const store = new FileTaskStore(dir, options);
  onTestFinished(() => store.close());
  await store.open();
  const others = Array.from({ length: 20 }, (_, n) => task(1, "working", "x".repeat(15_000), `other-00${n}`));
  await Promise.all([task(1, "working", text), ...others].map((one) => store.save(one)));
  await store.close();
  await store.open();
  return { dir, store, disk: await watchDisk(dir) };
}

const SIZES = [
  ["a record", "a record", "", ""],
  ["a record", "a file", "", LARGE],
  ["a file", "a record", LARGE, ""],
  ["a file", "a file", LARGE, LARGE],
];

test.skipIf(process.platform === "win32").each(SIZES)(
  "a task that was %s and ends as %s does not run again, wherever its deletion is cut",
  async (_, __, before, after) => {
    const { store, disk } = await running(`old${before}`);
    await store.save(task(2, "completed", `new${after}`));
    expect(await foundIn(disk.cuts.splice(0))).not.toContain("nothing");
    disk.cut();
    expect(await foundIn(disk.cuts.splice(0))).toEqual(["completed new"]);
    await store.delete(ID);
    expect(await foundIn(disk.cuts.splice(0))).toEqual(["completed new", "nothing"]);
    disk.cut();
    expect(await foundIn(disk.cuts.splice(0))).toEqual(["nothing"]);
  },
);

test.skipIf(process.platform === "win32").each(SIZES)(
  "a task that was %s and ends as %s does not run again, wherever its eviction is cut",
  async (_, __, before, after) => {
    const { dir, store, disk } = await running(`old${before}`, { maxTasks: 1 });
    await store.save(task(2, "completed", `new${after}`));
    disk.cuts.length = 0;
    await store.save(task(1, "completed", "", "task-0002"));
    await eventually(() => expect([...contentsOf(dir).values()].join()).not.toContain(ID));
    await store.close();
    expect(await foundIn(disk.cuts)).toEqual(["completed new", "nothing"]);
  },
);

test.skipIf(process.platform === "win32").each(SIZES)(
  "of two saves with one revision, as %s and then %s, the later one counts",
  async (_, __, before, after) => {
    const { store, disk } = await running(`old${before}padding`);
    await store.save(task(1, "working", `new${after}`));
    disk.cuts.length = 0;
    disk.cut();
    expect(await foundIn(disk.cuts.splice(0))).toEqual(["working new"]);
  },
);
