// A view is a part of a toolkit: some of its skills, and a filter that each of its tools passes.

import { checkNames, matcher } from "../../config/filter.js";
import type { OptionTable } from "../../core/options.js";
import type { Caller, Tool } from "../../core/tool.js";
import { skillAllows } from "../skills/allowed-tools.js";
import { SKILL_TOOL, skillToolName, skillTools } from "../skills/catalogue.js";
import type { Skill } from "../skills/skill.js";
import { guard, wrapGuarded } from "./guard.js";
import type { Policy } from "./policy.js";

/** Which part of a toolkit a view shows. Each entry is a name, or a pattern in which `*` stands for any text. */
export interface ViewOptions {
  /** Default: every tool. */
  tools?: readonly string[] | undefined;
  /** Narrows the skills to these, and keeps the `skill` tool for them even where `tools` does not list it. */
  skills?: readonly string[] | undefined;
  /** The view is for remote callers, so it has a built-in tool only where `tools` has its exact name. */
  remote?: boolean | undefined;
  /** @internal What to call the list of tools in an error. */
  what?: string | undefined;
  /** @internal The view is for a task that asks for this one of `skills`, and has only the tools that it allows. */
  invoked?: string | undefined;
}

/** The kind of each option. */
export const VIEW_OPTIONS: OptionTable<ViewOptions> = {
  tools: "any",
  skills: "any",
  remote: "boolean",
  what: "string",
  invoked: "string",
};

/** What a view shows for one of the toolkit's tools. */
export type ViewFilter = (tool: Tool) => Tool | undefined;

/** `tool`, whose calls are made for `caller` unless they name another. */
export function onBehalfOf(caller: Caller | undefined, tool: Tool): Tool {
  return wrapGuarded(tool, (args, options) => tool.execute(args, { ...options, caller: options?.caller ?? caller }));
}

function pickSkills(all: readonly Skill[], patterns: readonly string[]): Skill[] {
  const names = all.map(({ name }) => name);
  checkNames(patterns, names, '"skills"');
  const listed = matcher(patterns);
  return all.filter(({ name }) => listed(name));
}

/** The skills and the filter of the view that `options` ask for, in a toolkit that has `all` and is `caller`'s. */
export function planView(
  options: ViewOptions,
  all: readonly Skill[],
  policy: Policy,
  caller: Caller | undefined,
): { skills: Skill[]; filter: ViewFilter } {
  const { tools, remote = false } = options;
  const picked = options.skills ? pickSkills(all, options.skills) : all;
  const skills = picked.map((skill) => (skill.name === options.invoked ? { ...skill, invoked: true } : skill));
  const invoked = skills.find((skill) => skill.invoked);
  const own = new Set(skills.map(skillToolName));
  const hidden = new Set(all.map(skillToolName).filter((name) => !own.has(name)));
  // The toolkit's `skill` tool loads every skill, so a view of fewer has one of its own.
  const [narrowed] = options.skills ? skillTools(skills, policy.allow).filter(({ name }) => name === SKILL_TOOL) : [];
  const loader = narrowed && onBehalfOf(caller, guard(narrowed, policy));
  const listed = matcher(tools ?? ["*"]);
  const filter: ViewFilter = (tool) => {
    const { name, source } = tool;
    if (invoked && !skillAllows(invoked, name)) return undefined;
    if (source === "skill" && options.skills && name === SKILL_TOOL) return loader;
    if (source === "skill" && hidden.has(name)) return undefined;
    return (remote && source === "builtin" ? tools?.includes(name) : listed(name)) ? tool : undefined;
  };
  return { skills, filter };
}
