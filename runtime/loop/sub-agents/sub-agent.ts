import { TASK_INPUT } from "../../client/tools.js";
import { ConfigError, LimitError } from "../../core/errors.js";
import { asObject, defined } from "../../core/json.js";
import { checkOptions, type OptionTable } from "../../core/options.js";
import { storedFiles } from "../../core/pause.js";
import { messageOf } from "../../core/text.js";
import { scopeOf, type Tool, type ToolLookup, type ToolResult } from "../../core/tool.js";
import { pausedResult } from "../../core/tool-result.js";
import type { Infer, Schema } from "../../schema/adapt.js";
import { checkToolName } from "../../tools/checks.js";
import { checkToolMode, TOOL_MODE_OPTIONS, type ToolModeOptions } from "../../tools/menu.js";
import { type ActiveRun, errorCode, type LoopCallOptions } from "../active-run.js";
import type { LlmClient } from "../client.js";
import type { Conversation, ConversationStore } from "../conversations/store.js";
import { isJournalMessage } from "../journal.js";
import type { ChatMessage } from "../messages.js";
import {
  type CommonRunOptions,
  type ResumeOptions,
  type RunOptions,
  readSettings,
  type SubAgentBudget,
} from "../options.js";
import { isOutage } from "../outage.js";
import type { RunResult } from "../result.js";
import { resume, start } from "../start.js";
import { toolkitFinder, type Uses } from "./tools.js";

/** What a sub-agent is made of. */
export interface SubAgentOptions extends ToolModeOptions {
  /** What it is good for. The calling model reads this as the tool's description. */
  does: string;
  /** Its tools: names or `*` patterns in the toolkit that holds it, a toolkit or view, or tools. Default: none. */
  uses?: Uses | undefined;
  /** Its system prompt. Default: `does`. */
  soul?: string | undefined;
  /** Its model and hooks. Default: those of the run that calls it. */
  client?: LlmClient | undefined;
  /** The limits of each of its runs. Those of a calling run bind it too. */
  budget?: SubAgentBudget | undefined;
}

/** A local agent with a transcript of its own. */
export interface SubAgent {
  readonly name: string;
  /** Runs it directly. Where `uses` has names, pass the `toolkit` that they are in. */
  run<const S extends Schema | undefined = undefined>(
    prompt: string,
    options?: RunOptions<S>,
  ): Promise<RunResult<Infer<S>>>;
  /** Goes on with a direct run that ended `pending`. */
  resume<const S extends Schema | undefined = undefined>(
    id: string,
    options?: ResumeOptions<S>,
  ): Promise<RunResult<Infer<S>>>;
  /** The tool that hands it a task, and gives its answer. Its pauses become the tool's. */
  asTool(): Tool<{ task: string }>;
}

/** What the calling run stores for a sub-agent's call, so that any process can go on with it. */
interface SavedCall {
  conversation?: Conversation | undefined;
  /** The pending item that the call's pause stands for. */
  asked?: string | undefined;
}

const OPTIONS: OptionTable<SubAgentOptions> = {
  ...TOOL_MODE_OPTIONS,
  does: "any",
  uses: "any",
  soul: "string",
  client: "any",
  budget: "object",
};

const MAX_NESTING = 8;
// Each call has a store of its own, which holds one run, so all runs can have the same key.
const KEY = "call";

function depthOf(run: ActiveRun | undefined): number {
  return run?.agent ? 1 + depthOf(run.agent.parent) : 0;
}

/** A store of one conversation, which is `saved`, and is written through the calling run's checkpoint. */
function checkpointStore(saved: SavedCall, { checkpoint, journal }: LoopCallOptions): ConversationStore {
  return {
    async load() {
      const { conversation } = saved;
      const passedUp = ((conversation && journal?.().entries) ?? []) as ChatMessage[];
      return conversation && { ...conversation, messages: [...conversation.messages, ...passedUp] };
    },
    async save(_, { version, append, state }) {
      const messages = [...(saved.conversation?.messages ?? [])];
      // A checkpoint is saved whole, so its calls' journals go on to that of the calling run's call.
      for (const message of append) (journal && isJournalMessage(message) ? journal().entries : messages).push(message);
      saved.conversation = { version: version + 1, messages, state };
      await checkpoint?.({ conversation: saved.conversation });
      return true;
    },
  };
}

