import type { Operation } from "../../client/contract.js";
import { keepLearnt } from "../../client/learnt.js";
import { otherNames } from "../../client/names.js";
import type { PeerClient } from "../../client/peer-client.js";
import { distinctToolName, safeToolName } from "../../client/tool-names.js";
import { overlayOperation } from "../../config/overlay.js";
import { ToolnexusError } from "../../core/errors.js";
import type { Log } from "../../core/log.js";
import { messageOf, oneLine } from "../../core/text.js";
import type { Tool } from "../../core/tool.js";
import {
  checkFilter,
  connectPeer,
  filteredTools,
  isTransient,
  keepsNames,
  type OpenPeer,
  type PeerContext,
  type PeerSpec,
} from "./peer.js";
import {
  healthOf,
  noteError,
  type PeerHealth,
  type PeerStatus,
  shownName,
  type ToolkitPeer,
  toolkitPeer,
} from "./peer-health.js";
import { probe } from "./probe.js";
import type { Registry } from "./registry.js";
import type { Upstream } from "./upstream.js";

// What a proxy answers for a server that is gone.
const GATEWAY_FAULTS: unknown[] = [502, 504];
const FIRST_RETRY_MS = 2000;
const LAST_RETRY_MS = 60_000;

/** The peers of a toolkit: connects to them, keeps their tools current, and closes them. */
export class Peers {
  /** Are told when an MCP server's prompts or resources have changed. */
  readonly listListeners = new Set<(list: "prompts" | "resources") => void>();
  readonly #registry: Registry;
  readonly #log: Log;
  readonly #config: PeerContext["config"];
  readonly #peers = new Set<ToolkitPeer>();
  readonly #opening = new Set<Promise<void>>();

  constructor(registry: Registry, config?: PeerContext["config"]) {
    this.#config = config;
    this.#registry = registry;
    this.#log = registry.policy.log;
  }

