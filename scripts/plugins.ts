import { isBuiltin } from "node:module";
import { resolve } from "node:path";
import type { Plugin } from "rolldown";

/**
 * A plugin that gives the code in `modules` in place of those imports, in the files that `importers` matches. It rests
 * on a library's insides, so the build fails if one of the imports is never seen.
 */
function replaceImports(name: string, importers: RegExp, modules: Record<string, string>): Plugin {
  const prefix = `\0${name}:`;
  const unseen = new Set(Object.keys(modules));
  return {
    name,
    resolveId(source, importer = "") {
      if (!Object.hasOwn(modules, source) || !importers.test(importer)) return undefined;
      unseen.delete(source);
      return prefix + source;
    },
    load: (id) => (id.startsWith(prefix) ? modules[id.slice(prefix.length)] : undefined),
    buildEnd(error) {
      if (error || unseen.size === 0) return;
      this.error(`Nothing in ${importers} imports ${[...unseen].join(" or ")}. Update the plugin "${name}".`);
    },
  };
}

/** Leaves out half of the validator: `format` is not asserted, and `runtime/schema` resolves references itself. */
export const slimValidator = () =>
  replaceImports("validator", /@cfworker.json-schema/, {
    "./format.js": "export const format = {};",
    "./dereference.js": "export function dereference() { throw new Error('Not bundled.'); }",
  });

const NODE_SHIMS = `export const CORS_IS_POSSIBLE = false, process = globalThis.process;
  export class DefaultJsonSchemaValidator {}`;

/** The MCP SDKs' platform module brings in Ajv, which is never used: values are checked by our own validator. */
export const mcpWithoutAjv = () =>
  replaceImports("mcp", /@modelcontextprotocol/, {
    "@modelcontextprotocol/client/_shims": NODE_SHIMS,
    "@modelcontextprotocol/server/_shims": NODE_SHIMS,
  });

/** The same for the web, where the module brings in a second copy of our validator's library. */
export const webMcpWithoutValidator = () =>
  replaceImports("mcp", /@modelcontextprotocol/, {
    "@modelcontextprotocol/client/_shims": `export const CORS_IS_POSSIBLE = true;
      export class DefaultJsonSchemaValidator {}`,
  });

/** The bundled undici speaks HTTP/1.1 alone, and runs without Node's HTTP/2, which is slow to load. */
export const undiciWithoutHttp2 = () =>
  replaceImports("undici", /node_modules.undici/, { "node:http2": "module.exports = { constants: {} };" });

/**
 * openapi-typescript gets a document that is in one file already, so it needs no Redocly to fetch and lint one. It prints
 * with the package's own compiler, whichever the user has.
 */
export const slimOpenApiTypescript = () =>
  replaceImports("openapi-typescript", /node_modules.openapi-typescript/, {
    "./lib/redoc.mjs": "export const validateAndBundle = (document) => document;",
    "@redocly/openapi-core": "export const createConfig = () => ({});",
    typescript: `export { ts as default } from ${JSON.stringify(resolve("runtime/schema/typescript/compiler.ts"))};`,
  });

/** Of prom-client, counters, gauges and histograms are used. The rest would bring in OpenTelemetry and `node:cluster`. */
export const slimPromClient = () =>
  replaceImports(
    "prom-client",
    /node_modules.prom-client.index/,
    Object.fromEntries(
      ["summary", "pushgateway", "defaultMetrics", "metricAggregators", "cluster"].map((name) => [
        `./lib/${name}`,
        "module.exports = {};",
      ]),
    ),
  );

const BUILTIN = "\0node:";

/** Importing one of Node's modules reads all of its lazy exports, and so loads much that is never used. */
export const lazyBuiltins: Plugin = {
  name: "node",
  resolveId(source, importer = "") {
    const name = source.replace(/^node:/, "");
    const isLazy = isBuiltin(source) && !importer.startsWith("\0rolldown") && name !== "module" && name !== "process";
    return isLazy ? BUILTIN + name : undefined;
  },
  load: (id) =>
    id.startsWith(BUILTIN) ? `module.exports = globalThis.process.getBuiltinModule("${id.slice(1)}");` : undefined,
};
