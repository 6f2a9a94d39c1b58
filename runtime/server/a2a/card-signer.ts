// Signs an agent's cards. Only an agent that has `a2a.signCard` loads it.

import { createPrivateKey, createPublicKey, KeyObject, type webcrypto } from "node:crypto";
import { calculateJwkThumbprint, FlattenedSign, type JWK } from "jose";
import { ConfigError } from "../../core/errors.js";
import { expand } from "../../core/expand.js";
import { asObject, asText, isObject, type JsonObject, tryJson } from "../../core/json.js";
import type { Secrets } from "../../core/secrets.js";
import { signedForms } from "../../protocols/a2a/canonical-card.js";
import type { CardSigningKey } from "./card-options.js";

/** The usual algorithm for each curve, or else each type of key. */
const ALGORITHMS: Record<string, string> = {
  "P-256": "ES256",
  "P-384": "ES384",
  "P-521": "ES512",
  Ed25519: "EdDSA",
  RSA: "RS256",
};

interface SigningKey {
  key: KeyObject;
  /** Its public half. */
  jwk: JWK & { kid: string; alg: string };
}

/** What signs with an agent's keys. */
export interface CardSigner {
  /** The public keys, as a JSON Web Key Set. */
  keySet: { keys: JWK[] };
  /** The card with its `signatures`. `jku` is where the key set is served. */
  sign(card: JsonObject, jku: string): Promise<JsonObject>;
}

function privateKey(given: unknown): KeyObject {
  if (given instanceof KeyObject) return given;
  if (typeof given === "string") return createPrivateKey(given);
  const isJwk = isObject(given) && "kty" in given;
  return isJwk ? createPrivateKey({ key: given, format: "jwk" }) : KeyObject.from(given as webcrypto.CryptoKey);
}

async function signature({ key, jwk: { alg, kid } }: SigningKey, payload: string, jku: string): Promise<JsonObject> {
  const header = { alg, typ: "JOSE", kid, jku };
  const jws = await new FlattenedSign(Buffer.from(payload)).setProtectedHeader(header).sign(key);
  return { protected: jws.protected, signature: jws.signature };
}

async function readKey({ key: written, kid, alg }: CardSigningKey, secrets: Secrets): Promise<SigningKey> {
  const text = typeof written === "string" ? expand(written, '"a2a.signCard"', secrets) : undefined;
  const given = text === undefined ? written : (tryJson(text) ?? text);
  try {
    const key = privateKey(given);
    const jwk: JWK = createPublicKey(key).export({ format: "jwk" });
    kid ??= asText(asObject(given).kid) ?? (await calculateJwkThumbprint(jwk));
    alg ??= asText(asObject(given).alg) ?? ALGORITHMS[jwk.crv ?? jwk.kty ?? ""] ?? "";
    const read = { key, jwk: { ...jwk, kid, alg, use: "sig" } };
    await signature(read, "{}", "");
    return read;
  } catch {
    // The cause may quote the key.
    const forms = "as PEM, a JWK, a KeyObject or a CryptoKey";
    throw new ConfigError("usage", `"a2a.signCard" needs a private EC, Ed25519 or RSA key that fits "alg", ${forms}.`);
  }
}

/** Reads the keys of `a2a.signCard`. Rejects with a `ConfigError` where one cannot sign. */
export async function cardSigner(given: CardSigningKey | CardSigningKey[], secrets: Secrets): Promise<CardSigner> {
  const keys = await Promise.all([given].flat().map((key) => readKey(key, secrets)));
  return {
    keySet: { keys: keys.map(({ jwk }) => jwk) },
    async sign(card, jku) {
      // Verifiers differ in what they take to be signed, and each accepts a card if any one signature fits.
      const payloads = signedForms(card).reverse();
      const signing = payloads.flatMap((payload) => keys.map((key) => signature(key, payload, jku)));
      return { ...card, signatures: await Promise.all(signing) };
    },
  };
}
