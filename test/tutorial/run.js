// Follows docs/tutorial.md as it is written, from the packed package. It needs the npm registry, and a build.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const root = resolve(import.meta.dirname, "../..");
const dir = mkdtempSync(join(tmpdir(), "toolnexus-tutorial-"));
process.on("exit", () => rmSync(dir, { recursive: true, force: true }));
const cwd = join(dir, "project");
mkdirSync(cwd);

const packed = execFileSync("npm", ["pack", "--ignore-scripts", "--json", "--pack-destination", dir], { cwd: root });
const tarball = join(dir, JSON.parse(packed)[0].filename);

const page = readFileSync(join(root, "docs/tutorial.md"), "utf8");
let output = "";
for (const [, language, note, body] of page.matchAll(/^```(\w+) ?(\S*)\n(.*?)^```/gms)) {
  if (note.startsWith("file=")) writeFileSync(join(cwd, note.slice("file=".length)), body);
  else if (language === "text") assert.ok(output.includes(body), `The page shows\n${body}but it printed\n${output}`);
  else if (language === "sh") {
    console.log(body.replace(/^(?=.)/gm, "$ ").trimEnd());
    const script = body.replace("npm install toolnexus-gen", `npm install "$TARBALL"`);
    const env = { ...process.env, TARBALL: tarball, GITHUB_ACTIONS: "" };
    const { status, stdout, stderr } = spawnSync("bash", ["-ec", script], { cwd, env, encoding: "utf8" });
    output = stdout + stderr;
    assert.equal(status, note === "fails" ? 1 : 0, output);
  }
}
