// One call of the model, for a turn or for a summary: the hook before it, its retries and its span.

import { OperationError, ToolnexusError } from "../core/errors.js";
import type { OptionTable } from "../core/options.js";
import { Scope } from "../core/scope.js";
import { oneLine } from "../core/text.js";
import { traced } from "../core/trace.js";
import type { Usage } from "../core/usage.js";
import { runHook } from "../tools/toolkit/hooks.js";
import { type ActiveRun, errorCode, type HookAnswer, hookContext, reportMetric, spanAttributes } from "./active-run.js";
import type { ModelReply, ModelRequest, OnDelta, OnLostUsage } from "./model.js";
import { isTransient, retryWait } from "./model-errors.js";
import { asOutage } from "./outage.js";
import { addUsage, usageAttributes, usageOf } from "./usage.js";

const DEFAULT_RETRIES = 2;
const DEFAULT_IDLE_TIMEOUT = 600_000;
/** Ends a reply that drips for ever. */
const LONGEST_CALL = 3_600_000;

const BEFORE_MODEL: OptionTable<HookAnswer<"beforeModel">> = {
  deny: "any",
  system: "string",
  messages: "list",
  params: "object",
};

/** The error for a model hook's denial. */
export function denied(hook: string, reason: string): OperationError {
  return new OperationError("rejected", `The hook ${hook} stopped the run: ${oneLine(reason)}`);
}

/** Calls the model until it answers. What a listener has seen cannot be taken back, so after that nothing is retried. */
async function callWithRetries(
  run: ActiveRun,
  request: ModelRequest,
  onDelta: OnDelta,
  onLost: OnLostUsage,
  shown: () => boolean,
) {
  const { model, options } = run.config;
  const { retries = DEFAULT_RETRIES, idleTimeout = DEFAULT_IDLE_TIMEOUT } = options;
  for (let attempt = 1; ; attempt++) {
    const scope = new Scope(run.scope).deadline(LONGEST_CALL, "The model").idleLimit(idleTimeout, "The model");
    try {
      return await model.call(request, scope, onDelta, onLost);
    } catch (error) {
      scope.abort(error);
      const waitMs = attempt > retries || run.scope.reason || shown() ? undefined : retryWait(error, attempt);
      if (waitMs === undefined) throw isTransient(error) && !run.scope.reason ? asOutage(error) : error;
      const status = error instanceof ToolnexusError ? error.status : undefined;
      const facts = { model: model.name, attempt, waitMs, error: errorCode(error), status };
      reportMetric(run, { type: "retry", ...facts }, run.transcript.state.turns + 1);
      await run.scope.sleep(waitMs);
    } finally {
      scope.close();
    }
  }
}

/** Puts a model call in a span, and reports it as a metric. The tokens of its failed tries are charged here. */
function instrumented(
  run: ActiveRun,
  request: ModelRequest,
  call: (onLost: OnLostUsage) => Promise<ModelReply>,
): Promise<ModelReply> {
  const { name } = run.config.model;
  const turn = run.transcript.state.turns + 1;
  const attributes = () => ({ ...spanAttributes(run, "chat"), "gen_ai.request.max_tokens": request.maxOutputTokens });
  return traced(
    () => ({ name: `chat ${name}`, kind: "client", attributes: attributes() }),
    async (span) => {
      const started = performance.now();
      let lost: Usage | undefined;
      try {
        const reply = await call((usage) => {
          lost = addUsage(lost ?? usageOf(), usage);
          run.budget.charge(usage);
        });
        const { model = name, stop, calls } = reply;
        const usage = lost ? addUsage(lost, reply.usage) : reply.usage;
        reportMetric(run, { type: "model", model, ms: performance.now() - started, usage }, turn);
        span?.setAttributes({
          "gen_ai.response.model": model,
          "gen_ai.response.finish_reasons": [stop ?? (calls.length > 0 ? "tool_calls" : "stop")],
          ...usageAttributes(usage),
        });
        return reply;
      } catch (error) {
        const ms = performance.now() - started;
        reportMetric(run, { type: "model", model: name, ms, usage: lost ?? usageOf(), error: errorCode(error) }, turn);
        throw error;
      }
    },
  );
}

/** `request` as the hook `beforeModel` would have it. */
export async function withBeforeModel(run: ActiveRun, request: ModelRequest): Promise<ModelRequest> {
  const beforeModel = run.config.options.hooks?.beforeModel;
  if (!beforeModel) return request;
  const { system, messages, params } = request;
  const event = { ...hookContext(run, run.transcript.state.turns + 1), system, messages: [...messages] };
  const answer = await runHook(run.scope, beforeModel, event, BEFORE_MODEL);
  if (answer.deny !== undefined) throw denied("beforeModel", answer.deny);
  return {
    ...request,
    system: answer.system ?? system,
    messages: answer.messages ?? messages,
    params: { ...params, ...answer.params },
  };
}

/** Sends `request`, and gives the reply. `shown` says whether a listener has seen any of its text. */
export function send(
  run: ActiveRun,
  request: ModelRequest,
  onDelta: OnDelta = () => {},
  shown = () => false,
): Promise<ModelReply> {
  return instrumented(run, request, (onLost) => callWithRetries(run, request, onDelta, onLost, shown));
}
