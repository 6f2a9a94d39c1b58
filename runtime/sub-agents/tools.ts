import { checkList } from "../config/filter.js";
import { ConfigError } from "../core/errors.js";
import { perToolkit } from "../loop/model.js";
import type { Reach, Tool } from "../tool/tool.js";
import { createToolkit } from "../toolkit/create.js";
import type { Toolkit } from "../toolkit/toolkit.js";

/** A sub-agent's tools. */
export type Uses = Toolkit | readonly string[] | readonly Tool<never>[];

const namesIn = (toolkit: Toolkit, test: (tool: Tool) => boolean) =>
  toolkit
    .tools()
    .filter(test)
    .map(({ name }) => name);

// Views are kept, as each has its own encoded declarations.
const remoteViews = perToolkit(() => new Map<string, Toolkit>());

/** `toolkit` without the built-ins that the operator did not name for remote callers. */
function forRemoteCaller(toolkit: Toolkit, reach: Reach | undefined): Toolkit {
  const named = namesIn(toolkit, ({ name, source }) => source === "builtin" && reach?.get(name)?.source === source);
  const views = remoteViews(toolkit);
  const view = views.get(named.join()) ?? toolkit.view({ tools: ["*", ...named], remote: true });
  views.set(named.join(), view);
  return view;
}

/** Finds the toolkit for a sub-agent's run, given the toolkit that holds the sub-agent. */
export function toolkitFinder(name: string, uses: Uses = []) {
  const what = `"uses" of ${name}`;
  const withoutItself = perToolkit((toolkit) =>
    toolkit.get(name)?.source === "agent"
      ? toolkit.view({ tools: namesIn(toolkit, (tool) => tool.name !== name) })
      : toolkit,
  );
  let find: (holder: Toolkit | undefined) => Toolkit | Promise<Toolkit> | undefined;
  if ("view" in Object(uses)) find = () => uses as Toolkit;
  else if (Array.isArray(uses) && uses.length > 0 && uses.every((item) => typeof item?.execute === "function")) {
    let made: Promise<Toolkit> | undefined;
    find = () => {
      made ??= createToolkit({ extraTools: uses });
      return made;
    };
  } else {
    checkList(uses, what);
    const viewOf = perToolkit((holder) => holder.view({ tools: uses, what }));
    find = (holder) => {
      if (uses.length === 0) return undefined;
      if (!holder)
        throw new ConfigError("usage", `${what} has names, so its run needs the "toolkit" that they are in.`);
      return viewOf(holder);
    };
  }
  return async (holder: Toolkit | undefined, served: boolean | undefined, reach: Reach | undefined) => {
    const found = await find(holder);
    const toolkit = found && withoutItself(found);
    return toolkit && served ? forRemoteCaller(toolkit, reach) : toolkit;
  };
}
