const REMEMBERED = 1024;
const SHORTEST = 6;
const known = new Map<string, string>();

/** Whether a header, variable, flag or query key with this name is likely to hold a credential. */
export function isSecretName(name: string): boolean {
  return /auth|key|token|secret|passw|pwd|cookie|credential|session|signature|bearer|^sig$|(^|[-_])pat$/i.test(name);
}

/** Notes a value that must not appear in an error or a log. `label` stands in its place. */
export function rememberSecret(value: string, label = "[redacted]"): void {
  if (value.length < SHORTEST || known.has(value)) return;
  if (known.size >= REMEMBERED) known.delete(known.keys().next().value as string);
  known.set(value, label);
}

/** Notes the credential in a header value, without a scheme such as `Bearer`, since a peer may echo it alone. */
export function rememberCredential(value: string): void {
  rememberSecret(value.slice(value.lastIndexOf(" ") + 1));
}

/** `text` with every remembered secret replaced by its label. */
export function redact(text: string): string {
  const found = [...known].filter(([value]) => text.includes(value)).sort(([a], [b]) => b.length - a.length);
  return found.reduce((result, [value, label]) => result.split(value).join(label), text);
}

/** A URL as it may be shown: no user, password, query or fragment. */
export function displayUrl(url: URL): string {
  return redact(url.origin + url.pathname);
}
