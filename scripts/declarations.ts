import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const OUT = "dist/types";
// A comment is matched too, so that an import in an example is passed over.
const COMMENT_OR_IMPORT = /\/\*.*?\*\/|(\bfrom |\bimport[ (])["']([^"']+)["']/gs;

const declarationOf = (script: string) => script.replace(/\.([cm]?)js$/, ".d.$1ts");

/**
 * Writes the declarations that `entries` reach, which are paths under `dist/types`. Those of a package that users do
 * not install are copied to `dist/types/bundled`. Gives the files that went in.
 */
export async function writeDeclarations(entries: string[], isInstalled: (id: string) => boolean): Promise<string[]> {
  const emitted = mkdtempSync(join(tmpdir(), "toolnexus-types-"));
  const targetOf = (file: string) =>
    file.startsWith(emitted)
      ? join(OUT, relative(emitted, file))
      : join(OUT, "bundled", file.slice(file.lastIndexOf("node_modules") + "node_modules".length));
  const scriptOf = (id: string, importer: string) => {
    // A client that we generate for ourselves imports the package by its name.
    const [, entry] = /^toolnexus-gen\/client\/(.+)$/.exec(id) ?? [];
    if (entry) return join(emitted, "runtime/entries", `${entry}.js`);
    return id.startsWith(".") ? resolve(dirname(importer), id) : fileURLToPath(import.meta.resolve(id));
  };
  try {
    const tsc = ["node_modules/typescript7/bin/tsc", "-p", "scripts/tsconfig.types.json", "--outDir", emitted];
    await promisify(execFile)(process.execPath, tsc);
    const reached = new Set(entries.map((entry) => join(emitted, relative(OUT, entry))));
    for (const file of reached) {
      const target = targetOf(file);
      const text = readFileSync(file, "utf8").replace(COMMENT_OR_IMPORT, (match, keyword, id?: string) => {
        if (id === undefined || isBuiltin(id) || isInstalled(id)) return match;
        const script = scriptOf(id, file);
        reached.add(declarationOf(script));
        const path = relative(dirname(target), targetOf(script)).replaceAll(sep, "/");
        return `${keyword}"${path.startsWith(".") ? path : `./${path}`}"`;
      });
      mkdirSync(dirname(target), { recursive: true });
      writeFileSync(target, text);
    }
    return [...reached];
  } finally {
    rmSync(emitted, { recursive: true });
  }
}
