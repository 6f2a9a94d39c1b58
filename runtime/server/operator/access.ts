import { identifyStaff } from "../auth/authenticate.js";
import { tokenOf } from "../auth/bearer.js";
import { forwarded, hostOf, parseAuthority } from "../http/address.js";
import { header, type RoutedExchange } from "../http/exchange.js";
import { HttpRefusal } from "../http/refusal.js";

function isFromElsewhere(exchange: RoutedExchange): boolean {
  const { request, settings } = exchange;
  // A browser sends no Origin with a link, an image or a script, but may send cookies or a password that it has kept.
  if (/^(cross|same)-site$/.test(header(request, "sec-fetch-site") ?? "")) return true;
  // For callers, all names of loopback are one. But another program may have the same port under another of them.
  const origin = header(request, "origin");
  if (origin === undefined || origin === settings.url?.origin) return false;
  return new URL(origin).hostname !== parseAuthority(forwarded(exchange, "host") ?? hostOf(exchange))?.hostname;
}

/** Gives the id of the operator who sent a request, or throws a 401 or a 403. */
export async function identifyOperator(exchange: RoutedExchange): Promise<string> {
  if (isFromElsewhere(exchange)) {
    throw new HttpRefusal("FORBIDDEN", "Pages of another origin may not use the operator's API.");
  }
  const linked = exchange.mount.link?.identify(tokenOf(exchange.request));
  if (linked !== undefined) return linked;
  const auth = exchange.settings.operator?.auth;
  if (!auth) throw new HttpRefusal("UNAUTHENTICATED", "This server needs valid credentials.");
  return identifyStaff(exchange, auth);
}
