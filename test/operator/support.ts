import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { bearerAuth, createToolkit, defineSkill, defineTool } from "toolnexus-gen";
import { redisBackend } from "toolnexus-gen/redis";
import { afterAll, expect, onTestFinished } from "vitest";
import { z } from "zod";
import { createOperatorClient } from "../../runtime/server/operator/generated/operator.js";
import { rpc, saying, V1 } from "../runtime/server/support.js";
import { failure, scriptedModel } from "../support/model.js";
import { tempDir } from "../support/project.js";
import { hasRedis, startRedis } from "../support/redis.js";

export const bearer = (name) => ({ authorization: `Bearer token-of-${name}` });
const tokens = (...names) => bearerAuth(Object.fromEntries(names.map((name) => [name, `token-of-${name}`])));

let redis;
afterAll(async () => (await redis)?.stop());

/** Each kind of store: `open()` gives the option, also for a restart, and `dump()` all that is stored, as text. */
export const STORES = {
  memory: async () => ({ open: () => "memory" }),
  async file() {
    const dir = tempDir();
    const files = () => readdirSync(dir, { recursive: true, withFileTypes: true }).filter((one) => one.isFile());
    return {
      open: () => `file:${dir}`,
      dump: async () => files().map(({ parentPath, name }) => name + readFileSync(join(parentPath, name), "utf8")),
    };
  },
  async own() {
    const rows = new Map();
    const get = async (id) => rows.has(id) && JSON.parse(rows.get(id));
    const save = async (task) => void rows.set(task.id, JSON.stringify(task));
    return {
      open: () => ({ get: async (id) => (await get(id)) || undefined, save }),
      dump: async () => [...rows.values()],
    };
  },
  ...(hasRedis("the operator's tests on Redis") && {
    async redis() {
      redis ??= startRedis();
      const { url } = await redis;
      const name = crypto.randomUUID();
      const client = new Redis(url);
      onTestFinished(() => client.disconnect());
      const READ = {
        string: ["GET"],
        hash: ["HGETALL"],
        set: ["SMEMBERS"],
        list: ["LRANGE", 0, -1],
        zset: ["ZRANGE", 0, -1],
      };
      const read = async (key) => {
        const [command, ...range] = READ[await client.type(key)] ?? ["EXISTS"];
        return key + JSON.stringify(await client.call(command, key, ...range));
      };
      return {
        client,
        open: () => redisBackend({ url, name }),
        dump: async () => Promise.all((await client.keys(`*${name}*`)).map(read)),
      };
    },
  }),
};

/**
 * A shop with the callers ann and bob, and the operators olga and omar. Its model goes by the prompt's first word:
 * `lookup`, `refund` (which needs approval) and `both` call tools, and it then repeats the last result, unless
 * `world.down`. The skill `code` asks, holds or throws where its text says so. `world.calls` has what has run.
 */
export async function shop(store, { world = { calls: [] }, a2a = {}, secret, ...options } = {}) {
  const model = await scriptedModel(({ json: { messages } }) => {
    const last = messages.at(-1);
    if (last.role === "tool" || last.content.startsWith("That turn")) {
      return world.down ? failure(400, {}, { error: { message: "The model is unwell." } }) : `Done: ${last.content}`;
    }
    const [word, order] = last.content.split(" ");
    const calls = { lookup: [["lookup", { order }]], refund: [["refund", { order, cents: 500 }]] };
    calls.both = [...calls.refund, ["refund", { order, cents: 7 }]];
    return calls[word] ? { calls: calls[word] } : `You said ${last.content}`;
  });
  const tool = (name, inputSchema) =>
    defineTool({
      name,
      description: "Works on an order.",
      inputSchema,
      run(args, { caller }) {
        world.calls.push([name, args, caller?.claims].filter(Boolean));
        return `${name} of ${args.order} ${args.cents ?? "found"}`;
      },
    });
  const code = defineSkill({
    name: "code",
    description: "Runs code.",
    async run({ task: said }, task) {
      world.calls.push(["code", said, task.caller?.claims].filter(Boolean));
      if (said === "ask" && !task.resumed) return task.ask("How many?", { schema: z.number() });
      if (said === "hold" && !world.released) await new Promise((done) => task.signal.addEventListener("abort", done));
      if (world.down) throw new Error("The till is stuck.", { cause: new Error(`key ${task.caller?.claims?.apiKey}`) });
      return `ran ${task.resumed?.answer ?? said}`;
    },
  });
  const toolkit = await createToolkit({
    skills: [code, defineSkill({ name: "chat", description: "Talks.", instructions: "Help." })],
    extraTools: [
      tool("lookup", z.object({ order: z.string() })),
      tool("refund", z.object({ order: z.string(), cents: z.int() })),
    ],
    approve: ["refund"],
    onWarning() {},
  });
  if (secret) toolkit.secrets.add(secret);
  const server = await toolkit.serve(0, {
    a2a: { name: "shop", store, ...a2a },
    client: model.client({ retries: 0, ...world.client }),
    auth: tokens("ann", "bob"),
    operator: { auth: tokens("olga", "omar") },
    ...options,
  });
  const stop = () => server.stop({ drainTimeout: 0 }).then(() => toolkit.close());
  onTestFinished(stop);
  const as = (name) => createOperatorClient({ url: `${server.url}/operator/api`, headers: bearer(name) });
  const call = (caller, method, params) => rpc(server.url, method, params, { ...V1, ...bearer(caller) });
  /** Waits until a task is in `state`, or waits for that, and gives it. */
  const until = async (id, state) => {
    const stateOf = ({ state, waitingFor }) => waitingFor ?? state;
    await expect.poll(async () => stateOf(await server.tasks.get(id)), { interval: 5, timeout: 10_000 }).toBe(state);
    return server.tasks.get(id);
  };
  /** Sends a task, and gives it once it has reached `state`. */
  const send = async (caller, skillId, text, state = "completed", message = {}) => {
    const sent = saying(text, { metadata: { skillId }, ...message }, { returnImmediately: true });
    const { result } = await call(caller, "SendMessage", sent);
    return until(result.task.id, state);
  };
  return { server, tasks: server.tasks, api: as("olga"), as, call, send, until, stop, world, model };
}

/** A timeline in short. */
export const outline = ({ timeline }) =>
  timeline.map((entry) => [entry.type, entry.role ?? entry.name ?? entry.action, entry.by].filter(Boolean).join(" "));
