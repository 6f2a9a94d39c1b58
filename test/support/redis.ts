import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

const program = ["redis-server", "valkey-server"].find((name) => spawnSync(name, ["--version"]).status === 0);

/** Whether Redis can be started here. Where it cannot, this says that `what` is skipped. */
export function hasRedis(what: string): boolean {
  if (!program) process.stderr.write(`Skipping ${what}: neither redis-server nor valkey-server is installed.\n`);
  return program !== undefined;
}

/** A port on loopback that nothing listens on. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** A Redis of the caller's own on loopback, with its append log on. `kill` and then `start` is a crash and a restart. */
export async function startRedis(...settings: string[]) {
  const dir = mkdtempSync(join(tmpdir(), "toolnexus-redis-"));
  const port = await freePort();
  const args = ["--bind", "127.0.0.1", "--port", `${port}`, "--dir", dir, "--save", "", "--appendonly", "yes"];
  let child: ChildProcess;
  const killNow = () => child.kill("SIGKILL");
  const start = () =>
    new Promise<void>((resolve, reject) => {
      let said = "";
      child = spawn(program as string, [...args, ...settings], { stdio: ["ignore", "pipe", "inherit"] });
      child.once("exit", () => reject(new Error(`Redis did not start:\n${said}`)));
      child.stdout?.on("data", (chunk) => {
        said += chunk;
        if (said.includes("Ready to accept connections")) resolve();
      });
    });
  const kill = async () => {
    if (child.exitCode === null && child.signalCode === null && killNow()) await once(child, "exit");
  };
  process.on("exit", killNow);
  await start();
  return {
    url: `redis://127.0.0.1:${port}`,
    start,
    kill,
    signal: (name: NodeJS.Signals) => child.kill(name),
    async stop() {
      process.off("exit", killNow);
      await kill();
      rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
