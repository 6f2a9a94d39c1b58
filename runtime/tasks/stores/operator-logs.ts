// Where the stores that one process uses keep the logs of what operators did.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { isMissing, writeAtomic } from "../../core/files.js";
import { type JsonObject, parseJson, stringifyJson } from "../../core/json.js";
import type { LogName, OperatorLogs } from "./search.js";
import { FORMAT, type StoredTask, type TaskStore, timestamp } from "./store.js";

/** A row for a store that can only get and save. It is no task, and is shown to no one. */
export function placeholder(id: string, revision: number, work?: unknown): StoredTask {
  return {
    format: FORMAT,
    revision,
    placeholder: true,
    id,
    contextId: id,
    caller: { id: "toolnexus:placeholder" },
    status: { state: "canceled", timestamp: timestamp() },
    artifacts: [],
    history: [{ messageId: id, role: "user", parts: [] }],
    work,
  };
}

/** Logs that end with the process. */
export function memoryLogs(): OperatorLogs {
  const logs = new Map<LogName, JsonObject[]>();
  return {
    read: async (name) => logs.get(name) ?? [],
    write: async (name, entries) => void logs.set(name, entries),
  };
}

/** One file for each log. `checkLock` throws once the folder is another server's. */
export function fileLogs(dir: string, checkLock: () => void): OperatorLogs {
  const pathOf = (name: LogName) => join(dir, `operator-${name}.json`);
  return {
    read: (name) =>
      readFile(pathOf(name), "utf8").then(parseJson<JsonObject[]>, (error) => {
        if (!isMissing(error)) throw error;
        return [];
      }),
    write: (name, entries) => writeAtomic(pathOf(name), stringifyJson(entries), checkLock),
  };
}

// In the form of a UUID, which is what a table's column of task ids may ask for.
const ROWS: Record<LogName, string> = {
  deletions: "00000000-0000-4000-8000-000000000001",
  actions: "00000000-0000-4000-8000-000000000002",
};

/** One row of `store` for each log. */
export function rowLogs(store: TaskStore): OperatorLogs {
  return {
    read: async (name) => ((await store.get(ROWS[name]))?.work ?? []) as JsonObject[],
    async write(name, entries) {
      const { revision = 0 } = (await store.get(ROWS[name])) ?? {};
      await store.save(placeholder(ROWS[name], revision + 1, entries));
    },
  };
}
