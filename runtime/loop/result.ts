import type { Pending } from "../core/pause.js";
import type { Progress } from "../core/tool.js";
import type { Usage } from "../core/usage.js";
import type { ContextReport } from "./context/state.js";
import type { ChatMessage } from "./messages.js";

/** What stopped a run early: one of your limits, or a model's turn that did not end in an answer. */
export type RunLimit =
  | "maxTurns"
  | "maxTotalTokens"
  | "timeout"
  | "pauseTimeout"
  | "maxOutputTokens"
  | "contextWindow"
  | "refusal"
  | "contentFilter"
  | "emptyAnswer"
  | "unknownStop";

/** A call that has its result. */
export interface ToolCallRecord {
  id: string;
  name: string;
  /** The arguments that the model gave: parsed, or its text where that is not JSON. After an edit, the operator's. */
  args: unknown;
  /** The whole result. Of a large one, the model was shown a part. */
  output: string;
  isError: boolean;
}

interface RunFacts {
  /** The stored conversation. A plain `run` has one only when it ends `pending`. */
  id: string | undefined;
  /** The text of the model's last turn. */
  text: string;
  /** The whole conversation, without the system prompt. */
  messages: ChatMessage[];
  /** This run's finished calls, those from before a pause included. */
  toolCalls: ToolCallRecord[];
  toolCallCount: number;
  /** How many times this run's model answered. */
  turns: number;
  /** This run's tokens, with those of its sub-agents. */
  usage: Usage;
  /** The model that answered, as the provider names it. */
  model: string;
  /** What a `pending` run waits for; otherwise empty. */
  pending: Pending[];
}

/** How a run ended. `data` is the answer, checked against `outputSchema`, once `status` is `done`. */
export type RunResult<Data = unknown> = RunFacts &
  (
    | { status: "done"; data: Data; limit?: undefined }
    | { status: "pending"; id: string; data: undefined; limit?: undefined }
    | { status: "incomplete"; data: undefined; limit: RunLimit }
  );

/**
 * What happens during a run. A `turn` follows each reply's text; unless it is `final`, that text is not the answer.
 * A call that a script or a sub-agent makes has the id of the call of that as `parentId`.
 */
export type RunEvent<Data = unknown> =
  | { type: "text"; text: string }
  | { type: "reasoning"; text: string }
  | { type: "turn"; turn: number; usage: Usage; final: boolean }
  | { type: "tool-call"; id: string; parentId?: string; name: string; args: unknown }
  | ({ type: "tool-progress"; id: string; parentId?: string; name: string } & Progress)
  | ({ type: "tool-result"; parentId?: string } & ToolCallRecord)
  | ContextReport
  | { type: "done"; result: RunResult<Data> };

/** The events of a run that are about its tool calls. */
export type RunToolEvent = Extract<RunEvent, { type: `tool-${string}` }>;
