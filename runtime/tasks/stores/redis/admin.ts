import { type JsonObject, parseJson, stringifyJson } from "../../../core/json.js";
import { weigh } from "../../../core/memory.js";
import { Scope } from "../../../core/scope.js";
import type { Conversation } from "../../../loop/conversations/store.js";
import {
  type BackendAdmin,
  type LogName,
  PagePicker,
  type SearchMatches,
  type SharedCalls,
  type TaskCounts,
  type TaskSearch,
  type Wait,
} from "../search.js";
import { type ListPlace, oldestFirst, ownedKey, type TaskMatches } from "../store.js";
import type { RedisConnection } from "./connection.js";
import { readConversation } from "./conversation-reader.js";
import { pageOf, searchPlaces, stateCounts } from "./lists.js";
import { sharedCalls } from "./shared-calls.js";

/** How soon the lists are mended again once a node of an earlier version has written. It doubles while none does. */
const REINDEX_MS = 5000;
const READ_WITHIN_MS = 5000;

/** The operator's way to the tasks in Redis. */
export class RedisAdmin implements BackendAdmin {
  readonly listsAll = true;
  readonly calls: SharedCalls;
  readonly #connection: RedisConnection;
  readonly #maxAge: number;
  #isIndexed = false;
  #indexing: Promise<void> | undefined;
  #reindexAt = 0;
  #reindexMs = Number.POSITIVE_INFINITY;

  /** `maxAge` is how long ended tasks are kept. */
  constructor(connection: RedisConnection, maxAge: number) {
    this.#connection = connection;
    this.#maxAge = maxAge;
    this.calls = sharedCalls(connection);
  }

  async search(query: TaskSearch): Promise<SearchMatches> {
    await this.#indexed();
    return searchPlaces(this.#connection, query, this.#maxAge);
  }

  async counts(): Promise<TaskCounts> {
    await this.#indexed();
    const [counts, queued, running, waiting, version] = await this.#connection.run("counts", this.#expired);
    return { states: stateCounts(counts), queued, running, waiting, version };
  }

  async waiting(kinds: readonly Wait[], cursor: ListPlace | undefined, limit: number): Promise<TaskMatches> {
    await this.#indexed();
    const [total, lists] = await this.#connection.run("waiting", cursor?.at ?? 0, limit, ...kinds);
    return { places: pageOf(new PagePicker(oldestFirst, cursor, limit), lists), total };
  }

  async delete(id: string): Promise<boolean> {
    return (await this.#connection.run("remove", id, this.#maxAge, this.#expired)) === 1;
  }

  async loadConversation(id: string): Promise<Conversation | undefined> {
    const scope = new Scope().deadline(READ_WITHIN_MS, "Reading a conversation");
    return readConversation(this.#connection, scope, id).finally(() => scope.close());
  }

  async replaceConversation(key: string, id: string, next: Conversation | undefined): Promise<boolean> {
    const { version, state, messages } = next ?? {};
    const content = version
      ? [version, this.#connection.token(), stringifyJson(state), stringifyJson(messages), weigh(messages)]
      : [];
    return (await this.#connection.run("replaceConversation", key, id, ...content)) === 1;
  }

  deleteConversations(owner: string): Promise<number> {
    return this.#scan("removeConversations", owner, ownedKey(owner, ""));
  }

  async appendLog(name: LogName, entry: JsonObject): Promise<void> {
    await this.#connection.run("appendLog", name, stringifyJson(entry));
  }

  async readLog(name: LogName): Promise<JsonObject[]> {
    return (await this.#connection.run("readLog", name)).map((entry) => parseJson(entry));
  }

  get #expired(): number {
    return Date.now() - this.#maxAge;
  }

  /** Runs a script over all keys, a few at a time, and sums what it counts. */
  async #scan(name: "reindex" | "removeConversations", ...args: (string | number)[]): Promise<number> {
    let [cursor, total] = ["0", 0];
    do {
      const [next, found] = await this.#connection.run(name, cursor, ...args);
      cursor = next;
      total += found;
    } while (cursor !== "0");
    return total;
  }

  /** Lists the tasks that earlier versions wrote. Only the first time on a Redis is waited for. */
  async #indexed(): Promise<void> {
    this.#isIndexed ||= (await this.#connection.run("indexed")) === 1;
    if (Date.now() >= this.#reindexAt) {
      this.#indexing ??= this.#reindex().finally(() => {
        this.#indexing = undefined;
      });
    }
    if (this.#isIndexed) this.#indexing?.catch(() => {});
    else await this.#indexing;
  }

  async #reindex(): Promise<void> {
    const mended = await this.#scan("reindex", this.#maxAge, this.#expired);
    this.#reindexMs = mended > 0 ? REINDEX_MS : this.#reindexMs * 2;
    this.#reindexAt = Date.now() + this.#reindexMs;
    this.#isIndexed = true;
  }
}
