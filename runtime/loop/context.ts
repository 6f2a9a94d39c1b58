import type { ConversationStore } from "../conversations/store.js";
import type { WaitFor } from "../core/pause.js";
import type { Scope } from "../core/scope.js";
import type { HookContext, MetricEvent } from "./hooks.js";
import type { Meter } from "./meter.js";
import type { Model } from "./model.js";
import type { CommonRunOptions, LlmClientOptions } from "./options.js";
import type { Transcript } from "./transcript.js";

/** What `createClient` sets up once. */
export interface Engine {
  model: Model;
  options: LlmClientOptions;
  store: ConversationStore;
}

/** What marks a run as a sub-agent's. */
export interface Delegation {
  name: string;
  /** Stands in place of the client's system prompt. */
  soul: string | undefined;
  /** The run whose tool call this is, if it is one. */
  parent: RunContext | undefined;
}

/** What the parts of one run share. */
export interface RunContext {
  engine: Engine;
  options: CommonRunOptions;
  agent: Delegation | undefined;
  transcript: Transcript;
  meter: Meter;
  scope: Scope;
  /** Who is asked about a pause, in this order. */
  askers: WaitFor[];
}

/** What hooks and metrics are told about the run, in its model turn `turn`. */
export function hookContext(run: RunContext, turn = run.transcript.state.turns): HookContext {
  const { options, agent, transcript } = run;
  const conversationId = agent?.parent ? hookContext(agent.parent).conversationId : transcript.shelf?.id;
  return { caller: options.caller, conversationId, agent: agent?.name, turn };
}

type Measured<Event> = Event extends unknown ? Omit<Event, keyof HookContext> : never;

/** Tells `onMetric`, which can do the run no harm. */
export function measure(run: RunContext, event: Measured<MetricEvent>, turn?: number): void {
  const { onMetric } = run.engine.options;
  if (onMetric) (async () => onMetric({ ...hookContext(run, turn), ...event }))().catch(() => {});
}

/** An error as metrics name it. Its message could quote a prompt. */
export function errorCode(error: unknown): string {
  return String(Object(error).code ?? Object(error).name ?? "error");
}
