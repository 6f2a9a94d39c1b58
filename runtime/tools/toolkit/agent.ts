import { checkClientOptions } from "../../client/bind.js";
import type { ClientOptions } from "../../client/types.js";
import { checkList, type NameFilter } from "../../config/filter.js";
import { readAgents } from "../../config/peers.js";
import { ConfigError } from "../../core/errors.js";
import { defined, isObject } from "../../core/json.js";
import { checkOptions, type OptionTable } from "../../core/options.js";
import type { Tool } from "../../core/tool.js";
import { parseSource } from "../../protocols/discovery/source.js";
import { checkFilter, connectPeer, filteredTools, type PeerSpec } from "./peer.js";

/** How a toolkit uses a remote agent. `only` and `except` take the ids of its skills. */
export interface AgentOptions
  extends NameFilter,
    Omit<
      ClientOptions,
      | "command"
      | "cwd"
      | "env"
      | "shared"
      | "maxSessions"
      | "sessionTimeout"
      | "roots"
      | "sampling"
      | "relay"
      | "onLog"
      | "retries"
    > {
  /** The start of its tools' names. Default: the name in its card. */
  name?: string | undefined;
  /** Fail, rather than go on without the agent, if it cannot be reached. */
  required?: boolean | undefined;
  /** `false` leaves the agent out. */
  enabled?: boolean | undefined;
  /** The most that reading the card may take, in milliseconds. Default: 10000. */
  connectTimeout?: number | undefined;
}

/** A remote A2A agent, as plain data. */
export interface Agent extends AgentOptions {
  /** The URL of its card, the base URL above it, or a saved card. */
  card: string;
}

/** An agent, or the address of its card. */
export type AgentLike = Agent | string | URL;

const OPTIONS: OptionTable<Agent> = {
  card: "any",
  name: "string",
  only: "any",
  except: "any",
  required: "boolean",
  enabled: "boolean",
  connectTimeout: "positive",
  url: "string",
  headers: "peerHeaders",
  auth: "function",
  credentials: "any",
  allowOrigins: "list",
  fetch: "function",
  timeout: "positive",
  idleTimeout: "positive",
  pollEvery: "positive",
  dialect: "string",
  cardKeys: "any",
  waitFor: "function",
  onMismatch: "any",
  onWire: "function",
};

/** An agent as a toolkit's peer. `more` outranks the agent's own options. */
export function agentSpec(given: AgentLike, more: AgentOptions = {}): PeerSpec {
  const own = typeof given === "string" || given instanceof URL ? { card: String(given) } : given;
  const all = { ...(isObject(own) && own), ...more } as Agent;
  checkOptions(all, OPTIONS, "an agent");
  const { card, name, only, except, required = false, enabled = true, connectTimeout, ...options } = all;
  if (!card || (typeof card !== "string" && !((card as unknown) instanceof URL))) {
    throw new ConfigError("usage", 'An agent needs the address of its card: pass a URL, or { card: "https://…" }.');
  }
  checkClientOptions(options, "an agent");
  checkList(only ?? [], '"only" of an agent');
  checkList(except ?? [], '"except" of an agent');
  const text = String(card);
  const portable = text.startsWith("${") ? { url: text } : parseSource(text);
  const source = () => parseSource(text);
  return { name, protocol: "a2a", enabled, required, only, except, connectTimeout, options, portable, source };
}

/**
 * Describes a remote agent for `createToolkit({ agents })` or `addAgent`. It does no I/O.
 *
 * @example
 * agent("https://desk.example", { headers: { Authorization: "Bearer ${DESK_TOKEN}" } })
 */
export function agent(card: string | URL, options: AgentOptions = {}): Agent {
  const described = { card: card instanceof URL ? card.href : card, ...options };
  agentSpec(described);
  return described;
}

/** Reads an agent's card, and gives one tool per skill. It rejects if the agent cannot be reached. */
export async function agentTools(given: AgentLike): Promise<Tool[]> {
  const spec = agentSpec(given);
  if (!spec.enabled) return [];
  const { client } = await connectPeer(spec);
  checkFilter(spec, client);
  return filteredTools(spec, client);
}

/** The agents in the `agents` block of a config, without those that are disabled. Each is named by its key. */
export function parseAgentsConfig(block: unknown): Agent[] {
  const enabled = readAgents(block).filter((peer) => peer.enabled);
  return enabled.map(({ name, portable, only, except, required, connectTimeout, options }) => {
    const { url, file, headers, allowOrigins, cardKeys } = portable;
    const card = (url ?? file) as string;
    const more = { only, except, connectTimeout, required: required || undefined };
    return defined({ card, name, headers, allowOrigins, cardKeys, ...options, ...more });
  });
}
