// What a model is given of a toolkit: every tool, or a few through which it finds the rest.

import { checkList, matcher } from "../config/filter.js";
import { ConfigError } from "../core/errors.js";
import type { OptionTable } from "../core/options.js";
import { TOOL_MODES, type Tool } from "../core/tool.js";
import { runCodeTool } from "./code/tool.js";
import { callTool, describeToolsTool, searchTool } from "./menu-tools.js";
import { SKILL_TOOL } from "./skills/catalogue.js";
import type { ToolSet } from "./toolkit/tool-set.js";

/** How tools are offered to a model. `auto` is `direct` up to 128 tools, and `search` past that. */
export type ToolMode = (typeof TOOL_MODES)[number];

/** How a toolkit's tools are offered to a model. */
export interface ToolModeOptions {
  /** Default: `auto` in the loop, and `direct` elsewhere. */
  toolMode?: ToolMode | undefined;
  /** The tools that are declared in any mode, by name or by a pattern with `*`. */
  directTools?: readonly string[] | undefined;
}

/** The kinds of `ToolModeOptions`. `checkToolMode` checks their values. */
export const TOOL_MODE_OPTIONS: OptionTable<ToolModeOptions> = { toolMode: "any", directTools: "any" };

/** The most tools that every provider takes in one request. OpenAI refuses more. */
export const MAX_TOOLS = 128;

/** The tools that each mode gives in place of a toolkit's own. */
const FIXED: Record<Exclude<ToolMode, "direct" | "auto">, (toolkit: ToolSet, hasReader: boolean) => Tool[]> = {
  search: (toolkit) => [searchTool(toolkit), describeToolsTool(toolkit, false), callTool(toolkit)],
  code: (toolkit, hasReader) => [
    searchTool(toolkit),
    describeToolsTool(toolkit, true),
    runCodeTool(toolkit, hasReader),
  ],
};

/** Throws unless the options name a mode and a list of tools, or leave them out. */
export function checkToolMode({ toolMode, directTools }: ToolModeOptions): void {
  if (toolMode !== undefined && !TOOL_MODES.includes(toolMode)) {
    throw new ConfigError("usage", `"toolMode" must be one of ${TOOL_MODES.map((mode) => `"${mode}"`).join(", ")}.`);
  }
  if (directTools !== undefined) checkList(directTools, '"directTools"');
}

/** The few tools that stand for a toolkit, and those of its own that stay direct. */
export class ToolMenu {
  readonly #toolkit: ToolSet;
  readonly #fixed: Tool[];
  readonly #isDirect: (name: string) => boolean;

  constructor(toolkit: ToolSet, fixed: Tool[], directTools: readonly string[]) {
    this.#toolkit = toolkit;
    this.#fixed = fixed;
    this.#isDirect = matcher(directTools);
  }

  get revision(): number {
    return this.#toolkit.revision;
  }

  /** What is declared. The system prompt speaks of the tool that loads skills, so that one stays direct. */
  tools(): Tool[] {
    const stays = ({ name, source }: Tool) => this.#isDirect(name) || (source === "skill" && name === SKILL_TOOL);
    return [...this.#fixed, ...this.#toolkit.tools().filter((tool) => stays(tool) && !this.fixed(tool.name))];
  }

  /** The mode's own tool of this name, if it has one. */
  fixed(name: string): Tool | undefined {
    return this.#fixed.find((tool) => tool.name === name);
  }
}

// A menu is kept, since each has its own encoded declarations.
const latest = new WeakMap<ToolSet, { key: string; menu: ToolMenu | undefined }>();

/** The menu for `toolkit`, or `undefined` where its tools are declared directly. `hasReader` is `runCodeTool`'s. */
export function toolMenu(toolkit: ToolSet, options: ToolModeOptions, hasReader = false): ToolMenu | undefined {
  const { toolMode = "direct", directTools = [] } = options;
  if (toolMode === "direct") return undefined;
  const key = `${toolkit.revision} ${toolMode} ${hasReader} ${directTools}`;
  let known = latest.get(toolkit);
  if (known?.key !== key) {
    const fits = toolMode === "auto" && toolkit.tools().length <= MAX_TOOLS;
    const mode = toolMode === "auto" ? "search" : toolMode;
    known = { key, menu: fits ? undefined : new ToolMenu(toolkit, FIXED[mode](toolkit, hasReader), directTools) };
    latest.set(toolkit, known);
  }
  return known.menu;
}
