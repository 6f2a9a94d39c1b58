import type { IncomingMessage, ServerResponse } from "node:http";
import { ConfigError } from "../core/errors.js";
import { asObject } from "../core/json.js";
import type { ToolSet } from "../tools/toolkit/tool-set.js";
import { HttpApp } from "./app.js";
import type { Mount } from "./http/exchange.js";
import { fetchThrough } from "./http/fetch-adapter.js";
import { cleanPath, isUnder, withoutQuery } from "./http/routes.js";
import type { FastifyLike, HandlerOptions, ServeHandler } from "./options.js";
import { readSettings } from "./settings.js";

const pathOf = (url: string) => cleanPath(withoutQuery(url));

/** The start of the path that a framework has taken off a URL. */
function strippedPrefix(whole: string, rest: string): string {
  if (whole === rest) return "";
  const [before, after] = [pathOf(whole), pathOf(rest)];
  if (after === "/") return before;
  return before.endsWith(after) ? before.slice(0, -after.length) : "";
}

/** Where a request is mounted. `arrived` is the request as it came off the network, where that is known. */
function mountOf(url: string, base: string, arrived: (IncomingMessage & { originalUrl?: string }) | undefined): Mount {
  const stripped = strippedPrefix(arrived?.originalUrl ?? arrived?.url ?? url, url).replace(/\/$/, "");
  // The framework may have taken `base` off already.
  const left = stripped.endsWith(base) ? "" : base;
  return {
    prefix: stripped + left,
    url: url.slice(left.length),
    outside: left !== "" && !isUnder(withoutQuery(url), left),
    localAddress: arrived?.socket?.localAddress,
    secure: asObject(arrived?.socket).encrypted === true,
  };
}

function readBasePath(path: unknown = "/"): string {
  if (typeof path === "string" && /^\/[^\s?#*]*$/.test(path)) return cleanPath(path).replace(/\/$/, "");
  throw new ConfigError("usage", '"basePath" must be a path, such as "/agent".');
}

/** A toolkit's server, to mount in another. */
export function createHandler(toolkit: ToolSet, options: HandlerOptions = {}): ServeHandler {
  const settings = readSettings(toolkit, options, "handler()", { basePath: "any" });
  const basePath = readBasePath(options.basePath);
  const app = new HttpApp(toolkit, settings);
  app.ready().catch(settings.report);

  const handler = (request: IncomingMessage, response: ServerResponse, next?: unknown) => {
    const mount = mountOf(request.url ?? "/", basePath, request);
    app.handle(request, response, mount, typeof next === "function" ? () => next() : undefined);
  };
  return Object.assign(handler, app.controls(), {
    ready: () => app.ready(),
    async fetch(request: Request, env?: unknown) {
      const { pathname, search, protocol } = new URL(request.url);
      // Hono's Node server hands over the request that it wraps as `env.incoming`.
      const arrived = asObject(env).incoming as IncomingMessage | undefined;
      const mount = { ...mountOf(pathname + search, basePath, arrived), secure: protocol === "https:" };
      return fetchThrough(request, (incoming, response) => app.handle(incoming, response, mount));
    },
    async fastify(instance: FastifyLike) {
      // Within this plugin only, bodies are left unread, so that the server's own limits and errors apply.
      instance.removeAllContentTypeParsers();
      instance.addContentTypeParser("*", (_request, _body, done) => done(null));
      const base = readBasePath(instance.prefix || "/") + basePath;
      for (const path of instance.prefix ? ["/", "/*"] : ["/*"]) {
        instance.all(path, ({ raw }, reply) => {
          reply.hijack();
          app.handle(raw, reply.raw, mountOf(raw.url ?? "/", base, raw));
        });
      }
    },
  });
}
