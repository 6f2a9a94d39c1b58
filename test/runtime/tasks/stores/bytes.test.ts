// The `maxBytes` of the stores that outlast their process.
import { Redis } from "ioredis";
import { FileTaskStore } from "toolnexus-gen";
import { redisBackend } from "toolnexus-gen/redis";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { rejection } from "../../../support/http.js";
import { scriptedModel } from "../../../support/model.js";
import { tempDir } from "../../../support/project.js";
import { hasRedis, startRedis } from "../../../support/redis.js";
import { answerOf, taskService } from "../support.js";

const withRedis = hasRedis("the tests of maxBytes on Redis");
let redis;
beforeAll(async () => {
  if (withRedis) redis = await startRedis();
});
afterAll(() => redis?.stop());

const maxBytes = 1_000_000;
const STORES = {
  file: (place) => new FileTaskStore(place, { maxBytes }),
  redis: (place) => redisBackend({ url: redis.url, name: place, maxBytes }),
};
const LARGE = "x".repeat(200_000);
const ann = { caller: { id: "ann" } };
const bob = { caller: { id: "bob" } };

for (const [kind, store] of Object.entries(STORES)) {
  describe.skipIf(kind === "redis" && !withRedis)(kind, () => {
    test("the caller who has the most loses its oldest results, those from before a restart too", async () => {
      const place = tempDir();
      const start = () => taskService({ store: store(place), handler: () => LARGE, onTask: undefined });
      const first = await start();
      const bobs = await first.run("go", bob);
      const oldest = await first.run("go", ann);
      for (let i = 0; i < 2; i++) await first.run("go", ann);
      await first.service.stop(1000);
      const agent = await start();
      expect(answerOf(await agent.get(oldest.id, ann.caller))).toBe(LARGE);
      const latest = await agent.run("go", ann);
      expect((await rejection(agent.get(oldest.id, ann.caller))).reason).toBe("TASK_NOT_FOUND");
      expect(answerOf(await agent.get(latest.id, ann.caller))).toBe(LARGE);
      expect(answerOf(await agent.get(bobs.id, bob.caller))).toBe(LARGE);
      expect((await agent.service.list({ pageSize: 10 }, ann)).totalSize).toBe(3);
    });

    test("small results count too", async () => {
      const agent = await taskService({
        store: store(tempDir()),
        handler: () => "x".repeat(15_000),
        onTask: undefined,
      });
      const bobs = await agent.run("go", bob);
      const anns = [];
      for (let i = 0; i < 80; i++) anns.push((await agent.run("go", ann)).id);
      const { tasks } = await agent.service.list({ pageSize: 100 }, ann);
      expect(tasks.length).toBeGreaterThan(50);
      expect(tasks.length).toBeLessThan(maxBytes / 15_000);
      expect(tasks.map(({ id }) => id).sort()).toEqual(anns.slice(-tasks.length).sort());
      expect((await agent.get(bobs.id, bob.caller)).id).toBe(bobs.id);
    });

    test("paused uploads stop their caller's new ones, and can be answered", async () => {
      const agent = await taskService({
        store: store(tempDir()),
        handler: (task) => (task.resumed ? "done" : task.ask("?")),
      });
      const paused = [];
      for (let i = 0; i < 4; i++) paused.push(await agent.run(LARGE, ann));
      expect((await rejection(agent.run(LARGE, ann))).reason).toBe("BUSY");
      expect((await agent.run("small", bob)).status.state).toBe("input-required");
      expect(answerOf(await agent.run("yes", { ...ann, taskId: paused[0].id }))).toBe("done");
      expect((await agent.run(LARGE, ann)).status.state).toBe("input-required");
    });
  });
}

test.skipIf(!withRedis)("on Redis, what has expired takes no room from what has not", async () => {
  const store = redisBackend({ url: redis.url, name: tempDir(), maxBytes: 150_000, maxAge: 60_000 });
  const agent = await taskService({ store, handler: ({ text }) => text, onTask: undefined });
  for (let i = 0; i < 50; i++) await agent.run("old", { caller: { id: `${i}` } });
  vi.setSystemTime(Date.now() + 61_000);
  onTestFinished(() => vi.useRealTimers());
  for (let i = 0; i < 5; i++) await agent.run("x".repeat(12_000), ann);
  expect((await agent.service.list({ pageSize: 10 }, ann)).totalSize).toBe(5);
});

test.skipIf(!withRedis)("on Redis, an idle agent stops counting what has expired", async () => {
  const store = redisBackend({ url: redis.url, name: "idle", maxAge: 60_000 });
  await (await taskService({ store, handler: () => "done", onTask: undefined })).run("go", ann);
  const client = new Redis(redis.url);
  onTestFinished(() => client.disconnect());
  expect(await client.keys("toolnexus:idle:kept:*")).toHaveLength(3);
  vi.setSystemTime(Date.now() + 70_000);
  onTestFinished(() => vi.useRealTimers());
  await expect.poll(() => client.keys("toolnexus:idle:kept:*"), { timeout: 10_000 }).toEqual([]);
});

test.skipIf(!withRedis)("on Redis, a caller's large conversations push out its own, and not another's", async () => {
  const { client } = await scriptedModel((request) =>
    String(request.json.messages.filter(({ role }) => role === "user").length),
  );
  const agent = await taskService({ store: STORES.redis(tempDir()), client: client(), onTask: undefined });
  const bobs = await agent.run(LARGE.slice(100_000), bob);
  const oldest = await agent.run(LARGE, ann);
  for (let i = 0; i < 4; i++) await agent.run(LARGE, ann);
  expect(answerOf(await agent.run("again", { ...bob, contextId: bobs.contextId }))).toBe("2");
  expect(answerOf(await agent.run("again", { ...ann, contextId: oldest.contextId }))).toBe("1");
});
