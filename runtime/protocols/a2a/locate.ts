// Loaded on first need, since a client mostly calls the address in its contract.
import type { Call, ConnectionOptions } from "../../client/connection.js";
import type { AgentAddress } from "../../client/contract.js";
import { ConfigError } from "../../core/errors.js";
import { displayUrl } from "../../core/text.js";
import { statusError } from "../../http/body.js";
import type { HttpClient } from "../../http/client.js";
import { readAddress } from "./address.js";
import { cardUrls, type FetchedDocument, fetchDocument, findCard, namesDocument } from "./find-card.js";
import { trustedCard } from "./trusted-card.js";

/** Reads the card of another deployment. With no `keys`, an address with no card is taken to be the endpoint itself. */
export async function locate(
  http: HttpClient,
  known: AgentAddress | undefined,
  keys: ConnectionOptions["cardKeys"],
  call: Call,
): Promise<AgentAddress & { guessed?: boolean }> {
  const { home } = http;
  const misses: FetchedDocument[] = [];
  const urls = namesDocument(home) ? [home] : [...cardUrls(home), home];
  const found = await findCard(urls, (url) => fetchDocument(http, url, call.scope, call.options.headers), misses);
  if (found) return readAddress(await trustedCard(found.card, keys), found.from);
  if (!namesDocument(home) && !keys) {
    const [first] = known?.endpoints ?? [];
    const url = home.origin + home.pathname + home.search;
    // A card that is away or locked now may be there for the next call.
    const guessed = misses
      .slice(0, -1)
      .some(({ response: { status } }) => status >= 500 || status === 401 || status === 429);
    return { ...known, endpoints: [{ binding: "JSONRPC", ...first, url }], guessed };
  }
  const [{ response, text }] = misses as [FetchedDocument];
  if (response.status >= 300) throw statusError(response, text, http.signInHint);
  throw new ConfigError("source", `${displayUrl(home)} is not an agent card. Check the address.`);
}
