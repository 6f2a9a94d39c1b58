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
