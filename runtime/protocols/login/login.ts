import { assertSecureTokenEndpoint, selectClientAuthMethod, selectResourceURL } from "@modelcontextprotocol/client";
import { ConfigError, HttpError, ToolnexusError } from "../../core/errors.js";
import { expand } from "../../core/expand.js";
import { asText } from "../../core/json.js";
import { Scope } from "../../core/scope.js";
import { Secrets } from "../../core/secrets.js";
import { displayUrl, httpUrl, messageOf, oneLine } from "../../core/text.js";
import { basicFromUrl } from "../../http/client.js";
import { clientProof, type Grantee, grantToken } from "../../http/oauth/stored.js";
import { authRequest, checkTokenEndpoint, OAuthError, readToken, type Token } from "../../http/oauth/token.js";
import { changeSignIns, closestPath, coveredPath, readSignIns } from "../../http/oauth/vault.js";
import { type Authority, findAuthority } from "./authority.js";
import { browserFlow } from "./browser-flow.js";

/** How to sign in. */
export interface LoginOptions {
  /** Default: `browser`, or `device` where the peer offers only that. */
  flow?: "browser" | "device" | "client-credentials" | undefined;
  /** Without one, the client registers itself. */
  clientId?: string | undefined;
  clientSecret?: string | undefined;
  scope?: string | undefined;
  port?: number | undefined;
  /** Origins besides the peer's that may be sent `clientSecret`. */
  allowOrigins?: string[] | undefined;
  /** Sends the user to an address, where they type `code` if there is one. */
  visit(address: URL, code?: string): void;
}

const FLOW_NAMES = {
  browser: "authorizationCode",
  device: "deviceCode",
  "client-credentials": "clientCredentials",
} as const;
const LOGIN_MS = 600_000;
const DEVICE_POLL_SECONDS = 5;

function webAddress(text: unknown): URL {
  const url = httpUrl(text);
  if (url) return url;
  throw new ConfigError("source", "The authorization server names an address that is not http or https.");
}

async function deviceFlow(grantee: Grantee, endpoint: URL, { visit }: LoginOptions, scope: Scope): Promise<Token> {
  const { form, authorization } = clientProof(grantee);
  const fields = { ...form, scope: grantee.scope, resource: grantee.resource };
  const offer = await authRequest(endpoint, { form: fields, authorization });
  visit(webAddress(offer.verification_uri_complete ?? offer.verification_uri), asText(offer.user_code));
  const grant = { grant_type: "urn:ietf:params:oauth:grant-type:device_code", device_code: asText(offer.device_code) };
  for (let seconds = Number(offer.interval) || DEVICE_POLL_SECONDS; ; ) {
    await scope.sleep(seconds * 1000);
    try {
      return await grantToken(grantee, grant);
    } catch (error) {
      const reason = error instanceof OAuthError ? error.reason : undefined;
      if (reason === "slow_down") seconds += DEVICE_POLL_SECONDS;
      else if (reason !== "authorization_pending") throw error;
    }
  }
}

function usualFlow({ authorizationServerMetadata: metadata }: Authority): NonNullable<LoginOptions["flow"]> {
  if (metadata.authorization_endpoint) return "browser";
  return metadata.device_authorization_endpoint ? "device" : "client-credentials";
}

