import { cpSync, readdirSync, readFileSync } from "node:fs";
import { createConnection } from "node:net";
import { join } from "node:path";
import { Redis } from "ioredis";
import { FileConversationStore, FileTaskStore } from "toolnexus-gen";
import { Agent, getGlobalDispatcher, setGlobalDispatcher } from "undici";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { fakeServer } from "../support/http.js";
import { hasRedis, startRedis } from "../support/redis.js";
import { createDesk, rpc, send, THINKING } from "./desk.js";
import { copyOf, releases, setClock } from "./releases.js";

const withRedis = hasRedis("the Redis keys of earlier releases");

/** Serves `store`, which holds `tasks`, and takes every one of them to its end. */
async function finishTasks(store, tasks) {
  const desk = await createDesk();
  const server = await desk.serve({ store });
  onTestFinished(() => server.stop());
  const get = (name) => rpc(server, "GetTask", { id: tasks[name].id });
  const resultOf = async (name) => {
    await expect.poll(async () => (await get(name)).status.state).toBe("TASK_STATE_COMPLETED");
    const [part] = (await get(name)).artifacts.at(-1).parts;
    return part.data ?? part.text;
  };
  const answer = async (name, text) => {
    await send(server, `${name}-answer`, text, { taskId: tasks[name].id });
    return resultOf(name);
  };

  for (const name of ["code-ended", "code-question", "code-sign-in", "loop-ended", "loop-question", "loop-approval"]) {
    expect(await get(name)).toEqual(tasks[name]);
  }
  const idsOf = (list) => list.map(({ id }) => id).sort();
  expect(idsOf((await rpc(server, "ListTasks", {})).tasks)).toEqual(idsOf(Object.values(tasks)));
  expect(idsOf((await server.tasks.list()).tasks)).toEqual(idsOf(Object.values(tasks)));
  const waiting = ["code-question", "code-sign-in", "loop-question", "loop-approval"].map((name) => tasks[name].id);
  const { items } = await server.tasks.inbox();
  expect(items.map(({ taskId }) => taskId).sort()).toEqual(waiting.sort());
  expect(items.find(({ tool }) => tool === "refund").inputSchema).toHaveProperty("properties.order");
  expect((await server.tasks.get(tasks["loop-ended"].id)).timeline).toEqual([
    { type: "message", role: "user", parts: [{ text: "hello" }] },
    { type: "model", text: "You said hello" },
  ]);
  const repeated = await send(server, "code-ended", { items: 2 }, { skillId: "quote" });
  expect(repeated.id).toBe(tasks["code-ended"].id);

  expect(await resultOf("code-cut-off")).toBe("Reported");
  expect(await resultOf("code-queued")).toEqual({ cents: 750 });
  expect(await resultOf("loop-queued")).toBe("You said later");
  expect(await answer("code-question", "two")).toBe("Table 4 for two");
  expect(await answer("code-sign-in", "done")).toBe("Linked");
  expect(await answer("loop-question", "six")).toBe("Done: Table 4 for six");

  const taskId = tasks["loop-approval"].id;
  expect(await server.pending()).toMatchObject([{ taskId, tool: "refund", args: { order: 7 } }]);
  await server.resume(taskId, true);
  expect(await resultOf("loop-approval")).toBe("Done: Refunded 7");
  expect(desk.refunds).toEqual([7]);

  await send(server, "next", "again", { contextId: tasks["loop-ended"].contextId });
  expect(desk.requests.at(-1)[1].content).toEqual([THINKING, { type: "text", text: "You said hello" }]);
  await server.tasks.delete(tasks["loop-ended"].id);
  await send(server, "last", "once more", { contextId: tasks["loop-ended"].contextId });
  expect(JSON.stringify(desk.requests.at(-1))).not.toContain("hello");
}

