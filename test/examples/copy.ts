import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { project, root } from "../support/project.js";

/** A copy of a folder of `examples/`, as on a teammate's machine: at another path, and on the built package. */
export function copyOfExample(name, packages = []) {
  const cwd = project();
  cpSync(join(root, "examples", name), cwd, { recursive: true });
  for (const linked of packages)
    symlinkSync(join(root, "node_modules", linked), join(cwd, "node_modules", linked), "junction");
  return cwd;
}
