import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import type * as Morph from "ts-morph";

// On Node 20, `require` loads the compiler in half the time that `import` takes.
const morph: typeof Morph = createRequire(import.meta.url)("ts-morph");

/** The compiler inside ts-morph, which does not depend on the user's own TypeScript. */
export const ts: typeof Morph.ts = morph.ts;

/** The most forgiving way to find a module. */
export const BUNDLER: Morph.ts.CompilerOptions = {
  module: ts.ModuleKind.Preserve,
  moduleResolution: ts.ModuleResolutionKind.Bundler,
  allowJs: true,
};

/** Finds the module that `importer` asks for by `name`. */
export type Resolver = (
  name: string,
  importer: string,
  host: Morph.ts.ModuleResolutionHost,
) => Morph.ts.ResolvedModule | undefined;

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
  options: Morph.ts.CompilerOptions = {},
): Morph.ts.Program {
  const self = fileURLToPath(import.meta.url);
  const project = new morph.Project({
    skipFileDependencyResolution: true,
    compilerOptions: {
      ...{ ...BUNDLER, target: ts.ScriptTarget.ES2023, lib: ["lib.es2023.d.ts"], jsx: ts.JsxEmit.Preserve, types: [] },
      ...{ strict: true, skipLibCheck: true, noEmit: true, ...options },
    },
    resolutionHost: (host) => ({
      resolveModuleNames: (names, importer) =>
        names.map((name) =>
          /^toolnexus-gen(\/|$)/.test(name) ? resolveAsBundler(name, self, ts.sys) : resolve(name, importer, host),
        ),
    }),
  });
  for (const { path, text } of files) project.createSourceFile(path, text, { overwrite: true });
  return project.getProgram().compilerObject;
}

/** Where `position` is in a file, counted from 1. */
export function placeOf(file: Morph.ts.SourceFile, position: number): { line: number; column: number } {
  const { line, character } = file.getLineAndCharacterOfPosition(position);
  return { line: line + 1, column: character + 1 };
}
