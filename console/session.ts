// The operator's credentials in the browser. They are a bearer token and never a cookie, which a browser would also
// send to every other port of the host. Where `operator.auth` reads a cookie or a proxy's header, there is no token.

// By the folder, since the page is both `/operator/` and `/operator/index.html`.
const KEY = `toolnexus-token:${new URL(".", location.href).pathname}`;

const token = () => sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

/** Whether the page has a token, and so can sign out. */
export const hasToken = (): boolean => token() !== null;

/** The headers that name the operator. */
export function authHeaders(): Record<string, string> {
  return hasToken() ? { authorization: `Bearer ${token()}` } : {};
}

/** Keeps a token that the operator gave, until this tab is closed. */
export function signIn(given: string): void {
  sessionStorage.setItem(KEY, given.trim().replace(/^bearer\s+/i, ""));
}

/** Forgets the token. */
export function signOut(): void {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

/** Spends the link of `serve --console`, if the page was opened by one. Resolves to why that failed, if it did. */
export async function redeemLink(): Promise<string | undefined> {
  const code = /^#code=([\w-]+)$/.exec(location.hash)?.[1];
  if (code === undefined) return undefined;
  history.replaceState(null, "", location.pathname);
  try {
    const response = await fetch("session", { method: "POST", headers: { authorization: `Bearer ${code}` } });
    const answer = await response.json();
    // This browser may be the one that spent it.
    if (!response.ok) return hasToken() ? undefined : answer.error.message;
    signOut();
    // The link works once, so other tabs need the token too. It is worth nothing once the command has ended.
    localStorage.setItem(KEY, answer.token);
    return undefined;
  } catch {
    return "The server did not answer. Check that it is running, and open the link again.";
  }
}
