// A run that is under way: what its parts share, and how they reach the user's hooks and metrics.

import type { AgentContexts } from "../core/agent-contexts.js";
import { asObject } from "../core/json.js";
import type { Meter } from "../core/meter.js";
import type { WaitFor } from "../core/pause.js";
import { loggable } from "../core/plain-json.js";
import type { Scope } from "../core/scope.js";
import type { Secrets } from "../core/secrets.js";
import type { ToolLookup, ToolResult } from "../core/tool.js";
import type { Attributes } from "../core/trace.js";
import { type ToolMenu, toolMenu } from "../tools/menu.js";
import type { ToolkitExecuteOptions } from "../tools/toolkit/guard.js";
import type { HookContext } from "../tools/toolkit/hooks.js";
import type { ToolSet } from "../tools/toolkit/tool-set.js";
import type { BudgetTracker } from "./budget.js";
import { managesContext } from "./context/window.js";
import type { ConversationStore } from "./conversations/store.js";
import type { Hooks, MetricEvent } from "./hooks.js";
import type { Journal } from "./journal.js";
import type { Model } from "./model.js";
import type { CommonRunOptions, LlmClientOptions } from "./options.js";
import type { RunToolEvent } from "./result.js";
import type { Transcript } from "./transcript.js";

/** What `createClient` sets up once. */
export interface ClientConfig {
  model: Model;
  options: LlmClientOptions;
  store: ConversationStore;
}

/** What marks a run as a sub-agent's. */
export interface Delegation {
  name: string;
  /** Stands in place of the client's system prompt. */
  systemPrompt: string | undefined;
  /** The run whose tool call this is, if it is one. */
  parent: ActiveRun | undefined;
  /** The tools that the outermost call's remote caller may use. */
  reach: ToolLookup | undefined;
  /** That of the outermost toolkit. */
  meter: Meter | undefined;
  /** Hears of its tool calls. Its text is no part of the calling run, and so need not be streamed. */
  onToolEvent?: ToolListener | undefined;
}

/** Hears of tool calls, their progress and their results. */
export type ToolListener = (event: RunToolEvent) => void;

/** What the parts of one run share. */
export interface ActiveRun {
  config: ClientConfig;
  options: CommonRunOptions;
  agent: Delegation | undefined;
  transcript: Transcript;
  budget: BudgetTracker;
  scope: Scope;
  /** Those of its model, its toolkit and the runs above it. No error leaves the run with one. */
  secrets: Secrets;
  /** Hears of its model calls. */
  meter: Meter | undefined;
  /** Who is asked about a pause, in this order. */
  waitForHandlers: WaitFor[];
  /** Its tools have left no room for the one that reads handles, so the model searches for them. */
  isCrowded?: boolean;
  /** Read from the transcript at the first tool call. */
  agentContexts?: AgentContexts;
}

/** What the loop adds to the options of its calls. */
export interface LoopCallOptions extends ToolkitExecuteOptions {
  /** The whole toolkit that holds the tool, which the toolkit adds for a sub-agent. */
  toolkit?: ToolSet | undefined;
  /** The run that makes the call. A sub-agent joins its budget. */
  run?: ActiveRun | undefined;
  /** Takes the outage that stopped a sub-agent, where the run can wait for its end. */
  onOutage?: ((error: unknown) => void) | undefined;
  /** Hears of the calls that a sub-agent makes for this one. */
  onToolEvent?: ToolListener | undefined;
  /** Gives the call's journal, where its run is stored. */
  journal?: (() => Journal) | undefined;
}

/** What hooks and metrics are told about the run, in its model turn `turn`. */
export function hookContext(run: ActiveRun, turn = run.transcript.state.turns): HookContext {
  const { options, agent, transcript } = run;
  const conversationId = agent?.parent ? hookContext(agent.parent).conversationId : transcript.ref?.id;
  return { caller: options.caller, taskId: options.taskId, conversationId, agent: agent?.name, turn };
}

/** Who hears of a run's tool calls, if anyone does. */
export const toolListenerOf = ({ options, agent }: ActiveRun): ToolListener | undefined =>
  options.onEvent ?? agent?.onToolEvent;

/** `listener` for the calls that are made within the call `id`. */
export function nestedIn(id: string, listener: ToolListener): ToolListener {
  return (event) =>
    listener(
      loggable({ ...event, id: `${id}.${event.id}`, parentId: event.parentId ? `${id}.${event.parentId}` : id }),
    );
}

/** What the hook `Name` may return, where it returns anything. */
export type HookAnswer<Name extends keyof Hooks> = Extract<Awaited<ReturnType<NonNullable<Hooks[Name]>>>, object>;

/** The tools and skills that the run's caller has at this moment. */
export function visibleTools({
  options: { toolkit, caller },
  scope,
}: ActiveRun): ToolSet | undefined | Promise<ToolSet> {
  return toolkit?.allow ? scope.race(toolkit.forCaller(caller)) : toolkit;
}

/** What stands for `toolkit` in the run's tool mode, unless its tools are declared directly. */
export function menuOf(run: ActiveRun, toolkit: ToolSet | undefined): ToolMenu | undefined {
  const { config, options, isCrowded } = run;
  const { toolMode = config.options.toolMode ?? "auto", directTools = config.options.directTools } = options;
  const mode = isCrowded
    ? { toolMode: toolMode === "code" ? toolMode : ("search" as const) }
    : { toolMode, directTools };
  return toolkit && toolMenu(toolkit, mode, managesContext(run));
}

type WithoutContext<Event> = Event extends unknown ? Omit<Event, keyof HookContext> : never;

/** Tells the meter, and `onMetric`, which can do the run no harm. */
export function reportMetric(run: ActiveRun, event: WithoutContext<MetricEvent>, turn?: number): void {
  if (event.type === "model" || event.type === "retry") run.meter?.record(event);
  const { onMetric } = run.config.options;
  if (!onMetric) return;
  const { caller, ...context } = hookContext(run, turn);
  const report = async () => onMetric({ ...context, caller: caller && { id: caller.id }, ...event });
  report().catch(() => {});
}

/** Tells `onMetric` of a call of the tool `name` that began at `started`. */
export function reportCall(run: ActiveRun, name: string, started: number, { isError, pause }: ToolResult): void {
  const paused = pause !== undefined;
  reportMetric(run, { type: "tool", tool: name, ms: performance.now() - started, isError: isError && !paused, paused });
}

/** What the spans of a run and of its model calls have in common, under OpenTelemetry's GenAI conventions. */
export function spanAttributes(run: ActiveRun, operation: string): Attributes {
  return {
    "gen_ai.operation.name": operation,
    "gen_ai.provider.name": run.config.model.provider,
    "gen_ai.request.model": run.config.model.name,
    "gen_ai.conversation.id": hookContext(run).conversationId,
  };
}

/** An error as metrics name it. Its message could quote a prompt. */
export function errorCode(error: unknown): string {
  const { code, name } = asObject(error);
  return String(code ?? name ?? "error");
}
