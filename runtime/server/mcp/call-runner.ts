import { hash } from "node:crypto";
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ElicitRequest,
  type InputRequiredResult,
  MissingRequiredClientCapabilityError,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { asObject, defined, type JsonObject, stringifyJson } from "../../core/json.js";
import { MiB } from "../../core/limits.js";
import { LruMap } from "../../core/lru-map.js";
import { type Pause, type Resume, toPending } from "../../core/pause.js";
import { Scope } from "../../core/scope.js";
import {
  type ExecuteOptions,
  type InboundSession,
  type Progress,
  scopeOf,
  type Tool,
  type ToolResult,
} from "../../core/tool.js";
import { isWanted, LOG_LEVELS } from "../../protocols/mcp/host.js";
import { isModern, LOG_LEVEL_KEY, relayedMeta } from "../../protocols/mcp/revision.js";
import { hasStarted } from "../../tools/checks.js";
import type { RunCodeOptions, ScriptCallOptions } from "../../tools/code/options.js";
import { isRunCode } from "../../tools/code/tool.js";
import { withHooks } from "../../tools/toolkit/hooks.js";
import { pausedArgs } from "../../tools/toolkit/pause-state.js";
import type { ToolSet } from "../../tools/toolkit/tool-set.js";
import type { ActiveCalls, RequestContext } from "./active-calls.js";
import { publicError } from "./content.js";
import { toForm } from "./forms.js";
import { lackedCapability, relayedResults, requestsOf, takenRequests } from "./relay.js";
import type { McpService } from "./server.js";

/** One `tools/call`. */
export interface McpToolCall {
  tool: Tool;
  args: JsonObject;
  context: RequestContext;
  request: ServerContext["mcpReq"];
}

/** A question that a client of 2026-07-28 has been asked. */
interface OpenQuestion {
  pause: Pause;
  fingerprint: string;
  lent: InboundSession | undefined;
}

const MAX_OPEN_QUESTIONS = 10_000;
/** A script's question holds its record. */
const MAX_QUESTION_BYTES = 256 * MiB;
const ANSWER_MS = 3_600_000;
const MAX_QUESTIONS = 100;

function failure(output: string, code = "failed"): ToolResult {
  return { output, isError: true, metadata: { code } };
}

const tooManyQuestions = ({ name }: Tool) => failure(`${name} asked ${MAX_QUESTIONS} questions in one call.`);

/** What ties a question to its call: the caller, the tool and the arguments. */
function fingerprint({ context, tool, args }: McpToolCall): string {
  return hash("sha256", stringifyJson([context.caller?.id, tool.name, args]));
}

/** A stranger with no session could be anyone, so its call has one to itself, which lasts through its questions. */
function lendSession({ context }: McpToolCall, kept?: InboundSession): InboundSession | undefined {
  if (!context.anonymous || context.session) return undefined;
  context.session = kept ?? { id: crypto.randomUUID(), life: new Scope() };
  return context.session;
}

function progressSink({ _meta, notify }: McpToolCall["request"]): ExecuteOptions["onProgress"] {
  const progressToken = _meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let last: number | undefined;
  let offset = 0;
  return ({ progress, total, message }: Progress) => {
    const next = (last ?? 0) + 1;
    // MCP wants each value above the one before, but a script's calls and approvals each count from their own start.
    if (progress !== undefined && last !== undefined && offset + progress <= last) offset = next - progress;
    last = progress === undefined ? next : offset + progress;
    const params = defined({ progressToken, progress: last, total: total && offset + total, message });
    notify({ method: "notifications/progress", params }).catch(() => {});
  };
}

/** What a client made of a question in a script. It is read for the call that asked, so the script can catch a refusal. */
interface ScriptAnswer {
  question: Omit<Pause, "state">;
  given: JsonObject | undefined;
}

/** Goes on with a call of `tool`, or ends it, as the client's reply to its question says. */
function goOn(
  { name, source }: Tool,
  pause: Pause,
  given: JsonObject | undefined,
  execute: (resume: Resume) => Promise<ToolResult>,
): Promise<ToolResult> | ToolResult {
  const { state, prompt } = pause;
  if (given?.action === "accept") {
    const { answer, problem } = toForm(pause).read(asObject(given.content));
    if (problem === undefined) return execute({ state, answer });
    return failure(`The answer does not fit the question of ${name}. ${problem}`, "invalid-input");
  }
  // Another MCP server waits for the refusal, and has its own way to go on.
  if (source === "mcp") {
    const isField = Object.hasOwn(asObject(asObject(pause.schema).properties), "action");
    return execute({ state, answer: given?.action === "decline" || isField ? false : { action: "cancel" } });
  }
  const why = given ? "its question was declined" : "it needs an answer, which the client did not give";
  return failure(`${name} stopped, since ${why}: ${prompt}${pause.url ? ` ${pause.url}` : ""}`, "rejected");
}

