/// <reference lib="esnext.disposable" preserve="true" />

import type { Config } from "../../config/config.js";
import { checkList, checkNames } from "../../config/filter.js";
import { AbortError, ConfigError } from "../../core/errors.js";
import { asObject } from "../../core/json.js";
import type { Log } from "../../core/log.js";
import type { Meter } from "../../core/meter.js";
import { checkOptions, type OptionTable } from "../../core/options.js";
import type { WaitFor } from "../../core/pause.js";
import type { Scope } from "../../core/scope.js";
import type { Secrets } from "../../core/secrets.js";
import type { Caller, Tool, ToolResult } from "../../core/tool.js";
import { type AllowTest, checkTool } from "../checks.js";
import type { CodeOptions } from "../code/limits.js";
import { RUN_CODE_OPTIONS, type RunCodeOptions } from "../code/options.js";
import { runScript } from "../code/tool.js";
import * as declare from "../declare.js";
import type { SearchOptions, ToolSearch } from "../search/search.js";
import { allowedSkills, cataloguePrompt, SKILL_TOOL } from "../skills/catalogue.js";
import type { Skill } from "../skills/skill.js";
import { type AgentLike, type AgentOptions, agentSpec } from "./agent.js";
import { unknownTool } from "./allow.js";
import type { ApprovalTest } from "./approve.js";
import { guard, type ToolkitExecuteOptions, wrapGuarded } from "./guard.js";
import type { ToolHooks } from "./hooks.js";
import type { PeerStatus } from "./peer-health.js";
import type { Peers } from "./peers.js";
import type { Registry } from "./registry.js";
import { onBehalfOf, planView, VIEW_OPTIONS, type ViewFilter, type ViewOptions } from "./view.js";

const SEARCH_OPTIONS: OptionTable<SearchOptions> = { limit: "positive" };

/** What a toolkit and its views share. */
export interface ToolSetParts {
  registry: Registry;
  peers: Peers;
  search: ToolSearch;
  config: Config;
  code?: CodeOptions | undefined;
  /** For a sub-agent's tools: the `approve` of the toolkits that hold the sub-agent. */
  outerTests?: readonly ApprovalTest[] | undefined;
  /** Whose view this is, or is a part of. */
  caller?: Caller | undefined;
}

/** @internal `ToolSet`, or a class that extends it. */
export type ToolSetClass<T> = new (...args: ConstructorParameters<typeof ToolSet>) => T;

/** Remote agents, MCP servers, skills and your own functions, as one set of tools: all of a `Toolkit` but serving. */
export class ToolSet implements AsyncDisposable {
  readonly #parts: ToolSetParts;
  readonly #skills: readonly Skill[];
  readonly #viewFilter: ViewFilter | undefined;
  #prompt: string | undefined;

  /** @internal */
  constructor(parts: ToolSetParts, skills: readonly Skill[], viewFilter?: ViewFilter) {
    this.#parts = parts;
    this.#skills = skills;
    this.#viewFilter = viewFilter;
  }

  /** The config that the toolkit was made from. `serve()` takes its defaults from it. */
  get config(): Config {
    return this.#parts.config;
  }

  /** What answers the toolkit's approvals and questions, if anything does. */
  get waitFor(): WaitFor | undefined {
    return this.#parts.registry.policy.waitFor;
  }

  /** @internal Where the toolkit, and whatever serves it, sends warnings. */
  get log(): Log {
    return this.#parts.registry.policy.log;
  }

  /** @internal Hears of each call of its tools, and of a model that has them. */
  get meter(): Meter {
    return this.#parts.registry.policy.meter;
  }

  /** @internal What the toolkit's peers are sent. */
  get secrets(): Secrets {
    return this.#parts.registry.policy.secrets;
  }

  /** @internal The toolkit's `allow`, where it has one. */
  get allow(): AllowTest | undefined {
    return this.#parts.registry.policy.allow;
  }

  /** @internal */
  get hooks(): ToolHooks | undefined {
    return this.#parts.registry.policy.hooks;
  }

  /** @internal The limits of its scripts. */
  get code(): CodeOptions | undefined {
    return this.#parts.code;
  }

  /** @internal Stops when the toolkit closes. */
  get life(): Scope {
    return this.#parts.registry.policy.life;
  }

