import fc from "fast-check";
import { expect, it } from "vitest";
import { OPERATIONS } from "../../runtime/server/operator/api/document.js";
import { http } from "../runtime/server/support.js";
import { mutantsOf } from "../support/mutants.js";
import { bearer, STORES, shop } from "./support.js";

const seed = 20270102;

async function operated(store) {
  const node = await shop((await STORES[store]()).open());
  /** Gives a request's status. A refusal must be the sender's fault, and say why. */
  async function ask(method, path, json) {
    const reply = await http(`${node.server.url}/operator/api${path}`, { method, json, headers: bearer("olga") });
    if (reply.status !== 200) {
      expect([400, 404, 405, 409], reply.body).toContain(reply.status);
      expect(reply.json.error.message).toMatch(/\w/);
    }
    return reply.status;
  }
  return { ...node, ask };
}

const words = fc.oneof(
  fc.string({ unit: "binary", maxLength: 8 }),
  fc.constantFrom("", "*", "0", "1", "-1", "1.5", "200", "true", "__proto__", "../x", "\0", "x".repeat(3000)),
  fc.constantFrom("failed", "failed,working", "approval", "chat", "1_a", "999999999999999_z"),
  fc.constantFrom("2030-01-31", "0000-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "2030-13-45T00:00:00Z"),
);

it.each(["file", "redis"].filter((name) => STORES[name]))(
  "odd paths and queries are answered or refused, and change no task of the %s store",
  async (store) => {
    const { ask, send, tasks } = await operated(store);
    const task = await send("ann", "chat", "refund A7", "approval");
    const requests = fc.constantFrom(...Object.values(OPERATIONS)).chain(({ method, path, parameters = {} }) => {
      const names = Object.keys(parameters).filter((name) => name !== "id");
      const query = fc.array(fc.tuple(fc.constantFrom(...names, ...names, "__proto__"), words), { maxLength: 2 });
      return fc
        .tuple(words, query)
        .map(([id, pairs]) => [
          method,
          `${path.replace("{id}", encodeURIComponent(id))}?${new URLSearchParams(pairs)}`,
        ]);
    });
    const statuses = new Set();
    for (const [method, path] of fc.sample(requests, { seed, numRuns: 400 })) statuses.add(await ask(method, path));
    expect([...statuses]).toEqual(expect.arrayContaining([200, 400, 404]));
    expect(await tasks.get(task.id)).toEqual(task);
  },
);

it("a changed answer runs a tool only with a yes, and with arguments that fit", async () => {
  const { ask, send, until, world } = await operated("memory");
  const answers = [{ id: "ITEM", approved: true, args: { order: "A7", cents: 1 }, reason: "Fine." }];
  let [task, accepted] = [undefined, 0];
  for (const mutant of fc.sample(mutantsOf([{ answers }], fc.boolean()), { seed, numRuns: 150 })) {
    task ??= await send("ann", "chat", "refund A7", "approval");
    const body = JSON.parse(JSON.stringify(mutant).replace("ITEM", task.pending[0].id));
    if ((await ask("POST", `/tasks/${task.id}/answers`, body)) !== 200) continue;
    await until(task.id, "completed");
    const [{ approved, args = { order: "A7", cents: 500 } }] = body.answers;
    expect(world.calls.splice(0)).toEqual(approved === true ? [["refund", args]] : []);
    expect([typeof args.order, Number.isInteger(args.cents)]).toEqual(["string", true]);
    [task, accepted] = [undefined, accepted + 1];
  }
  expect([accepted > 5, world.calls]).toEqual([true, []]);
});

it("other changed bodies are answered or refused", async () => {
  const { ask, send } = await operated("memory");
  const { id } = await send("ann", "chat", "hello");
  const files = [{ name: "a.txt", mediaType: "text/plain", base64: "aGk=" }];
  const bodies = {
    [`/tasks/${id}/cancel`]: { reason: "Late." },
    [`/tasks/${id}/retry`]: { force: true, reason: "Again." },
    "/peers/check": { name: "none" },
    "/waiting-calls/none/answer": { approved: true, args: {}, answer: 1 },
    "/targets/lookup/try": { input: { order: "A7" } },
    "/targets/skill:chat/try": { input: "hello", files, contextId: "c" },
  };
  const statuses = new Set();
  for (const [path, valid] of Object.entries(bodies)) {
    for (const body of fc.sample(mutantsOf([valid]), { seed, numRuns: 40 }))
      statuses.add(await ask("POST", path, body));
  }
  expect([...statuses].sort()).toEqual([200, 400, 404, 409]);
});
