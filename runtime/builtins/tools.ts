import type { Scope } from "../core/scope.js";
import type { Tool } from "../tool/tool.js";
import type { Builtins } from "./options.js";
export function builtinTools(_builtins: Builtins, _life: Scope): Tool[] {
  throw new Error("PLACEHOLDER");
}
