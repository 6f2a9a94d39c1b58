import { isNode } from "#platform";
import { asObject } from "../core/json.js";
import { Scope } from "../core/scope.js";
import { codeOf } from "../core/text.js";
import { type Fetch, isStream, networkError, type Send } from "./transport.js";

// `fetch` does not say whether a failed request left the machine; these causes show that it did not.
const NOT_SENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH|ENETUNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT/;

/** A transport over the platform's `fetch`, or the user's. */
export function sendWith(fetch: Fetch): Send {
  return async ({ url, method, headers, body, scope: outer }) => {
    const scope = new Scope(outer);
    const failure = (error: unknown, sent: boolean) => scope.reason ?? networkError(url, error, sent);
    let response: Response;
    try {
      scope.check();
      const sent = isStream(body) ? { body, duplex: "half" } : { body: body ?? null };
      const init = { method, headers, ...sent, redirect: "manual", signal: scope.signal } as RequestInit;
      response = await scope.race(fetch(url.href, init));
      // A browser hides where a redirect leads. It may follow one only for a request with nothing to leak.
      if (!isNode && response.type === "opaqueredirect" && method === "GET" && !hasOwnHeaders(headers)) {
        response = await scope.race(fetch(url.href, { ...init, redirect: "follow" }));
      }
    } catch (error) {
      const cause = asObject(error).cause ?? error;
      scope.close();
      throw failure(cause, !NOT_SENT.test(codeOf(cause)));
    }
    const cookies = response.headers.get("set-cookie");
    const reader = response.body?.getReader();
    const discard = () => {
      scope.close();
      reader?.cancel().catch(() => {});
    };
    return {
      url,
      status: response.status,
      // Each cookie is an entry of its own, and only the last would be kept.
      headers: { ...Object.fromEntries(response.headers), ...(cookies && { "set-cookie": cookies }) },
      discard,
      async read(onChunk, ready) {
        try {
          while (reader) {
            const { done, value } = await scope.race(reader.read()).catch((error) => {
              throw failure(error, true);
            });
            if (done) return;
            outer.touch();
            onChunk(value);
            await ready?.();
          }
        } finally {
          discard();
        }
      },
    };
  };
}

function hasOwnHeaders(headers: Record<string, string>): boolean {
  return Object.keys(headers).some((name) => name !== "accept" && name !== "a2a-version");
}
