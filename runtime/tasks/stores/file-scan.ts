import { UNFINISHED } from "../../core/files.js";
import { DUE, FORMAT_FILE, isNewer, readName, type TaskFile } from "./file-names.js";
import { type LogRecord, readFolder, type Segment } from "./file-segment.js";
import type { IndexEntry } from "./task-index.js";

/** What a task store's folder holds. */
export interface FolderScan {
  /** The latest revision of each task, oldest first. */
  entries: IndexEntry<TaskFile>[];
  /** What a crash has left: earlier revisions, and files that were being written. */
  leftovers: TaskFile[];
  segments: Segment[];
  damaged: LogRecord[];
}

/** Finds a folder's tasks. It reads the log, and of a task that has its own file only the name. */
export async function scanFolder(dir: string): Promise<FolderScan> {
  const latest = new Map<string, IndexEntry<TaskFile>>();
  const leftovers: TaskFile[] = [];
  // A crash between writing one revision and removing the last leaves both.
  const add = (entry: IndexEntry<TaskFile>) => {
    const other = latest.get(entry.id);
    const counts = !other || !isNewer(other, entry);
    if (counts) latest.set(entry.id, entry);
    if (other) leftovers.push((counts ? other : entry).body);
  };
  const { names, segments, damaged } = await readFolder(dir, (name, record, delivered) => {
    const entry = readName(delivered ? name.replace(DUE, "") : name);
    if (!entry) return;
    entry.body.record = record;
    add(entry);
  });
  for (const name of names) {
    const entry = readName(name);
    if (entry && name.endsWith(UNFINISHED)) leftovers.push({ ...entry.body, name });
    if (entry?.body.name === name && name !== FORMAT_FILE) add(entry);
  }
  return { entries: [...latest.values()].sort((a, b) => a.at - b.at), leftovers, segments, damaged };
}
