import { isNode } from "#platform";
import type { CardKeys, CardVerifier } from "../../client/card-keys.js";
import type { ClientOptions } from "../../client/types.js";
import { ConfigError } from "../../core/errors.js";
import type { JsonObject } from "../../core/json.js";
import { isCard } from "./address.js";

async function verifierFor(keys: CardKeys | CardVerifier): Promise<CardVerifier> {
  if (typeof keys === "function") return keys as CardVerifier;
  // A bundle for another platform has the code for signatures only where its user imports it.
  if (isNode) return (await import("./card-verifier.js")).cardVerifier(keys);
  throw new ConfigError("usage", 'Off Node, "cardKeys" must be cardVerifier(keys).');
}

/** What `keys` have signed of a card, or all of it where there are none. */
export async function trustedCard(card: JsonObject, keys: ClientOptions["cardKeys"]): Promise<JsonObject> {
  if (keys === undefined) return card;
  const verify = await verifierFor(keys);
  const trusted: unknown = await verify(card);
  // A function's `false` would be read as a card with no address, whose agent is wherever it was fetched.
  if (isCard(trusted)) return trusted;
  throw new ConfigError("source", 'The check in "cardKeys" gave no card back, so the agent is not trusted.');
}
