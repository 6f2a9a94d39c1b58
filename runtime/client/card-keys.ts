/**
 * Public keys: a JWK or a key set, as an object or as JSON; PEM; the https URL of a key set; or a list of those.
 * `${VAR}` expands in a text.
 */
export type CardKeys = string | object | readonly (string | object)[];

/** Gives the part of an agent's card that can be trusted, and rejects where there is none. */
export type CardVerifier = (card: Record<string, unknown>) => Promise<Record<string, unknown>>;
