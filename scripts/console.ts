import { resolve } from "node:path";
import { build, type Rolldown } from "vite";
import { slimValidator } from "./plugins.js";

/** Builds the console's page into `outDir`, and gives the files that went in. */
export async function buildConsole(outDir: string, define: Record<string, string>): Promise<string[]> {
  const { output } = (await build({
    root: "console",
    // Relative links work under any mount prefix.
    base: "./",
    configFile: false,
    envDir: false,
    logLevel: "warn",
    define,
    plugins: [{ ...slimValidator(), enforce: "pre" }],
    resolve: {
      conditions: ["web", "browser"],
      alias: { "toolnexus-gen/client/http": resolve("runtime/entries/http.ts") },
    },
    build: {
      outDir: resolve(outDir),
      emptyOutDir: true,
      // The first of each with `light-dark()`.
      target: ["chrome123", "firefox120", "safari17.5"],
      // The page's Content-Security-Policy allows no `data:` URL.
      assetsInlineLimit: 0,
      modulePreload: false,
      reportCompressedSize: false,
      rolldownOptions: {
        external: ["ajv/dist/2020.js"],
        checks: { ineffectiveDynamicImport: false, pluginTimings: false },
        // A chunk that was first needed while the server was down would stay broken until a reload.
        output: { codeSplitting: false },
      },
    },
  })) as Rolldown.RolldownOutput;
  return output.flatMap((chunk) => (chunk.type === "chunk" ? chunk.moduleIds : []));
}
