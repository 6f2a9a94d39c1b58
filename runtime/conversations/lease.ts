import { readFile, rm, stat, utimes, writeFile } from "node:fs/promises";
import { Scope } from "../core/scope.js";

const RENEW_MS = 2000;
const STALE_MS = 10_000;
const POLL_MS = 20;

const host = () => process.getBuiltinModule("node:os").hostname();

function isGone(holder: string): boolean {
  const [, pid, place] = holder.split(" ");
  if (place !== host()) return false;
  try {
    process.kill(Number(pid), 0);
    return false;
  } catch (error) {
    return Object(error).code === "ESRCH";
  }
}

/**
 * Waits for the lock at `path`, and holds it for as long as this process lives and renews it. Gives the function that
 * lets go. Two can hold it after a freeze, so it is for taking turns, and never what keeps data safe.
 */
export async function lease(path: string, context: { signal: AbortSignal }): Promise<() => Promise<void>> {
  const mine = `${crypto.randomUUID()} ${process.pid} ${host()}`;
  const holder = () => readFile(path, "utf8").catch(() => "");
  for (;;) {
    try {
      await writeFile(path, mine, { flag: "wx", mode: 0o600 });
      break;
    } catch (error) {
      if (Object(error).code !== "EEXIST") throw error;
    }
    const other = await holder();
    const renewed = (await stat(path).catch(() => undefined))?.mtimeMs ?? Date.now();
    const abandoned = Date.now() - renewed > STALE_MS || isGone(other);
    if (abandoned && other === (await holder())) await rm(path, { force: true });
    else await Scope.of(context.signal).sleep(POLL_MS);
  }
  const timer = setInterval(() => utimes(path, new Date(), new Date()).catch(() => {}), RENEW_MS).unref();
  return async () => {
    clearInterval(timer);
    if ((await holder()) === mine) await rm(path, { force: true });
  };
}
