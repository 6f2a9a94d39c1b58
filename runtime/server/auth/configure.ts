// Who may call, operate and scrape a server, from its options and its config.

import type { ServeConfig } from "../../config/serving.js";
import { ConfigError } from "../../core/errors.js";
import { checkOptions } from "../../core/options.js";
import type { Authenticate, MetricsOptions, OperatorOptions, ServeOptions } from "../options.js";
import { bearerAuth } from "./bearer.js";
import { jwtAuth } from "./jwt.js";

/** What a block of the config stands for. */
export function configuredAuth(block: ServeConfig["auth"], what: string): Authenticate | false | undefined {
  if (!block) return block;
  const bearer = block.bearer && bearerAuth(block.bearer);
  const jwt = block.jwt && jwtAuth(block.jwt);
  if (!bearer && !jwt) throw new ConfigError("config", `"${what}" needs "bearer" or "jwt".`);
  if (!bearer || !jwt) return bearer ?? jwt;
  const either: Authenticate = (request) => bearer(request) ?? jwt(request);
  return Object.assign(either, { security: jwt.security, digests: bearer.digests, jwts: jwt.jwts });
}

/** Whether callers could sign in as operators, as far as can be told without a request. */
function admitsCallers(operators: Authenticate, callers: Authenticate): boolean {
  if (operators === callers || operators.digests?.some((digest) => callers.digests?.includes(digest))) return true;
  const [ours, theirs] = [operators.jwts, callers.jwts];
  if (!ours || !theirs) return false;
  const isSameKind = ours.kinds.some((kind) => theirs.kinds.includes(kind));
  return isSameKind && ours.scopes.every((scope) => theirs.scopes.includes(scope));
}

/** The `operator` option, from the one in code or else the config's. `callers` is the server's own `auth`. */
export function operatorOptions(
  given: ServeOptions["operator"],
  block: ServeConfig["operator"],
  callers: ServeOptions["auth"],
): OperatorOptions | undefined {
  if (given === false || (given ?? block) === undefined) return undefined;
  checkOptions(given ?? {}, { auth: "any" }, '"operator"');
  const auth = given?.auth ?? configuredAuth(block?.auth, "serve.operator.auth");
  if (typeof auth !== "function") {
    throw new ConfigError("usage", '"operator" needs an "auth" of its own: bearerAuth(), jwtAuth() or a function.');
  }
  if (callers && admitsCallers(auth, callers)) {
    const advice = "Give operators their own: other tokens, or with jwtAuth another audience or a further scope.";
    throw new ConfigError("usage", `"operator.auth" accepts a caller's credentials. ${advice}`);
  }
  return { auth };
}

/** The `metrics` option, from the one in code or else the config's. With no `auth`, they are for this machine alone. */
export function metricsOptions(
  given: ServeOptions["metrics"],
  block: ServeConfig["metrics"],
  operator: OperatorOptions | undefined,
  isPublic: boolean,
): MetricsOptions | undefined {
  if (!(given ?? block)) return undefined;
  const own = typeof given === "boolean" ? {} : (given ?? {});
  checkOptions(own, { auth: "any" }, '"metrics"');
  const configured = typeof block === "object" ? block.auth : undefined;
  const auth = own.auth ?? configuredAuth(configured, "serve.metrics.auth") ?? operator?.auth;
  const isSettled = auth === false || typeof auth === "function" || (auth === undefined && !isPublic);
  if (!isSettled) {
    throw new ConfigError(
      "usage",
      '"metrics" needs to know who may scrape: give it an "auth" such as bearerAuth(), or false for anyone.',
    );
  }
  return { auth };
}
