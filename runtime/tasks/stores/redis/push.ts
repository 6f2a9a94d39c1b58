import { parseJson, stringifyJson } from "../../../core/json.js";
import { compact, dueAt, type Notice, type PushChange, type PushState, type PushStore } from "../push-state.js";
import type { RedisConnection } from "./connection.js";

function stateOf(lines: string | null): PushState | undefined {
  if (!lines) return undefined;
  const [first, ...notices] = lines.split("\n") as [string, ...string[]];
  const state = parseJson<PushState>(first);
  return compact({ ...state, notices: [...state.notices, ...notices.map((line) => parseJson<Notice>(line))] });
}

/** Keeps push state in the hash of its task, so that it expires and is deleted with that. */
export class RedisPushStore implements PushStore {
  readonly #connection: RedisConnection;
  readonly #mayTakeOver: () => boolean;

  /** `mayTakeOver` says whether this node has been connected for long enough to tell that another is gone. */
  constructor(connection: RedisConnection, mayTakeOver: () => boolean) {
    this.#connection = connection;
    this.#mayTakeOver = mayTakeOver;
  }

  async read(id: string): Promise<PushState | undefined> {
    return stateOf((await this.#connection.run("readPush", id))[0]);
  }

  async update(id: string, change: PushChange, release = false): Promise<void> {
    for (;;) {
      const [lines, writes] = await this.#connection.run("readPush", id);
      const next = compact(change(stateOf(lines)));
      const args = [writes ?? "", next ? stringifyJson(next) : "", dueAt(next) ?? "", Number(release)];
      if (await this.#connection.run("writePush", id, ...args)) return;
    }
  }

  take(only = ""): Promise<string[]> {
    return this.#connection.run("takePush", only, Date.now(), Number(this.#mayTakeOver()));
  }
}
