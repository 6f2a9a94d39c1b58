import { ConfigError } from "./errors.js";

/**
 * The path of a file in this package's `dist`. It goes by the package's name, so that the file is found from the
 * library, the command and an application's bundle alike.
 */
export function distPath(...segments: string[]): string {
  const { dirname, join } = process.getBuiltinModule("node:path");
  // The CommonJS build has a package.json of its own, which would hide the name where the package is linked.
  const here = import.meta.url.replace(/\/dist\/cjs\/chunks\/[^/]+$/, "/");
  const { resolve } = process.getBuiltinModule("node:module").createRequire(here);
  try {
    return join(dirname(resolve("toolnexus-gen/package.json")), "dist", ...segments);
  } catch (cause) {
    const advice =
      'Deploy node_modules/toolnexus-gen with the bundle. In Next.js, list it in "outputFileTracingIncludes".';
    throw new ConfigError("usage", `The console and code mode need files that are not in this bundle. ${advice}`, {
      cause,
    });
  }
}
