// Builds `dist/`: the library for Node, the clients for other platforms, the command, and the declarations.
import { execFile } from "node:child_process";
import { chmodSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { configSchema } from "./config-schema.js";
import { licenceNotices } from "./licences.js";
import { mcpWithoutAjv, slimValidator, typescriptFromTsMorph } from "./plugins.js";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const installed = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });

/** Leaves installed packages to be imported at run time, except the imports that `inline` matches. */
function external(inline: RegExp): Plugin {
  return {
    name: "external",
    setup({ onResolve }) {
      onResolve({ filter: /^[@a-z]/ }, ({ path }) => {
        const known = installed.some((name) => path === name || path.startsWith(`${name}/`));
        return known && !inline.test(path) ? { path, external: true } : undefined;
      });
    },
  };
}

const clients = Object.fromEntries(
  ["a2a", "mcp", "http"].map((name) => [`client/${name}`, `runtime/client/${name}.ts`]),
);

const common = {
  bundle: true,
  splitting: true,
  format: "esm",
  target: "es2023",
  chunkNames: "chunks/[name]-[hash]",
  legalComments: "none",
  metafile: true,
  logLevel: "warning",
  define: { TOOLNEXUS_VERSION: JSON.stringify(manifest.version) },
} satisfies BuildOptions;

const forNode = {
  ...common,
  platform: "node",
  mainFields: ["module", "main"],
  // Bundled CommonJS asks for Node's own modules through `require`.
  banner: { js: 'const require = globalThis.process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
} satisfies BuildOptions;

// Start-up is mostly module loading. The library inlines the parts of libraries that every call needs, and the
// command all that it can.
const ON_EVERY_PATH =
  /^(undici\/|zod|@modelcontextprotocol\/|@cfworker\/|eventsource-parser|fastest-levenshtein|jsonc-parser)/;
const ALL_BUT_THE_LARGE = /^(?!(ts-morph|bullmq|ioredis|undici)$)/;

if (process.argv.includes("--clean")) rmSync("dist", { recursive: true, force: true });

const declarations = promisify(execFile)(process.execPath, [
  ...["node_modules/typescript7/bin/tsc", "-p", "scripts/tsconfig.types.json"],
]);
const results = await Promise.all([
  build({
    ...forNode,
    outdir: "dist/node",
    entryPoints: {
      ...clients,
      index: "runtime/index.ts",
      generator: "generator/index.ts",
      testing: "runtime/testing/index.ts",
      redis: "runtime/redis/index.ts",
    },
    plugins: [slimValidator, mcpWithoutAjv, typescriptFromTsMorph, external(ON_EVERY_PATH)],
  }),
  build({
    ...forNode,
    outdir: "dist/cli",
    entryPoints: { main: "generator/main.ts" },
    minifyWhitespace: true,
    minifySyntax: true,
    plugins: [slimValidator, mcpWithoutAjv, typescriptFromTsMorph, external(ALL_BUT_THE_LARGE)],
  }),
  build({
    ...common,
    platform: "browser",
    conditions: ["web"],
    outdir: "dist/web",
    entryPoints: clients,
    plugins: [slimValidator, external(/^@cfworker\//)],
  }),
]);
await declarations;

chmodSync("dist/cli/main.js", 0o755);
writeFileSync("dist/toolnexus.schema.json", `${JSON.stringify(configSchema(), null, 2)}\n`);
writeFileSync("dist/LICENSES.txt", licenceNotices(results.flatMap(({ metafile }) => Object.keys(metafile.inputs))));
