// Starts a server so that neither it nor anything that it starts outlives its use.

import { type ChildProcessWithoutNullStreams, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "./command.js";
import { ConnectionError } from "./errors.js";
import { codeOf, messageOf, oneLine } from "./text.js";

/** A running server. It does not keep this process alive. */
export interface ServerProcess {
  child: ChildProcessWithoutNullStreams;
  /** Closes its input, gives it `graceMs` to leave, and then ends it with all its descendants. */
  stop(graceMs: number): Promise<void>;
}

const isWindows = process.platform === "win32";
const TERM_MS = 1000;
const LOOK_MS = 5;
// Its input ends when this process does, however that happens. So no signal handler is needed, which would change how
// the application reacts to signals, and would miss SIGKILL.
const WATCHDOG = 'read _; kill -s TERM -- "-$0" && sleep 1 && kill -s KILL -- "-$0"';
const CAUSES: Record<string, string> = {
  ENOENT: "there is no such program. Check the command, and that it is installed",
  EACCES: "permission is denied. Check that it is an executable file",
};

const running = new Set<number>();

/** Signals a server and its descendants, and says whether any was there. */
function signalTree(pid: number, signal: NodeJS.Signals | 0): boolean {
  if (isWindows) {
    if (signal !== 0) spawnSync("taskkill", ["/pid", String(pid), "/t", "/f"], { windowsHide: true });
    return false;
  }
  try {
    return process.kill(-pid, signal);
  } catch {
    return false;
  }
}

function endAll(): void {
  for (const pid of running) signalTree(pid, "SIGTERM");
}

async function until(condition: () => boolean, ms: number): Promise<void> {
  const end = performance.now() + ms;
  // Most servers are gone within a millisecond or two.
  for (let looks = 1; !condition() && performance.now() < end; looks++) await sleep(Math.min(looks, LOOK_MS));
}

/** Starts a server in a process group of its own. Rejects with a `ConnectionError` where it cannot be started. */
export async function startProcess({ program, args, env, cwd }: Command): Promise<ServerProcess> {
  // On Windows, `npx` and its like are scripts that only a shell can start.
  const start = isWindows ? ((await import("cross-spawn")).default as typeof spawn) : spawn;
  let child: ChildProcessWithoutNullStreams;
  try {
    child = start(program, args, { env, cwd, detached: !isWindows, windowsHide: true });
    if (child.pid === undefined) await once(child, "spawn");
  } catch (error) {
    const why = CAUSES[codeOf(error)] ?? oneLine(messageOf(error));
    throw new ConnectionError("unreachable", `Cannot start ${oneLine(program)}: ${why}.`);
  }
  const pid = child.pid as number;
  const watchdog = isWindows
    ? undefined
    : spawn("/bin/sh", ["-c", WATCHDOG, String(pid)], { detached: true, stdio: ["pipe", "ignore", "ignore"] });
  for (const handle of [child, child.stdin, child.stdout, child.stderr, watchdog, watchdog?.stdin]) {
    // Bun's pipes have no `unref`, and follow their process.
    (handle as Socket | undefined)?.on("error", () => {}).unref?.();
  }
  if (running.size === 0) process.on("exit", endAll);
  running.add(pid);

  let closed = false;
  child.once("close", () => {
    closed = true;
  });
  const exited = () => child.exitCode !== null || child.signalCode !== null;

  async function stop(graceMs: number): Promise<void> {
    // Windows finds descendants only through a parent that still runs.
    if (!isWindows) {
      child.stdin.end();
      await until(() => closed, graceMs);
    }
    // Its id may belong to another process by now.
    const gone = isWindows && exited();
    if (!gone && signalTree(pid, "SIGTERM")) {
      // Where nothing reaps orphans they stay in the group, but they have let go of the pipes.
      await until(() => closed || !signalTree(pid, 0), TERM_MS);
      await until(() => !signalTree(pid, 0), TERM_MS / 10);
      signalTree(pid, "SIGKILL");
    }
    watchdog?.kill("SIGKILL");
    await until(() => closed, TERM_MS / 10);
    await until(() => exited() && (watchdog?.pid === undefined || watchdog.signalCode !== null), TERM_MS);
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
    running.delete(pid);
    if (running.size === 0) process.off("exit", endAll);
  }

  let stopping: Promise<void> | undefined;
  return {
    child,
    stop(graceMs) {
      stopping ??= stop(graceMs);
      return stopping;
    },
  };
}
