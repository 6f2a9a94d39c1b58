// Requests to an address that a model or a caller chose, which must not reach into the operator's network.

import dns from "node:dns/promises";
import type { LookupFunction } from "node:net";
import type { Scope } from "../../core/scope.js";
import { oneLine } from "../../core/text.js";
import { sendWith } from "../../http/fetch.js";
import { type Fetch, type HttpResponse, networkError, type Send } from "../../http/transport.js";
import type { AddressTest } from "./address.js";
import { ToolRefusal } from "./result.js";

/**
 * Looks a host up once, and throws a `ToolRefusal` unless all its addresses are allowed. The connection gets the very
 * addresses that were judged, so a second answer cannot differ.
 */
export async function vetted(url: URL, allowed: AddressTest, scope: Scope): Promise<LookupFunction> {
  const lookUp = dns.lookup(url.hostname.replace(/^\[|\]$/g, ""), { all: true });
  const addresses = await scope.race(lookUp.catch((error) => Promise.reject(networkError(url, error, false))));
  const [first] = addresses;
  if (!first || !addresses.every(({ address }) => allowed(url, address))) {
    throw new ToolRefusal(
      `${oneLine(url.host)} is a private address, which is refused unless "allowPrivate" names it.`,
    );
  }
  return (_, { all }, done) => (all ? done(null, addresses) : done(null, first.address, first.family));
}

/** Makes one request to an allowed address, with no redirect followed, and closes the connection after `read`. */
export async function guardedRequest<T>(
  request: Parameters<Send>[0],
  allowed: AddressTest,
  read: (response: HttpResponse) => Promise<T>,
): Promise<T> {
  const lookup = await vetted(request.url, allowed, request.scope);
  const undici = await import("undici");
  const dispatcher = new undici.EnvHttpProxyAgent({ connect: { lookup } });
  const fetch = ((href: string, init: object) => undici.fetch(href, { ...init, dispatcher })) as unknown as Fetch;
  try {
    return await read(await sendWith(fetch)(request));
  } finally {
    await dispatcher.destroy();
  }
}
