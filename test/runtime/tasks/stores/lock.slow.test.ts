import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { FileTaskStore } from "toolnexus-gen";
import { expect, onTestFinished, test } from "vitest";
import { rejection } from "../../../support/http.js";
import { tempDir } from "../../../support/project.js";
import { eventually, gate, taskService } from "../support.js";

function opening(dir) {
  const store = new FileTaskStore(dir);
  onTestFinished(() => store.close());
  return store.open();
}

test("of many that open a crashed server's folder at once, exactly one gets it", async () => {
  const { pid } = spawnSync(process.execPath, ["--version"]);
  for (let round = 0; round < 20; round++) {
    const dir = tempDir();
    // The second is what a crash in the middle of a takeover leaves.
    for (const name of ["server.lock", "server.lock.takeover"].slice(0, 1 + (round % 2))) {
      writeFileSync(join(dir, name), `x ${pid} ${hostname()}`);
    }
    const opened = await Promise.allSettled(Array.from({ length: 5 }, () => opening(dir)));
    expect(opened.filter(({ status }) => status === "fulfilled")).toHaveLength(1);
  }
});

test.runIf(process.platform === "linux")(
  "a live server's lock is not taken however old, nor kept by a reused process id",
  async () => {
    const [dir, other] = [tempDir(), tempDir()];
    await opening(dir);
    const path = join(dir, "server.lock");
    utimesSync(path, 1, 1);
    await expect(opening(dir)).rejects.toThrow(/Another server/);
    writeFileSync(join(other, "server.lock"), readFileSync(path, "utf8").replace(/\d+$/, "1"));
    await opening(other);
  },
);

test("a server whose thread is blocked goes on renewing its lock, for other hosts to see", async () => {
  const dir = tempDir();
  await opening(dir);
  const path = join(dir, "server.lock");
  utimesSync(path, 1, 1);
  const waitForRenewal = `setInterval(() => fs.statSync(process.argv[1]).mtimeMs > 1000 && process.exit(), 20)`;
  execFileSync(process.execPath, ["-e", waitForRenewal, path], { timeout: 30_000 });
  expect(statSync(path).mtimeMs).toBeGreaterThan(1000);
});

test("a server that has lost its lock writes nothing more, and stops", async () => {
  const dir = tempDir();
  const go = gate();
  let started = false;
  const handler = () => {
    started = true;
    return go.opened;
  };
  const agent = await taskService({ store: `file:${dir}`, handler });
  const waiting = agent.run("go");
  await eventually(() => expect(started).toBe(true));
  rmSync(join(dir, "server.lock"));
  await opening(dir);
  const files = readdirSync(dir);
  go.open();
  expect((await waiting).status.state).toBe("working");
  expect(await agent.service.healthy()).toBe(false);
  expect((await rejection(agent.submit("more"))).reason).toBe("UNAVAILABLE");
  await agent.service.stop(0);
  expect(readdirSync(dir)).toEqual(files);
  expect(agent.warnings.join()).toMatch(/lost its lock/);
});
