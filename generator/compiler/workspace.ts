import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { glob } from "tinyglobby";
import type Ts from "typescript6";
import { asObject, tryJson } from "../../runtime/core/json.js";
import { ancestors } from "../files.js";
import { type Resolver, resolveAsBundler, ts } from "./project.js";

/** The user's code, with or without a tsconfig, in one package or many. */
export interface Workspace {
  /** The real path of each source file. */
  files: string[];
  /** The files that have code in them which the compiler cannot read. */
  components: string[];
  /** Finds a module by the settings of the importer's own tsconfig, and gives the source of what a package builds. */
  resolve: Resolver;
}

const PATTERNS = ["**/*.{ts,tsx,mts,cts,js,jsx,mjs,cjs,vue,svelte,astro}", "**/{ts,js}config*.json"];
const COMPONENT = /\.(vue|svelte|astro)$/;
const IGNORED = [
  "**/node_modules/**",
  "**/{dist,build,out,coverage}/**/*.{js,mjs,cjs}",
  "**/*.d.{ts,mts,cts}",
  "**/*.min.js",
];

/** The real path of a file that need not exist yet. */
export function realPath(path: string): string {
  const full = resolve(path);
  return existsSync(full) || dirname(full) === full
    ? realpathSync(full)
    : join(realPath(dirname(full)), basename(full));
}

function isMonorepo(dir: string): boolean {
  const manifest = join(dir, "package.json");
  if (existsSync(join(dir, "pnpm-workspace.yaml"))) return true;
  return existsSync(manifest) && "workspaces" in asObject(tryJson(ts.sys.readFile(manifest) ?? ""));
}

/** The monorepo or package that `dir` is in, if any. */
function rootOf(dir: string): string | undefined {
  const dirs = ancestors(realPath(dir));
  const repository = dirs.findIndex((each) => existsSync(join(each, ".git")));
  const within = repository < 0 ? dirs : dirs.slice(0, repository + 1);
  return within.find(isMonorepo) ?? within.find((each) => existsSync(join(each, "package.json")));
}

/** A faulty tsconfig gives what can be read of it: the user's compiler is the one to complain. */
function readConfig(path: string): Ts.ParsedCommandLine | undefined {
  return ts.getParsedCommandLineOfConfigFile(path, undefined, { ...ts.sys, onUnRecoverableConfigFileDiagnostic() {} });
}

/** Opens the code around the current folder and around `out`, the folder of generated files. */
export async function openWorkspace(out: string): Promise<Workspace> {
  const roots = new Set([rootOf(".") ?? realPath("."), rootOf(out) ?? []].flat());
  const scans = [...roots].map((cwd) =>
    glob(PATTERNS, { cwd, ignore: IGNORED, absolute: true, followSymbolicLinks: false }),
  );
  const found = [...new Set((await Promise.all(scans)).flat().map((path) => resolve(path)))].sort();

  const byFile = new Map<string, Ts.CompilerOptions>();
  const byFolder = new Map<string, Ts.CompilerOptions>();
  const sources = new Map<string, string>();
  // Deeper configs come later, and so outrank those above them. In one folder, `tsconfig.json` is the last.
  const rank = (path: string) => ancestors(path).length + Number(basename(path) === "tsconfig.json") / 2;
  for (const path of found.filter((each) => each.endsWith(".json")).sort((a, b) => rank(a) - rank(b))) {
    const config = readConfig(path);
    if (!config) continue;
    const { options, fileNames } = config;
    byFolder.set(dirname(path), options);
    for (const name of fileNames) {
      byFile.set(resolve(name), options);
      const builds = (options.outDir ?? options.declarationDir) && !/\.d\.[cm]?ts$|\.json$/.test(name);
      for (const output of builds ? ts.getOutputFileNames(config, name, false) : [])
        sources.set(resolve(output), resolve(name));
    }
  }

  const names = new Set([...sources.keys()].map((path) => basename(path)));
  const sourceOf = (path: string) => (names.has(basename(path)) ? sources.get(realPath(path)) : undefined);
  const resolveModule: Resolver = (name, importer, host) => {
    const file = resolve(importer);
    const options = byFile.get(file) ?? byFolder.get(ancestors(file).find((dir) => byFolder.has(dir)) ?? "");
    // A package that has not been built yet is taken to have the files that it would build.
    const asBuilt = {
      fileExists: (path: string) => host.fileExists(path) || sourceOf(path) !== undefined,
      readFile: (path: string) => host.readFile(path),
      realpath: realPath,
    };
    const module =
      (options && ts.resolveModuleName(name, importer, options, asBuilt).resolvedModule) ??
      resolveAsBundler(name, importer, asBuilt);
    const source = module && sourceOf(module.resolvedFileName);
    return source ? { resolvedFileName: source.replaceAll("\\", "/") } : module;
  };
  const files = found.filter((path) => !path.endsWith(".json") && !COMPONENT.test(path) && !sources.has(path));
  return { files, components: found.filter((path) => COMPONENT.test(path)), resolve: resolveModule };
}
