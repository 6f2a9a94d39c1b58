import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { connect } from "toolnexus-gen";
import { expect, onTestFinished, test } from "vitest";
import { listen } from "../../support/http.js";
import { cli, project, root } from "../../support/project.js";

const outputSchema = { type: "object", properties: { total: { const: 3 } }, required: ["total"] };
const files = { "sums.json": { tools: [{ name: "math.add", inputSchema: { type: "object" }, outputSchema }] } };

test("serves a snapshot whose source is gone, until it is interrupted", async () => {
  const cwd = project(files);
  await cli(["sums.json"], { cwd });
  rmSync(join(cwd, "sums.json"));
  const child = spawn(process.execPath, [join(root, "dist/cli/main.js"), "mock", "sums"], { cwd });
  onTestFinished(() => child.kill());
  const [url] = await once(createInterface(child.stdout), "line");
  await using client = await connect(url);
  expect((await client.$call("math.add")).data).toEqual({ total: 3 });
  child.kill("SIGINT");
  const [code] = await once(child, "exit");
  if (process.platform !== "win32") expect(code).toBe(0);
});

test("wrong usage and a port that is taken are told apart", async () => {
  const cwd = project(files);
  const { port } = new URL(await listen(() => {}));
  const runs = [[], ["sums.json", "--port", "http"], ["sums.json", "--port", port]];
  expect(await Promise.all(runs.map((args) => cli(["mock", ...args], { cwd })))).toMatchObject([
    { code: 2, stderr: expect.stringContaining("one source") },
    { code: 2, stderr: expect.stringContaining("--port") },
    { code: 1, stderr: expect.stringContaining(port) },
  ]);
});
