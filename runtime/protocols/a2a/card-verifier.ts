import { base64url, flattenedVerify, importSPKI, type JWK } from "jose";
import type { CardKeys, CardVerifier } from "../../client/card-keys.js";
import { ConfigError } from "../../core/errors.js";
import { expand } from "../../core/expand.js";
import { asList, asObject, isDeeperThan, isObject, tryJson } from "../../core/json.js";
import { MAX_DEPTH } from "../../core/limits.js";
import { displayUrl, httpUrl, LOOPBACK_HOST } from "../../core/text.js";
import { smallFetch } from "../../http/as-fetch.js";
import { signedForms } from "./canonical-card.js";

const MAX_SIGNATURES = 32;

/** A public key: a JWK, or PEM. */
type PublicKey = JWK | string;

/** A private or a shared key does not count, since it would end up in snapshots. */
function isPublicJwk(key: unknown): key is JWK {
  return isObject(key) && Boolean(key.kty) && !("d" in key || "k" in key || "priv" in key);
}

/** The set is someone else's text, so only its JWKs are read: no variable in it expands, and no URL is followed. */
async function fetchKeySet(url: URL): Promise<PublicKey[]> {
  const response = await smallFetch(url, { headers: { accept: "application/json" } }).catch((error) => {
    throw Object.assign(error, { outcome: "not-sent" });
  });
  const keys = response.ok ? asList(asObject(tryJson(await response.text())).keys).filter(isPublicJwk) : [];
  if (keys.length > 0) return keys;
  const answer = response.ok ? "no set of public keys" : `HTTP ${response.status}`;
  throw new ConfigError("source", `${displayUrl(url)} answered with ${answer}. Check "cardKeys".`);
}

async function publicKeys(given: unknown): Promise<PublicKey[]> {
  if (typeof given === "string") {
    const text = expand(given, '"cardKeys"').trim();
    if (text.startsWith("-----BEGIN PUBLIC KEY-----")) return [text];
    const url = httpUrl(text);
    if (url && (url.protocol === "https:" || LOOPBACK_HOST.test(url.hostname))) return fetchKeySet(url);
    const json = tryJson(text);
    if (typeof json === "object") return publicKeys(json);
  }
  const list = Array.isArray(given) ? given : asObject(given).keys;
  if (Array.isArray(list)) return (await Promise.all(list.map(publicKeys))).flat();
  // A copy, since jose freezes what it is given.
  if (isPublicJwk(given)) return [{ ...given }];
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
