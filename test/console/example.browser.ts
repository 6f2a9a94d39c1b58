import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { expect, it, onTestFinished } from "vitest";
import { copyOfExample } from "../examples/copy.js";
import { openPage, press, sees } from "./support.js";

it("the support desk example takes its approval from the console, after its process was killed", async () => {
  const cwd = copyOfExample("support-desk", ["@a2a-js", "express"]);
  const args = ["--import", import.meta.resolve("tsx"), "run.ts", "--console"];
  const child = spawn(process.execPath, args, { cwd, detached: true, stdio: ["ignore", "pipe", "inherit"] });
  // Its group holds the desk's process too.
  onTestFinished(() => void (child.exitCode ?? process.kill(-child.pid)));
  const lines = [];
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  await expect.poll(() => lines.at(-1)).toMatch(/^staff: open/);

  const [, url, token] = lines.at(-1).match(/open (\S+) with the token (\S+)/);
  const page = await openPage(url, { token });
  await sees(page, "billing_refund");
  await press(page, "Approve");
  await expect.poll(() => child.exitCode).toBe(0);
  expect(lines.at(-1)).toBe("billing: refunded A-17");
});