describe.each(releases)("what $name stored", (release) => {
  it("tasks in files are read, listed and taken to their ends", async () => {
    setClock(release);
    await finishTasks(`file:${copyOf(release, "tasks")}`, release.tasks.file);
  });

  it("a task moves to the log when it is next saved, and a crash before its file is deleted does no harm", async () => {
    setClock(release);
    const dir = copyOf(release, "tasks");
    const reopen = async (work) => {
      const store = new FileTaskStore(dir);
      await store.open();
      return work(store).finally(() => store.close());
    };
    const filesOf = (tasks) => readdirSync(dir).filter((name) => tasks.some(({ id }) => name.startsWith(id)));
    const moved = await reopen(async (store) => {
      const tasks = (await store.unfinished()).map((task) => ({ ...task, revision: task.revision + 1 }));
      for (const task of tasks) await store.save(task);
      return tasks;
    });
    expect([moved.length, filesOf(moved)]).toEqual([7, []]);
    cpSync(join(release.dir, "tasks"), dir, { recursive: true });
    expect(await reopen((store) => store.unfinished())).toEqual(moved);
    await reopen(async () => await expect.poll(() => filesOf(moved)).toEqual([]));
  });

  it.skipIf(!withRedis)("tasks in Redis are read, listed and taken to their ends", async () => {
    const server = await startRedis();
    onTestFinished(() => server.stop());
    const redis = new Redis(server.url);
    for (const line of readFileSync(join(release.dir, "redis.jsonl"), "utf8").trim().split("\n")) {
      await redis.call(...JSON.parse(line));
    }
    redis.disconnect();
    setClock(release);
    await finishTasks(server.url, release.tasks.redis);
  });

  it("a conversation goes on, and the model gets its signed reasoning back", async () => {
    setClock(release);
    const { client, toolkit, requests } = await createDesk();
    const store = new FileConversationStore(copyOf(release, "conversations"));
    expect((await client.ask("again", { toolkit, store, id: "native" })).text).toBe("You said again");
    expect(requests[0][1].content).toEqual([THINKING, { type: "text", text: "You said hello" }]);
    expect((await store.load("native")).messages).toHaveLength(4);
  });

  it("a paused run still waits, and ends once it is approved", async () => {
    setClock(release);
    const { client, toolkit, refunds } = await createDesk();
    const store = new FileConversationStore(copyOf(release, "conversations"));
    const { pending } = await client.resume("paused", { toolkit, store });
    expect(pending).toMatchObject([{ kind: "approval", tool: "refund", args: { order: 7 } }]);
    const result = await client.resume("paused", { toolkit, store, answers: { [pending[0].id]: true } });
    expect([result.status, result.text, refunds]).toEqual(["done", "Done: Refunded 7", [7]]);
  });

  it("a sign-in's token is sent, and is refreshed once it has expired", async () => {
    const { url, requests } = await fakeServer(({ path }) =>
      path === "/token" ? { token_type: "Bearer", access_token: "access-2", expires_in: 3600 } : { left: 3 },
    );
    // The sign-in names the port that it was made on, so each connection is led to this server's.
    const dispatcher = new Agent({
      connect(_, done) {
        const socket = createConnection(new URL(url).port, "127.0.0.1", () => done(null, socket));
      },
    });
    const before = getGlobalDispatcher();
    setGlobalDispatcher(dispatcher);
    onTestFinished(() => setGlobalDispatcher(before));
    vi.stubEnv("TOOLNEXUS_HOME", copyOf(release, "home"));
    const { createStockClient } = await import(join(release.dir, "generated/stock.ts"));
    const getStock = () => createStockClient({ url: release.signedInTo }).getStock({ item: "tea" });

    setClock(release);
    await getStock();
    vi.setSystemTime(Date.now() + 2 * 3_600_000);
    await getStock();
    const [first, refresh, second] = requests;
    expect([first, second].map(({ headers }) => headers.authorization)).toEqual(["Bearer access-1", "Bearer access-2"]);
    expect(Object.fromEntries(new URLSearchParams(refresh.body))).toMatchObject({
      grant_type: "refresh_token",
      refresh_token: "refresh-1",
      client_id: "cli",
    });
  });
});