function toResult(agent: string, result: RunResult, { conversation }: SavedCall): ToolResult {
  const { text, usage, turns, limit, pending } = result;
  const metadata = { agent, status: result.status, turns, usage };
  if (pending[0]) {
    // Its questions go up one at a time.
    const { id, tool, args, caller: _, files, ...question } = pending[0];
    const pause = { ...question, ...(files && { files: storedFiles(files) }) };
    return pausedResult({ ...pause, call: { tool, args }, state: { conversation, asked: id } }, metadata);
  }
  if (!limit) return { output: text, isError: false, metadata };
  const output = `${agent} was stopped by ${limit} before it finished.${text && ` Its last words were: ${text}`}`;
  return { output, isError: true, metadata: { ...metadata, limit } };
}

/**
 * A local agent, made of a view of a toolkit and a system prompt.
 *
 * @example
 * const researcher = subAgent("researcher", { does: "Looks things up.", uses: ["search_*"] });
 * toolkit.register(researcher.asTool());
 */
export function subAgent(name: string, definition: SubAgentOptions): SubAgent {
  checkToolName(name);
  checkOptions(definition, OPTIONS, "subAgent()");
  checkToolMode(definition);
  const { does, soul = does, toolMode, directTools } = definition;
  if (typeof does !== "string" || does === "") throw new ConfigError("usage", `Say in "does" what ${name} is for.`);
  const budget = readSettings(definition.budget ?? {}, "budget", `the budget of ${name}`);
  const own = definition.client?.config?.();
  if (definition.client && !own) throw new ConfigError("usage", `"client" must come from createClient().`);
  const findToolkit = toolkitFinder(name, definition.uses);

  async function setUp<Options extends CommonRunOptions>(given: Options, parent?: ActiveRun, reach?: ToolLookup) {
    const config = own ?? parent?.config;
    if (!config) throw new ConfigError("usage", `${name} needs a "client" of its own, as no run calls it.`);
    if (depthOf(parent) >= MAX_NESTING) throw new LimitError("limit", `Sub-agents are nested ${MAX_NESTING} deep.`);
    const toolkit = await findToolkit(given.toolkit, given.served, reach);
    return {
      config,
      options: { ...budget, toolMode, directTools, ...given, toolkit },
      agent: { name, systemPrompt: soul, parent, reach, meter: parent?.meter ?? given.toolkit?.meter },
    };
  }

  async function call(task: string, given: LoopCallOptions): Promise<ToolResult> {
    const { caller, taskId, session, served, run: parent } = given;
    const saved: SavedCall = { ...asObject(given.resume?.state) };
    const toolkit = given.toolkit ?? parent?.options.toolkit;
    const common = {
      toolkit,
      caller,
      taskId,
      session,
      served,
      scope: scopeOf(given),
      store: checkpointStore(saved, given),
      key: KEY,
      durable: parent?.options.durable,
    };
    const { config, options, agent: delegation } = await setUp(common, parent, given.reach);
    const agent = { ...delegation, onToolEvent: given.onToolEvent };
    const answers = saved.asked ? { [saved.asked]: given.resume?.answer } : {};
    const id = crypto.randomUUID();
    const running = saved.conversation
      ? resume(config, id, { ...options, answers }, agent)
      : start(config, task, { ...options, id }, agent);
    const result = await running.catch((error) => {
      if (isOutage(error)) given.onOutage?.(error);
      throw error;
    });
    return toResult(name, result, saved);
  }

  const tool: Tool<{ task: string }> = {
    name,
    description: does,
    inputSchema: TASK_INPUT,
    source: "agent",
    execute: (args, given = {}) =>
      call(args?.task, given).catch((error) => ({
        output: `${name} failed, and calls that it made may have taken effect. ${messageOf(error)}`,
        isError: true,
        // With `thrown`, the toolkit redacts the text, and a remote caller is not shown it.
        metadata: defined({
          agent: name,
          code: errorCode(error),
          outcome: "unknown",
          thrown: true,
          usage: asObject(error).usage,
        }),
      })),
  };

  return {
    name,
    async run(prompt: string, given: RunOptions = {}) {
      const { config, options, agent } = await setUp(readSettings(given, "run"));
      return start(config, prompt, options, agent);
    },
    async resume(id: string, given: ResumeOptions = {}) {
      const { config, options, agent } = await setUp(readSettings(given, "resume"));
      return resume(config, id, options, agent);
    },
    asTool: () => tool,
  } as SubAgent;
}
