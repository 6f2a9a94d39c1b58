const REMEMBERED = 1024;
const SHORTEST = 6;
const known = new Map<string, { label: string; forms?: string[] }>();

/** Whether a header, variable, flag or query key with this name is likely to hold a credential. */
export function isSecretName(name: string): boolean {
  return /auth|key|token|secret|passw|pwd|cookie|credential|session|signature|bearer|^sig$|(^|[-_])pat$/i.test(name);
}

/** Notes a value that must not appear in an error or a log. `label` stands in its place. */
export function rememberSecret(value: string, label = "[redacted]"): void {
  if (value.length < SHORTEST || known.has(value)) return;
  if (known.size >= REMEMBERED) known.delete(known.keys().next().value as string);
  known.set(value, { label });
}

/** What a peer may echo of a header's value: the credential without its scheme, each cookie, and Basic's password. */
export function credentialsIn(value: string): string[] {
  const found = [value.slice(value.lastIndexOf(" ") + 1)];
  if (/^basic ([a-z\d+/]{4})*([a-z\d+/]{2}==|[a-z\d+/]{3}=)?$/i.test(value)) {
    const pair = new TextDecoder().decode(Uint8Array.from(atob(value.slice(6)), (char) => char.charCodeAt(0)));
    // With no password, the user name is the key.
    found.push(pair.slice(pair.indexOf(":") + 1) || pair.slice(0, -1));
  } else if (value.includes("=")) found.push(...(value.match(/(?<==)[^;=\s][^;\s]*/g) ?? []));
  return found;
}

/** Notes the credentials in a header's value. */
export function rememberCredential(value: string): void {
  for (const part of credentialsIn(value)) rememberSecret(part);
}

/** Notes a URL's password, and the keys in its query. */
export function rememberUrl(url: URL): void {
  rememberSecret(url.password);
  for (const [name, value] of url.searchParams) if (isSecretName(name)) rememberSecret(value);
}

/** The ways in which a secret comes back: as it is, as a URL spells it, and as JSON does. */
export function spellings(value: string): string[] {
  const unescaped = new URLSearchParams(`=${value.replace(/[&+]/g, encodeURIComponent)}`).get("") as string;
  const forms = [value, unescaped].flatMap((plain) => {
    const [query, json] = [new URLSearchParams({ "": plain }).toString().slice(1), JSON.stringify(plain).slice(1, -1)];
    const component = query.replaceAll("+", "%20").replace(/%(2[1789]|7E)/g, decodeURIComponent);
    return [plain, query, component, json, json.replaceAll("/", "\\/")];
  });
  return [...new Set(forms)];
}

/** `text` with every remembered secret replaced by its label. */
export function redact(text: string): string {
  const found: [string, string][] = [];
  for (const [value, secret] of known) {
    // Most secrets never meet an error, so a request does not pay for this.
    secret.forms ??= spellings(value).filter((form) => form.length >= SHORTEST);
    for (const form of secret.forms) if (text.includes(form)) found.push([form, secret.label]);
  }
  found.sort(([a], [b]) => b.length - a.length);
  return found.reduce((result, [form, label]) => result.split(form).join(label), text);
}

/** A copy of JSON data, with `redact` applied to each of its strings. */
export function redactData<T>(data: T): T {
  return JSON.parse(JSON.stringify(data), (_, item) => (typeof item === "string" ? redact(item) : item));
}

/** A URL as it may be shown: no user, password, query or fragment. */
export function displayUrl(url: URL): string {
  return redact(url.origin + url.pathname);
}
