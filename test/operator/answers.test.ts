import { connect } from "toolnexus-gen";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { rejection } from "../support/http.js";
import { bearer, STORES, shop } from "./support.js";

async function mcpClient({ server }) {
  const client = await connect(`${server.url}/mcp`, { headers: bearer("ann") });
  onTestFinished(() => client.$close());
  return client;
}

/** The calls that a node lists, once there are `total` of them. */
const waiting = ({ api }, total) =>
  vi.waitFor(
    async () => {
      const { data } = await api.listWaitingCalls();
      expect([data.total, data.items.length]).toEqual([total, total]);
      return data.items;
    },
    { timeout: 10_000, interval: 10 },
  );

describe.runIf(STORES.redis)("a call to /mcp that waits on one Redis node", () => {
  async function twoNodes() {
    const store = await STORES.redis();
    const [own, other] = [await shop(store.open(), { mcp: {} }), await shop(store.open(), { mcp: {} })];
    return { store, own, other, client: await mcpClient(own) };
  }

  it("is listed, edited and denied on another, and leaves nothing in the store", async () => {
    const { store, own, other, client } = await twoNodes();
    const edited = client.refund({ order: "A7", cents: 500 });
    await waiting(other, 1);
    const denied = rejection(client.refund({ order: "B2", cents: 9 }));
    const [first, second] = await waiting(other, 2);
    expect(first).toMatchObject({ tool: "refund", caller: "ann", args: { order: "A7", cents: 500 } });
    const answer = ({ id }, body) => other.api.answerWaitingCall({ id, body });
    expect((await rejection(answer(first, { approved: true, args: { order: "A7" } }))).status).toBe(400);
    await answer(first, { approved: true, args: { order: "A7", cents: 300 } });
    await answer(second, { approved: false, reason: "Too late." });
    expect([(await edited).text, (await denied).message]).toEqual([
      expect.stringContaining("refund of A7 300"),
      expect.stringContaining("Too late."),
    ]);
    expect([own.world.calls, other.world.calls]).toEqual([[["refund", { order: "A7", cents: 300 }]], []]);
    expect((await own.api.listActions()).data.actions).toMatchObject([
      { action: "deny", subject: "refund" },
      { action: "approve", subject: "refund, with edits" },
    ]);
    await expect.poll(async () => String(await store.dump())).not.toMatch(/A7|B2/);
  });

  it("takes one of two answers that come at once", async () => {
    const { own, other, client } = await twoNodes();
    const reply = client.refund({ order: "A7", cents: 500 });
    const [{ id }] = await waiting(other, 1);
    const answers = await Promise.allSettled(
      [own, other].map(({ api }, cents) =>
        api.answerWaitingCall({ id, body: { approved: true, args: { order: "A7", cents } } }),
      ),
    );
    const winner = answers.findIndex(({ status }) => status === "fulfilled");
    await reply;
    expect(answers[1 - winner].reason.status).toBe(404);
    expect(own.world.calls).toEqual([["refund", { order: "A7", cents: winner }]]);
  });

  it("is listed again after Redis has lost it, and is withdrawn when its client gives up", async () => {
    const { store, other, client } = await twoNodes();
    const controller = new AbortController();
    const given = rejection(client.refund({ order: "A7", cents: 500 }, { signal: controller.signal }));
    const [{ id }] = await waiting(other, 1);
    const [key] = await store.client.keys(`*call:${id}`);
    // It would expire, were its node to die.
    expect(await store.client.pttl(key)).toBeGreaterThan(0);
    await store.client.del(key);
    expect(await waiting(other, 1)).toMatchObject([{ id }]);
    controller.abort();
    await Promise.all([given, waiting(other, 0)]);
    expect((await rejection(other.api.answerWaitingCall({ id, body: { approved: true } }))).status).toBe(404);
  });
});

describe("a secret of the toolkit", () => {
  const secret = "sk-live-0123456789";

  it("is shown nowhere, and an edit of another field keeps it", async () => {
    const { tasks, send, until, world } = await shop("memory", { secret });
    const paused = await send("ann", "chat", `refund ${secret}`, "approval");
    const [{ id, args }] = paused.pending;
    expect(args).toEqual({ order: "[redacted]", cents: 500 });
    const shown = [paused, await tasks.inbox(), await tasks.list()];
    const approve = (edits) => tasks.answer(paused.id, [{ id, approved: true, args: { ...args, ...edits } }]);
    await expect(approve({ order: "[redacted]-2" })).rejects.toThrow("stands for a secret");
    shown.push(await approve({ cents: 1 }), await until(paused.id, "completed"));
    expect(world.calls).toEqual([["refund", { order: secret, cents: 1 }]]);
    expect(JSON.stringify(shown)).not.toContain(secret);
  });

  it("is hidden and kept in a call to /mcp too", async () => {
    const node = await shop("memory", { secret, mcp: {} });
    const reply = (await mcpClient(node)).refund({ order: secret, cents: 500 });
    const [call] = await waiting(node, 1);
    expect(JSON.stringify(call)).not.toContain(secret);
    await node.api.answerWaitingCall({ id: call.id, body: { approved: true, args: { ...call.args, cents: 1 } } });
    await reply;
    expect(node.world.calls).toEqual([["refund", { order: secret, cents: 1 }]]);
  });
});
