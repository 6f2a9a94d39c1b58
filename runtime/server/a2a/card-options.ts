import type { Caller } from "../../core/tool.js";
import type { AgentCard } from "./card.js";

/** Makes one caller's extended card from the one that lists their skills. Returning nothing gives them none. */
export type EditCard = (card: AgentCard, caller: Caller) => AgentCard | undefined | Promise<AgentCard | undefined>;

/** How the extended card differs from the public one. */
export interface ExtendedCardOptions {
  /** The skills that the public card lists. The others are only on the extended one. Default: all. */
  publicSkills?: string[] | undefined;
  /** In place of the public card's. */
  description?: string | undefined;
  /** In place of the public card's. */
  documentationUrl?: string | undefined;
  edit?: EditCard | undefined;
}

/** A key that signs an agent's cards. */
export interface CardSigningKey {
  /** A private key: PEM or a JWK as text, in which `${VAR}` expands, or a JWK, a `KeyObject` or a `CryptoKey`. */
  key: string | object;
  /** Default: the JWK's own, else its thumbprint. */
  kid?: string | undefined;
  /** Default: the JWK's own, else ES256, ES384, ES512, EdDSA or RS256, by the key. */
  alg?: string | undefined;
}
