import type { OptionTable } from "../../core/options.js";
import type { Pause } from "../../core/pause.js";
import type { Scope } from "../../core/scope.js";
import type { Secrets } from "../../core/secrets.js";
import type { Caller, ExecuteOptions, Tool, ToolResult } from "../../core/tool.js";
import type { AllowTest } from "../checks.js";
import { CODE_OPTIONS, type CodeOptions } from "./limits.js";

/** @internal What a script needs of a toolkit, or of a view of one. */
export interface ScriptToolkit {
  readonly revision: number;
  readonly code: CodeOptions | undefined;
  readonly allow: AllowTest | undefined;
  readonly life: Scope;
  readonly secrets: Secrets;
  tools(): Tool[];
  get(name: string): Tool | undefined;
  forCaller(caller?: Caller): Promise<ScriptToolkit>;
}

/** @internal The options of one of a script's calls. */
export interface ScriptCallOptions extends ExecuteOptions {
  /** For a host that waits for an answer itself: takes the pause meanwhile, so that a script that is stopped can tell of it. */
  onHeld?: ((pause: Pause | undefined) => void) | undefined;
}

/** @internal What the loop or a server adds to a script that it runs. */
export interface ScriptHost {
  /** Tools that only scripts have. Each call of one goes to `execute`, so they may be mere declarations. */
  tools?: readonly Tool[] | undefined;
  /** Makes the call numbered `call`, through `tool.execute`. What it throws stops the script, and leaves the call open. */
  execute(tool: Tool, args: unknown, options: ScriptCallOptions, call: number): Promise<ToolResult>;
}

/** What `runCode` takes: the options of `execute`, and limits in place of the toolkit's `code`. */
export interface RunCodeOptions extends ExecuteOptions, CodeOptions {
  /** @internal */
  host?: ScriptHost | undefined;
}

/** The kind of each option that a user may give. */
export const RUN_CODE_OPTIONS: OptionTable<
  CodeOptions & Pick<ExecuteOptions, "signal" | "caller" | "onProgress" | "resume" | "checkpoint">
> = {
  ...CODE_OPTIONS,
  signal: "any",
  caller: "object",
  onProgress: "function",
  resume: "object",
  checkpoint: "function",
};
