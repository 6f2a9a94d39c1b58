import { base64url, createRemoteJWKSet, flattenedVerify, importSPKI, type JWK } from "jose";
import type { CardKeys, CardVerifier } from "../../client/card-keys.js";
import { ConfigError, ToolnexusError } from "../../core/errors.js";
import { expand } from "../../core/expand.js";
import { asList, asObject, isDeeperThan, isObject, tryJson } from "../../core/json.js";
import { MAX_DEPTH } from "../../core/limits.js";
import { displayUrl, messageOf, oneLine } from "../../core/text.js";
import { signedForms } from "./canonical-card.js";

const MAX_SIGNATURES = 32;
const KEY_SET_URL = /^(https:\/\/|http:\/\/(localhost|127\.\d+\.\d+\.\d+|\[::1\])(:\d+)?\/)/i;

/** A public key: a JWK, or PEM. */
type PublicKey = JWK | string;

async function fetchKeySet(url: URL): Promise<unknown> {
  const remote = createRemoteJWKSet(url);
  await remote.reload().catch((cause) => {
    const message = `The keys at ${displayUrl(url)} could not be read: ${oneLine(messageOf(cause))}`;
    throw new ToolnexusError("unreachable", message, { outcome: "not-sent", cause });
  });
  return remote.jwks();
}

async function publicKeys(given: unknown): Promise<PublicKey[]> {
  if (typeof given === "string") {
    const text = expand(given, '"cardKeys"').trim();
    if (text.startsWith("-----BEGIN PUBLIC KEY-----")) return [text];
    const read = KEY_SET_URL.test(text) && URL.canParse(text) ? await fetchKeySet(new URL(text)) : tryJson(text);
    if (typeof read === "object") return publicKeys(read);
  }
  const list = Array.isArray(given) ? given : asObject(given).keys;
  if (Array.isArray(list)) return (await Promise.all(list.map(publicKeys))).flat();
  // A private or a shared key would end up in snapshots. The copy is for jose, which freezes what it is given.
  if (isObject(given) && given.kty && !("d" in given || "k" in given || "priv" in given)) return [{ ...given }];
  const forms = "a JWK, a key set, PEM, the https URL of a key set, or a list of those";
  throw new ConfigError("usage", `"cardKeys" must be public keys: ${forms}.`);
}

/** Whether `key` made this entry of a card's `signatures`. The key that the entry itself names counts for nothing. */
function isSignedBy(key: PublicKey, entry: unknown, payload: string): Promise<boolean> {
  const { protected: header, signature } = asObject(entry);
  const jws = { protected: String(header), signature: String(signature), payload };
  const verified = flattenedVerify(jws, ({ alg = "" } = {}) => (typeof key === "string" ? importSPKI(key, alg) : key));
  return verified.then(
    () => true,
    () => false,
  );
}

/**
 * The check that the option `cardKeys` makes. It gives what one of `keys` has signed of a card, and leaves out the
 * rest, so that no unsigned field can change where calls go. Off Node, pass it as that option.
 */
export function cardVerifier(keys: CardKeys): CardVerifier {
  return async (card) => {
    const trusted = await publicKeys(keys);
    const signatures = asList(card.signatures).slice(0, MAX_SIGNATURES);
    for (const form of signatures.length > 0 && !isDeeperThan(card, MAX_DEPTH) ? signedForms(card) : []) {
      const payload = base64url.encode(form);
      for (const entry of signatures) {
        for (const key of trusted) if (await isSignedBy(key, entry, payload)) return JSON.parse(form);
      }
    }
    const fault = signatures.length > 0 ? 'has no valid signature by a key in "cardKeys"' : "is not signed";
    throw new ConfigError("source", `The agent's card ${fault}, so it is not trusted.`);
  };
}
