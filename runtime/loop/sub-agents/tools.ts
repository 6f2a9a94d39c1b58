import { checkList } from "../../config/filter.js";
import { ConfigError } from "../../core/errors.js";
import { asObject } from "../../core/json.js";
import type { Tool, ToolLookup } from "../../core/tool.js";
import { openToolSet, type ToolkitOptions } from "../../tools/toolkit/create.js";
import { ToolSet } from "../../tools/toolkit/tool-set.js";
import { perToolSet } from "../model.js";

/** A sub-agent's tools. */
export type Uses = ToolSet | readonly string[] | readonly Tool<never>[];

const namesIn = (toolkit: ToolSet, test: (tool: Tool) => boolean) =>
  toolkit
    .tools()
    .filter(test)
    .map(({ name }) => name);

// Views are kept, as each has its own encoded declarations.
const remoteViews = perToolSet(() => new Map<string, ToolSet>());

/** `toolkit` without the built-ins that the operator did not name for remote callers. */
function forRemoteCaller(toolkit: ToolSet, reach: ToolLookup | undefined): ToolSet {
  const named = namesIn(toolkit, ({ name, source }) => source === "builtin" && reach?.get(name)?.source === source);
  const views = remoteViews(toolkit);
  const view = views.get(named.join()) ?? toolkit.view({ tools: ["*", ...named], remote: true });
  views.set(named.join(), view);
  return view;
}

/** Finds the toolkit for a sub-agent's run, given the toolkit that holds the sub-agent. */
export function toolkitFinder(name: string, uses: Uses = []) {
  const what = `"uses" of ${name}`;
  const withoutItself = perToolSet((toolkit: ToolSet) =>
    toolkit.get(name)?.source === "agent"
      ? toolkit.view({ tools: namesIn(toolkit, (tool) => tool.name !== name) })
      : toolkit,
  );
  let find: (holder: ToolSet | undefined) => ToolSet | Promise<ToolSet> | undefined;
  if ("view" in asObject(uses)) find = () => uses as ToolSet;
  else if (Array.isArray(uses) && uses.length > 0 && uses.every((item) => typeof item?.execute === "function")) {
    const open = (holder?: ToolSet) => {
      const { allow, hooks, code, log, meter } = holder ?? {};
      const options: ToolkitOptions = {
        extraTools: uses,
        allow: allow && (({ name, caller }) => allow(name, caller)),
        hooks,
        code,
        onWarning: log && ((message) => log.warn(message)),
      };
      return openToolSet(ToolSet, options, meter);
    };
    // Its own tools are under the policy of the toolkit that holds it, and are measured there.
    const openIn = perToolSet((holder: ToolSet) => open(holder));
    let alone: Promise<ToolSet> | undefined;
    find = (holder) => {
      if (holder) return openIn(holder);
      alone ??= open();
      return alone;
    };
  } else {
    checkList(uses, what);
    const viewOf = perToolSet((holder: ToolSet) => holder.view({ tools: uses, what }));
    find = (holder) => {
      if (uses.length === 0) return undefined;
      if (!holder)
        throw new ConfigError("usage", `${what} has names, so its run needs the "toolkit" that they are in.`);
      return viewOf(holder);
    };
  }
  return async (holder: ToolSet | undefined, served: boolean | undefined, reach: ToolLookup | undefined) => {
    const found = await find(holder);
    const toolkit = found && withoutItself(found).under(holder?.approvalTests);
    return toolkit && served ? forRemoteCaller(toolkit, reach) : toolkit;
  };
}
