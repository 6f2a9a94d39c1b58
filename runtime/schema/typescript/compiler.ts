import { createRequire } from "node:module";
import type Ts from "typescript6";
import { distPath } from "../../core/dist.js";

/**
 * The package's own compiler, which does not depend on the user's TypeScript. All builds share one file of it, and it
 * takes a fifth of a second to load, so import this module only on first need.
 */
export const ts: typeof Ts = createRequire(import.meta.url)(distPath("compiler", "typescript.cjs"));
