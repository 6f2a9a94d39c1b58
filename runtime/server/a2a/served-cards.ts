import { ConfigError } from "../../core/errors.js";
import { defined, type JsonObject, jsonForm } from "../../core/json.js";
import { servedSkills } from "../../tasks/skills.js";
import { allowedSkills } from "../../tools/skills/catalogue.js";
import type { Skill } from "../../tools/skills/skill.js";
import type { ToolSet } from "../../tools/toolkit/tool-set.js";
import { isLoopback, publicBase } from "../http/address.js";
import { header, type RoutedExchange, type ServerEndpoint, sendJson } from "../http/exchange.js";
import { HttpRefusal } from "../http/refusal.js";
import { firstOf, getRoute, type RouteMatcher } from "../http/routes.js";
import type { A2AProfile } from "../options.js";
import type { ServerSettings } from "../settings.js";
import { type AgentCard, cardOf, extendedOptions, publicSkills } from "./card.js";
import type { CardSigner } from "./card-signer.js";

const CARD_PATHS = ["/.well-known/agent-card.json", "/.well-known/agent.json"];
const KEYS_PATH = "/.well-known/jwks.json";
const FORWARDED = "X-Forwarded-Proto, X-Forwarded-Host, X-Forwarded-Prefix";
const CACHED = { "cache-control": "max-age=60" };

/** An agent's public card, its extended card, and the keys that sign them. */
export class ServedCards {
  /** Rejects where a key of `signCard` cannot sign. */
  readonly signer: Promise<CardSigner> | undefined;
  readonly routes: RouteMatcher;
  readonly #toolkit: ToolSet;
  readonly #profile: A2AProfile;
  readonly #skills: Skill[];

  constructor(toolkit: ToolSet, profile: A2AProfile, { auth }: ServerSettings) {
    if (profile.extendedCard && !auth) {
      throw new ConfigError("usage", '"a2a.extendedCard" is only for callers who are named: add "auth".');
    }
    this.#toolkit = toolkit;
    this.#profile = profile;
    this.#skills = servedSkills(toolkit, profile.skills);
    const card = getRoute(CARD_PATHS, this.#publicCard(publicSkills(profile, this.#skills)));
    const { signCard } = profile;
    const signer =
      signCard && import("./card-signer.js").then((loaded) => loaded.cardSigner(signCard, toolkit.secrets));
    // The user is told through `ready()`.
    signer?.catch(() => {});
    this.signer = signer;
    const keys: ServerEndpoint = {
      public: true,
      answer: async (exchange) => sendJson(exchange, 200, JSON.stringify((await signer)?.keySet), CACHED),
    };
    this.routes = signer ? firstOf([card, getRoute([KEYS_PATH], keys)]) : card;
  }

  /** The card of the request's caller, with the skills that the toolkit's `allow` gives them. */
  async extended(exchange: RoutedExchange): Promise<JsonObject> {
    const { caller, settings, response } = exchange;
    const options = extendedOptions(this.#profile);
    if (!options || !caller) throw new HttpRefusal("UNSUPPORTED_OPERATION", "This agent has no extended card.");
    const { description, documentationUrl, edit } = options;
    const profile = { ...this.#profile, ...defined({ description, documentationUrl }) };
    const skills = await allowedSkills(this.#skills, this.#toolkit.allow, caller);
    const base = publicBase(exchange);
    const card = jsonForm(cardOf(profile, skills, settings.security, base)) as AgentCard;
    const edited = edit ? await edit(card, caller) : card;
    if (!edited) throw new HttpRefusal("EXTENDED_AGENT_CARD_NOT_CONFIGURED", "There is no extended card for you.");
    response.setHeader("cache-control", "private, no-store");
    this.#checkAddress(exchange, base);
    return this.#signed(edited, base);
  }

  #publicCard(skills: readonly Skill[]): ServerEndpoint {
    const { hash } = process.getBuiltinModule("node:crypto");
    const started = new Date().toUTCString();
    let last: { base: string; text: string; etag: string } | undefined;
    return {
      public: true,
      answer: async (exchange) => {
        const { request, response, settings } = exchange;
        const base = publicBase(exchange);
        this.#checkAddress(exchange, base);
        if (last?.base !== base) {
          const text = JSON.stringify(await this.#signed(cardOf(this.#profile, skills, settings.security, base), base));
          last = { base, text, etag: `"${hash("sha256", text, "base64url").slice(0, 27)}"` };
        }
        const headers = { etag: last.etag, "last-modified": started, ...CACHED };
        // One caller's forwarded address must not reach another through a cache.
        if (settings.trustProxy) response.appendHeader("vary", FORWARDED);
        const known = header(request, "if-none-match");
        if (known === "*" || known?.includes(last.etag)) response.writeHead(304, headers).end();
        else sendJson(exchange, 200, last.text, headers);
      },
    };
  }

  /** A caller must not get the agent's signature on an address that they wrote into a header. */
  #checkAddress({ settings, mount }: RoutedExchange, base: string): void {
    if (!this.signer || settings.url || (isLoopback(mount.localAddress) && isLoopback(new URL(base).hostname))) return;
    throw new ConfigError("config", 'Off loopback, "a2a.signCard" needs the address to sign: set "a2a.url".');
  }

  async #signed(card: object, base: string): Promise<JsonObject> {
    const plain = jsonForm(card) as JsonObject;
    return (await this.signer)?.sign(plain, base + KEYS_PATH) ?? plain;
  }
}
