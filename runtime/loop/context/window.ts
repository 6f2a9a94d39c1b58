// What a run knows of its model's window: from its options, its conversation, or an earlier run of its client.

import { defined } from "../../core/json.js";
import type { ActiveRun } from "../active-run.js";
import type { Model } from "../model.js";
import type { ContextOptions } from "./state.js";

const DEFAULT_MAX_RESULT = 50_000;

/** The windows that providers have stated, so that each conversation need not be refused once. */
const stated = new WeakMap<Model, number>();

/** Whether the run's `context`, or else its client's, is on. */
export const managesContext = ({ options, config }: ActiveRun): boolean =>
  (options.context ?? config.options.context) !== false;

/** The run's `context` over its client's, or `undefined` where it is off. */
export function contextOptions(run: ActiveRun): ContextOptions | undefined {
  if (!managesContext(run)) return undefined;
  const { context: own } = run.options;
  return { ...run.config.options.context, ...(own && defined(own)) };
}

const under = (run: ActiveRun, { window }: ContextOptions) => `${run.config.model.origin} ${window ?? ""}`;

/** The window in tokens, where it is known. */
export function windowOf(run: ActiveRun, options: ContextOptions): number | undefined {
  const { learnt } = run.transcript.context;
  if (learnt && learnt.under === under(run, options)) return learnt.window;
  return options.window ?? stated.get(run.config.model);
}

/** Notes the window for this conversation. One that the provider `isStated` holds for the client's others too. */
export function learnWindow(run: ActiveRun, options: ContextOptions, window: number, isStated = false): void {
  if (isStated) stated.set(run.config.model, window);
  const least = Math.min(Math.ceil(window), options.window ?? Number.POSITIVE_INFINITY);
  run.transcript.context.learnt = { window: least, under: under(run, options) };
}

/** The longest result that is shown whole. By default it takes no more than about a quarter of the window. */
export function maxResultOf(run: ActiveRun, options: ContextOptions): number {
  return Math.floor(options.maxResult ?? Math.min(DEFAULT_MAX_RESULT, windowOf(run, options) ?? DEFAULT_MAX_RESULT));
}
