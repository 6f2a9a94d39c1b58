import { ConfigError } from "../core/errors.js";
import type { JsonObject } from "../core/json.js";
import { checkOptions, type OptionTable } from "../core/options.js";
import type { WaitFor } from "../core/pause.js";
import type { FileData } from "../core/reply.js";
import type { Scope } from "../core/scope.js";
import type { Caller, InboundSession } from "../core/tool.js";
import type { Usage } from "../core/usage.js";
import type { Auth, Fetch } from "../http/transport.js";
import type { Schema } from "../schema/adapt.js";
import { checkToolMode, TOOL_MODE_OPTIONS, type ToolModeOptions } from "../tools/menu.js";
import type { ToolSet } from "../tools/toolkit/tool-set.js";
import { type ContextOptions, checkContext } from "./context/state.js";
import type { ConversationStore } from "./conversations/store.js";
import type { Hooks, MetricEvent } from "./hooks.js";
import type { ChatMessage } from "./messages.js";
import type { RunEvent } from "./result.js";

/** The provider format: Chat Completions and the servers that copy it, Responses, or Anthropic's Messages. */
export type ModelStyle = "openai" | "openai-responses" | "anthropic";

/** A language model of the Vercel AI SDK, such as `google("gemini-pro-latest")`. */
export interface SdkLanguageModel {
  readonly specificationVersion: "v2" | "v3" | "v4";
  readonly provider: string;
  readonly modelId: string;
  doGenerate(options: never): PromiseLike<unknown>;
  doStream(options: never): PromiseLike<unknown>;
}

/** The limits of one run. Past one, it ends `incomplete` and names the limit. */
export interface Budget {
  /** The most model turns. Default: 25. */
  maxTurns?: number | undefined;
  /** No model is called once the run, with its sub-agents, has used this many tokens. Default: no limit. */
  maxTotalTokens?: number | undefined;
  /** The most milliseconds, without the time spent in `waitFor`. Default: no limit. */
  timeout?: number | undefined;
}

/** The limits of each run of a sub-agent. */
export interface SubAgentBudget extends Budget {
  /** Here, another name for `maxTotalTokens`. */
  maxTokens?: number | undefined;
}

/** What a client sets for all its runs, and one run may set for itself. */
export interface RunSettings extends Budget, ToolModeOptions {
  /** The longest reply of one turn. Default: the provider's, and 8192 for Anthropic, which requires one. */
  maxOutputTokens?: number | undefined;
  /** Another name for `maxOutputTokens`, as in the providers' SDKs. For a whole run, see `maxTotalTokens`. */
  maxTokens?: number | undefined;
  /** More fields for the request body, in the provider's words, such as `temperature` or `thinking`. */
  params?: JsonObject | undefined;
  /** How the conversation is kept within the model's window. With `false`, every request carries all of it. */
  context?: ContextOptions | false | undefined;
  /** Answers approvals, questions and sign-ins, so that the run goes on. Without an answer it ends `pending`. */
  waitFor?: WaitFor | undefined;
}

/** The options of `createClient`. */
export interface LlmClientOptions extends RunSettings {
  /** The model's name at the provider, or a language model of the Vercel AI SDK. */
  model: string | SdkLanguageModel;
  /** Default: `anthropic` for Anthropic, `openai-responses` for OpenAI, and `openai` for any other `baseUrl`. */
  style?: ModelStyle | undefined;
  /** Default: the address of the style's own provider. `${VAR}` expands. */
  baseUrl?: string | undefined;
  /** `${VAR}` expands. Default: the provider's usual variable, for that provider's own host only. */
  apiKey?: string | undefined;
  /** Sent with every request. `${VAR}` expands. */
  headers?: Record<string, string> | undefined;
  /** Gives short-lived credentials for each request, and is asked once more after a 401. */
  auth?: Auth | undefined;
  /** Used in place of the built-in HTTP client. */
  fetch?: Fetch | undefined;
  systemPrompt?: string | undefined;
  /** Whether replies are asked for as streams. Default: where someone listens, in `stream` or with `onEvent`. */
  stream?: boolean | undefined;
  /** How often a failed model call is tried again. Default: 2. */
  retries?: number | undefined;
  /** How many milliseconds the provider may be silent. Default: 600000. */
  idleTimeout?: number | undefined;
  /** Where conversations are kept: `"memory"`, which is the default, `"file:<folder>"`, or a store. */
  store?: "memory" | `file:${string}` | (string & {}) | ConversationStore | undefined;
  /** How many milliseconds a `pending` run waits. Resumed later, it ends `incomplete`. Default: 7 days. */
  pauseTimeout?: number | undefined;
  hooks?: Hooks | undefined;
  /** Told of each model call, retry, tool call and run. If it throws, nothing is harmed. */
  onMetric?: ((event: MetricEvent) => unknown) | undefined;
}

