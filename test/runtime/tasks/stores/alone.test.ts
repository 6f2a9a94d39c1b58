import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { FileTaskStore, MemoryTaskStore } from "toolnexus-gen";
import { expect, test } from "vitest";
import { rejection } from "../../../support/http.js";
import { tempDir } from "../../../support/project.js";
import { answerOf, gate, saidBy, taskService } from "../support.js";

const bare = (state, more = {}) => ({ id: "t1", status: { state, timestamp: "2030-01-01T00:00:00.000Z" }, ...more });

test.each([
  ["memory", () => new MemoryTaskStore()],
  ["file", () => new FileTaskStore(tempDir())],
])("a %s store with no server gives back the last of many overlapping saves, as it was", async (_, open) => {
  const store = open();
  const versions = Array.from({ length: 30 }, (_, n) => bare(n % 2 ? "completed" : "working", { metadata: { n } }));
  await Promise.all(versions.map((task) => store.save(task)));
  expect(await store.get("t1")).toEqual(versions.at(-1));
});

test.each(["submitted", "working"])("a bare task that was left %s ends when a server finds it", async (state) => {
  const dir = tempDir();
  await new FileTaskStore(dir).save(bare(state));
  const agent = await taskService({ store: `file:${dir}`, handler: () => "ran" });
  expect(saidBy(await agent.reaches("t1", "failed"))).toMatch(/interrupted/);
});

test("a store's members need not be asynchronous", async () => {
  const rows = new Map();
  const store = {
    get: (id) => rows.get(id) ?? null,
    save: (task) => void rows.set(task.id, task),
    list: () => ({ places: [], total: 0 }),
    findByMessage() {},
  };
  expect(answerOf(await (await taskService({ store, handler: () => "ran" })).run("go"))).toBe("ran");
});

test("a store that refuses one large task stays ready for others", async () => {
  const agent = await taskService({ store: new MemoryTaskStore({ maxBytes: 5000 }), handler: () => gate().opened });
  expect((await rejection(agent.submit("x".repeat(6000)))).reason).toBe("BUSY");
  expect(await agent.service.healthy()).toBe(true);
});

test("a folder may be a file URL, and half of one is refused", async () => {
  const dir = join(tempDir(), "my tasks");
  const { id } = await (await taskService({ store: pathToFileURL(dir).href, handler: () => "ran" })).run("go");
  expect(answerOf(await new FileTaskStore(dir).get(id))).toBe("ran");
  expect((await rejection(taskService({ store: "file://./tasks", handler() {} }))).message).toMatch(/"file:<folder>"/);
});
