import { MiB } from "../core/limits.js";
import { weigh } from "../core/memory.js";
import { readWithin } from "../core/reservation.js";
import type { Task } from "../protocols/a2a/model.js";
import { TaskError } from "./errors.js";
import type { TaskPage, TaskQuery, TaskRequest } from "./service.js";
import type { Backend } from "./stores/backend.js";
import { type ListPlace, ownerOf } from "./stores/store.js";
import { publicTask } from "./transitions.js";

/** A page ends early past this size, and past the smaller one where the server is short of room. */
export const MAX_PAGE_BYTES = 16 * MiB;
const MIN_PAGE_BYTES = MiB;

/** The token for the page that comes after a place. */
export const tokenAfter = ({ at, id }: ListPlace) => `${at}_${id}`;

/** The place that a page's token names. */
export function readToken(token: string): ListPlace {
  const [, at, id] = /^(\d{1,15})_([\w-]{1,64})$/.exec(token) ?? [];
  if (id === undefined) throw new TaskError("INVALID_PARAMS", "The page token is not one that this agent gave.");
  return { at: Number(at), id };
}

/** One page of a caller's tasks. A token names the last task's place, so new tasks never shift a later page. */
export async function listTasks(backend: Backend, query: TaskQuery, request: TaskRequest): Promise<TaskPage> {
  const { contextId, state, after, pageSize, pageToken, shown = (task) => task } = query;
  const { room } = request;
  const owner = ownerOf(request);
  const cursor = pageToken ? readToken(pageToken) : undefined;
  const { places, total } = await backend.list(owner, { contextId, state, after, cursor, limit: pageSize + 1 });
  const tasks: Task[] = [];
  let bytes = 0;
  let taken = 0;
  // One at a time, so that only what is shown of each is held.
  for (const { id } of places.slice(0, pageSize)) {
    const read = async () => {
      const task = await backend.get(id);
      return task && ownerOf(task) === owner ? shown(publicTask(task)) : undefined;
    };
    const task = await (tasks.length === 0 ? readWithin(room, read) : read());
    bytes += weigh(task);
    const isFull = bytes > MAX_PAGE_BYTES || (bytes > MIN_PAGE_BYTES && room?.tryCover(bytes) === false);
    if (isFull && tasks.length > 0) break;
    if (task) tasks.push(task);
    taken++;
  }
  const last = taken < places.length ? places[taken - 1] : undefined;
  return { tasks, nextPageToken: last ? tokenAfter(last) : "", totalSize: total };
}
