// How requests are sent and signed in on Node. `web.ts` exports the same names; both are imported as `#platform/http`.
import type { ClientCredentialsOptions } from "../oauth/client-credentials.js";
import type { Auth, StoredAuth } from "../transport.js";

export { send } from "../send.js";

/** The sign-in that `toolnexus-gen login` stored for a peer's URL, if any. */
export const storedAuth: StoredAuth = async (url) => (await import("../oauth/stored.js")).storedAuth(url);

/** The `auth` function for an OAuth client that a config file describes. */
export function configuredClient(options: ClientCredentialsOptions): Auth {
  let auth: Promise<Auth> | undefined;
  return async (request) => {
    auth ??= import("../oauth/client-credentials.js").then(({ clientCredentials }) => clientCredentials(options));
    return (await auth)(request);
  };
}
