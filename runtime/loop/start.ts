// The ways into the loop: a new prompt, or answers to a pause.

import { ConfigError } from "../core/errors.js";
import { defined, isObject } from "../core/json.js";
import type { WaitFor } from "../core/pause.js";
import { Scope } from "../core/scope.js";
import { Secrets } from "../core/secrets.js";
import { oneLine, wellFormed } from "../core/text.js";
import type { ActiveRun, ClientConfig, Delegation } from "./active-run.js";
import { BudgetTracker } from "./budget.js";
import { realCall } from "./call-tool.js";
import { lockConversation } from "./conversations/store.js";
import { runLoop } from "./loop.js";
import { type ChatMessage, type ModelCall, messageFiles, openCalls, type UserMessage } from "./messages.js";
import type { AskRunOptions, CommonRunOptions, ResumeOptions, RunOptions } from "./options.js";
import { answerSchemaOf } from "./output.js";
import { closeOpenCalls, takeAnswer } from "./pauses.js";
import type { RunResult } from "./result.js";
import { isScript } from "./scripts.js";
import { conflict, type RunState, Transcript } from "./transcript.js";

const DEFAULT_PAUSE_TIMEOUT = 7 * 24 * 3_600_000;

/** Readies a transcript for the loop, and gives the ids of the paused calls that it has answered. */
type Prepare = (transcript: Transcript) => ReadonlySet<string> | Promise<ReadonlySet<string>>;

function waitForHandlersOf(config: ClientConfig, options: CommonRunOptions, agent: Delegation | undefined): WaitFor[] {
  const handlers = new Set([options.waitFor ?? config.options.waitFor, options.toolkit?.waitFor]);
  // The handlers of the runs above are asked by those runs, once they have stored the sub-agent's pause.
  for (let above = agent?.parent; above; above = above.agent?.parent) {
    for (const handler of above.waitForHandlers) handlers.delete(handler);
  }
  return [...handlers].filter((handler) => handler !== undefined);
}

/** The options that are stored with a run, so that `resume` need not repeat them. */
function optionsToKeep(options: CommonRunOptions): RunState["kept"] {
  const { system, outputSchema, maxOutputTokens, maxTurns, maxTotalTokens, timeout, toolMode, directTools } = options;
  // JSON has no infinity.
  const finite = (limit: number | undefined) => limit && Math.min(limit, Number.MAX_SAFE_INTEGER);
  const budget = { maxTurns: finite(maxTurns), maxTotalTokens: finite(maxTotalTokens), timeout: finite(timeout) };
  const context = options.context && {
    maxResult: finite(options.context.maxResult),
    window: finite(options.context.window),
  };
  return {
    system,
    toolMode,
    directTools,
    outputSchema: outputSchema && answerSchemaOf(outputSchema).json,
    maxOutputTokens,
    context,
    ...budget,
  };
}

function createRun(
  config: ClientConfig,
  given: CommonRunOptions & { key?: string | undefined },
  agent: Delegation | undefined,
  transcript: Transcript,
  scope: Scope,
): ActiveRun {
  const { state } = transcript;
  const options = state.kept ? { ...state.kept, ...defined(given) } : given;
  // Whoever names a run with a key repeats its options, which spares each save a long system text.
  if (given.key === undefined) state.kept = optionsToKeep(options);
  const limits = {
    maxTurns: options.maxTurns ?? config.options.maxTurns,
    maxTotalTokens: options.maxTotalTokens ?? config.options.maxTotalTokens,
    timeout: options.timeout ?? config.options.timeout,
  };
  const budget = new BudgetTracker(limits, state, scope, agent?.parent?.budget);
  budget.onUsage = options.onUsage;
  const secrets = new Secrets();
  for (const known of [config.model.secrets, options.toolkit?.secrets, agent?.parent?.secrets]) {
    if (known) secrets.include(known);
  }
  const waitForHandlers = waitForHandlersOf(config, options, agent);
  const meter = agent?.meter ?? options.toolkit?.meter;
  return { config, options, agent, transcript, budget, scope, secrets, meter, waitForHandlers };
}

/** Locks and loads the conversation `id`, or starts one that is not stored, and runs the loop in it. */
async function runInConversation(
  config: ClientConfig,
  id: string | undefined,
  given: CommonRunOptions & { key?: string | undefined },
  agent: Delegation | undefined,
  prepare: Prepare,
): Promise<RunResult> {
  if (given.toolkit !== undefined && typeof given.toolkit?.skillsPrompt !== "function") {
    throw new ConfigError("usage", `"toolkit" must be a toolkit, as from \`await createToolkit()\`.`);
  }
  if (id !== undefined && (typeof id !== "string" || id === "")) {
    throw new ConfigError("usage", "A conversation's id must be text, and not empty.");
  }
  const ref = id === undefined ? undefined : { store: given.store ?? config.store, id };
  const scope = new Scope(given.scope, given.signal);
  let unlock: (() => Promise<void>) | undefined;
  try {
    scope.check();
    unlock = ref && (await lockConversation(ref.store, ref.id, scope));
    const stored = ref && (await scope.race(ref.store.load(ref.id)));
    const transcript = new Transcript(scope, ref, stored);
    if (!given.served && !agent?.parent) transcript.pauseTimeout = config.options.pauseTimeout ?? DEFAULT_PAUSE_TIMEOUT;
    const answered = await prepare(transcript);
    return await runLoop(createRun(config, given, agent, transcript, scope), answered);
  } finally {
    scope.close();
    await unlock?.();
  }
}

