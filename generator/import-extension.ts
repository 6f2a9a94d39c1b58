// How `index.ts` names the modules beside it. No one spelling works everywhere: Node's ESM wants `.js` after a
// compiler has run, Node and Deno want `.ts` where none does, and Next.js and Jest find only a name with neither.
import { join } from "node:path";
import { parseJsonc, readTextFile } from "../runtime/core/document.js";
import { asObject, asTexts, asWord, type JsonObject } from "../runtime/core/json.js";
import { type ImportExtension, type ImportStyle, importStyleOf } from "../templates/index-module.js";
import { ancestors } from "./files.js";

const fs = process.getBuiltinModule("node:fs");

/** The nearest file with one of `names`, in `folder` or above it. */
function nearest(folder: string, names: string[]): string | undefined {
  return ancestors(folder)
    .flatMap((dir) => names.map((name) => join(dir, name)))
    .find((path) => fs.existsSync(path));
}

async function readObject(path: string): Promise<JsonObject> {
  return asObject(await parseJsonc(readTextFile(path), path));
}

function resolveBase(name: string, from: string): string {
  const require = process.getBuiltinModule("node:module").createRequire(from);
  try {
    return require.resolve(`${name}/tsconfig.json`);
  } catch {
    return require.resolve(name);
  }
}

/** A tsconfig's `compilerOptions`, over those that it extends. Loading the compiler for this would double a run's time. */
async function compilerOptions(path: string, seen: string[] = []): Promise<JsonObject> {
  if (seen.includes(path)) return {};
  const config = await readObject(path);
  const bases = asTexts([config.extends].flat()).map((name) =>
    compilerOptions(resolveBase(name, path), [...seen, path]),
  );
  return Object.assign({}, ...(await Promise.all(bases)), asObject(config.compilerOptions));
}

async function resolvableBy(tsconfig: string, out: string): Promise<ImportExtension> {
  const options = await compilerOptions(tsconfig);
  if (options.allowImportingTsExtensions || options.rewriteRelativeImportExtensions) return "ts";
  const manifest = nearest(out, ["package.json"]);
  const module = asWord(options.module);
  if (module === "commonjs" || (manifest && (await readObject(manifest)).type !== "module")) return "none";
  const isBundled = module === "preserve" || asWord(options.moduleResolution) === "bundler";
  const emits = !options.noEmit && !options.emitDeclarationOnly && (options.outDir !== undefined || !isBundled);
  return emits || module.startsWith("node") ? "js" : "none";
}

/** The style for the index in `out`: the `chosen` one, else one that was chosen for `current`, else the project's. */
export async function importStyle(out: string, current = "", chosen?: ImportExtension): Promise<ImportStyle> {
  if (chosen) return { extension: chosen, chosen: true };
  const written = importStyleOf(current);
  if (written?.chosen) return written;
  const config = nearest(out, ["deno.json", "deno.jsonc", "tsconfig.json"]);
  // Nothing compiles a project that has no tsconfig, and whatever runs TypeScript as it is finds a `.ts` file.
  if (!config) return written ?? { extension: "ts", unchecked: true };
  if (!config.endsWith("tsconfig.json")) return { extension: "ts" };
  // The compiler will report a tsconfig that cannot be read, as when what it extends is not installed yet.
  return resolvableBy(config, out).then(
    (extension) => ({ extension }),
    () => written ?? { extension: "js" },
  );
}
