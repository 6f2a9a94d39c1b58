// The loop itself. It knows no provider, and no difference between a new run, a resumed one and a recovered one.
import { ValidationError } from "../core/errors.js";
import { defined } from "../core/json.js";
import { type Attributes, traced } from "../core/trace.js";
import { closeCalls, pendingOf, recordOf, settleCalls } from "./calls.js";
import { errorCode, hookContext, measure, type RunContext } from "./context.js";
import { type ModelCall, openCalls } from "./messages.js";
import { type Output, outputOf } from "./output.js";
import type { RunResult, ToolCallRecord } from "./result.js";
import { takeTurn, usageAttributes } from "./turn.js";

/** How often a model is told that its answer does not fit `outputSchema` before the run fails. */
const MOST_CORRECTIONS = 2;

/** Checks the model's answer. One that does not fit is sent back to it, and gives `undefined`. */
async function accept(
  run: RunContext,
  text: string,
  output: Output | undefined,
): Promise<{ value: unknown } | undefined> {
  if (!output) return { value: undefined };
  const parsed = await output.read(text);
  if (parsed.problem === undefined) return parsed;
  const { transcript } = run;
  if (transcript.state.end || transcript.state.corrections++ >= MOST_CORRECTIONS) {
    const message = `The model's answer does not fit outputSchema. ${parsed.problem}`;
    const reply = { data: undefined, text, files: [], raw: text, metadata: { usage: transcript.state.usage } };
    throw new ValidationError("invalid-output", message, { outcome: "answered", reply });
  }
  const content = `That answer does not fit the JSON Schema. ${parsed.problem} Answer again, with the JSON alone.`;
  transcript.add({ role: "user", content });
  return undefined;
}

/** Takes turns until the run ends or waits. Gives the answer's data. */
async function turns(run: RunContext, answered: ReadonlySet<string | undefined>): Promise<unknown> {
  const { transcript, options, agent } = run;
  const { state, messages } = transcript;
  const { system, outputSchema } = options;
  const output = outputSchema && outputOf(outputSchema);
  if (state.end === "done") return (await accept(run, messages.at(-1)?.content ?? "", output))?.value;
  if (state.end) return transcript.hasUnsaved ? transcript.save() : undefined;
  const own = agent ? agent.soul : run.engine.options.systemPrompt;
  const prompt = [own, system, options.toolkit?.skillsPrompt(), output?.instruction].filter(Boolean).join("\n\n");

  for (let fresh = answered; ; ) {
    if (openCalls(messages).length > 0) await settleCalls(run, fresh);
    if (transcript.calls.size > 0) return undefined;
    run.scope.check();
    state.end = run.meter.reached();
    if (state.end) return transcript.save();

    const { message, usage, stop } = await takeTurn(run, prompt, output?.format);
    transcript.add(message);
    const answer = stop || message.toolCalls ? undefined : await accept(run, message.content, output);
    state.end = answer ? "done" : stop === "continue" ? undefined : stop;
    if (!message.toolCalls) await transcript.save();
    options.onEvent?.({ type: "turn", turn: state.turns, usage, final: state.end !== undefined });
    if (state.end) return answer?.value;
    fresh = new Set(message.toolCalls?.map(({ id }) => id));
  }
}

function resultOf({ transcript, engine }: RunContext, data: unknown): RunResult {
  const { state, messages } = transcript;
  const toolCalls: ToolCallRecord[] = [];
  let calls: readonly ModelCall[] = [];
  let text = "";
  for (const message of messages.slice(state.start)) {
    if (message.role === "assistant") [calls, text] = [message.toolCalls ?? [], message.content];
    const call = message.role === "tool" && calls.find(({ id }) => id === message.toolCallId);
    if (call) toolCalls.push(recordOf(call, message));
  }
  const { end, turns, usage, model = engine.model.name } = state;
  const ending =
    end === undefined ? { status: "pending" } : end === "done" ? { status: end } : { status: "incomplete", limit: end };
  const facts = { text, data, messages, toolCalls, toolCallCount: toolCalls.length, turns, usage: { ...usage }, model };
  return { id: transcript.shelf?.id, ...facts, ...ending, pending: pendingOf(transcript) } as RunResult;
}

async function toEnd(run: RunContext, answered: ReadonlySet<string | undefined>): Promise<RunResult> {
  const { transcript, meter } = run;
  let data: unknown;
  meter.start();
  try {
    data = await turns(run, answered);
  } catch (error) {
    if (!meter.timedOut || error !== run.scope.reason) throw error;
    closeCalls(transcript);
    transcript.state.end = "timeout";
    await transcript.save();
  } finally {
    meter.stop();
  }
  // A run that was not being stored must be now, if it is to be resumed.
  if (!transcript.state.end && !transcript.shelf) {
    transcript.shelf = { store: run.options.store ?? run.engine.store, id: crypto.randomUUID() };
    await transcript.save();
  }
  return resultOf(run, data);
}

/** Drives a run from where its transcript stands. `answered` are the paused calls that have just got their answers. */
export function drive(run: RunContext, answered: ReadonlySet<string | undefined>): Promise<RunResult> {
  const { engine, agent, transcript } = run;
  const attributes = (): Attributes => ({
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.provider.name": engine.model.provider,
    "gen_ai.request.model": engine.model.name,
    "gen_ai.agent.name": agent?.name,
    "gen_ai.conversation.id": hookContext(run).conversationId,
  });
  return traced(
    () => ({ name: agent ? `invoke_agent ${agent.name}` : "invoke_agent", kind: "internal", attributes: attributes() }),
    async (span) => {
      const started = performance.now();
      const facts = () => ({ type: "run", ms: performance.now() - started, usage: transcript.state.usage }) as const;
      try {
        const result = await toEnd(run, answered);
        const { status, limit, usage } = result;
        measure(run, { ...facts(), status, ...(limit && { limit }) });
        span?.setAttributes(
          defined({ ...usageAttributes(usage), "toolnexus.run.status": status, "toolnexus.run.limit": limit }),
        );
        return result;
      } catch (error) {
        measure(run, { ...facts(), status: "failed", error: errorCode(error) });
        throw error;
      }
    },
  );
}
