import { Queue } from "bullmq";
import { Redis } from "ioredis";
import { redisBackend } from "toolnexus-gen/redis";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { applyUpdate } from "../../../../../runtime/protocols/a2a/model.js";
import { RedisConnection } from "../../../../../runtime/tasks/stores/redis/connection.js";
import { rejection } from "../../../../support/http.js";
import { scriptedModel } from "../../../../support/model.js";
import { freePort, hasRedis, startRedis } from "../../../../support/redis.js";
import { answerOf, eventually, gate, message, taskService } from "../../support.js";

test("a URL that is not Redis's, or an unknown option, is refused at once", () => {
  expect(() => redisBackend({ url: "http://localhost" })).toThrow(/redis:\/\/localhost:6379/);
  expect(() => redisBackend({ url: "${NO_SUCH_URL}" })).toThrow(/NO_SUCH_URL is not set/);
  expect(() => redisBackend({ url: "redis://localhost", maxage: 1 })).toThrow(/Did you mean "maxAge"/);
});

describe.skipIf(!hasRedis("the tests of several nodes"))("nodes on one Redis", () => {
  let redis;
  let name;
  beforeAll(async () => {
    redis = await startRedis("--appendfsync", "always");
  });
  afterAll(() => redis.stop());
  beforeEach(() => {
    name = crypto.randomUUID();
  });

  const node = (options) => taskService({ store: redis.url, name, ...options });
  const pair = (handler) => Promise.all([node({ role: "accept" }), node({ role: "work", handler })]);
  function admin() {
    const client = new Redis(redis.url).on("error", () => {});
    onTestFinished(() => client.disconnect());
    return client;
  }
  /** Streams a task into `seen.task`. */
  function follow({ service }, text) {
    const seen = { updates: [] };
    const onEvent = (event) => {
      if (event.type === "task") seen.task = structuredClone(event.task);
      else seen.updates.push(event) && applyUpdate(seen.task, event);
    };
    return Object.assign(seen, { done: service.stream(message(text), onEvent, {}) });
  }

  test("one node accepts, another works, and a long stream arrives in order", async () => {
    const chunks = Array.from({ length: 5000 }, (_, i) => `${i} `);
    const go = gate();
    const [front, back] = await pair(async (task) => {
      for (const [i, chunk] of chunks.entries()) {
        task.write(chunk);
        if (i % 500 === 0) await new Promise((done) => setTimeout(done, 60));
      }
      await go.opened;
    });
    const seen = follow(front, "go");
    await eventually(async () => expect(answerOf(await front.get(seen.task.id))).toBe(chunks.join("")));
    go.open();
    await seen.done;
    expect(seen.updates.flatMap(({ artifact }) => artifact?.parts[0].text || [])).toEqual(chunks);
    expect([front.ends.length, back.ends.length]).toEqual([0, 1]);
    expect((await rejection(back.submit("go"))).reason).toBe("UNAVAILABLE");
  });

  test("any node answers a question, cancels and lists", async () => {
    const signal = gate();
    const [front] = await pair((task) => (task.resumed ? new Promise(() => signal.open(task.signal)) : task.ask("?")));
    const other = await node({ role: "accept" });
    const { id } = await front.run("go");
    const waiting = other.run("red", { taskId: id });
    const { aborted } = await signal.opened;
    await front.service.cancel(id, {});
    expect([aborted, (await waiting).status.state]).toEqual([false, "canceled"]);
    await eventually(async () => expect((await signal.opened).aborted).toBe(true));
    expect((await other.service.list({ pageSize: 5, state: "canceled" }, {})).tasks).toMatchObject([{ id }]);
  });

  test("a conversation is shared, and has one turn at a time across nodes", async () => {
    const model = await scriptedModel(["ok"]);
    const nodes = await Promise.all([1, 2, 3].map(() => node({ client: model.client() })));
    await Promise.all(Array.from({ length: 12 }, (_, i) => nodes[i % 3].run(`turn ${i}`, { contextId: "c" })));
    expect(model.requests.map(({ json }) => json.messages.length)).toEqual(
      Array.from({ length: 12 }, (_, i) => 2 * i + 1),
    );
  });

  test("agents with different names leave each other's tasks alone", async () => {
    const [front] = await Promise.all([node({ role: "accept" }), node({ name: "other", handler: () => "wrong" })]);
    const { id } = await front.submit("go");
    const stranger = await node({ name: "other", role: "accept" });
    expect(answerOf(await stranger.run("go"))).toBe("wrong");
    expect((await rejection(stranger.get(id))).reason).toBe("TASK_NOT_FOUND");
    expect((await front.get(id)).status.state).toBe("submitted");
  });

  test("a task whose node never got it to the queue is queued by another", async () => {
    const add = vi.spyOn(Queue.prototype, "add").mockRejectedValue(new Error("crashed"));
    const front = await node({ role: "accept" });
    const { id } = await front.submit("go");
    await front.service.stop(0);
    expect(add).toHaveBeenCalled();
    add.mockRestore();
    await (await node({ handler: () => "found" })).reaches(id, "completed");
  });

  test("a stream that missed updates catches up", async () => {
    const go = gate();
    const [front] = await pair(async (task) => {
      task.write("one ");
      await go.opened;
      task.write("two");
    });
    const seen = follow(front, "go");
    await eventually(() => expect(answerOf(seen.task)).toBe("one "));
    await admin().client("KILL", "TYPE", "pubsub");
    go.open();
    await seen.done;
    expect([seen.task.status.state, answerOf(seen.task)]).toEqual(["completed", "one two"]);
  });

  test("a task that Redis has lost stops, and its caller is told", async () => {
    const signal = gate();
    const [front] = await pair((task) => new Promise(() => signal.open(task.signal)));
    const waiting = front.run("go");
    const running = await signal.opened;
    const client = admin();
    await client.del(await client.keys(`*${name}:task:*`));
    await client.client("KILL", "TYPE", "pubsub");
    expect((await waiting).status.state).toBe("failed");
    await eventually(() => expect(running.aborted).toBe(true));
  });

  test("a cancel whose answer from Redis was lost still reaches onTask, the run and the caller", async () => {
    const signal = gate();
    const agent = await node({ handler: (task) => new Promise(() => signal.open(task)) });
    const waiting = agent.run("go");
    const { id, signal: running } = await signal.opened;
    const { run } = RedisConnection.prototype;
    const lossy = vi.spyOn(RedisConnection.prototype, "run").mockImplementation(async function (script, ...args) {
      const reply = await run.call(this, script, ...args);
      if (script === "replace") throw new Error("Connection is closed.");
      return reply;
    });
    onTestFinished(() => lossy.mockRestore());
    expect((await rejection(agent.service.cancel(id, {}))).reason).toBe("UNAVAILABLE");
    expect((await waiting).status.state).toBe("canceled");
    expect([running.aborted, agent.ends.map(({ state }) => state)]).toEqual([true, ["canceled"]]);
  });

  test("while Redis is away callers are refused, and afterwards running work is not lost or repeated", async () => {
    const [during, after] = [gate(), gate()];
    const handler = vi.fn(({ text }) => ({ during, after })[text]?.opened ?? "new");
    const [front, back] = await pair(handler);
    await node({ role: "work", handler });
    const waiting = [front.run("during"), front.run("after")];
    await eventually(() => expect(handler).toHaveBeenCalledTimes(2));
    // What an outage of any length does: the locks on jobs, and the signs that nodes are alive, run out.
    const client = admin();
    await client.del(await client.keys(`*${name}:jobs:*:lock`));
    await client.del(await client.keys(`*${name}:node:*`));
    await redis.kill();
    for (const attempt of [
      () => front.submit("x"),
      () => front.get("x"),
      () => front.service.list({ pageSize: 1 }, {}),
    ]) {
      expect((await rejection(attempt())).reason).toBe("UNAVAILABLE");
    }
    expect(await back.service.healthy()).toBe(false);
    during.open("ended meanwhile");
    await redis.start();
    // BullMQ has handed the job out again, and it was put off since its node is alive.
    await eventually(async () => expect(await client.zcard(`toolnexus:${name}:jobs:delayed`)).toBeGreaterThan(0));
    after.open("ended later");
    expect((await Promise.all(waiting)).map(answerOf)).toEqual(["ended meanwhile", "ended later"]);
    expect(answerOf(await front.run("x"))).toBe("new");
    expect(handler).toHaveBeenCalledTimes(3);
  });

  test.skipIf(process.platform === "win32")(
    "a Redis that hangs is treated as away, and a node still stops",
    async () => {
      const agent = await node({ handler: () => "ok" });
      redis.signal("SIGSTOP");
      onTestFinished(() => redis.signal("SIGCONT"));
      const { reason, cause } = await rejection(agent.submit("x"));
      expect([reason, cause.message]).toEqual(["UNAVAILABLE", expect.stringMatching(/^No connection to Redis/)]);
      await agent.service.stop(0);
    },
  );

  test("ended tasks and idle conversations leave nothing behind", async () => {
    const model = await scriptedModel(["ok"]);
    const store = redisBackend({ url: redis.url, maxAge: 500, conversationMaxAge: 500 });
    const agent = await node({ store, client: model.client() });
    await Promise.all(["a", "b", "c"].map((text) => agent.run(text, { contextId: text === "a" ? text : "c" })));
    const client = admin();
    await eventually(async () => {
      const keys = await client.keys(`*${name}*`);
      expect(
        keys.filter((key) => !/:node:|:offer:|:(slots|window)$|:jobs:(id|meta|events|marker|stalled-check)$/.test(key)),
      ).toEqual([]);
    });
  });

  test("Redis's settings are warned of through the toolkit, and its password is never logged", async () => {
    const lax = await startRedis("--appendonly", "no");
    onTestFinished(lax.stop);
    // Redis's default user takes any password until it is given one.
    const store = lax.url.replace("//", "//default:hunter2-secret@");
    const handler = () => Promise.reject(new Error(`Cannot reach ${store}`));
    const agent = await node({ store, handler, onTask: undefined });
    await agent.run("go");
    expect(agent.warnings).toEqual([
      expect.stringContaining("set appendonly to yes"),
      expect.stringContaining("//default:[redacted]@"),
    ]);
  });

  test("a Redis that cannot be used is a clear error at the start, without the password", async () => {
    const url = (port) => `redis://ann:hunter2-secret@127.0.0.1:${port}`;
    const ports = [new URL(redis.url).port, await freePort()];
    const errors = await Promise.all(ports.map((port) => rejection(node({ store: url(port), handler() {} }))));
    expect(errors.map(({ message }) => message)).toEqual([
      expect.stringMatching(/^Cannot use Redis at 127.0.0.1:\d+: WRONGPASS/),
      expect.stringMatching(/ECONNREFUSED/),
    ]);
    expect(errors.map(({ stack }) => stack).join()).not.toContain("hunter2");
  });
});
