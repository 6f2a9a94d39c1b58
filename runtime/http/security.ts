import { asObject, asText, asTexts, asWord, defined, field, isObject, type JsonObject } from "../core/json.js";
import { httpUrl } from "../core/text.js";

/** The OAuth flows that can be run, in the order in which `login` prefers them. */
export const FLOWS = ["authorizationCode", "deviceCode", "clientCredentials"] as const;

/** The name of an OAuth flow, as OpenAPI and A2A write it. */
export type FlowName = (typeof FLOWS)[number];

/** Where one OAuth flow runs, and every scope that it offers. */
export interface OAuthFlow {
  authorizationUrl?: string | undefined;
  deviceAuthorizationUrl?: string | undefined;
  tokenUrl?: string | undefined;
  scopes?: string[] | undefined;
}

/** OAuth 2 or OpenID Connect. A stored contract may have no `flows`, and their fields merged into the scheme itself. */
export interface OAuthScheme extends OAuthFlow {
  type: "oauth2";
  flows?: Partial<Record<FlowName, OAuthFlow>> | undefined;
  /** An OpenID Connect or RFC 8414 document that gives the URLs. */
  metadataUrl?: string | undefined;
}

/** One way that a peer accepts credentials. */
export type SecurityScheme =
  | { type: "apiKey"; in: "header" | "query" | "cookie"; name: string }
  | { type: "bearer" }
  | { type: "basic" }
  | OAuthScheme;

/** Schemes that a request must satisfy together, by name, each with the scopes that it needs. */
export type SecurityRequirement = Record<string, string[]>;

// A2A 1.0 wraps each scheme in a key that names its type.
const WRAPPERS: Record<string, string> = {
  apiKeySecurityScheme: "apiKey",
  httpAuthSecurityScheme: "http",
  oauth2SecurityScheme: "oauth2",
  openIdConnectSecurityScheme: "openIdConnect",
};

function unwrap(scheme: JsonObject): JsonObject {
  const tagged = asObject(scheme.scheme);
  for (const [key, type] of Object.entries(WRAPPERS)) {
    const inner = tagged.$case === key ? tagged.value : field(scheme, key);
    if (isObject(inner)) return { ...inner, type };
  }
  return scheme;
}

function readScheme(scheme: JsonObject, base: URL | undefined): SecurityScheme | undefined {
  const type = asWord(scheme.type);
  const address = (value: unknown) => httpUrl(asText(value), base)?.href;
  if (type === "apikey") {
    const place = asWord(scheme.in ?? scheme.location);
    const name = asText(scheme.name);
    return name ? { type: "apiKey", in: place === "query" || place === "cookie" ? place : "header", name } : undefined;
  }
  const httpScheme = type === "http" ? asWord(scheme.scheme) : type;
  if (httpScheme === "bearer" || httpScheme === "basic") return { type: httpScheme };
  if (type !== "oauth2" && type !== "openidconnect") return undefined;
  const flows = asObject(scheme.flows);
  const tagged = asObject(flows.flow);
  const usable = FLOWS.flatMap((name) => {
    const flow = tagged.$case === name ? tagged.value : field(flows, name);
    if (!isObject(flow)) return [];
    const scopes = Object.keys(asObject(flow.scopes));
    const read: OAuthFlow = defined({
      authorizationUrl: address(field(flow, "authorizationUrl")),
      deviceAuthorizationUrl: address(field(flow, "deviceAuthorizationUrl")),
      tokenUrl: address(field(flow, "tokenUrl")),
      scopes: scopes.length > 0 ? scopes : undefined,
    });
    return [[name, read] as const];
  });
  return defined({
    type: "oauth2",
    flows: usable.length > 0 ? Object.fromEntries(usable) : undefined,
    metadataUrl: address(field(scheme, "openIdConnectUrl") ?? field(scheme, "oauth2MetadataUrl")),
  });
}

/** Reads the `securitySchemes` of a card or an OpenAPI document. Those that no option can satisfy are left out. */
export function readSecurity(schemes: unknown, base: URL | undefined): Record<string, SecurityScheme> | undefined {
  const entries = Object.entries(asObject(schemes)).flatMap(([name, value]) => {
    const scheme = readScheme(unwrap(asObject(value)), base);
    return scheme ? [[name, scheme] as const] : [];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** Reads the requirements of a card, a skill, an OpenAPI document or an operation. A request must meet one of them. */
export function readRequirements(owner: JsonObject): SecurityRequirement[] | undefined {
  const list = field(owner, "securityRequirements") ?? owner.security;
  if (!Array.isArray(list)) return undefined;
  return list.map((item) => {
    // A2A 1.0 writes `{ schemes: { name: { list } } }` for `{ name: list }`.
    const { schemes } = asObject(item);
    const entries = Object.entries(isObject(schemes) ? schemes : asObject(item));
    return Object.fromEntries(
      entries.map(([name, scopes]) => [name, asTexts(isObject(scopes) ? scopes.list : scopes)]),
    );
  });
}

/** `readRequirements` for a card or a skill, where an empty list is protobuf's way of saying nothing. */
export function readCardRequirements(owner: JsonObject): SecurityRequirement[] | undefined {
  const requirements = readRequirements(owner);
  return requirements?.length ? requirements : undefined;
}

/** One flow of a scheme, where it has that flow. */
export function flowOf(scheme: OAuthScheme, name: FlowName): OAuthFlow | undefined {
  return scheme.flows ? scheme.flows[name] : scheme;
}

/** The scopes in the first requirement that names `scheme`, if any does. */
export function requiredScopes(requirements: SecurityRequirement[] | undefined, scheme: string): string[] | undefined {
  return requirements?.find((requirement) => Object.hasOwn(requirement, scheme))?.[scheme];
}