/** Passes a server's log on. A legacy client gets `info` and above unless it sets a level, a later one only if it asks. */
function logSink({ context, request }: McpToolCall): ExecuteOptions["log"] {
  const { envelope, notify } = request;
  const asked = envelope ? asObject(envelope)[LOG_LEVEL_KEY] : (context.client?.logLevel ?? "info");
  const least = LOG_LEVELS.find((level) => level === asked);
  if (!least) return undefined;
  return {
    level: least,
    write({ level, logger, data }) {
      if (!isWanted(level, least)) return;
      notify({ method: "notifications/message", params: defined({ level, logger, data: data ?? null }) }).catch(
        () => {},
      );
    },
  };
}

/**
 * Runs calls, and puts their questions to the remote caller. A pause's state never leaves the process: a legacy client
 * is asked while its call stays open, and a later one is given a random id that works once, for the same call.
 */
export class ToolCallRunner {
  readonly #toolkit: ToolSet;
  readonly #hooks: McpService["hooks"];
  readonly #calls: ActiveCalls;
  readonly #waiting: McpService["waiting"];
  readonly #openQuestions = new LruMap<string, OpenQuestion>({
    maxCount: MAX_OPEN_QUESTIONS,
    maxBytes: MAX_QUESTION_BYTES,
    maxAge: ANSWER_MS,
  });

  constructor({ toolkit, hooks, calls, waiting }: McpService) {
    this.#waiting = waiting;
    this.#hooks = hooks;
    this.#toolkit = toolkit;
    this.#calls = calls;
  }

  /** Runs a call as the client's revision of MCP has it. */
  run(call: McpToolCall, revision: string | undefined): Promise<ToolResult | InputRequiredResult> {
    return isModern(revision) ? this.#modern(call) : this.#legacy(call);
  }

  /** A legacy call, to its end. */
  #legacy(call: McpToolCall): Promise<ToolResult> {
    const { tool, context, request } = call;
    const lent = lendSession(call);
    const running = this.#calls.track(tool, context, request._meta, async () => {
      let result = await this.#execute(call);
      for (let asked = 0; result.pause; asked++) {
        if (asked === MAX_QUESTIONS) return tooManyQuestions(tool);
        result = await this.#answer(call, result.pause, await this.#askLegacy(call, result.pause));
      }
      return result;
    });
    return lent ? running.finally(() => lent.life.abort()) : running;
  }

  /** A call of 2026-07-28, to its end or its next question. */
  async #modern(call: McpToolCall): Promise<ToolResult | InputRequiredResult> {
    const { tool, context, request } = call;
    const id = request.requestState<string>();
    const paused = id === undefined ? undefined : this.#openQuestions.get(id);
    if (id !== undefined && paused?.fingerprint !== fingerprint(call)) {
      const message = "The question behind this requestState is unknown, answered or expired. Call again without it.";
      throw new ProtocolError(ProtocolErrorCode.InvalidParams, message, { reason: "invalid_request_state" });
    }
    if (id !== undefined) this.#openQuestions.delete(id);
    const given = request.inputResponses ?? {};
    const capabilities = asObject(request.envelope)[CLIENT_CAPABILITIES_META_KEY];
    const lent = lendSession(call, paused?.lent);
    if (paused && takenRequests(paused.pause, capabilities).some(([key]) => !given[key])) {
      return this.#ask(call, paused.pause, capabilities, lent);
    }
    const running = this.#calls.track(tool, context, request._meta, async () => {
      let next = await (paused ? this.#answer(call, paused.pause, given) : this.#execute(call));
      for (let asked = 0; next.pause && takenRequests(next.pause, capabilities).length === 0; asked++) {
        if (asked === MAX_QUESTIONS) return tooManyQuestions(tool);
        next = await this.#goWithout(call, next.pause, capabilities);
      }
      return next;
    });
    let result: ToolResult | undefined;
    try {
      result = await running;
      return result.pause ? this.#ask(call, result.pause, capabilities, lent) : result;
    } finally {
      if (!result?.pause) lent?.life.abort();
    }
  }

  /** Goes on from a pause that a client of 2026-07-28 cannot take, or tells it what it lacks. */
  async #goWithout(call: McpToolCall, pause: Pause, capabilities: unknown): Promise<ToolResult> {
    const { tool } = call;
    // Another server decides for itself. A script's earlier calls have run, so it must not ask to be called again.
    if (tool.source === "mcp" || isRunCode(tool)) {
      const result = await this.#answer(call, pause, {});
      if (!pause.inputRequests || !result.isError || result.pause) return result;
    }
    const lacked = requestsOf(pause).map(([, request]) => lackedCapability(request, capabilities));
    const requiredCapabilities = Object.assign({}, ...lacked);
    throw new MissingRequiredClientCapabilityError({ requiredCapabilities }, `${tool.name} asks: ${pause.prompt}`);
  }

  #ask(call: McpToolCall, pause: Pause, capabilities: unknown, lent: InboundSession | undefined): InputRequiredResult {
    const requestState = crypto.randomUUID();
    this.#openQuestions.set(requestState, { pause, fingerprint: fingerprint(call), lent }, stringifyJson(pause).length);
    return {
      resultType: "input_required",
      inputRequests: Object.fromEntries(takenRequests(pause, capabilities)),
      requestState,
    } as InputRequiredResult;
  }

  #execute(call: McpToolCall, resume?: Resume): Promise<ToolResult> {
    const { tool, args, context, request } = call;
    const { scope, caller, session } = context;
    const onProgress = progressSink(request);
    const options: RunCodeOptions = { scope, caller, session, served: true, reach: this.#toolkit, onProgress, resume };
    if (tool.source === "mcp") {
      options.metadata = relayedMeta(request._meta);
      options.log = logSink(call);
      options.relays = true;
    }
    if (isRunCode(tool)) options.host = { execute: this.#executeInScript.bind(this) };
    return this.#executeHooked(tool, args, options);
  }

  async #executeHooked(tool: Tool, args: unknown, options: ScriptCallOptions): Promise<ToolResult> {
    const execute = this.#hooks ? withHooks(tool, this.#hooks, this.#toolkit.secrets) : tool.execute;
    let result = await execute(args, options);
    // The toolkit's `waitFor` has had its turn. The operator's is next, and the caller gets none.
    while (this.#waiting && result.pause?.kind === "approval") {
      const { pause } = result;
      const pending = toPending(pause, crypto.randomUUID(), tool.name, pausedArgs(pause) ?? args, options.caller);
      const inputSchema = this.#toolkit.get(pending.tool)?.inputSchema;
      options.onProgress?.({ progress: 0, message: "Waiting for the operator's approval." });
      options.onHeld?.(pause);
      const answer = await this.#waiting.ask({ ...pending, inputSchema }, scopeOf(options));
      if (answer === undefined) break;
      options.onHeld?.(undefined);
      result = await execute(args, { ...options, resume: { state: pause.state, answer } });
    }
    if (result.pause?.kind !== "approval") return result;
    const outcome = hasStarted({ state: result.pause.state }) ? "unknown" : "not-sent";
    const output = `${tool.name} needs the operator's approval, which was not given.`;
    return { output, isError: true, metadata: { code: "denied", outcome } };
  }

  /** A script's call, which ends as it would if the caller had made it. */
  async #executeInScript(tool: Tool, args: unknown, options: ScriptCallOptions): Promise<ToolResult> {
    const go = (resume: Resume | undefined) => this.#executeHooked(tool, args, { ...options, resume });
    const { state, answer } = options.resume ?? {};
    const { question, given } = (answer ?? {}) as Partial<ScriptAnswer>;
    const result = await (question ? goOn(tool, { ...question, state }, given, go) : go(options.resume));
    return result.isError && !result.pause ? { ...result, output: publicError(tool.name, result) } : result;
  }

  /** Asks a legacy client, and gives the results that it gave, by key. */
  async #askLegacy({ context, request }: McpToolCall, pause: Pause): Promise<JsonObject> {
    const scope = new Scope(context.scope, context.connection);
    const results: [string, unknown][] = [];
    for (const [key, { method, params }] of takenRequests(pause, context.capabilities)) {
      const sent = {
        method,
        params: params.mode === "url" ? { ...params, elicitationId: crypto.randomUUID() } : params,
      };
      try {
        results.push([key, await request.send(sent as ElicitRequest, { signal: scope.signal, timeout: ANSWER_MS })]);
      } catch {
        // A client that fails to answer has given no answer.
      }
    }
    scope.close();
    return Object.fromEntries(results);
  }

  /** Goes on from `pause` with the client's results. */
  #answer(call: McpToolCall, pause: Pause, results: JsonObject): Promise<ToolResult> | ToolResult {
    if (pause.inputRequests) return this.#execute(call, { state: pause.state, answer: relayedResults(pause, results) });
    const result = results[toForm(pause).key];
    const given = result ? asObject(result) : undefined;
    if (!isRunCode(call.tool)) return goOn(call.tool, pause, given, (resume) => this.#execute(call, resume));
    const { state, ...question } = pause;
    return this.#execute(call, { state, answer: { question, given } satisfies ScriptAnswer });
  }
}
