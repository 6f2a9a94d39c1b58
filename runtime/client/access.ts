import type { Contract } from "../contract/contract.js";
import { ConfigError } from "../core/errors.js";
import { expand } from "../core/expand.js";
import { Http, userUrl } from "../net/http.js";
import { credentialSetup } from "./credentials.js";
import type { ClientOptions } from "./types.js";

/** HTTP to `home`, with the headers and credentials of a contract's source and, outranking them, of `options`. */
export function peerHttp(home: URL, contract: Pick<Contract, "source" | "security">, options: ClientOptions): Http {
  const { source = {} } = contract;
  const allowOrigins = [...(source.allowOrigins ?? []), ...(options.allowOrigins ?? [])];
  const schemes = credentialSetup(home, contract.security ?? {}, { ...options, allowOrigins });
  const auth = options.auth ?? schemes.auth;
  // A header that is outranked is dropped before it expands, so that its variable need not be set.
  const headers: Record<string, string> = {};
  for (const layer of [source.headers, schemes.headers, options.headers]) {
    for (const [name, value] of Object.entries(layer ?? {})) headers[name.toLowerCase()] = value;
    if (auth && layer === source.headers) delete headers.authorization;
  }
  return new Http(home, { headers, auth, query: schemes.query, allowOrigins, fetch: options.fetch, signIn: true });
}

/**
 * Gives the HTTP for each call of a client: to the `url` option, else to `written` (an address that the user wrote),
 * else to `own` (the peer's own, which never expands). The same `Http` is returned until a variable changes.
 */
export function peerAccess(
  contract: Contract,
  options: ClientOptions,
  written: string | undefined,
  own: string | undefined,
): () => Http {
  const address = options.url ?? written;
  const where = `the address of ${contract.name}`;
  let last: { key: string; http: Http } | undefined;
  return () => {
    const key = address === undefined ? own : expand(address, where);
    if (key === undefined) {
      const needs = contract.protocol === "mcp" ? '"url" or "command"' : '"url"';
      throw new ConfigError("config", `${contract.name} has no address. Pass ${needs} when you create its client.`);
    }
    if (last?.key !== key) {
      last = { key, http: peerHttp(address === undefined ? new URL(key) : userUrl(address, where), contract, options) };
    }
    return last.http;
  };
}
