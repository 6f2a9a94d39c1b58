import { toBase64 } from "#platform";
import type { OAuthClient } from "../client/types.js";
import type { SecurityScheme } from "../contract/contract.js";
import { ConfigError } from "../core/errors.js";
import { expand } from "../core/expand.js";
import { asText } from "../core/json.js";
import { checkOptions } from "../core/options.js";
import { oneLine } from "../core/text.js";
import { userUrl } from "../net/http.js";
import type { Auth, Fetch } from "../net/transport.js";
import { authRequest, requestToken, sharedToken } from "./token.js";

/** The options of `clientCredentials`. */
export interface ClientCredentialsOptions extends OAuthClient {
  /** The peer that the token is for (RFC 8707), which MCP servers ask for. */
  resource?: string | undefined;
  fetch?: Fetch | undefined;
}

/** What a peer says about its token endpoint, and the origins that the user trusts with the secret. */
interface Declared {
  scheme: Extract<SecurityScheme, { type: "oauth2" }>;
  trusted: string[];
}

async function tokenEndpoint({ tokenUrl, fetch }: ClientCredentialsOptions, declared?: Declared): Promise<URL> {
  if (tokenUrl) return userUrl(tokenUrl, "tokenUrl");
  let named = declared?.scheme.tokenUrl;
  const metadataUrl = declared?.scheme.metadataUrl;
  if (!named && metadataUrl) named = asText((await authRequest(new URL(metadataUrl), { fetch })).token_endpoint);
  if (!named || !URL.canParse(named)) throw new ConfigError("config", 'Client credentials need a "tokenUrl".');
  const url = new URL(named);
  if (declared?.trusted.some((origin) => userUrl(origin).origin === url.origin)) return url;
  throw new ConfigError(
    "origin",
    `The peer names ${oneLine(named)} as its token endpoint. To send the client secret there, pass it as "tokenUrl".`,
  );
}

/**
 * An `auth` function for OAuth's client credentials grant. One token serves all calls until it is about to expire or
 * is refused.
 *
 * @example
 * auth: clientCredentials({ tokenUrl: "https://id.example/token", clientId: "ci", clientSecret: "${CI_SECRET}" })
 */
export function clientCredentials(options: ClientCredentialsOptions, declared?: Declared): Auth {
  checkOptions(options, ["clientId", "clientSecret", "tokenUrl", "scopes", "resource", "fetch"], "client credentials");
  return sharedToken(async () => {
    const pair = [options.clientId, options.clientSecret].map((text) => expand(text, "the client credentials"));
    const authorization = `Basic ${toBase64(new TextEncoder().encode(pair.map(encodeURIComponent).join(":")))}`;
    const form = { grant_type: "client_credentials", scope: options.scopes?.join(" "), resource: options.resource };
    return requestToken(await tokenEndpoint(options, declared), form, { authorization, fetch: options.fetch });
  });
}
