import Provider from "oidc-provider";
import { listen } from "./http.js";

/**
 * A real authorization server on loopback, where the user `ann` agrees to everything. It has the public client `cli`
 * and the machine client `ci`. `grants` lists the grant type of each token that it issued.
 */
export async function authorizationServer(accessTokenFormat = "opaque") {
  let handle;
  const url = await listen((request, response) => handle(request, response));
  const userGrants = ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:device_code"];
  const provider = new Provider(url, {
    clients: [
      {
        client_id: "cli",
        application_type: "native",
        token_endpoint_auth_method: "none",
        grant_types: userGrants,
        redirect_uris: ["http://127.0.0.1/callback"],
      },
      { client_id: "ci", client_secret: "s3cret: of CI", grant_types: ["client_credentials"], response_types: [] },
    ],
    scopes: ["openid", "offline_access", "tools"],
    cookies: { keys: ["test"] },
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      clientCredentials: { enabled: true },
      deviceFlow: { enabled: true },
      resourceIndicators: { getResourceServerInfo: (_, audience) => ({ scope: "tools", audience, accessTokenFormat }) },
    },
    rotateRefreshToken: true,
    ttl: Object.fromEntries(
      [
        "AccessToken",
        "ClientCredentials",
        "DeviceCode",
        "Grant",
        "IdToken",
        "Interaction",
        "RefreshToken",
        "Session",
      ].map((name) => [name, 3600]),
    ),
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
  });
  const grants = [];
  provider.on("grant.success", ({ oidc }) => grants.push(oidc.params.grant_type));
  const agree = ({ client_id: clientId, scope, resource }) => {
    const grant = new provider.Grant({ accountId: "ann", clientId });
    grant.addOIDCScope(scope);
    if (resource) grant.addResourceScope(resource, "tools");
    return grant.save();
  };
  const callback = provider.callback();
  handle = async (request, response) => {
    if (!request.url.startsWith("/interaction/")) return callback(request, response);
    const { params } = await provider.interactionDetails(request, response);
    await provider.interactionFinished(request, response, {
      login: { accountId: "ann" },
      consent: { grantId: await agree(params) },
    });
  };
  const find = async (header = "") => {
    const token = header.replace("Bearer ", "");
    return (await provider.AccessToken.find(token)) ?? provider.ClientCredentials.find(token);
  };
  return {
    url,
    grants,
    /** The live token in an `Authorization` header. */
    find,
    revoke: async (header) => (await find(header)).destroy(),
    async confirmDevice(userCode) {
      const code = await provider.DeviceCode.findByUserCode(userCode.replace("-", ""));
      await Object.assign(code, {
        accountId: "ann",
        scope: code.params.scope,
        grantId: await agree(code.params),
      }).save();
    },
  };
}

/** Follows an address as a browser would, with cookies, and gives the last page. */
export async function browse(address) {
  const cookies = new Map();
  for (let url = address; ; ) {
    const response = await fetch(url, { redirect: "manual", headers: { cookie: [...cookies.values()].join("; ") } });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    if (!response.headers.has("location")) return response.text();
    url = new URL(response.headers.get("location"), url);
  }
}
