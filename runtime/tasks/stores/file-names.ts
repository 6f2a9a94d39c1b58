// A task's file name holds all that it is looked up by, and a record in the log begins with the same name. No task is
// parsed at the start, and there is no index file to lose or to fall out of step.

import { TASK_STATES, type TaskState } from "../../client/task-state.js";
import type { LogRecord } from "./file-segment.js";
import type { StoredTask } from "./store.js";
import { entryOf, type IndexEntry } from "./task-index.js";

/** The file of one revision of a task, or its record in the log. */
export interface TaskFile {
  name: string;
  /** Grows with each save, even where the task's own `revision` does not. */
  revision: number;
  /** Its size, or 0 where its name does not say. */
  bytes: number;
  record: LogRecord | undefined;
}

const NAME =
  /^([\w-]{1,64})\.(\d+)\.([a-z-]+)\.(\d+)\.([0-9a-f]{16})([0-9a-f]{16})([0-9a-f]{16})(?:\.(\d+))?(?:\.s([0-9a-f]{10}))?(?:\.push)?(\.due)?\.json/;
/** In the name of a task that is `undelivered`. The name decides, so that a large file need not be written again. */
export const DUE = ".due";
/** In the name of a task that has notices for its webhooks. */
export const UNNOTIFIED = ".push";

/** The version of a folder's layout. Version 1 has no log. */
export const FOLDER_FORMAT = 2;
/**
 * Holds that version. It is named like a running task, so a release with another layout reads it at its start, and
 * refuses the folder rather than miss its tasks.
 */
export const FORMAT_FILE = `format.${FOLDER_FORMAT}.working.0.${"0".repeat(48)}.json`;

/** What stands for a caller's text in a file name. */
export function digest(text: string): string {
  return process.getBuiltinModule("node:crypto").hash("sha256", text).slice(0, 16);
}

/** What stands for a skill in a file name. */
export const skillDigest = (skill: string) => digest(skill).slice(0, 10);

/** What stands for a task's id in a file name: the id itself, where every file system keeps it as it is. */
export function fileId(id: string): string {
  return /^[a-z0-9][a-z0-9-]{7,63}$/.test(id) ? id : `_${digest(id)}`;
}

/** The index entry for a task that is about to be written, in the place of `old`. */
export function fileEntry(task: StoredTask, bytes: number, old?: TaskFile): IndexEntry<TaskFile> {
  const { id, at, state, owner, contextId = "", messageId, skill } = entryOf(task, undefined);
  const keys = digest(owner) + digest(contextId) + digest(messageId);
  const push = task.push?.notices.length ? UNNOTIFIED : "";
  const marks = (skill === undefined ? "" : `.s${skillDigest(skill)}`) + push + (task.undelivered ? DUE : "");
  const revision = Math.max(task.revision ?? 0, old ? old.revision + 1 : 0);
  const entry = readName(`${fileId(id)}.${revision}.${state}.${at}.${keys}.${bytes}${marks}.json`);
  if (!entry) throw new TypeError(`A task cannot be stored with the state "${state}".`);
  return entry;
}

/** The index entry that a file's name starts with, or `undefined` for a file that is not a task's. */
export function readName(name: string): IndexEntry<TaskFile> | undefined {
  type Match = [string, string, string, TaskState, string, string, string, string, string?, string?];
  const match = NAME.exec(name) as Match | null;
  if (!match) return undefined;
  const [whole, id, revision, state, at, owner, contextId, messageId, bytes = 0, skill] = match;
  if (!TASK_STATES.includes(state)) return undefined;
  const body = { name: whole, revision: Number(revision), bytes: Number(bytes), record: undefined };
  return {
    id,
    at: Number(at),
    state,
    owner,
    contextId,
    messageId,
    skill,
    undelivered: whole.includes(DUE),
    body,
    endedNode: undefined,
    keptPlace: undefined,
  };
}

/** Whether `a` is a later revision of a task than `b`. */
export function isNewer(a: IndexEntry<TaskFile>, b: IndexEntry<TaskFile>): boolean {
  return a.body.revision === b.body.revision ? a.at > b.at : a.body.revision > b.body.revision;
}