function promptOf(prompt: string, { files, served, key }: AskRunOptions): UserMessage {
  if (typeof prompt !== "string") throw new ConfigError("usage", `The prompt must be text. Pass images in "files".`);
  const all = messageFiles(files ?? []);
  // A provider would fetch a remote caller's URL, and may stand inside the operator's network.
  const links = served ? all.filter(({ url }) => !url.startsWith("data:")) : [];
  const content = [prompt, ...links.map(({ name = "A file", url }) => `[${name} is at ${url}]`)].join("\n");
  const attached = all.filter((file) => !links.includes(file));
  return {
    role: "user",
    content: wellFormed(content),
    ...(attached.length > 0 && { files: attached }),
    ...(key !== undefined && { key }),
  };
}

/** Ends a run whose pause has waited too long, and says whether it did. */
function expire(transcript: Transcript): boolean {
  const { expires } = transcript.state;
  if (expires === undefined || Date.now() <= expires) return false;
  closeOpenCalls(transcript);
  transcript.state.end = "pauseTimeout";
  return true;
}

function isMessage(value: unknown): value is ChatMessage {
  if (!isObject(value) || typeof value.content !== "string") return false;
  return value.role === "user" || value.role === "assistant" || (value.role === "tool" && "toolCallId" in value);
}

/** Runs a prompt: in the conversation `options.id`, or with none, after `options.history`. */
export async function start(
  config: ClientConfig,
  prompt: string,
  options: AskRunOptions & RunOptions,
  agent?: Delegation,
): Promise<RunResult> {
  const { id, key, history = [] } = options;
  if (!Array.isArray(history) || !history.every(isMessage)) {
    throw new ConfigError(
      "usage",
      `"history" must be a list like a result's "messages". System text goes in "system".`,
    );
  }
  const message = promptOf(prompt, options);
  return runInConversation(config, id, options, agent, async (transcript) => {
    if (key !== undefined && transcript.state.key === key) {
      expire(transcript);
      return new Set();
    }
    if (key !== undefined && transcript.messages.some((earlier) => earlier.role === "user" && earlier.key === key)) {
      throw conflict(id ?? "", `has gone on since the run "${oneLine(key, 100)}"`);
    }
    for (const earlier of history) transcript.add(Object.isFrozen(earlier) ? earlier : { ...earlier });
    const earlierKey = transcript.calls.size > 0 ? transcript.state.key : undefined;
    closeOpenCalls(transcript, earlierKey !== undefined && (await options.isUnfinished?.(earlierKey)));
    const rewindTo = options.replaces && transcript.rewind(options.replaces);
    transcript.begin(key);
    // It is saved with the model's first turn, so an ask that fails before then leaves no trace.
    transcript.add(rewindTo === undefined ? message : { ...message, rewindTo });
    return new Set();
  });
}

/** Goes on with the last run of a conversation. */
export async function resume(
  config: ClientConfig,
  id: string,
  options: ResumeOptions,
  agent?: Delegation,
): Promise<RunResult> {
  const { answers = {}, key, toolkit } = options;
  if (!isObject(answers) || answers instanceof Map)
    throw new ConfigError("usage", `"answers" must be an object, keyed by the pending items' ids.`);
  return runInConversation(config, id ?? "", options, agent, (transcript) => {
    if (transcript.messages.length === 0)
      throw conflict(id, "is not in the store. It may have expired, or be in another store");
    if (key !== undefined && transcript.state.key !== key)
      throw conflict(id, `has gone on since the run "${oneLine(key, 100)}"`);
    if (key === undefined && transcript.state.end) throw conflict(id, "waits for nothing: its last run has ended");
    const answered = new Set<string>();
    if (expire(transcript)) return answered;
    for (const [pendingId, answer] of Object.entries(answers)) {
      if (answer === undefined) continue;
      const callId = takeAnswer(transcript, pendingId, answer);
      if (callId !== undefined) answered.add(callId);
      else if (key === undefined) {
        throw conflict(
          id,
          `does not wait for "${oneLine(pendingId, 100)}". It was answered already, or is not a pending item's id`,
        );
      }
    }
    // An answer is spent once it is saved, so it must not be spent on a tool that is not there.
    const isThere = ({ id, name }: ModelCall) =>
      isScript(transcript, id) ? toolkit : toolkit?.get(name) || toolkit?.isLate(name);
    const lost = openCalls(transcript.messages)
      .map(realCall)
      .find((call) => answered.has(call.id) && !isThere(call));
    if (lost)
      throw new ConfigError("usage", `The run waits in "${oneLine(lost.name)}". Pass a "toolkit" that has that tool.`);
    return answered;
  });
}
