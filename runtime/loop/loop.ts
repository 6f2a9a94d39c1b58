// The loop itself. It knows no provider, and no difference between a new run, a resumed one and a recovered one.

import { ToolnexusError, ValidationError } from "../core/errors.js";
import { defined } from "../core/json.js";
import { type Span, type SpanStart, traced } from "../core/trace.js";
import { type ActiveRun, errorCode, reportMetric, spanAttributes, visibleTools } from "./active-run.js";
import { RunContext } from "./context/context.js";
import { contextOptions } from "./context/window.js";
import { type ModelCall, openCalls } from "./messages.js";
import { type AnswerSchema, answerSchemaOf } from "./output.js";
import { closeOpenCalls, pendingOf } from "./pauses.js";
import type { RunResult, ToolCallRecord } from "./result.js";
import { executeToolCalls, recordOf } from "./tool-calls.js";
import type { RunState } from "./transcript.js";
import { callModel } from "./turn.js";
import { usageAttributes } from "./usage.js";

/** How often a model is told that its answer does not fit `outputSchema` before the run fails. */
const MAX_CORRECTIONS = 2;

/** Checks the model's answer. One that does not fit is sent back to it, and gives `undefined`. */
async function checkAnswer(
  run: ActiveRun,
  text: string,
  output: AnswerSchema | undefined,
): Promise<{ value: unknown } | undefined> {
  if (!output) return { value: undefined };
  const parsed = await output.read(text);
  if (parsed.problem === undefined) return parsed;
  const { transcript } = run;
  if (transcript.state.end || transcript.state.corrections++ >= MAX_CORRECTIONS) {
    const message = `The model's answer does not fit outputSchema. ${parsed.problem}`;
    const reply = {
      data: undefined,
      mismatches: [],
      text,
      files: [],
      raw: text,
      metadata: { usage: transcript.state.usage },
    };
    throw new ValidationError("invalid-output", message, { outcome: "answered", reply });
  }
  const content = `That answer does not fit the JSON Schema. ${parsed.problem} Answer again, with the JSON alone.`;
  transcript.add({ role: "user", content });
  return undefined;
}

/** Calls the model and its tools in turn, until the run ends or waits. Gives the answer's data. */
async function takeTurns(run: ActiveRun, answered: ReadonlySet<string>): Promise<unknown> {
  const { transcript, options, agent } = run;
  const { state, messages } = transcript;
  const { system, outputSchema } = options;
  const output = outputSchema && answerSchemaOf(outputSchema);
  if (state.end === "done") return (await checkAnswer(run, messages.at(-1)?.content ?? "", output))?.value;
  if (state.end) return transcript.hasUnsaved ? transcript.save() : undefined;
  const own = agent ? agent.systemPrompt : run.config.options.systemPrompt;
  const catalogue = (await visibleTools(run))?.skillsPrompt();
  const prompt = [own, system, catalogue, output?.instruction].filter(Boolean).join("\n\n");

  const settings = contextOptions(run);
  const context = settings && new RunContext(run, settings);
  let notStarted = answered;
  while (true) {
    if (openCalls(messages).length > 0) await executeToolCalls(run, notStarted);
    if (transcript.calls.size > 0) return undefined;
    run.scope.check();
    state.end = run.budget.reached();
    if (state.end) return transcript.save();

    const turn = await callModel(run, context, prompt, output?.format);
    if (!turn) continue;
    const { message, usage, stop } = turn;
    transcript.add(message);
    const answer = stop || message.toolCalls ? undefined : await checkAnswer(run, message.content, output);
    if (answer) state.end = "done";
    else if (stop !== "continue") state.end = stop;
    if (!message.toolCalls) await transcript.save();
    options.onEvent?.({ type: "turn", turn: state.turns, usage, final: state.end !== undefined });
    if (state.end) return answer?.value;
    notStarted = new Set(message.toolCalls?.map(({ id }) => id));
  }
}

