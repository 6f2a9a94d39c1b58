import type { SharedCalls } from "../search.js";
import type { RedisConnection } from "./connection.js";

/** The calls that wait for the operator, on all nodes. */
export function sharedCalls(connection: RedisConnection): SharedCalls {
  return {
    async hold(id, json) {
      const held = await connection.run("holdCall", id);
      return held === 0 ? (await connection.run("holdCall", id, json())) || null : held;
    },
    release: (id) => connection.run("releaseCall", id),
    async list(limit) {
      const [total, calls] = await connection.run("listCalls", limit);
      return { calls, total };
    },
    find: (id) => connection.run("findCall", id),
    answer: async (id, json) => (await connection.run("answerCall", id, json)) === 1,
  };
}