/** What every way to start or go on with a run takes. */
export interface CommonRunOptions<S extends Schema | undefined = Schema | undefined> extends RunSettings {
  /** The tools and skills that the model may use. */
  toolkit?: ToolSet | undefined;
  /** Added to the client's system prompt. */
  system?: string | undefined;
  /** The shape of the answer. The result's `data` has its type, and was checked against it. */
  outputSchema?: S;
  /** Stops the model call and the tools. The run rejects with an `AbortError`. */
  signal?: AbortSignal | undefined;
  /** @internal The package's own, cheaper form of `signal`. */
  scope?: Scope | undefined;
  /** Told of everything that `stream` would yield, but for `done`. */
  onEvent?: ((event: RunEvent) => void) | undefined;
  /** On whose behalf the run is. Tools, hooks and sub-agents see it. */
  caller?: Caller | undefined;
  /** @internal Is told the run's tokens, with those of its sub-agents, whenever they grow. */
  onUsage?: ((usage: Usage) => void) | undefined;
  /** @internal The served task that the run is for. */
  taskId?: string | undefined;
  /** @internal */
  session?: InboundSession | undefined;
  /** @internal The run is for a remote caller, so questions end it `pending`, and only approvals go to `waitFor`. */
  served?: boolean | undefined;
  /** @internal The run is taken up again after an outage, so a sub-agent's outage stops it too. */
  durable?: boolean | undefined;
  /** @internal Whether the earlier run with this key may still go on, in a fork of the conversation. */
  isUnfinished?: ((key: string) => Promise<boolean>) | undefined;
  /** Used in place of the client's store. */
  store?: ConversationStore | undefined;
}

/** The options of `run`. */
export interface RunOptions<S extends Schema | undefined = Schema | undefined> extends CommonRunOptions<S> {
  /** Images and documents that go with the prompt. A `url` is passed to the provider, and never fetched here. */
  files?: FileData[] | undefined;
  /** What was said before, such as an earlier result's `messages`. */
  history?: readonly ChatMessage[] | undefined;
}

/** The options of `ask`. */
export interface AskRunOptions<S extends Schema | undefined = Schema | undefined>
  extends Omit<RunOptions<S>, "history"> {
  /** The conversation to go on in. Default: a new one, named in the result. */
  id?: string | undefined;
  /**
   * Names this run, so that asking again with the same options is safe, after a crash too: the prompt is not added
   * twice, and the run goes on from its saved progress or gives its stored result.
   */
  key?: string | undefined;
  /** @internal The keys of runs that this one takes the place of. The model sees nothing from the first of them on. */
  replaces?: readonly string[] | undefined;
}

/** The options of `resume`. */
export interface ResumeOptions<S extends Schema | undefined = Schema | undefined> extends CommonRunOptions<S> {
  /** By the `id` of each pending item: `true` or `false` for an approval or a sign-in, else text or an object. */
  answers?: Record<string, unknown> | undefined;
  /** The `key` that the run was asked with. Answers that were taken already are then ignored, not refused. */
  key?: string | undefined;
}

const BUDGET: OptionTable<SubAgentBudget> = {
  maxTurns: "positive",
  maxTotalTokens: "positive",
  timeout: "positive",
  maxTokens: "positive",
};

const SETTINGS: OptionTable<RunSettings> = {
  ...BUDGET,
  ...TOOL_MODE_OPTIONS,
  maxOutputTokens: "positive",
  params: "object",
  context: "any",
  waitFor: "function",
};

const CLIENT: OptionTable<LlmClientOptions> = {
  ...SETTINGS,
  model: "any",
  style: "any",
  baseUrl: "any",
  apiKey: "string",
  headers: "headers",
  auth: "any",
  fetch: "function",
  systemPrompt: "string",
  stream: "boolean",
  retries: "any",
  idleTimeout: "positive",
  store: "any",
  pauseTimeout: "positive",
  hooks: "object",
  onMetric: "function",
};

const COMMON: OptionTable<CommonRunOptions> = {
  ...SETTINGS,
  toolkit: "any",
  system: "string",
  outputSchema: "any",
  signal: "any",
  scope: "any",
  onEvent: "function",
  caller: "any",
  onUsage: "function",
  taskId: "string",
  session: "object",
  served: "boolean",
  durable: "boolean",
  isUnfinished: "function",
  store: "object",
};

type OptionsOf = "createClient" | "run" | "ask" | "resume" | "budget";

const TABLES = {
  createClient: CLIENT,
  run: { ...COMMON, files: "list", history: "any" } satisfies OptionTable<RunOptions>,
  ask: { ...COMMON, files: "list", id: "any", key: "string", replaces: "list" } satisfies OptionTable<AskRunOptions>,
  resume: { ...COMMON, answers: "any", key: "string" } satisfies OptionTable<ResumeOptions>,
  budget: BUDGET,
};

/** Fields of a provider's request, which other libraries take as options. */
const PARAMETERS = /^(temperature|top_?[pk]|seed|stop|thinking|reasoning_?(effort)?|tool_?choice)$/i;

/** Throws for an unknown option, or for a setting that cannot be meant. Gives them with `maxTokens` by its own name. */
export function readSettings<T extends RunSettings>(options: T, kind: OptionsOf, what: string = kind): T {
  const parameter = kind !== "budget" && Object.keys(options ?? {}).find((key) => PARAMETERS.test(key));
  if (parameter) {
    throw new ConfigError(
      "usage",
      `Unknown option "${parameter}" for ${what}. Put it in "params", in the provider's words.`,
    );
  }
  checkOptions(options, TABLES[kind], what);
  checkToolMode(options);
  checkContext(options.context);
  // A toolkit or a promise in place of the options has no unknown keys, and the run would go on without its tools.
  if ("skillsPrompt" in options || "then" in options) {
    throw new ConfigError("usage", `The options of ${what} must be a plain object, such as { toolkit }.`);
  }
  if (options.maxTokens === undefined) return options;
  const name = kind === "budget" ? "maxTotalTokens" : "maxOutputTokens";
  if (options[name] !== undefined) throw new ConfigError("usage", `"maxTokens" is "${name}" in ${what}. Give one.`);
  return { ...options, maxTokens: undefined, [name]: options.maxTokens };
}
