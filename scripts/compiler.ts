import { cpSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "rolldown";

// The Apache licence asks that a changed file says so.
const NOTICE = "/*! TypeScript, minified for toolnexus-gen. Its licence is in ../LICENSES.txt. */";

/**
 * Writes the compiler into `folder`, with the declarations of the language itself, which it looks for beside its own
 * file. As a dependency it would take five times the room. Gives the file that went in.
 */
export async function writeCompiler(folder: string): Promise<string[]> {
  const input = fileURLToPath(import.meta.resolve("typescript6"));
  await build({
    input,
    platform: "node",
    // The compiler asks for this only to debug itself.
    external: ["source-map-support"],
    output: { file: join(folder, "typescript.cjs"), format: "cjs", minify: true, postBanner: NOTICE },
  });
  const lib = dirname(input);
  for (const name of readdirSync(lib)) {
    if (/^lib\.(es|decorators)/.test(name) && !name.includes(".full.")) cpSync(join(lib, name), join(folder, name));
  }
  cpSync(join(lib, "../ThirdPartyNoticeText.txt"), join(folder, "ThirdPartyNoticeText.txt"));
  return [input];
}
