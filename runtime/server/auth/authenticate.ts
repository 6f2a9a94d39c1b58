// Asks `auth` who is calling, and tells those whom it does not know how to sign in.
import { ConfigError } from "../../core/errors.js";
import { asText, isObject } from "../../core/json.js";
import { isLoopback, publicBase } from "../http/address.js";
import { type RoutedExchange, type ServerEndpoint, sendJson } from "../http/exchange.js";
import { HttpRefusal } from "../http/refusal.js";
import { getRoute, type RouteMatcher } from "../http/routes.js";
import type { Authenticate, ServedSecurity } from "../options.js";
import type { ServerSettings } from "../settings.js";
import { tokenOf } from "./bearer.js";

/** Where a server says who issues its tokens (RFC 9728). */
const RESOURCE_METADATA = "/.well-known/oauth-protected-resource";

/** The error for a server that others can reach, and that says nothing about who may call it. */
export function authNeeded(why: string): ConfigError {
  return new ConfigError(
    "config",
    `${why}, so it needs "auth": bearerAuth(), jwtAuth() or a function, or "serve.auth" in toolnexus.json. ` +
      "To let anyone call it, say auth: false.",
  );
}

const quoted = (text: string) => `"${text.replace(/[^ -~]|["\\]/g, encodeURIComponent)}"`;

function challenge(
  exchange: RoutedExchange,
  security: ServedSecurity,
  error: string | undefined,
): Record<string, string> {
  const fields = ['realm="toolnexus"'];
  if (security.type === "apiKey") fields.push(`header=${quoted(security.name)}`);
  else if (error && security.type !== "basic") fields.push(`error="${error}"`);
  if (security.type === "oauth2") {
    const resource = exchange.path === "/mcp" ? "/mcp" : "";
    fields.push(`resource_metadata=${quoted(publicBase(exchange) + RESOURCE_METADATA + resource)}`);
    if (security.scopes?.length) fields.push(`scope=${quoted(security.scopes.join(" "))}`);
  }
  const scheme = { apiKey: "ApiKey", basic: "Basic", bearer: "Bearer", oauth2: "Bearer" }[security.type];
  return { "www-authenticate": `${scheme} ${fields.join(", ")}` };
}

/** Sets the exchange's caller, or throws a 401 or a 403. */
export async function identify(exchange: RoutedExchange, auth: Authenticate, security: ServedSecurity): Promise<void> {
  const { request: raw } = exchange;
  const { method = "GET", url = "/", headers } = raw;
  let found: Awaited<ReturnType<Authenticate>>;
  try {
    found = await auth({ method, url, path: exchange.path, headers, raw });
  } catch (error) {
    if (!(error instanceof HttpRefusal && error.reason === "FORBIDDEN")) throw error;
    throw new HttpRefusal("FORBIDDEN", error.message, { headers: challenge(exchange, security, "insufficient_scope") });
  }
  if (!found) {
    const headers = challenge(exchange, security, tokenOf(raw) && "invalid_token");
    throw new HttpRefusal("UNAUTHENTICATED", "This server needs valid credentials.", { headers });
  }
  if (typeof found === "string") exchange.caller = { id: found };
  else if (isObject(found) && asText(found.id)) exchange.caller = { ...found, id: found.id };
  else throw new ConfigError("usage", '"auth" must return the id of the caller, { id, claims }, or nothing.');
}

/** Gives the id of an operator or a scraper, who must not be taken for a caller, or throws a 401 or a 403. */
export async function identifyStaff(exchange: RoutedExchange, auth: Authenticate): Promise<string> {
  const asked = { ...exchange };
  const { security } = auth;
  // An OAuth challenge would point to the metadata of the callers' sign-in.
  await identify(asked, auth, security && security.type !== "oauth2" ? security : { type: "bearer" });
  return asked.caller?.id ?? "";
}

/** With no `auth` said, only this machine may call: a mounted handler cannot know where its server listens. */
export function requireLocal({ mount }: RoutedExchange): void {
  if (isLoopback(mount.localAddress)) return;
  const cause = authNeeded(
    mount.localAddress ? "The handler is reached from outside this machine" : "The handler cannot see who reaches it",
  );
  throw new HttpRefusal("INTERNAL", 'This server has no "auth" set, and so answers only on loopback.', { cause });
}

/** The protected-resource metadata, where an issuer is known. MCP clients find the sign-in through it. */
export function resourceMetadata({ security, mcp }: ServerSettings): RouteMatcher | undefined {
  if (security?.type !== "oauth2") return undefined;
  const endpoint: ServerEndpoint = {
    public: true,
    answer(exchange) {
      const metadata = {
        resource: publicBase(exchange) + exchange.path.slice(RESOURCE_METADATA.length),
        authorization_servers: [security.issuer],
        scopes_supported: security.scopes?.length ? security.scopes : undefined,
        bearer_methods_supported: ["header"],
      };
      sendJson(exchange, 200, JSON.stringify(metadata));
    },
  };
  return getRoute(mcp ? [RESOURCE_METADATA, `${RESOURCE_METADATA}/mcp`] : [RESOURCE_METADATA], endpoint);
}