  /** @internal What marks this toolkit's calls for approval. */
  get approvalTests(): readonly ApprovalTest[] {
    return [...this.#parts.registry.policy.approvalTests, ...(this.#parts.outerTests ?? [])];
  }

  /** @internal These tools, whose calls also need approval where one of `tests` says so. */
  under(tests: readonly ApprovalTest[] = []): this {
    const own = this.approvalTests;
    if (tests.every((test) => own.includes(test))) return this;
    const outerTests = [...(this.#parts.outerTests ?? []), ...tests];
    return this.#narrow({ outerTests }, this.#skills, (tool) =>
      wrapGuarded(tool, (args, options) => tool.execute(args, { ...options, outerTests } as ToolkitExecuteOptions)),
    );
  }

  /** A number that changes whenever the list of tools does. */
  get revision(): number {
    return this.#parts.registry.revision;
  }

  /** Every tool. Its `execute` does all that the toolkit's does, approvals included. */
  tools(): Tool[] {
    const all = this.#parts.registry.list();
    const viewFilter = this.#viewFilter;
    return viewFilter ? all.flatMap((tool) => viewFilter(tool) ?? []) : all;
  }

  /** The tool of this name, if there is one. */
  get(name: string): Tool | undefined {
    const tool = this.#parts.registry.get(name);
    return tool && this.#viewFilter ? this.#viewFilter(tool) : tool;
  }

  /** The tools that fit `query` and that `allow` gives, best first. One that it names comes before any other. */
  async search(query: string, options: SearchOptions = {}): Promise<Tool[]> {
    checkOptions(options, SEARCH_OPTIONS, "search()");
    if (typeof query !== "string") throw new ConfigError("usage", "search() takes the query as text.");
    return (await this.#parts.search.find(query, (await this.forCaller()).tools())).slice(0, options.limit ?? 10);
  }

  /**
   * Checks the arguments, asks for approval where that is needed, and runs a tool. It does not throw: a failure is a
   * result with `isError`. A call that waits has `pause`; go on with `resume: { state: pause.state, answer }`.
   */
  execute(name: string, args?: unknown, options?: ToolkitExecuteOptions): Promise<ToolResult> {
    if (this.allow) return this.#executeIfAllowed(name, args, options ?? {});
    const tool = this.get(name);
    return (
      tool?.execute(args, options ?? undefined) ?? Promise.resolve(unknownTool(name, this.#names(), options?.resume))
    );
  }

  /**
   * Runs a script in a sandbox: the body of an async TypeScript function, which calls `tools.<peer>.<method>(input)`,
   * or `tools.<method>(input)` for your own. What it returns is `data`. Failures and pauses are as for `execute`.
   *
   * @example
   * const { data } = await toolkit.runCode("return (await tools.files.readTextFile({ path: 'a.md' })).text.length");
   */
  async runCode(code: string, options: RunCodeOptions = {}): Promise<ToolResult> {
    checkOptions(options, RUN_CODE_OPTIONS, "runCode()");
    if (typeof code !== "string") throw new ConfigError("usage", "runCode() takes the script as text.");
    return runScript(this, code, options);
  }

  /**
   * The toolkit as `caller` has it: a view of the tools and skills that `allow` gives them at this moment, whose
   * calls are made on their behalf.
   */
  async forCaller(caller: Caller | undefined = this.#parts.caller): Promise<this> {
    const { allow } = this;
    if (!allow && caller === this.#parts.caller) return this;
    const tools = this.tools();
    const [skills, allowed] = await Promise.all([
      allowedSkills(this.#skills, allow, caller),
      allow && Promise.all(tools.map(({ name }) => allow(name, caller))),
    ]);
    const names = allowed && new Set(tools.filter((_, i) => allowed[i]).map(({ name }) => name));
    return this.#narrow({ caller }, skills, (tool) =>
      names?.has(tool.name) === false ? undefined : onBehalfOf(caller, tool),
    );
  }

  /** @internal */
  get peers(): Peers {
    return this.#parts.peers;
  }

  /** @internal A tool that is not listed, behind this toolkit's policy. A view that would hide its name gives none. */
  admit(tool: Tool): Tool | undefined {
    const guarded = guard(tool, this.#parts.registry.policy);
    return this.#viewFilter ? this.#viewFilter(guarded) : guarded;
  }

  /** @internal Whether a tool may be missing only because its peer has not connected yet. */
  isLate(name: string): boolean {
    return !this.#parts.registry.get(name) && this.#parts.peers.isLate(name);
  }

  /** Adds tools. If one's name is taken it throws, and adds none. */
  register(...tools: (Tool | readonly Tool[])[]): this {
    const list = tools.flat();
    list.forEach(checkTool);
    this.#whole("register()").registry.set({ label: "register()" }, list);
    return this;
  }

  /** Adds a remote agent's skills as tools, and gives them. It rejects if the agent is down, unless `required: false`. */
  async addAgent(agent: AgentLike, options?: AgentOptions): Promise<Tool[]> {
    const required = options?.required ?? asObject(agent).required !== false;
    const names = await this.#whole("addAgent()").peers.add([agentSpec(agent, { ...options, required })]);
    return names.flatMap((name) => this.get(name) ?? []);
  }

  /** The skills, from folders and from code. */
  skills(): Skill[] {
    return [...this.#skills];
  }

  /** The catalogue of skills for a system prompt, or an empty string where there is none to load. */
  skillsPrompt(): string {
    this.#prompt ??= this.get(SKILL_TOOL)?.source === "skill" ? cataloguePrompt(this.#skills) : "";
    return this.#prompt;
  }

  /** How each peer stands: `connected`, `failed` with the reason, or `disabled`. */
  status(): PeerStatus[] {
    return this.#parts.peers.status();
  }

  /** Calls `listener` whenever the list of tools may have changed. Returns a function that removes it. */
  onChange(listener: () => void): () => void {
    return this.#parts.registry.onChange(listener);
  }

  /** A part of this toolkit, which follows its changes. A name that matches nothing is an error. */
  view(options: ViewOptions = {}): this {
    checkOptions(options, VIEW_OPTIONS, "view()");
    const { tools, what = '"tools"' } = options;
    if (tools) {
      checkList(tools, what);
      const certain = tools.filter((pattern) => !this.#parts.peers.mayOffer(pattern));
      checkNames(certain, [...this.#names(), ...this.peers.servedNames()], what);
    }
    const { registry, caller } = this.#parts;
    const { skills, filter } = planView(options, this.#skills, registry.policy, caller);
    return this.#narrow({}, skills, filter);
  }

  /** The `tools` of an OpenAI Chat Completions request. Pass the model's calls to `execute` as they are. */
  toOpenAI(): declare.OpenAITool[] {
    return structuredClone(declare.toOpenAI(this.tools()));
  }

  /** The `tools` of an OpenAI Responses request. */
  toOpenAIResponses(): declare.OpenAIResponsesTool[] {
    return structuredClone(declare.toOpenAIResponses(this.tools()));
  }

  /** The `tools` of an Anthropic Messages request. */
  toAnthropic(): declare.AnthropicTool[] {
    return structuredClone(declare.toAnthropic(this.tools()));
  }

  /** The `tools` of a Gemini request. */
  toGemini(): declare.GeminiTool[] {
    return structuredClone(declare.toGemini(this.tools()));
  }

  /** Ends every connection and child process. Closing a view does nothing. */
  async close(): Promise<void> {
    if (this.#viewFilter) return;
    const { registry, peers } = this.#parts;
    registry.policy.life.abort(new AbortError("closed", "The toolkit is closed.", { outcome: "unknown" }));
    await peers.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** A hidden tool gets the same answer as one that is not there, with suggestions from the caller's own. */
  async #executeIfAllowed(name: string, args: unknown, options: ToolkitExecuteOptions): Promise<ToolResult> {
    const { caller = this.#parts.caller, resume } = options;
    const tool = this.get(name);
    if (tool && (await this.allow?.(name, caller))) return tool.execute(args, options);
    return unknownTool(name, (await this.forCaller(caller)).#names(), resume);
  }

  #names(): string[] {
    return this.tools().map(({ name }) => name);
  }

  /** A view that shows what `filter` makes of this one's tools. */
  #narrow(change: Partial<ToolSetParts>, skills: readonly Skill[], filter: ViewFilter): this {
    const SameClass = this.constructor as ToolSetClass<this>;
    return new SameClass({ ...this.#parts, ...change }, skills, (given) => {
      const tool = this.#viewFilter ? this.#viewFilter(given) : given;
      return tool && filter(tool);
    });
  }

  #whole(what: string): ToolSetParts {
    if (this.#viewFilter) throw new ConfigError("usage", `Call ${what} on the toolkit, not on a view of it.`);
    this.#parts.registry.policy.life.check();
    return this.#parts;
  }
}
