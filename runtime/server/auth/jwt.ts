import type { JWTPayload, JWTVerifyGetKey } from "jose";
import * as z from "zod/mini";
import { checkShape } from "../../config/check.js";
import { jwtShape } from "../../config/serving.js";
import { ConfigError } from "../../core/errors.js";
import { expand } from "../../core/expand.js";
import { asObject, asText, asTexts } from "../../core/json.js";
import { displayUrl } from "../../core/text.js";
import { userUrl } from "../../http/client.js";
import { authRequest } from "../../http/oauth/token.js";
import { isLoopback } from "../http/address.js";
import { HttpRefusal } from "../http/refusal.js";
import type { Authenticate } from "../options.js";
import { tokenOf } from "./bearer.js";

/** The options of `jwtAuth`. `${VAR}` expands in each, once. */
export interface JwtAuthOptions {
  /** The `iss` of a token, exactly. */
  issuer: string;
  /** The `aud` that names this server, or several. At `/mcp`, a web address also counts with `/mcp` after it. */
  audience: string | string[];
  /** The issuer's keys. Default: what its metadata names. */
  jwksUrl?: string | undefined;
  /** For tokens signed with HMAC: the shared secret, of 32 bytes or more. */
  secret?: string | undefined;
  /** Scopes that a token must have, all of them. One that lacks any gets a 403. */
  scopes?: string[] | undefined;
}

const CLOCK_TOLERANCE_S = 30;
const SHORTEST_SECRET = 32;
// Of the faults in finding a key, these are the token's own.
const NO_SUCH_KEY = /^ERR_(JWKS_NO_MATCHING_KEY|JWKS_MULTIPLE_MATCHING_KEYS|JOSE_NOT_SUPPORTED)$/;

function secureUrl(text: string, what: string): URL {
  const url = new URL(text);
  if (url.protocol === "https:" || isLoopback(url.hostname)) return url;
  throw new ConfigError("config", `Keys from ${displayUrl(url)} could be forged on the way: ${what} needs https.`);
}

/** Where an OpenID provider keeps its metadata. */
export const openIdUrl = (issuer: string): string => `${issuer.replace(/\/$/, "")}/.well-known/openid-configuration`;

async function findKeys(issuer: string): Promise<URL> {
  const { origin, pathname } = new URL(issuer);
  const oauthUrl = `${origin}/.well-known/oauth-authorization-server${pathname.replace(/\/$/, "")}`;
  const metadata = await authRequest(new URL(openIdUrl(issuer)), {}).catch(() => authRequest(new URL(oauthUrl), {}));
  const keys = asText(metadata.jwks_uri);
  if (keys && metadata.issuer === issuer) return secureUrl(keys, "jwks_uri");
  throw new ConfigError("config", `The metadata of ${issuer} names another issuer, or no keys. Check "issuer".`);
}

/** The issuer's keys: fetched on first use, kept, and fetched again for a token that names a new one. */
function remoteKeys(issuer: string, url: URL | undefined): JWTVerifyGetKey {
  const open = async () => {
    const { createRemoteJWKSet, customFetch } = await import("jose");
    return createRemoteJWKSet(url ?? (await findKeys(issuer)), {
      [customFetch]: async (target: string) => Response.json(await authRequest(new URL(target), {})),
    });
  };
  let keys: ReturnType<typeof open> | undefined;
  return async (...token) => {
    try {
      keys ??= open().catch((error) => {
        keys = undefined;
        throw error;
      });
      return await (await keys)(...token);
    } catch (cause) {
      if (NO_SUCH_KEY.test(asText(asObject(cause).code) ?? "")) throw cause;
      throw new HttpRefusal("UNAVAILABLE", "Tokens cannot be checked at the moment. Try again shortly.", { cause });
    }
  };
}

function sharedKey(written: string): JWTVerifyGetKey {
  const secret = expand(written, '"secret" of jwtAuth');
  const key = Buffer.from(secret);
  if (key.length >= SHORTEST_SECRET) return () => key;
  throw new ConfigError("config", `"secret" of jwtAuth can be guessed: it needs ${SHORTEST_SECRET} bytes or more.`);
}

/** Clients ask for a token for the address that they call, so an audience that is a web address has these forms too. */
function withResources(audience: string[], endings: string[]): string[] {
  const addresses = audience.filter((name) => /^https?:\/\//.test(name)).map((name) => name.replace(/\/$/, ""));
  return [...audience, ...addresses.flatMap((address) => endings.map((ending) => address + ending))];
}

function checkScopes({ scope, scp }: JWTPayload, needed: string[]): void {
  const granted = asTexts([scope, scp].flat()).flatMap((list) => list.split(" "));
  if (needed.every((name) => granted.includes(name))) return;
  throw new HttpRefusal("FORBIDDEN", `The token needs the scopes: ${needed.join(" ")}.`);
}

/**
 * An `auth` that accepts the JSON Web Tokens of one issuer. The caller's id is the token's `sub`, else its
 * `client_id`, and its claims are the token's. The card and the 401 tell clients where to sign in.
 *
 * @example
 * auth: jwtAuth({ issuer: "https://login.example.com", audience: "https://agent.example.com" })
 */
export function jwtAuth(options: JwtAuthOptions): Authenticate {
  checkShape(z.strictObject(jwtShape()), options, "jwtAuth");
  const { jwksUrl, secret, scopes = [] } = options;
  if (jwksUrl && secret) throw new ConfigError("usage", 'jwtAuth takes "jwksUrl" or "secret", not both.');
  const issuer = expand(options.issuer, '"issuer" of jwtAuth');
  const audience = [options.audience].flat().map((name) => expand(name, '"audience" of jwtAuth'));
  const source = jwksUrl ? '"jwksUrl" of jwtAuth' : '"issuer" of jwtAuth';
  const from = secret ? undefined : secureUrl(userUrl(jwksUrl ?? options.issuer, source).href, source);
  const key = secret ? sharedKey(secret) : remoteKeys(issuer, jwksUrl ? from : undefined);
  const rules = { issuer, requiredClaims: ["exp"], clockTolerance: CLOCK_TOLERANCE_S };
  const general = { ...rules, audience: withResources(audience, ["", "/"]) };
  const forMcp = { ...rules, audience: withResources(audience, ["", "/", "/mcp"]) };
  let jose: Promise<typeof import("jose")> | undefined;

  const check: Authenticate = async (request) => {
    const token = tokenOf(request);
    if (!token) return undefined;
    jose ??= import("jose");
    const verified = await (await jose)
      .jwtVerify(token, key, request.path === "/mcp" ? forMcp : general)
      .catch((error) => {
        if (error instanceof HttpRefusal) throw error;
      });
    const id = asText(verified?.payload.sub) ?? asText(verified?.payload.client_id);
    if (!verified || !id) return undefined;
    checkScopes(verified.payload, scopes);
    return { id, claims: verified.payload };
  };
  check.security = !secret && /^https?:\/\//.test(issuer) ? { type: "oauth2", issuer, scopes } : { type: "bearer" };
  const keys = secret ? process.getBuiltinModule("node:crypto").hash("sha256", secret) : undefined;
  check.jwts = { kinds: general.audience.map((name) => JSON.stringify([issuer, keys, name])), scopes };
  return check;
}
