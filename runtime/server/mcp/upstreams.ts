// Which of a toolkit's MCP servers a caller reaches, and which of them has a prompt or a resource.

import type { Subscriber } from "../../client/connection.js";
import type { McpFeature, Operation } from "../../client/contract.js";
import { RESOURCES } from "../../client/names.js";
import { peerTool } from "../../client/tools.js";
import { fits } from "../../config/filter.js";
import { asList, asObject, asText, type JsonObject } from "../../core/json.js";
import { LruMap } from "../../core/lru-map.js";
import { Scope } from "../../core/scope.js";
import type { Tool, ToolResult } from "../../core/tool.js";
import { METHOD_NOT_FOUND } from "../../protocols/json-rpc.js";
import { LISTS, type ListMethod } from "../../protocols/mcp/pages.js";
import { plainOperation } from "../../protocols/mcp/requests.js";
import { promptOperation } from "../../protocols/mcp/templates.js";
import { uriPattern } from "../../protocols/mcp/uri-template.js";
import type { ToolSet } from "../../tools/toolkit/tool-set.js";
import type { Upstream } from "../../tools/toolkit/upstream.js";
import type { RequestContext } from "./active-calls.js";

/** A prompt, or all the resources, of one server. To the toolkit's policy, getting it is a call of `tool`. */
export interface Offer {
  upstream: Upstream;
  /** Its name at the server. */
  name: string;
  tool: Tool;
}

/** An entry of a list, and the server that it is from. */
interface Listed {
  upstream: Upstream;
  entry: JsonObject;
}

const MAX_OWNERS = 10_000;
const MAX_URI_LENGTH = 2048;
const LIST_MS = 30_000;

const has = ({ client }: Upstream, feature: McpFeature) => client.contract.mcp?.features?.includes(feature) === true;

/** The prompts and resources of a toolkit's MCP servers, as each caller has them. */
export class Upstreams {
  /** How many resources all clients follow. */
  subscriptionCount = 0;
  readonly #toolkit: ToolSet;
  /** The server that listed a URI, or linked to it, by caller and URI. */
  readonly #owners = new LruMap<string, Upstream["client"]>({ maxCount: MAX_OWNERS });

  constructor(toolkit: ToolSet) {
    this.#toolkit = toolkit;
  }

  /** Whether a server has this feature, or may turn out to once it has connected. */
  mayOffer(feature: McpFeature): boolean {
    return (
      this.#toolkit.peers.upstreams().some((upstream) => has(upstream, feature)) ||
      this.#toolkit.peers.hasLateUpstream()
    );
  }

  /** Sends a request in the caller's own session, and gives its result. */
  async send(upstream: Upstream, method: string, input: JsonObject, context: RequestContext, subscriber?: Subscriber) {
    const { caller, scope: parent, metadata } = context;
    // A stranger with no session could be anyone, so its request has one to itself.
    const life = new Scope(subscriber?.life);
    const session = context.session ?? (context.anonymous ? { id: crypto.randomUUID(), life } : undefined);
    const options = { caller, metadata, timeout: method.endsWith("/list") ? LIST_MS : undefined };
    const request = { operation: plainOperation(method), input, options, session, parent, subscriber };
    const { raw } = await upstream.client.run(request).finally(() => subscriber ?? life.abort());
    return asObject(raw);
  }

