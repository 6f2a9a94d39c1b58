import type { Plugin } from "esbuild";

/** `format` is never asserted, and its tables are half of the validator's size. */
export const noFormats: Plugin = {
  name: "no-formats",
  setup({ onLoad }) {
    onLoad({ filter: /@cfworker[\\/]json-schema[\\/].*[\\/]format\.js$/ }, () => ({
      contents: "export const format = {};",
    }));
  },
};

/** openapi-typescript runs on the compiler inside ts-morph, so that the user's own TypeScript does not matter. */
export const typescriptFromTsMorph: Plugin = {
  name: "typescript-from-ts-morph",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^typescript$/ }, ({ path }) => ({ path, namespace: "shim" }));
    onLoad({ filter: /.*/, namespace: "shim" }, () => ({ contents: 'module.exports = require("ts-morph").ts;' }));
  },
};

/** The MCP SDKs' platform module brings in Ajv, which is never used: values are checked by our own validator. */
export const mcpWithoutAjv: Plugin = {
  name: "mcp-without-ajv",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^@modelcontextprotocol\/(client|server)\/_shims$/ }, () => ({
      path: "shims",
      namespace: "mcp",
    }));
    onLoad({ filter: /.*/, namespace: "mcp" }, () => ({
      contents: `export const CORS_IS_POSSIBLE = false, process = globalThis.process;
        export class DefaultJsonSchemaValidator {}`,
    }));
  },
};
