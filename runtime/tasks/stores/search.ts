// What the operator asks of a store: tasks across callers, counts, and the logs of what operators did.
import { TASK_STATES, type TaskState } from "../../client/task-state.js";
import type { JsonObject } from "../../core/json.js";
import type { Conversation } from "../../loop/conversations/store.js";
import type { ListPlace, StoreQuery, TaskMatches } from "./store.js";

/** A number of tasks for each state. */
export type StateCounts = Record<TaskState, number>;

/** Which tasks to find, among those of all callers. */
export interface TaskSearch extends Pick<StoreQuery, "after" | "cursor" | "limit"> {
  owner?: string | undefined;
  /** A conversation of `owner`. */
  contextId?: string | undefined;
  skill?: string | undefined;
  states?: readonly TaskState[] | undefined;
  /** Only tasks whose status changed before this time. */
  before?: number | undefined;
}

/** The tasks that a search found. `counts` ignores its `states`, `cursor` and `limit`. */
export interface SearchMatches {
  places: ListPlace[];
  counts: StateCounts;
}

/** How many tasks there are, on all nodes together. */
export interface TaskCounts {
  states: StateCounts;
  /** Those that wait for a slot. */
  queued: number;
  running: number;
  /** Those that wait for an approval or an answer. */
  waiting: number;
  /** Changes whenever a task is stored or deleted. */
  version: string;
}

/** What a task in the inbox waits for. One that waits for both counts as waiting for an approval. */
export type Wait = "approval" | "question";

/** The log of deletions, or that of the actions that belong to no task. */
export type LogName = "deletions" | "actions";

/** How many entries a log keeps. */
export const LOG_LENGTH = 2000;

/** Where a store that one process uses keeps the logs, each whole and newest first. */
export interface OperatorLogs {
  read(name: LogName): Promise<JsonObject[]>;
  write(name: LogName, entries: JsonObject[]): Promise<void>;
}

/** Where nodes show each other the calls that wait for the operator and belong to no task. Calls and answers are JSON. */
export interface SharedCalls {
  /** Lists a call, or keeps it listed, for a few seconds more. Gives its answer, once it has one. */
  hold(id: string, call: () => string): Promise<string | null>;
  release(id: string): Promise<unknown>;
  /** Those with no answer, oldest first. */
  list(limit: number): Promise<{ calls: string[]; total: number }>;
  find(id: string): Promise<string | null>;
  /** Gives `false` where the call is gone, or has an answer. */
  answer(id: string, answer: string): Promise<boolean>;
}

/** What a backend does for the operator. */
export interface BackendAdmin {
  /** Whether a caller's list has the tasks from before this process too. */
  readonly listsAll: boolean;
  /** Only a store that several nodes share has these. */
  readonly calls?: SharedCalls;
  search(query: TaskSearch): Promise<SearchMatches>;
  counts(): Promise<TaskCounts>;
  /** The tasks that wait for one of `kinds`, oldest first. */
  waiting(kinds: readonly Wait[], cursor: ListPlace | undefined, limit: number): Promise<TaskMatches>;
  /** Deletes all that is kept of a task but its conversation. Gives `false` where the task has not ended. */
  delete(id: string): Promise<boolean>;
  loadConversation(id: string): Promise<Conversation | undefined>;
  /**
   * Puts `next` in place of the conversation or fork `id`, or with none deletes that. Gives `false` while a task of
   * the conversation `key` is under way, and where the stored version is not that of `next`.
   */
  replaceConversation(key: string, id: string, next: Conversation | undefined): Promise<boolean>;
  /** Deletes a caller's conversations, which may have outlived their tasks. Gives how many there were. */
  deleteConversations(owner: string): Promise<number>;
  appendLog(name: LogName, entry: JsonObject): Promise<void>;
  /** Newest first. */
  readLog(name: LogName): Promise<JsonObject[]>;
}

/** No task in any state. */
export const noTasks = () => Object.fromEntries(TASK_STATES.map((state) => [state, 0])) as StateCounts;

/** The sum of the counts of `states`. */
export const totalOf = (counts: StateCounts, states: readonly TaskState[] = TASK_STATES) =>
  [...new Set(states)].reduce((sum, state) => sum + counts[state], 0);

/** Picks one page from places that come in any order, without sorting them all. */
export class PagePicker {
  readonly #order: (a: ListPlace, b: ListPlace) => number;
  readonly #cursor: ListPlace | undefined;
  readonly #limit: number;
  readonly #found: ListPlace[] = [];

  constructor(order: (a: ListPlace, b: ListPlace) => number, cursor: ListPlace | undefined, limit: number) {
    this.#order = order;
    this.#cursor = cursor;
    this.#limit = limit;
  }

  offer(place: ListPlace): void {
    if (this.#cursor && this.#order(this.#cursor, place) >= 0) return;
    if (this.#found.push(place) > this.#limit * 2 + 1024) this.#trim();
  }

  page(): ListPlace[] {
    this.#trim();
    return this.#found.map(({ at, id }) => ({ at, id }));
  }

  #trim(): void {
    this.#found.sort(this.#order).splice(this.#limit);
  }
}

const LONG_PAGE = 5000;

type Lister = (page: StoreQuery) => Promise<TaskMatches>;

/** By id, the time of each task on all pages of a list. */
async function readPages(list: Lister, after?: number): Promise<Map<string, number>> {
  const times = new Map<string, number>();
  for (let cursor: ListPlace | undefined; ; ) {
    const { places } = await list({ after, cursor, limit: LONG_PAGE });
    const known = times.size;
    for (const { id, at } of places) times.set(id, at);
    if (times.size === known) return times;
    cursor = places.at(-1);
  }
}

/** The ids on all pages of a list, newest first. */
export async function allIds(list: Lister): Promise<string[]> {
  const listed = await readPages(list);
  const [newest] = listed.values();
  if (newest === undefined) return [];
  // A task whose status changed between two pages has moved to the front, which had been read by then.
  const moved = await readPages(list, newest);
  return [...new Set([...moved.keys(), ...listed.keys()])];
}
