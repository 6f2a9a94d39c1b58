// A peer can hand back what it was sent: a key in its own address, a token in a description.

import type { Contract, Source } from "../../runtime/client/contract.js";
import { isNamedSecret } from "../../runtime/core/credentials.js";
import { env, expand, variablesIn } from "../../runtime/core/expand.js";
import { jsonForm, mapScalars } from "../../runtime/core/json.js";
import { credentialsIn, isSecretName, spellings } from "../../runtime/core/secrets.js";
import { basicFromUrl } from "../../runtime/http/client.js";
import { isPasswordLike } from "./detect.js";
import { type MaskedSecret, maskSource } from "./mask.js";

// Anything shorter would be found in text that has nothing to do with it.
const SHORTEST = 4;

/** A source with its variables expanded. One that is not set stays, since discovery reports it. */
function expanded(source: Source): Source {
  const set = (text: string) => variablesIn(text).every((name) => env(name) !== undefined);
  return mapStrings(source, (text) => (set(text) ? expand(text, "the source") : text));
}

function variablesOf(source: Source): MaskedSecret[] {
  return variablesIn(JSON.stringify(source)).map((variable) => ({ variable, value: env(variable) ?? "", place: "" }));
}

/** The header that a URL's user and password are sent as. */
function basicOf(address = ""): string[] {
  const header = URL.canParse(address) ? basicFromUrl(new URL(address)) : undefined;
  return header ? [header] : [];
}

/** The secrets that reading `source` will send, whether they are written in it or held by its variables. */
export function secretsSent(source: Source, peer: string): MaskedSecret[] {
  const held = [
    ...variablesOf(source).filter(({ variable, value }) => isNamedSecret(variable, value) || isPasswordLike(value)),
    // In a header, a slash is a digit of base64 and marks no path.
    ...variablesOf({ headers: source.headers }).filter(({ value }) => isPasswordLike(value.replaceAll("/", ""))),
  ];
  const live = expanded(source);
  const secrets = [...held, ...maskSource(source, peer).secrets, ...maskSource(live, peer).secrets];
  // A peer may repeat one cookie of several, the password inside a Basic header, or the header made of a password.
  const headers = [...Object.values(live.headers ?? {}), ...basicOf(live.url)].map(credentialsIn);
  return secrets.flatMap((secret) => {
    const forms = spellings(secret.value);
    const related = headers.filter((parts) =>
      parts.some((part) => forms.some((form) => part !== "" && form.endsWith(part))),
    );
    return [secret, ...related.flat().map((value) => ({ ...secret, value }))];
  });
}

/** Replaces each secret, however it is spelt, by its variable. */
function replacer(secrets: MaskedSecret[]): (text: string) => string {
  const labels = new Map<string, string>();
  for (const { variable, value } of secrets) {
    for (const form of spellings(value)) {
      if (form.length >= SHORTEST && !labels.has(form)) labels.set(form, `\${${variable}}`);
    }
  }
  if (labels.size === 0) return (text) => text;
  const forms = [...labels.keys()].sort((a, b) => b.length - a.length);
  const pattern = new RegExp(forms.map((form) => form.replace(/[^\w\s]/g, "\\$&")).join("|"), "g");
  return (text) => text.replace(pattern, (form) => labels.get(form) as string);
}

function mapStrings<T>(value: T, change: (text: string) => string): T {
  return mapScalars(jsonForm(value), (item) => (typeof item === "string" ? change(item) : item)) as T;
}

/** Whether a secret is unlike any ordinary word, as `postgres` is not: only then can a match be no accident. */
function isDistinct({ value }: MaskedSecret): boolean {
  return value.length >= 16 || (value.length >= 8 && /\d/.test(value) && /[a-z]/i.test(value));
}

/** A copy of what a peer said, without the secrets that `source` sent it. */
export function maskEchoes<T extends object>(said: T, source: Source, peer: string): T {
  const distinct = secretsSent(source, peer).filter(isDistinct);
  return distinct.length > 0 ? mapStrings(said, replacer(distinct)) : { ...said };
}

/**
 * A contract with no trace of what `source` sent. An agent's address that had one is left with a `${VAR}`, which tells
 * the client to read the card again.
 */
export function withoutEchoes(contract: Contract, source: Source): Contract {
  const sent = secretsSent(source, contract.name);
  const clean = maskEchoes(contract, source, contract.name);
  if (!contract.a2a) return clean;
  const hide = replacer([...variablesOf({ url: source.url }), ...sent]);
  const endpoints = contract.a2a.endpoints.flatMap((endpoint) => {
    // A key that the agent hands out in its address is a secret too.
    const url = hide(endpoint.url).replace(/([?&])([^=&]+)=(?!\$\{)[^&]+/g, (pair, mark: string, name: string) =>
      isSecretName(name) ? `${mark}${name}=\${SECRET}` : pair,
    );
    // A saved card cannot be read again, so its client must be given the address.
    return url !== endpoint.url && source.url === undefined ? [] : { ...endpoint, url };
  });
  return { ...clean, a2a: { ...(clean.a2a ?? contract.a2a), endpoints } };
}
