import type { Config, ConfigObject, SkillsDir } from "../../config/config.js";
import { loadConfig } from "../../config/load.js";
import type { Meter } from "../../core/meter.js";
import { checkOptions, type OptionTable } from "../../core/options.js";
import type { WaitFor } from "../../core/pause.js";
import type { Tool } from "../../core/tool.js";
import type { Builtins } from "../builtins/options.js";
import { checkTool } from "../checks.js";
import { CODE_OPTIONS, type CodeOptions } from "../code/limits.js";
import { type RankTools, ToolSearch } from "../search/search.js";
import { mergeSkills, skillTools } from "../skills/catalogue.js";
import type { Skill } from "../skills/skill.js";
import { type AgentLike, agentSpec } from "./agent.js";
import type { Allow } from "./allow.js";
import { type Approve, approvalPatterns, approvalTests, checkApprove } from "./approve.js";
import { TOOL_HOOKS, type ToolHooks } from "./hooks.js";
import type { PeerSpec } from "./peer.js";
import { Peers } from "./peers.js";
import { createPolicy } from "./policy.js";
import { Registry } from "./registry.js";
import type { ToolSet, ToolSetClass } from "./tool-set.js";

/** What `createToolkit` takes. An option given here outranks the same one in `config`. */
export interface ToolkitOptions {
  /** `toolnexus.json` or an editor's MCP file, by its path or as the object. No file is read unless it is named. */
  config?: string | URL | ConfigObject | Config | undefined;
  /** Remote A2A agents. They add to the config's, and replace one that has the same name or card. */
  agents?: readonly AgentLike[] | undefined;
  /** Folders that hold skills, each a folder with a SKILL.md. */
  skillsDir?: string | URL | SkillsDir | readonly (string | URL | SkillsDir)[] | undefined;
  /** Skills from `defineSkill`. They replace a folder's skill of the same name. */
  skills?: readonly Skill[] | undefined;
  /** Your own tools: from `defineTool`, `httpTool`, or a client's `$tools()`. */
  extraTools?: readonly (Tool | readonly Tool[])[] | undefined;
  /** The built-in tools to switch on: a list, or `true` for all. Default: none. */
  builtins?: Builtins | undefined;
  /** The calls that need approval, besides those that the config lists. */
  approve?: Approve | undefined;
  /** Which tools a caller sees and runs. A skill is asked about as `skill_<name>`. Default: all. */
  allow?: Allow | undefined;
  /** Run around every call of a tool, whoever makes it. */
  hooks?: ToolHooks | undefined;
  /** Ranks tools for `search` and `search_tools`, such as by embeddings. Default: by their words. */
  rankTools?: RankTools | undefined;
  /** The type check and the limits of scripts, for `runCode` and `run_code`. */
  code?: CodeOptions | undefined;
  /** Answers approvals and questions. Without it, such a call pauses. */
  waitFor?: WaitFor | undefined;
  /** Takes every warning: of peers and skills, and of the servers and stores that serve the toolkit. Default: `console.warn`. */
  onWarning?: ((message: string) => void) | undefined;
}

const OPTIONS: OptionTable<ToolkitOptions> = {
  config: "any",
  agents: "list",
  skillsDir: "any",
  skills: "list",
  extraTools: "list",
  builtins: "any",
  approve: "any",
  allow: "function",
  hooks: "object",
  rankTools: "function",
  code: "object",
  waitFor: "function",
  onWarning: "function",
};

/** The config's peers that no agent in code replaces, then those agents. */
function peerSpecs(configured: PeerSpec[], agents: readonly AgentLike[]): PeerSpec[] {
  const card = ({ portable }: PeerSpec) => portable.url ?? portable.file;
  const inCode = agents.map((given) => {
    const spec = agentSpec(given);
    const twin = configured.find((peer) => peer.protocol === "a2a" && card(peer) === card(spec));
    return { ...spec, name: spec.name ?? twin?.name };
  });
  const names = new Set(inCode.map(({ name }) => name));
  return [...configured.filter(({ name }) => !names.has(name)), ...inCode];
}

/** @internal Gathers the tools that `options` name into an instance of `Class`. `meter` is another toolkit's, to share. */
export async function openToolSet<T extends ToolSet>(
  Class: ToolSetClass<T>,
  options: ToolkitOptions,
  meter?: Meter,
): Promise<T> {
  checkOptions(options, OPTIONS, "createToolkit()");
  checkOptions(options.code ?? {}, CODE_OPTIONS, `"code"`);
  const { agents = [], extraTools = [], allow, hooks, waitFor } = options;
  if (hooks) checkOptions(hooks, TOOL_HOOKS, "a toolkit's hooks");
  const config = await loadConfig(options.config);
  const approve = [config.approve, options.approve];
  const { builtins = config.builtins, skillsDir = config.skillsDir } = options;
  const specs = peerSpecs(config.peers, agents);
  const policy = createPolicy({
    approvalTests: approvalTests(approve),
    allow,
    hooks,
    waitFor,
    meter,
    sink: options.onWarning,
  });
  const warn = (message: string) => policy.log.warn(message);
  const registry = new Registry(policy);

  const own = extraTools.flat();
  own.forEach(checkTool);
  registry.set({ label: "extraTools" }, own);
  if (builtins) {
    const { builtinTools } = await import("../builtins/tools.js");
    registry.set({ label: "the built-in tools" }, builtinTools(builtins, policy.life, policy.secrets));
  }
  const folders = [skillsDir].flat();
  const loaded = folders.length > 0 ? await (await import("../skills/load.js")).loadSkills(folders, warn) : [];
  const skills = mergeSkills(loaded, options.skills ?? []);
  registry.set({ label: "the skills" }, skillTools(skills, policy.allow));

  const peers = new Peers(registry, config);
  const search = new ToolSearch(registry, options.rankTools);
  const toolkit = new Class({ registry, peers, search, config, code: options.code }, skills);
  policy.toolkit = toolkit;
  try {
    await peers.add(specs);
    const patterns = approvalPatterns(approve).filter((pattern) => !peers.mayOffer(pattern));
    checkApprove(patterns, registry.list(), peers.mayOffer("*_*"), warn);
  } catch (error) {
    await toolkit.close();
    throw error;
  }
  return toolkit;
}
