// Builds `dist/`: the library for Node and for Jest, the clients for other platforms, the command, the console, and
// the declarations.

import { chmodSync, cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { type BuildOptions, build, type OutputOptions } from "rolldown";
import { writeCompiler } from "./compiler.js";
import { configSchema } from "./config-schema.js";
import { buildConsole } from "./console.js";
import { writeDeclarations } from "./declarations.js";
import { licenceNotices } from "./licences.js";
import {
  lazyBuiltins,
  mcpWithoutAjv,
  slimOpenApiTypescript,
  slimPromClient,
  slimValidator,
  undiciWithoutHttp2,
  webMcpWithoutValidator,
} from "./plugins.js";
import { writeSandbox } from "./sandbox.js";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const installed = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies });
const define = { TOOLNEXUS_VERSION: JSON.stringify(manifest.version) };

// Start-up is mostly module loading, so a library that common paths need is a dev dependency, and is bundled. So
// is one whose package is many times the size of what we use. The others are dependencies, and every build loads
// them from node_modules.
const isInstalled = (id: string) => installed.some((name) => id === name || id.startsWith(`${name}/`));

/** Bundles `input` into `dist/<name>`, and gives the files that went in. */
async function bundle(name: string, input: Record<string, string>, options: BuildOptions) {
  const { output } = await build({
    external: isInstalled,
    ...options,
    input,
    transform: { target: "es2023", define },
    checks: { ineffectiveDynamicImport: false, pluginTimings: false },
    preserveEntrySignatures: "allow-extension",
    output: {
      dir: `dist/${name}`,
      chunkFileNames: "chunks/[name]-[hash].js",
      comments: { legal: false, jsdoc: false },
      ...options.output,
    },
  });
  return output.flatMap((chunk) => (chunk.type === "chunk" ? chunk.moduleIds : []));
}

const clients = {
  ...Object.fromEntries(["a2a", "mcp", "http"].map((name) => [`client/${name}`, `runtime/entries/${name}.ts`])),
  a2a: "runtime/entries/a2a-extras.ts",
};
const library = {
  ...clients,
  index: "runtime/index.ts",
  generator: "generator/index.ts",
  testing: "runtime/testing/index.ts",
  redis: "runtime/tasks/stores/redis/index.ts",
};

const forNode = (): BuildOptions => ({
  platform: "node",
  resolve: { mainFields: ["module", "main"] },
  plugins: [
    slimValidator(),
    mcpWithoutAjv(),
    undiciWithoutHttp2(),
    slimOpenApiTypescript(),
    slimPromClient(),
    lazyBuiltins,
  ],
});
// Each file costs more to load than its text does, so what nearly every run of the command needs is one.
const EVERY_RUN = [
  /^\0(node:|rolldown)/,
  /runtime.(core|protocols.discovery).(?!lock|connect\.)/,
  /runtime.protocols.a2a.(card|find-card)\.ts/,
  /runtime.(schema.(walk|normalize)|client.names|config.find|protocols.(registry|\w+.(loader|descriptor)))/,
  /runtime.http.(?!oauth.client-credentials)/,
  /generator.(cli|commands.generate|print|output|peers)\.ts/,
];
// The same goes for what every client needs before its first call, and for what every A2A client does.
const libraryOutput: OutputOptions = {
  codeSplitting: {
    groups: [
      { name: "client", test: /^\0rolldown|runtime.(client.(bind|access)|http.oauth.(stored|client-credentials))\.ts/ },
      { name: "a2a", test: /runtime.protocols.a2a.connection\.ts/ },
    ],
  },
};
const commandOutput: OutputOptions = {
  minify: { mangle: false },
  codeSplitting: {
    groups: [
      { name: "base", test: (id) => EVERY_RUN.some((pattern) => pattern.test(id)) },
      // A server starts only once this has loaded. The SDK loads while it does.
      { name: "mcp", test: /runtime.protocols.mcp.(connection|stdio.node)\.ts/ },
    ],
  },
};
// Node itself can `require` the ESM build. Jest has a loader of its own, which cannot, and which has no `import()` either.
const commonJsOutput: OutputOptions = {
  format: "cjs",
  entryFileNames: "[name].cjs",
  chunkFileNames: "chunks/[name]-[hash].cjs",
  dynamicImportInCjs: false,
  minify: { mangle: false },
};
const forWeb: BuildOptions = {
  platform: "browser",
  // Only Node loads Ajv. The import is dropped, but a chunk would still be made for it.
  external: (id) => isInstalled(id) || id === "ajv/dist/2020.js",
  resolve: { conditionNames: ["web", "browser", "import", "default"] },
  plugins: [slimValidator(), webMcpWithoutValidator()],
};

// The threads of scripts are files of their own, which every build starts.
const workers = { sandbox: "runtime/tools/code/sandbox/worker.ts", check: "runtime/tools/code/check/worker.ts" };

const typedEntries = Object.values<{ types?: { default: string } }>(manifest.exports).flatMap(
  ({ types }) => types?.default ?? [],
);

if (process.argv.includes("--clean")) rmSync("dist", { recursive: true, force: true });

const inputs = await Promise.all([
  writeDeclarations(typedEntries, isInstalled),
  bundle("node", library, { ...forNode(), output: libraryOutput }),
  bundle("cjs", library, { ...forNode(), output: commonJsOutput }),
  bundle("cli", { main: "generator/main.ts" }, { ...forNode(), output: commandOutput }),
  bundle("web", clients, forWeb),
  bundle("workers", workers, { platform: "node", resolve: { mainFields: ["module", "main"] } }),
  writeCompiler("dist/compiler"),
  buildConsole("dist/console", define),
]);
await writeSandbox("dist/workers");

// The compiler takes a declaration file to be of the same kind as the package around it.
cpSync("dist/types", "dist/cjs/types", { recursive: true });
writeFileSync("dist/cjs/package.json", '{ "type": "commonjs" }\n');
chmodSync("dist/cli/main.js", 0o755);
writeFileSync("dist/toolnexus.schema.json", `${JSON.stringify(configSchema(), null, 2)}\n`);
writeFileSync("dist/LICENSES.txt", licenceNotices(inputs.flat()));