  /** Connects side by side, and gives the new tools' names. It throws for a required peer, a filter or a clash. */
  async add(specs: readonly PeerSpec[]): Promise<string[]> {
    const members = specs.map(toolkitPeer);
    for (const member of members) this.#peers.add(member);
    try {
      await Promise.all(members.filter(({ spec }) => spec.enabled).map((member) => this.#openFirst(member)));
      this.#registry.policy.life.check();
      for (const member of members) this.#join(member);
    } catch (error) {
      await Promise.all(members.map((member) => this.#drop(member)));
      throw error;
    }
    for (const member of members.filter(({ error }) => error)) {
      this.#log.warn(`The toolkit goes on without ${member.label}: ${messageOf(member.error)}`);
      this.#retry(member, FIRST_RETRY_MS);
    }
    return members.flatMap(({ tools }) => tools);
  }

  status(): PeerStatus[] {
    return this.health().map(({ address, lastError, checkedAt, ...status }) => status);
  }

  /** How each peer stands, as far as is known. It does no I/O. */
  health(): PeerHealth[] {
    const { secrets } = this.#registry.policy;
    return Array.from(this.#peers, (member) => healthOf(member, secrets));
  }

  /** Contacts the peer of this name, or connects to it if it never has been, and gives how it then stands. */
  async check(name: string): Promise<PeerHealth | undefined> {
    const member = [...this.#peers].find((peer) => shownName(peer) === name);
    if (!member) return undefined;
    // One that is disabled, or still being added, has never been tried.
    if (member.checkedAt) await this.#check(member);
    return this.#peers.has(member) ? healthOf(member, this.#registry.policy.secrets) : undefined;
  }

  /** The peers that have connected, with their operations as they now are, and the names of their tools. */
  callable(): { client: PeerClient; operations: Operation[]; tools: string[] }[] {
    return [...this.#peers].flatMap(({ opened, operations, tools }) =>
      opened ? { client: opened.client, operations: operations ?? opened.client.contract.operations, tools } : [],
    );
  }

  /** The MCP servers that have connected. */
  upstreams(): Upstream[] {
    return [...this.#peers].flatMap(({ spec, opened, tools }) => {
      if (!opened || spec.protocol !== "mcp") return [];
      const { client } = opened;
      const nameOf = (name: string) => {
        const served = distinctToolName(`${client.contract.name}_${name}`);
        return keepsNames(spec)(served, name) ? served : undefined;
      };
      return { client, tools, answers: spec.options.waitFor !== undefined, nameOf };
    });
  }

  /** The names under which a gateway serves prompts and resources. */
  servedNames(): string[] {
    return this.upstreams().flatMap(({ client, nameOf }) =>
      otherNames(client.contract).flatMap((name) => nameOf(name) ?? []),
    );
  }

  /** Whether an MCP server has yet to connect. */
  hasLateUpstream(): boolean {
    return [...this.#peers].some(({ spec, opened }) => spec.protocol === "mcp" && spec.enabled && !opened);
  }

  /** Whether `pattern` may be meant for a tool of a peer that is down or disabled. */
  mayOffer(pattern: string, among = [...this.#peers]): boolean {
    const [start = ""] = pattern.split("*");
    return among.some(({ spec, opened }) => {
      if (opened) return false;
      if (spec.name === undefined) return /[_*]/.test(pattern);
      const prefix = safeToolName(`${spec.name}_`);
      return start.startsWith(prefix) || (start !== pattern && prefix.startsWith(start));
    });
  }

  /** Whether `name` may be a tool of a peer that could not be connected. A later try or a restart may bring it. */
  isLate(name: string): boolean {
    return this.mayOffer(
      name,
      [...this.#peers].filter(({ spec }) => spec.enabled),
    );
  }

  /** Call it once the toolkit's life has been stopped. */
  async close(): Promise<void> {
    await Promise.allSettled(this.#opening);
    await Promise.all([...this.#peers].map((member) => this.#disconnect(member)));
  }

  async #openFirst(member: ToolkitPeer): Promise<void> {
    await this.#open(member);
    const { error, spec, label } = member;
    if (error === undefined || !spec.required) return;
    if (!(error instanceof ToolnexusError)) throw error;
    const Kind = error.constructor as typeof ToolnexusError;
    const { code, message, status, retryAfter } = error;
    throw new Kind(code, `The toolkit needs ${label}: ${message}`, { status, retryAfter });
  }

  #open(member: ToolkitPeer): Promise<void> {
    const opening = connectPeer(member.spec, {
      life: this.#registry.policy.life,
      log: this.#log,
      onListChanged: (list) => {
        for (const listener of this.listListeners) listener(list);
      },
      config: this.#config,
    })
      .then(async (opened) => {
        Object.assign(member, { opened, error: undefined });
        if (!this.#peers.has(member)) await this.#disconnect(member);
      })
      .catch((error) => {
        member.error = error;
      })
      .finally(() => {
        this.#opening.delete(opening);
        member.checkedAt = new Date().toISOString();
        noteError(member);
      });
    this.#opening.add(opening);
    return opening;
  }

  #join(member: ToolkitPeer): void {
    if (!member.opened) return;
    const { client, warnings } = member.opened;
    checkFilter(member.spec, client);
    this.#set(member, filteredTools(member.spec, client));
    if (warnings.length > 0) this.#log.warn(`From ${member.label}: ${oneLine(warnings.join(" "), 1000)}`);
    client.connection.watch?.((operations) => this.#update(member, operations));
  }

  #set(member: ToolkitPeer, tools: Tool[]): void {
    member.tools = tools.map(({ name }) => name);
    this.#registry.set(
      member,
      tools.map((tool) => this.#watched(member, tool)),
    );
  }

  /** `tool`, with each call showing whether its peer is still there. */
  #watched(member: ToolkitPeer, tool: Tool): Tool {
    const execute: Tool["execute"] = async (args, options) => {
      const result = await tool.execute(args, options);
      const { code, outcome, status } = result.isError ? result.metadata : ({} as Record<string, unknown>);
      if (code === "unreachable" || code === "connection-lost" || GATEWAY_FAULTS.includes(status)) {
        this.#lose(member, result.output);
      } else if (code === undefined || outcome === "answered") member.lost = undefined;
      return result;
    };
    return { ...tool, execute };
  }

  #lose(member: ToolkitPeer, why: string): void {
    const isNews = member.lost === undefined;
    member.lost = oneLine(why, 1000);
    member.lastError = { error: member.lost, at: new Date().toISOString() };
    if (isNews) this.#log.report(`The toolkit has lost ${member.label}: ${member.lost}`);
  }

  /** A running toolkit is not stopped by a peer's change, and a name that is in use is never taken over. */
  #update(member: ToolkitPeer, operations: Operation[]): void {
    if (!member.opened || this.#registry.policy.life.reason) return;
    const { client, overlay } = member.opened;
    const overlaid = operations.map((operation) => keepLearnt(overlayOperation(operation, overlay), client.contract));
    member.operations = overlaid;
    const tools = filteredTools(member.spec, client, overlaid).filter(({ name }) => {
      const rival = this.#registry.rival(name, member);
      if (rival)
        this.#log.report(`The tool "${name}" of ${member.label} is left out, since ${rival.label} has that name.`);
      return !rival;
    });
    this.#set(member, tools);
  }

  /** Keeps trying an address that is down. A command that failed is not started again. */
  #retry(member: ToolkitPeer, ms: number): void {
    if (member.spec.portable.url === undefined || !isTransient(member.error) || this.#registry.policy.life.reason)
      return;
    member.retry = setTimeout(async () => {
      if (!member.opened) await this.#check(member);
      if (!member.opened) this.#retry(member, Math.min(ms * 2, LAST_RETRY_MS));
    }, ms).unref();
  }

  /** Those who ask at the same time share one try, so that a peer never gets two connections. */
  #check(member: ToolkitPeer): Promise<void> {
    member.checking ??= (member.opened ? this.#probe(member, member.opened) : this.#openLate(member)).finally(() => {
      member.checking = undefined;
    });
    return member.checking;
  }

  async #probe(member: ToolkitPeer, { client }: OpenPeer): Promise<void> {
    noteError(member);
    try {
      await probe(client, member.spec.connectTimeout);
      member.lost = undefined;
    } catch (error) {
      this.#lose(member, messageOf(error));
    }
    member.checkedAt = new Date().toISOString();
  }

  async #openLate(member: ToolkitPeer): Promise<void> {
    await this.#open(member);
    if (!member.opened || this.#registry.policy.life.reason) return;
    try {
      this.#join(member);
    } catch (error) {
      await this.#disconnect(member);
      Object.assign(member, { opened: undefined, error, tools: [] });
      this.#log.report(`The toolkit goes on without ${member.label}: ${messageOf(error)}`);
    }
  }

  async #drop(member: ToolkitPeer): Promise<void> {
    this.#peers.delete(member);
    if (member.tools.length > 0) this.#set(member, []);
    await this.#disconnect(member);
  }

  async #disconnect({ opened, retry }: ToolkitPeer): Promise<void> {
    clearTimeout(retry);
    await opened?.client.close().catch(() => {});
  }
}
