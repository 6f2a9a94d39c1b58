import type { Plugin } from "esbuild";

// The validator's parts that are never reached: `format` is not asserted, and `runtime/contract/validate.ts` resolves
// references itself and always asks for 2020-12.
const UNUSED: Record<string, string> = {
  format: "export const format = {};",
  dereference: "export function dereference() { throw new Error('Not bundled.'); }",
};

/** Leaves out more than half of the validator. */
export const slimValidator: Plugin = {
  name: "slim-validator",
  setup({ onLoad }) {
    for (const [name, contents] of Object.entries(UNUSED)) {
      onLoad({ filter: new RegExp(`@cfworker.json-schema.dist.esm.${name}\\.js$`) }, () => ({ contents }));
    }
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
