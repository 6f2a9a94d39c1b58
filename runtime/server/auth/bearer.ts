import { ConfigError } from "../../core/errors.js";
import { expand } from "../../core/expand.js";
import { isObject } from "../../core/json.js";
import { oneLine } from "../../core/text.js";
import type { Authenticate, IncomingRequest } from "../options.js";

/** The bearer token of a request. */
export function tokenOf({ headers }: Pick<IncomingRequest, "headers">): string | undefined {
  return /^bearer +(\S+)$/i.exec(headers.authorization ?? "")?.[1];
}

/**
 * An `auth` that accepts fixed bearer tokens, given by caller id. `${VAR}` expands, once.
 *
 * @example
 * auth: bearerAuth({ billing: "${BILLING_TOKEN}", support: "${SUPPORT_TOKEN}" })
 */
export function bearerAuth(tokens: Record<string, string | undefined>): Authenticate {
  if (!isObject(tokens) || Object.keys(tokens).length === 0) {
    throw new ConfigError("usage", 'bearerAuth takes tokens by caller id, such as { ci: "${CI_TOKEN}" }.');
  }
  const { hash } = process.getBuiltinModule("node:crypto");
  // The time that it takes to look up a digest says nothing about the token.
  const callers = new Map<string, string>();
  for (const [id, written] of Object.entries(tokens)) {
    const name = `the token of "${oneLine(id, 80)}"`;
    const token = typeof written === "string" ? expand(written, name).trim() : "";
    if (!/^[!-~]+$/.test(token)) {
      throw new ConfigError("config", `Cannot use ${name}: it must be one word of ASCII, without "Bearer".`);
    }
    const digest = hash("sha256", token);
    if (callers.has(digest)) throw new ConfigError("config", `Cannot use ${name}: another caller has the same.`);
    callers.set(digest, id);
  }
  const check: Authenticate = (request) => {
    const token = tokenOf(request);
    return token && callers.get(hash("sha256", token));
  };
  check.security = { type: "bearer" };
  check.digests = [...callers.keys()];
  return check;
}
