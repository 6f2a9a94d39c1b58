// Serves the console's files. They hold no data, so they need no credentials: the page asks for those.

import { readdirSync, readFileSync } from "node:fs";
import { extname, sep } from "node:path";
import { distPath } from "../../core/dist.js";
import type { ServerEndpoint } from "../http/exchange.js";
import { getRoute, type RouteMatcher } from "../http/routes.js";

const MEDIA_TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
};

// Were a peer's text ever taken for markup, it could neither run nor load nor send anything.
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' blob:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
];

const HEADERS = {
  "content-security-policy": POLICY.join("; "),
  "x-frame-options": "DENY",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
};

function fileEndpoint(name: string): ServerEndpoint {
  const bytes = readFileSync(distPath("console", name));
  const isPage = name === "index.html";
  const headers = {
    ...HEADERS,
    "content-type": MEDIA_TYPES[extname(name)],
    "content-length": bytes.length,
    // The other files have a hash in their names.
    "cache-control": isPage ? "no-cache" : "max-age=31536000, immutable",
  };
  return {
    answer({ response, mount }) {
      // The page's links are relative, as is this one, so that they hold under any prefix and behind any proxy.
      // It names the file because Next.js redirects a path that ends in a slash to the one without.
      if (isPage && /^[^?]*\/operator(\?|$)/.test(mount.url))
        response.writeHead(302, { location: "operator/index.html" }).end();
      else response.writeHead(200, headers).end(bytes);
    },
  };
}

/** The routes of the console's files. A request's path is only ever compared with their names. */
export function pageRoutes(): RouteMatcher[] {
  const names = readdirSync(distPath("console"), { recursive: true, encoding: "utf8" });
  return names
    .filter((name) => extname(name) in MEDIA_TYPES)
    .map((name) => {
      const path = `/operator/${name.replaceAll(sep, "/")}`;
      return getRoute(name === "index.html" ? ["/operator", path] : [path], fileEndpoint(name));
    });
}
