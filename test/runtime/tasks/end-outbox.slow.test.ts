import { FileTaskStore } from "toolnexus-gen";
import { afterAll, beforeAll, expect, test } from "vitest";
import { tempDir } from "../../support/project.js";
import { hasRedis, startRedis } from "../../support/redis.js";
import { answerOf, eventually, taskService } from "./support.js";

const withRedis = hasRedis("the tests of onTask on Redis");
let redis;
beforeAll(async () => {
  if (withRedis) redis = await startRedis();
});
afterAll(() => redis?.stop());

function ownStore(rows = new Map()) {
  return { get: (id) => rows.get(id), save: (task) => void rows.set(task.id, structuredClone(task)) };
}

// Each gives a function that opens the same tasks again.
const STORES = {
  file(dir = tempDir()) {
    return () => new FileTaskStore(dir, { maxTasks: 1 });
  },
  redis: () => () => redis.url,
  own(rows = new Map()) {
    const undelivered = () => [...rows.values()].filter((task) => task.undelivered).map(({ id }) => id);
    return () => ({ ...ownStore(rows), undelivered });
  },
};

const handler = ({ text }) => (text === "bad" ? Promise.reject(new Error("private")) : text);

for (const [kind, place] of Object.entries(STORES)) {
  test.skipIf(kind === "redis" && !withRedis)(
    `${kind}: only the ends that onTask had not finished are repeated`,
    async () => {
      const store = place();
      const start = (more) => taskService({ name: "desk", store: store(), handler, ...more });
      const seen = [];
      const onTask = (end) => seen.push(end) && (answerOf(end.task) === "told" || new Promise(() => {}));
      const first = await start({ onTask });
      const [cut, bad] = [await first.run("cut"), await first.run("bad")];
      await first.run("told");
      await first.run("told");
      expect(seen.map(({ repeat }) => repeat)).toEqual([false, false, false, false]);
      await first.service.stop(0);

      const second = await start();
      await eventually(() => expect(second.ends).toHaveLength(2));
      const byId = Object.fromEntries(second.ends.map((end) => [end.id, end]));
      expect(byId).toMatchObject({
        [cut.id]: { repeat: true, state: "completed", task: { artifacts: cut.artifacts } },
        [bad.id]: { repeat: true, state: "failed", error: { message: "The task failed." } },
      });
      await second.service.stop(0);

      const third = await start();
      const { id } = await third.run("last");
      await third.service.stop(0);
      expect([second.ends.length, third.ends.map((end) => end.id)]).toEqual([2, [id]]);
    },
  );
}

test("a store with only get and save repeats an end when its task is next read", async () => {
  const store = ownStore();
  const first = await taskService({ store, handler, onTask: () => new Promise(() => {}) });
  const { id } = await first.run("cut");
  const second = await taskService({ store, handler });
  await second.get(id);
  await eventually(() => expect(second.ends).toMatchObject([{ id, repeat: true }]));
  await eventually(() => expect(store.get(id).undelivered).toBeUndefined());
});