async function signIn(url: URL, authority: Authority, options: LoginOptions, scope: Scope, secrets: Secrets) {
  const { authorizationServerMetadata: metadata, resourceMetadata } = authority;
  const { clientId, clientSecret } = options;
  const device = metadata.device_authorization_endpoint;
  const flow = options.flow ?? usualFlow(authority);
  const tokenUrl = assertSecureTokenEndpoint(webAddress(metadata.token_endpoint));
  const trusted = [url.origin, ...(options.allowOrigins ?? [])];
  for (const endpoint of clientSecret ? [tokenUrl, ...(flow === "device" ? [webAddress(device)] : [])] : []) {
    checkTokenEndpoint(endpoint, trusted, `pass --allow-origin ${endpoint.origin}`);
  }
  if (!clientId && (flow !== "browser" || !metadata.registration_endpoint)) {
    throw new ConfigError(
      "config",
      `This sign-in needs a client that is registered with ${oneLine(metadata.issuer)}. Pass --client-id.`,
    );
  }
  // This throws where the metadata is for another peer than the one that the user named.
  await selectResourceURL(url, {} as Parameters<typeof selectResourceURL>[1], resourceMetadata);
  const given = clientId
    ? {
        client_id: clientId,
        issuer: metadata.issuer,
        ...(clientSecret && { client_secret: expand(clientSecret, "--client-secret") }),
      }
    : undefined;
  const visit = (address: URL) => options.visit(webAddress(address.href));
  const browser =
    flow === "browser"
      ? await browserFlow({ url, authority, client: given, port: options.port ?? 0, visit, scope, secrets })
      : undefined;
  const client = browser?.client ?? (given as NonNullable<typeof given>);
  const grantee: Grantee = {
    tokenUrl: tokenUrl.href,
    clientId: client.client_id,
    clientSecret: clientSecret ?? client.client_secret,
    ownSecret: clientSecret !== undefined,
    postsSecret:
      selectClientAuthMethod(client, metadata.token_endpoint_auth_methods_supported ?? []) === "client_secret_post",
    machine: flow === "client-credentials",
    resource: resourceMetadata?.resource,
    scope: authority.scope,
  };
  if (browser) return { ...grantee, token: readToken(browser.tokens) };
  if (flow === "device") return { ...grantee, token: await deviceFlow(grantee, webAddress(device), options, scope) };
  return { ...grantee, token: await grantToken(grantee, { grant_type: "client_credentials", scope: grantee.scope }) };
}

/** Where the peer has refused a call for want of scopes: those, and the ones that the sign-in had. */
function stepUpScopes(url: URL): string[] | undefined {
  const signIns = readSignIns(url);
  const { wanted, scope } = signIns[closestPath(signIns, url) ?? ""] ?? {};
  return wanted && [...new Set([...(scope?.split(" ") ?? []), ...wanted])];
}

/** Signs in to the peer at `url`, and stores the result for the command, clients and toolkits to use. */
export async function login(url: URL, options: LoginOptions): Promise<void> {
  const scope = new Scope().deadline(LOGIN_MS, "The sign-in");
  const secrets = new Secrets();
  try {
    secrets.addUrl(url);
    secrets.addCredential(basicFromUrl(url) ?? "");
    secrets.add(expand(options.clientSecret ?? "", "--client-secret", secrets));
    const authority = await findAuthority(url, options.flow && FLOW_NAMES[options.flow]);
    const wanted = options.scope === undefined ? stepUpScopes(url) : undefined;
    const asked = wanted
      ? [...new Set([...(authority.scope?.split(" ") ?? []), ...wanted])].join(" ")
      : authority.scope;
    const result = await signIn(url, { ...authority, scope: options.scope ?? asked }, options, scope, secrets);
    await changeSignIns(url, (signIns) => {
      signIns[coveredPath(url)] = { id: crypto.randomUUID(), ...result, wanted };
    });
  } catch (error) {
    if (error instanceof ToolnexusError) throw secrets.redactError(error);
    const why = oneLine(secrets.redactMessage(messageOf(error)));
    throw new HttpError("unauthorized", `The sign-in to ${displayUrl(url)} failed: ${why}`);
  } finally {
    scope.close();
  }
}

/** Removes the sign-in that covers `url` and any below it, and says whether there was one. */
export function logout(url: URL): Promise<boolean> {
  return changeSignIns(url, (signIns) => {
    const closest = closestPath(signIns, url);
    const paths = Object.keys(signIns).filter((path) => path === closest || path.startsWith(coveredPath(url)));
    for (const path of paths) delete signIns[path];
    return paths.length > 0;
  });
}
