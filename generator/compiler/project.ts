import { resolve as resolvePath } from "node:path";
import { fileURLToPath } from "node:url";
import type Ts from "typescript6";
import { ts } from "../../runtime/schema/typescript/compiler.js";

export { ts };

/** The most forgiving way to find a module. */
const BUNDLER: Ts.CompilerOptions = {
  module: ts.ModuleKind.Preserve,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  allowJs: true,
};

/** Finds the module that `importer` asks for by `name`. */
export type Resolver = (name: string, importer: string, host: Ts.ModuleResolutionHost) => Ts.ResolvedModule | undefined;

/** Finds a module as a bundler would. */
export const resolveAsBundler: Resolver = (name, importer, host) =>
  ts.resolveModuleName(name, importer, BUNDLER, host).resolvedModule;

/** A file that need not be on disk. */
export interface SourceText {
  path: string;
  text: string;
}

/** A strict program over `files` and all that they import. This package need not be installed beside them. */
export function createProgram(
  files: readonly SourceText[],
  resolve: Resolver,
  options: Ts.CompilerOptions = {},
): Ts.Program {
  const self = fileURLToPath(import.meta.url);
  const compilerOptions = {
    ...{ ...BUNDLER, target: ts.ScriptTarget.ES2023, lib: ["lib.es2023.d.ts"], jsx: ts.JsxEmit.Preserve, types: [] },
    ...{ strict: true, skipLibCheck: true, noEmit: true, ...options },
  };
  const texts = new Map(files.map(({ path, text }) => [resolvePath(path), text]));
  const system: Ts.ModuleResolutionHost = {
    fileExists: (path) => texts.has(resolvePath(path)) || ts.sys.fileExists(path),
    readFile: (path) => texts.get(resolvePath(path)) ?? ts.sys.readFile(path),
    realpath: (path) => ts.sys.realpath?.(path) ?? path,
  };
  // The host reads source files through its own `readFile`.
  const host = Object.assign(ts.createCompilerHost(compilerOptions), system);
  host.jsDocParsingMode = ts.JSDocParsingMode.ParseForTypeInfo;
  host.resolveModuleNames = (names, importer) =>
    names.map((name) =>
      /^toolnexus-gen(\/|$)/.test(name) ? resolveAsBundler(name, self, ts.sys) : resolve(name, importer, system),
    );
  return ts.createProgram([...texts.keys()], compilerOptions, host);
}

/** Where `position` is in a file, counted from 1. */
export function placeOf(file: Ts.SourceFile, position: number): { line: number; column: number } {
  const { line, character } = file.getLineAndCharacterOfPosition(position);
  return { line: line + 1, column: character + 1 };
}
