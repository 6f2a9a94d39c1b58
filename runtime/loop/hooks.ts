import type { JsonObject } from "../core/json.js";
import type { Usage } from "../core/usage.js";
import type { Hook, HookContext, ToolHooks } from "../tools/toolkit/hooks.js";
import type { ContextReport } from "./context/state.js";
import type { AssistantMessage, ChatMessage } from "./messages.js";
import type { RunLimit, RunResult } from "./result.js";

/** Each hook returns nothing, a rewrite, or `{ deny: reason }`. One that throws fails the run. */
export interface Hooks extends ToolHooks {
  /**
   * Rewrites this one request, not the stored conversation. It is also given the turns that are about to be
   * summarised. A denial fails the run with the code `rejected`.
   */
  beforeModel?:
    | Hook<
        { system: string; messages: readonly ChatMessage[] },
        { system?: string; messages?: readonly ChatMessage[]; params?: JsonObject }
      >
    | undefined;
  /**
   * Rewrites the reply's text; a denial fails the run with the code `rejected`. With this hook, a reply is streamed
   * only after it has passed, in one piece.
   */
  afterModel?: Hook<{ message: AssistantMessage; usage: Usage }, { text?: string }> | undefined;
}

/** What `onMetric` is told. It holds no prompt, argument, output or claim; `error` is an error's code. */
export type MetricEvent = HookContext &
  (
    | { type: "model"; model: string; ms: number; usage: Usage; error?: string }
    | { type: "retry"; model: string; attempt: number; waitMs: number; error: string; status: number | undefined }
    | ContextReport
    | { type: "tool"; tool: string; ms: number; isError: boolean; paused: boolean }
    | {
        type: "run";
        ms: number;
        usage: Usage;
        status: RunResult["status"] | "failed";
        limit?: RunLimit;
        error?: string;
      }
  );
