// What an operator can try: the served agent's skills, the toolkit's own tools, and those of its peers.

import { relative, sep } from "node:path";
import type { Contract, Operation } from "../../../client/contract.js";
import { moduleName } from "../../../client/names.js";
import type { PeerClient } from "../../../client/peer-client.js";
import { asObject, jsonForm } from "../../../core/json.js";
import { oneLine } from "../../../core/text.js";
import type { Caller, Tool } from "../../../core/tool.js";
import { readCard } from "../../../protocols/a2a/card.js";
import { standalone } from "../../../schema/walk.js";
import { servedSkills } from "../../../tasks/skills.js";
import type { ToolSet } from "../../../tools/toolkit/tool-set.js";
import { cardOf } from "../../a2a/card.js";
import type { Written } from "../api/written.js";
import type { Target, TargetSummary } from "../generated/operator.js";
import type { OperatedServer } from "../mount.js";

const SUMMARY_LENGTH = 160;

/** A skill of the served agent, as its generated client would know it. */
export interface SkillTarget {
  id: string;
  contract: Contract;
  operation: Operation;
  tool?: undefined;
}

/** A tool. One of the toolkit's own has no peer, and one of an agent that lists no skills has no operation. */
export interface ToolTarget {
  id: string;
  tool: Tool;
  client?: PeerClient;
  contract?: Contract;
  operation?: Operation | undefined;
}

export type TryTarget = SkillTarget | ToolTarget;

/** The served skills that `own` has, read from their card as a client would read them. */
function servedTargets({ toolkit, settings: { a2a } }: OperatedServer, own: ToolSet): SkillTarget[] {
  if (!a2a) return [];
  const served = servedSkills(toolkit, a2a.skills);
  const { contract } = readCard(asObject(jsonForm(cardOf(a2a, served, undefined))), undefined, "agent");
  const allowed = new Set(own.skills().map(({ name }) => name));
  return contract.operations
    .filter(({ name }) => served.length === 0 || allowed.has(name))
    .map((operation) => ({ id: `skill:${operation.name}`, contract, operation }));
}

/** The targets that the toolkit's `allow` gives `caller`. */
export async function targetsOf(server: OperatedServer, caller: Caller): Promise<TryTarget[]> {
  const own = await server.toolkit.forCaller(caller);
  const remote = server.toolkit.peers.callable().flatMap(({ client, tools, operations }) => {
    const byName = new Map(operations.map((operation) => [operation.name, operation]));
    return tools.flatMap((id) => {
      const tool = own.get(id);
      const operation = byName.get(tool?.operation ?? "");
      return tool ? { id, contract: client.contract, operation, tool, client } : [];
    });
  });
  // The built-in tools would give whoever operates the server its shell and its files.
  const listed = new Set(remote.map(({ id }) => id));
  const local = own
    .tools()
    .filter(({ name, source }) => source !== "builtin" && source !== "skill" && !listed.has(name));
  return [...servedTargets(server, own), ...local.map((tool) => ({ id: tool.name, tool })), ...remote];
}

function descriptionOf({ operation, tool }: TryTarget): string {
  if (!operation) return tool?.description ?? "";
  const { http, title, description = title } = operation;
  return [...new Set([http && title, description])].filter(Boolean).join("\n\n");
}

/** Whether a target is an A2A skill with no schema. */
export const takesText = ({ contract, operation }: TryTarget) =>
  contract?.protocol === "a2a" && operation?.input === undefined;

/** A target in a list. */
export function summaryOf(target: TryTarget): Written<TargetSummary> {
  const { id, contract, operation, tool } = target;
  return {
    id,
    name: contract ? (operation?.name ?? "send") : id,
    peer: contract?.name ?? "toolkit",
    protocol: contract?.protocol,
    served: tool ? undefined : true,
    summary: oneLine(descriptionOf(target), SUMMARY_LENGTH),
  };
}

/** All that a form for a target is made from. */
export function detailOf(target: TryTarget, { config }: ToolSet): Written<Target> {
  const { contract, operation, tool } = target;
  const schema = tool?.inputSchema ?? standalone(operation?.input ?? {}, contract?.$defs);
  const folder = config.generate?.out ? relative(config.dir, config.generate.out).replaceAll(sep, "/") : "generated";
  return {
    ...summaryOf(target),
    description: descriptionOf(target),
    inputSchema: takesText(target) ? undefined : asObject(schema),
    examples: operation?.examples ?? [],
    annotations: tool?.annotations,
    endpoint: operation?.http && `${operation.http.method} ${operation.http.path}`,
    client: contract && { folder, module: moduleName(contract.name), method: operation?.method ?? "$send" },
  };
}