/** Ends a run that its own `timeout` has stopped. Any other error is thrown again. */
async function endOnTimeout({ transcript, budget, scope }: ActiveRun, error: unknown): Promise<void> {
  if (!budget.timedOut || error !== scope.reason) throw error;
  closeOpenCalls(transcript);
  transcript.state.end = "timeout";
  await transcript.save();
}

function statusOf(end: RunState["end"]) {
  if (end === undefined) return { status: "pending" };
  return end === "done" ? { status: "done" } : { status: "incomplete", limit: end };
}

function resultOf(run: ActiveRun, data: unknown): RunResult {
  const { transcript, config } = run;
  const { state, messages } = transcript;
  const toolCalls: ToolCallRecord[] = [];
  let calls: readonly ModelCall[] = [];
  let text = "";
  for (const message of messages.slice(state.start)) {
    if (message.role === "assistant") {
      calls = message.toolCalls ?? [];
      text = message.content;
    } else if (message.role === "tool") {
      const call = calls.find(({ id }) => id === message.toolCallId);
      if (call) toolCalls.push(recordOf(call, message));
    }
  }
  const { end, turns, usage, model = config.model.name } = state;
  const facts = { text, data, messages, toolCalls, toolCallCount: toolCalls.length, turns, usage: { ...usage }, model };
  return { id: transcript.ref?.id, ...facts, ...statusOf(end), pending: pendingOf(run) } as RunResult;
}

/** `error` as it leaves the run, with its tokens. One abort can stop many runs, so each gets a copy of its reason. */
function asRunError(error: unknown, { scope, transcript }: ActiveRun): unknown {
  if (!(error instanceof ToolnexusError)) return error;
  const SameClass = error.constructor as typeof ToolnexusError;
  const own =
    error === scope.reason ? new SameClass(error.code, error.message, { ...error, cause: error.cause }) : error;
  own.usage = { ...transcript.state.usage };
  Reflect.deleteProperty(own, "peerWords");
  return own;
}

function spanOf(run: ActiveRun): SpanStart {
  const agent = run.agent?.name;
  const attributes = { ...spanAttributes(run, "invoke_agent"), "gen_ai.agent.name": agent };
  return { name: agent ? `invoke_agent ${agent}` : "invoke_agent", kind: "internal", attributes };
}

/**
 * Takes a run from where its transcript stands to its result. `answered` are the paused calls that have just got their
 * answers. Every error of a model, a hook or a save leaves through here, and is redacted only then.
 */
export function runLoop(run: ActiveRun, answered: ReadonlySet<string>): Promise<RunResult> {
  const { transcript, budget } = run;
  const work = async (span?: Span) => {
    const started = performance.now();
    const metric = () => ({ type: "run", ms: performance.now() - started, usage: transcript.state.usage }) as const;
    try {
      let data: unknown;
      budget.start();
      try {
        data = await takeTurns(run, answered);
      } catch (error) {
        await endOnTimeout(run, error);
      } finally {
        budget.stop();
      }
      // A pending run must be stored to be resumed, even one that was started without a conversation.
      if (!transcript.state.end && !transcript.ref) {
        transcript.ref = { store: run.options.store ?? run.config.store, id: crypto.randomUUID() };
        await transcript.save();
      }
      const result = resultOf(run, data);
      const { status, limit, usage } = result;
      reportMetric(run, { ...metric(), status, ...(limit && { limit }) });
      span?.setAttributes(
        defined({ ...usageAttributes(usage), "toolnexus.run.status": status, "toolnexus.run.limit": limit }),
      );
      return result;
    } catch (error) {
      reportMetric(run, { ...metric(), status: "failed", error: errorCode(error) });
      span?.setAttributes(usageAttributes(transcript.state.usage));
      throw run.secrets.redactError(asRunError(error, run));
    }
  };
  return traced(() => spanOf(run), work);
}
