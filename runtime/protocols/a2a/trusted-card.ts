import { isNode } from "#platform";
import type { CardVerifier } from "../../client/card-keys.js";
import type { ClientOptions } from "../../client/types.js";
import { ConfigError } from "../../core/errors.js";
import type { JsonObject } from "../../core/json.js";

/** What `keys` have signed of a card, or all of it where there are none. */
export async function trustedCard(card: JsonObject, keys: ClientOptions["cardKeys"]): Promise<JsonObject> {
  if (keys === undefined) return card;
  if (typeof keys === "function") return (keys as CardVerifier)(card);
  // A bundle for another platform has the code for signatures only where its user imports it.
  if (isNode) return (await import("./card-verifier.js")).cardVerifier(keys)(card);
  throw new ConfigError("usage", 'Off Node, "cardKeys" must be cardVerifier(keys).');
}
