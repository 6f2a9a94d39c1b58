import { join } from "node:path";
import { createToolkit } from "toolnexus-gen";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { eventually, gate } from "../runtime/tasks/support.js";
import { tempDir } from "../support/project.js";
import { hasRedis, startRedis } from "../support/redis.js";
import { readJournal, startModel, startNode } from "./cluster.js";

const canFreeze = process.platform !== "win32";

/** A model, a slow remote agent and a journal, and nodes that use them. */
async function scene(store) {
  const journal = join(tempDir(), "journal");
  const model = await startModel();
  const remoteDone = gate();
  const remote = vi.fn(() => remoteDone.opened);
  const peer = await (await createToolkit()).serve("127.0.0.1:0", { a2a: { name: "peer", handler: remote } });
  onTestFinished(() => Promise.all([model.stop(), peer.stop({ drainTimeout: 1 })]));
  const runs = (kind, job) => readJournal(journal).filter((entry) => entry.kind === kind && entry.job === job);
  return {
    runs,
    ends: (id) => readJournal(journal).filter((entry) => entry.id === id),
    async node(name, more) {
      const node = await startNode({ name, store, model: model.url, journal, peer: peer.url, ...more });
      onTestFinished(node.kill);
      return node;
    },
    /** Leaves a task of each kind under way on `node`, and gives the check of what becomes of them. */
    async occupy(node, job) {
      const before = remote.mock.calls.length;
      const card = await (await fetch(`${peer.url}/.well-known/agent-card.json`)).json();
      const ids = {
        once: await node.submit("once", job, { messageId: `${job} once` }),
        safe: await node.submit("safe", job, { messageId: `${job} safe` }),
        charge: await node.submit("loop", `${job} first charge`),
        look: await node.submit("loop", `${job} look`),
        remote: await node.submit("loop", `${job} peer_${card.skills[0]?.id ?? "send"}`),
      };
      await eventually(() => {
        for (const kind of ["once", "safe", "charge", "look"]) expect(runs(kind, job)).toHaveLength(1);
        expect(remote).toHaveBeenCalledTimes(before + 1);
      });
      // The remote task's id is on its way to the store. A task that goes through after it shows that it is there.
      const marker = await node.submit("loop", `${job}-marker first first`);
      await eventually(async () => expect((await node.get(marker)).state).toBe("completed"));
      return async (successor) => {
        const calls = remote.mock.calls.length;
        remoteDone.open("from the peer");
        const found = await eventually(async () => {
          const tasks = Object.fromEntries(
            await Promise.all(Object.entries(ids).map(async ([kind, id]) => [kind, await successor.get(id)])),
          );
          for (const { state } of Object.values(tasks)) expect(state).toMatch(/completed|failed/);
          return tasks;
        });
        expect(found).toEqual({
          once: { state: "failed", text: expect.stringContaining("outcome is unknown") },
          safe: { state: "completed", text: expect.stringContaining("safe by heir") },
          charge: { state: "completed", text: expect.stringMatching(/^first by .*\n.*outcome is unknown/) },
          look: { state: "completed", text: expect.stringContaining("look by heir") },
          remote: { state: "completed", text: "from the peer" },
        });
        expect(["once", "first", "charge", "safe", "look"].map((kind) => runs(kind, job).length)).toEqual([
          1, 1, 1, 2, 2,
        ]);
        expect(remote).toHaveBeenCalledTimes(calls);
        return ids;
      };
    },
  };
}

test("a file store's server goes on after a crash, and repeats only what is idempotent", async () => {
  const { node, occupy } = await scene(`file:${tempDir()}`);
  const server = await node("first", { hang: true });
  const recovered = await occupy(server, "slow");
  await server.kill();
  await server.start({ name: "heir", hang: false });
  await recovered(server);
});

test("a file store that is killed while writing has every task that it acknowledged", async () => {
  const server = await startNode({ store: `file:${tempDir()}` });
  onTestFinished(server.kill);
  const acknowledged = new Map();
  for (let round = 1; round <= 3; round++) {
    const send = async () => {
      for (;;) {
        const text = crypto.randomUUID();
        acknowledged.set(await server.submit("echo", text.repeat(500), { messageId: text }), text.repeat(500));
        if (acknowledged.size >= 25 * round) void server.kill();
      }
    };
    await Promise.allSettled(Array.from({ length: 16 }, send));
    await server.kill();
    await server.start();
  }
  expect(acknowledged.size).toBeGreaterThanOrEqual(75);
  for (const [id, text] of acknowledged)
    await eventually(async () => expect(await server.get(id)).toEqual({ state: "completed", text }));
});

describe.skipIf(!hasRedis("the fault tests on Redis") || !canFreeze)("on Redis", () => {
  test("the tasks of a frozen node go on elsewhere, and when it wakes it stops and changes nothing", async () => {
    const redis = await startRedis();
    onTestFinished(redis.stop);
    const { node, occupy, runs, ends } = await scene(redis.url);
    const frozen = await node("frozen", { hang: true });
    const recovered = await occupy(frozen, "slow");
    const heir = await node("heir");
    frozen.signal("SIGSTOP");
    const ids = await recovered(heir);
    frozen.signal("SIGCONT");
    await eventually(() => expect(runs("stopped", "slow")).toHaveLength(4));
    await eventually(() => recovered(frozen));
    // A task is seen to have ended before its `onTask` has finished.
    await eventually(() => {
      for (const id of Object.values(ids)) expect(ends(id)).toMatchObject([{ node: "heir" }]);
    });
  });
});
