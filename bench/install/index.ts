// What `npm install` of the packed package puts on disk. It needs the npm registry.
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Row, root, scratch } from "../harness.ts";

const run = (cwd: string, program: string, ...args: string[]) =>
  execFileSync(program, args, { cwd, encoding: "utf8" }).trim();

function install(name: string) {
  const cwd = scratch();
  rmSync(join(cwd, "node_modules"), { recursive: true });
  writeFileSync(join(cwd, "package.json"), "{}");
  run(cwd, "npm", "install", "--omit=dev", "--silent", name);
  const { packages } = JSON.parse(readFileSync(join(cwd, "node_modules/.package-lock.json"), "utf8"));
  const kibibytes = Number.parseInt(run(cwd, "du", "-sk", "node_modules"), 10);
  return { megabytes: (kibibytes * 1024) / 1e6, packages: Object.keys(packages).length };
}

export default async function (): Promise<Row[]> {
  const folder = scratch();
  const tarball = run(root, "npm", "pack", "--silent", "--pack-destination", folder).split("\n").at(-1) as string;
  const { megabytes, packages } = install(join(folder, tarball));
  return [
    { work: "a production install, on disk", unit: "MB", ours: megabytes, goal: { under: 30 } },
    { work: "a production install", unit: "packages", ours: packages },
  ];
}
