import type { AgentAddress, AgentEndpoint } from "../../client/contract.js";
import { ConfigError } from "../../core/errors.js";
import { asList, asObject, asText, asWord, defined, field, isObject, type JsonObject } from "../../core/json.js";
import { httpUrl, LOOPBACK_HOST, oneLine, WILDCARD_HOST } from "../../core/text.js";

const PLACEHOLDER = /\{\w|\{\{|<\w|%7B/i;

/** Whether a JSON document is an agent card. */
export function isCard(document: unknown): document is JsonObject {
  if (!isObject(document) || document.openapi || document.swagger) return false;
  if (Array.isArray(document.skills) || field(document, "supportedInterfaces")) return true;
  const marks = ["capabilities", "protocolVersion", "preferredTransport", "defaultInputModes"];
  return (
    Boolean(asText(document.name) && asText(document.url) && marks.some((mark) => field(document, mark))) &&
    !document.tools
  );
}

/** The extensions that a card declares. */
export function extensionsOf(card: JsonObject): JsonObject[] {
  return asList(asObject(card.capabilities).extensions).filter(isObject);
}

function bindingOf(name: string): AgentEndpoint["binding"] | undefined {
  const plain = name.toLowerCase().replace(/[^a-z]/g, "");
  if (plain.includes("jsonrpc")) return "JSONRPC";
  return /^(https?json|rest|restjson|httprest|https?)$/.test(plain) ? "HTTP+JSON" : undefined;
}

function versionOf(claimed: string): AgentEndpoint["version"] {
  if (/^v?1(\.|$)/.test(claimed)) return "1.0";
  return /^v?0\./.test(claimed) ? "0.3" : undefined;
}

/**
 * The version that a card stands for where no interface names one. Hybrid agents claim 0.3 or nothing, and their
 * cards lack the tags and modes that 0.2 and 0.3 require. A card with no claim and none of those is taken for theirs.
 */
function cardVersion(card: JsonObject): AgentAddress["version"] {
  const claimed = versionOf(asWord(field(card, "protocolVersion")));
  const skills = asList(card.skills);
  const isTagged = skills.some((skill) => asObject(skill).tags);
  if (!claimed) return isTagged || field(card, "defaultInputModes") ? "0.3-or-hybrid" : undefined;
  const isPlainly03 = isTagged || skills.length === 0 || field(card, "preferredTransport");
  return claimed === "1.0" || isPlainly03 ? claimed : "0.3-or-hybrid";
}

/** The addresses that one URL on a card may mean, likeliest first. `from` is where the card was fetched. */
function meanings(written: string | undefined, from: URL | undefined): string[] {
  if (!written) return from ? [`${from.origin}/`] : [];
  if (/^[\w.-]+:\d+(\/|$)/.test(written)) return meanings(`${from?.protocol ?? "http:"}//${written}`, from);
  const url = httpUrl(written, from);
  if (!url) return [];
  url.hash = url.username = url.password = "";
  const wildcard = WILDCARD_HOST.test(url.hostname);
  if (!from) return [wildcard ? url.href.replace(url.hostname, "127.0.0.1") : url.href];
  // Behind a proxy that ends TLS, an agent often takes itself for plain HTTP.
  if (from.protocol === "https:" && url.protocol === "http:" && url.host === from.hostname) {
    return [from.origin + url.pathname + url.search];
  }
  const nearby = LOOPBACK_HOST.test(from.hostname);
  if (
    !wildcard &&
    !(LOOPBACK_HOST.test(url.hostname) && (url.hostname === "localhost" || !nearby || url.port === from.port))
  ) {
    return [url.href];
  }
  // The agent names the port that it listens on, which a proxy or a container may have mapped to the card's.
  const here = from.origin + url.pathname + url.search;
  url.hostname = from.hostname;
  return url.protocol === from.protocol ? [here, url.href] : [here];
}

/**
 * Reads where and how an agent is called. Throws where a card lists interfaces and none can be used, and else adds
 * a line to `warnings` for each broken one.
 */
export function readAddress(card: JsonObject, from: URL | undefined, warnings: string[] = []): AgentAddress {
  const listed = (name: string) => asList(field(card, name)).filter(isObject);
  const current = listed("supportedInterfaces");
  const preferred = field(card, "preferredTransport");
  const main = card.url || current.length === 0 ? [{ url: card.url, transport: preferred }] : [];
  const endpoints = new Map<string, AgentEndpoint>();
  const unusable = new Set<string>();
  for (const entry of [
    ...current,
    ...listed("interfaces"),
    ...main,
    ...listed("additionalInterfaces"),
  ] as JsonObject[]) {
    const transport = asText(field(entry, "protocolBinding") ?? entry.transport ?? entry.type) ?? "JSONRPC";
    const binding = bindingOf(transport);
    const written = asText(entry.url ?? field(entry, "baseUrl"))?.trim();
    const claimed = current.includes(entry) ? asWord(field(entry, "protocolVersion")) || "1" : "";
    const version = versionOf(claimed);
    const urls = meanings(written, from);
    const isUnreadable = urls.length === 0 && written && !written.startsWith("/");
    if (binding && written && (isUnreadable || PLACEHOLDER.test(written))) {
      const fault = isUnreadable ? "is not an http or https URL, and is left out" : "holds a placeholder";
      // A password in the address is not repeated.
      warnings.push(`The card's address "${oneLine(written.replace(/\/\/[^/]*@/, "//"))}" ${fault}.`);
    }
    if (!binding) unusable.add(`the binding "${transport}"`);
    else if (claimed && !version) unusable.add(`version "${claimed}"`);
    else if (isUnreadable) unusable.add(`the address "${written}"`);
    else {
      for (const url of urls) {
        const key = `${binding} ${url}`;
        if (!endpoints.has(key)) endpoints.set(key, defined({ url, binding, version, tenant: asText(entry.tenant) }));
      }
    }
  }
  if (endpoints.size === 0 && unusable.size > 0) {
    throw new ConfigError(
      "source",
      `The card has no usable interface: it offers only ${oneLine([...unusable].join(", "))}. ` +
        "A2A 0.2 to 1.0 can be called over JSONRPC or HTTP+JSON, at an http or https address.",
    );
  }
  const { capabilities } = card;
  const offers = (name: string) =>
    (Array.isArray(capabilities) ? capabilities.includes(name) : field(asObject(capabilities), name) === true) ||
    undefined;
  const required = extensionsOf(card).flatMap(({ uri, required }) => (required === true && asText(uri)) || []);
  return defined({
    endpoints: [...endpoints.values()].sort(
      (a, b) => Number(PLACEHOLDER.test(a.url)) - Number(PLACEHOLDER.test(b.url)),
    ),
    version: [...endpoints.values()].some(({ version }) => version) ? undefined : cardVersion(card),
    streaming: offers("streaming"),
    push: offers("pushNotifications"),
    extensions: required.length > 0 ? required : undefined,
    extendedCard:
      offers("extendedAgentCard") ?? (field(card, "supportsAuthenticatedExtendedCard") === true || undefined),
  });
}
