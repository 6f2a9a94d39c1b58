import { mkdir, rmdir, stat } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";

const POLL_MS = 15;

/**
 * Runs `work` while no other process or call holds the lock at `path`. A lock that is older than `staleMs` was left
 * by a process that died, and is taken over, so `work` must take less than that.
 */
export async function withFileLock<T>(path: string, work: () => Promise<T>, staleMs = 60_000): Promise<T> {
  for (;;) {
    try {
      await mkdir(path);
      break;
    } catch (error) {
      if (Object(error).code !== "EEXIST") throw error;
    }
    const held = await stat(path).catch(() => undefined);
    if (held && Date.now() - held.mtimeMs > staleMs) await rmdir(path).catch(() => {});
    else await sleep(POLL_MS);
  }
  try {
    return await work();
  } finally {
    await rmdir(path).catch(() => {});
  }
}
