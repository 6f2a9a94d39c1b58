import { Redis } from "ioredis";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { startReplicated } from "../../../../support/failover.js";
import { hasRedis, startRedis } from "../../../../support/redis.js";
import { startRelay } from "../../../../support/relay.js";
import { answerOf, eventually, gate, saidBy, taskService } from "../../support.js";

describe.skipIf(!hasRedis("the tests of Redis's outages"))("a node", () => {
  test("is not ready while its Redis is a replica, and goes on with the new primary", async () => {
    const redis = await startReplicated();
    onTestFinished(redis.stop);
    const slow = gate();
    const handler = vi.fn(({ text }) => (text === "slow" ? slow.opened : "quick"));
    const agent = await taskService({ name: "desk", store: redis.url, handler });
    const waiting = agent.run("slow");
    await eventually(() => expect(handler).toHaveBeenCalled());
    await redis.failOver(async () => expect(await agent.service.healthy()).toBe(false));
    slow.open("done");
    expect(answerOf(await waiting)).toBe("done");
    expect(answerOf(await eventually(() => agent.run("next")))).toBe("quick");
    await eventually(async () => expect(await agent.service.healthy()).toBe(true));
    expect(handler.mock.calls.filter(([{ text }]) => text === "slow")).toHaveLength(1);
  });

  test("stores a result that takes long to send, and serves others meanwhile", async () => {
    const redis = await startRedis();
    const relay = await startRelay(Number(new URL(redis.url).port), 500);
    onTestFinished(() => relay.stop() ?? redis.stop());
    const size = 1_000_000;
    const handler = ({ text }) => (text === "large" ? "x".repeat(size) : "small");
    const agent = await taskService({ name: "desk", store: `redis://127.0.0.1:${relay.port}`, handler });
    const large = agent.run("large");
    await eventually(() => expect(relay.sent).toBeGreaterThan(size / 10));
    expect(answerOf(await Promise.race([large, agent.run("other")]))).toBe("small");
    expect(answerOf(await large)).toHaveLength(size);
    expect(agent.warnings).toEqual([]);
  });

  test("tells those who wait for tasks that Redis has lost, and takes new ones", async () => {
    const redis = await startRedis();
    const admin = new Redis(redis.url);
    onTestFinished(() => admin.disconnect() ?? redis.stop());
    const started = gate();
    const handler = (task) => (task.text === "new" ? "ok" : new Promise(() => started.open(task.signal)));
    const agent = await taskService({ name: "desk", store: redis.url, handler, concurrency: 1 });
    const waiting = [agent.run("running"), agent.run("queued")];
    const signal = await started.opened;
    await admin.flushall();
    for (const task of await Promise.all(waiting)) {
      expect([task.status.state, saidBy(task)]).toEqual(["failed", "The task is no longer in the store."]);
    }
    expect([signal.aborted, answerOf(await agent.run("new"))]).toEqual([true, "ok"]);
    expect(agent.warnings).toEqual([expect.stringContaining("Redis has lost tasks")]);
  });
});
