import { basename, dirname, join, resolve } from "node:path";
import { LEARNT_SUFFIX } from "../runtime/config/learnt.js";
import { ConfigError } from "../runtime/core/errors.js";
import { messageOf } from "../runtime/core/text.js";
import { hasHeader } from "../templates/header.js";
import { INDEX_FILE } from "../templates/index-module.js";
import { isSnapshotText, SNAPSHOT_SUFFIX } from "./snapshot.js";

const fs = process.getBuiltinModule("node:fs");

/** What became of one file. */
export interface FileChange {
  path: string;
  /** False where the file already had this text, or was already gone. */
  changed: boolean;
}

/** A folder's absolute path, and those of all the folders above it. */
export function ancestors(folder: string): string[] {
  const dir = resolve(folder);
  return dirname(dir) === dir ? [dir] : [dir, ...ancestors(dirname(dir))];
}

/** The text of a file, without what a checkout or an editor may have added: a byte order mark and carriage returns. */
export function currentText(path: string): string | undefined {
  const stat = fs.lstatSync(path, { throwIfNoEntry: false });
  // A folder or a link is nothing that the generator wrote.
  if (!stat?.isFile()) return stat && "";
  return new TextDecoder().decode(fs.readFileSync(path)).replaceAll("\r\n", "\n");
}

/** Whether the generator wrote a file that has this text. */
export function isGenerated(path: string, text: string): boolean {
  return path.endsWith(SNAPSHOT_SUFFIX) || path.endsWith(LEARNT_SUFFIX) ? isSnapshotText(text) : hasHeader(text);
}

/**
 * Gives each path its text, or deletes it where there is none: all of them, or none. Throws before any change if one
 * is a file that the generator did not write.
 */
export function replaceFiles(files: Map<string, string | undefined>): FileChange[] {
  const steps = Array.from(files, ([path, text]) => {
    const before = currentText(path);
    if (before !== undefined && !isGenerated(path, before)) {
      const step = basename(path) === INDEX_FILE ? "choose another folder with --out" : "use --name or --out";
      throw new ConfigError(
        "conflict",
        `${path} was not written by toolnexus-gen, so nothing was changed. Move it, or ${step}.`,
      );
    }
    return { path, text, before, temporary: join(dirname(path), `.${basename(path)}.${process.pid}.tmp`) };
  });
  const pending = steps.filter(({ text, before }) => text !== before);
  const done: typeof steps = [];
  let current = "";
  try {
    // Every text is on the disk before the first file is replaced, so a full disk costs nothing.
    for (const { path, text, temporary } of pending) {
      current = path;
      fs.mkdirSync(dirname(path), { recursive: true });
      if (text !== undefined) fs.writeFileSync(temporary, text);
    }
    for (const step of pending) {
      current = step.path;
      if (step.text === undefined) fs.rmSync(step.path);
      else fs.renameSync(step.temporary, step.path);
      done.push(step);
    }
  } catch (cause) {
    for (const { temporary } of pending) if (fs.existsSync(temporary)) fs.rmSync(temporary);
    for (const { path, before } of done) {
      if (before === undefined) fs.rmSync(path);
      else fs.writeFileSync(path, before);
    }
    const why = messageOf(cause).split(",")[0];
    throw new ConfigError("config", `Cannot write ${current}: ${why}. Nothing was changed.`, { cause });
  }
  return steps.map(({ path, text, before }) => ({ path, changed: text !== before }));
}