  /** The prompts that the caller may get, under their served names. */
  async prompts(context: RequestContext): Promise<(Listed & { offer: Offer })[]> {
    const listed = await this.#list("prompts/list", await this.#reached("prompts", context), context);
    const offers = await Promise.all(
      listed.map(({ upstream, entry }) => this.#offer(upstream, promptOperation(asText(entry.name) ?? ""), context)),
    );
    const found = listed.flatMap(({ upstream, entry }, i) => {
      const offer = offers[i];
      return offer?.name ? { upstream, offer, entry: { ...entry, name: offer.tool.name } } : [];
    });
    return distinct(found, "name");
  }

  /** The prompt that is served under `name`. */
  async prompt(name: string, context: RequestContext): Promise<Offer | undefined> {
    for (const upstream of await this.#reached("prompts", context)) {
      const known = upstream.client.contract.prompts?.find((prompt) => upstream.nameOf(prompt.name) === name);
      if (known) return this.#offer(upstream, promptOperation(known.name), context);
    }
    return (await this.prompts(context)).find(({ entry }) => entry.name === name)?.offer;
  }

  /** The resources or the templates that the caller may read. Of two with one URI, the first server's is listed. */
  async resources(method: "resources/list" | "resources/templates/list", context: RequestContext): Promise<Listed[]> {
    const upstreams = (await this.#resourceOffers(context)).map(({ upstream }) => upstream);
    return distinct(await this.#list(method, upstreams, context), method === "resources/list" ? "uri" : "uriTemplate");
  }

  /** The resources of the server that has `uri`, which may be a template. No server is sent a URI of another. */
  async resource(uri: string, context: RequestContext): Promise<Offer | undefined> {
    const offers = await this.#resourceOffers(context);
    if (offers.length <= 1) return offers[0];
    const owner = this.#owners.get(ownerKey(uri, context));
    const known = offers.find(({ upstream }) => upstream.client === owner);
    if (known) return known;
    const [resources, templates] = await Promise.all([
      this.resources("resources/list", context),
      this.resources("resources/templates/list", context),
    ]);
    const patternOf = ({ entry }: Listed) => uriPattern(String(entry.uriTemplate));
    const found =
      resources.find(({ entry }) => entry.uri === uri) ??
      templates.find(({ entry }) => entry.uriTemplate === uri) ??
      templates.sort((a, b) => patternOf(b).length - patternOf(a).length).find((each) => fits(patternOf(each), uri));
    if (found) this.#note(uri, found.upstream, context);
    return offers.find(({ upstream }) => upstream.client === found?.upstream.client);
  }

  /** Whether the caller may still have what it was offered. */
  async isStillOffered({ upstream, tool }: Offer, context: RequestContext): Promise<boolean> {
    return (await this.#showsItself(upstream, context)) && this.#isAllowed(tool.name, context);
  }

  /** Notes whose resources a tool's result links to, since a server need not list them. */
  noteLinks({ name }: Tool, { files = [] }: ToolResult, context: RequestContext): void {
    const upstream = this.#toolkit.peers.upstreams().find(({ tools }) => tools.includes(name));
    for (const { url } of files) if (upstream && url !== undefined) this.#note(url, upstream, context);
  }

  #note(uri: string, { client }: Upstream, context: RequestContext): void {
    if (uri.length <= MAX_URI_LENGTH) this.#owners.set(ownerKey(uri, context), client);
  }

  async #isAllowed(name: string, { caller }: RequestContext): Promise<boolean> {
    return (await this.#toolkit.allow?.(name, caller)) ?? true;
  }

  /** The servers with `feature` that are not hidden from the caller. One is hidden where all of its tools are. */
  async #reached(feature: McpFeature, context: RequestContext): Promise<Upstream[]> {
    const reached: Upstream[] = [];
    for (const upstream of this.#toolkit.peers.upstreams().filter((each) => has(each, feature))) {
      if (await this.#showsItself(upstream, context)) reached.push(upstream);
    }
    return reached;
  }

  async #showsItself({ client, tools }: Upstream, context: RequestContext): Promise<boolean> {
    for (const name of tools) if (this.#toolkit.get(name) && (await this.#isAllowed(name, context))) return true;
    return tools.length === 0 && client.contract.operations.length === 0;
  }

  async #resourceOffers(context: RequestContext): Promise<Offer[]> {
    const operation = { ...plainOperation("resources/read"), name: RESOURCES };
    const upstreams = await this.#reached("resources", context);
    const offers = await Promise.all(upstreams.map((upstream) => this.#offer(upstream, operation, context)));
    return offers.filter((offer) => offer !== undefined);
  }

  async #offer(upstream: Upstream, operation: Operation, context: RequestContext): Promise<Offer | undefined> {
    const served = upstream.nameOf(operation.name);
    if (served === undefined) return undefined;
    const reading = { ...operation, annotations: { readOnlyHint: true } };
    const tool = this.#toolkit.admit(peerTool(upstream.client, served, reading, upstream.answers));
    return tool && (await this.#isAllowed(served, context)) ? { upstream, name: operation.name, tool } : undefined;
  }

  /** One server that fails does not take the others' entries with it. Where all fail, so does the list. */
  async #list(method: ListMethod, upstreams: Upstream[], context: RequestContext): Promise<Listed[]> {
    const failures: unknown[] = [];
    const lists = upstreams.map(async (upstream) => {
      try {
        const entries = asList((await this.send(upstream, method, {}, context))[LISTS[method].key]);
        return entries.map((entry) => ({ upstream, entry: asObject(entry) }));
      } catch (error) {
        context.scope.check();
        if (asObject(error).rpcCode === METHOD_NOT_FOUND) return [];
        failures.push(error);
        this.#toolkit.log.fault(`The ${LISTS[method].noun}s of ${upstream.client.contract.name} are left out`, error);
        return [];
      }
    });
    const listed = (await Promise.all(lists)).flat();
    if (failures.length > 0 && failures.length === upstreams.length) throw failures[0];
    return listed;
  }
}

function ownerKey(uri: string, { caller, session }: RequestContext): string {
  return JSON.stringify([caller?.id ?? session?.id, uri]);
}

function distinct<T extends Listed>(listed: T[], key: string): T[] {
  const seen = new Set<unknown>();
  return listed.filter(({ entry }) => !seen.has(entry[key]) && seen.add(entry[key]));
}
