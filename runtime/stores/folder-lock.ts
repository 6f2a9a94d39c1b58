import { readFile, rename, rm, stat, utimes, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ToolnexusError } from "../core/errors.js";
import { isMissing } from "./files.js";

const TOUCH_MS = 1000;
const STALE_MS = 10_000;
const LOOK_MS = 50;

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return Object(error).code === "EPERM";
  }
}

/** Whether the lock's holder is known to be gone. A process id means nothing on another host, so there it must wait. */
function isAbandoned(holder: string, touchedAt: number): boolean {
  const [pid, host] = holder.split(" ");
  if (Date.now() - touchedAt > STALE_MS) return true;
  if (host !== hostname()) return false;
  // A restarted container gives the new process the old one's id.
  return Number(pid) === process.pid ? touchedAt < Date.now() - process.uptime() * 1000 : !isAlive(Number(pid));
}

async function take(path: string): Promise<boolean> {
  let firstSeen: number | undefined;
  for (;;) {
    try {
      // An empty file needs no room, so a full disk can still be opened and read.
      await writeFile(path, "", { flag: "wx" });
      await writeFile(path, `${process.pid} ${hostname()}`).catch(() => {});
      return true;
    } catch (error) {
      if (Object(error).code !== "EEXIST") throw error;
    }
    try {
      const [holder, { mtimeMs }] = await Promise.all([readFile(path, "utf8"), stat(path)]);
      firstSeen ??= mtimeMs;
      if (isAbandoned(holder, mtimeMs))
        await rename(path, `${path}.old`).then(() => rm(`${path}.old`, { force: true }));
      else if (mtimeMs === firstSeen) await sleep(LOOK_MS);
      else return false;
    } catch (error) {
      if (!isMissing(error)) throw error;
    }
  }
}

/** Keeps a second server out of a store's folder, where both would run its tasks. Resolves to what lets go. */
export async function lockFolder(dir: string): Promise<() => Promise<void>> {
  const path = join(dir, "server.lock");
  if (!(await take(path))) {
    const advice = "Stop that one first, or use Redis to share tasks between processes.";
    throw new ToolnexusError("store", `Another server is using the task store in ${dir}. ${advice}`);
  }
  const timer = setInterval(() => utimes(path, new Date(), new Date()).catch(() => {}), TOUCH_MS).unref();
  return () => {
    clearInterval(timer);
    return rm(path, { force: true });
  };
}
