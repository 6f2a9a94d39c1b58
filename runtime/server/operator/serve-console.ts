import type { ToolSet } from "../../tools/toolkit/tool-set.js";
import { isLoopback, parseAddr } from "../http/address.js";
import type { ServeOptions } from "../options.js";
import { listenOn } from "../serve.js";
import { readSettings } from "../settings.js";
import { ConsoleLink } from "./link.js";

/**
 * Serves a toolkit on `addr`, and its console on loopback behind a one-time link. With no `addr`, only the console.
 * The console shares the server's port only where nothing says that others reach that port.
 */
export async function serveWithConsole(toolkit: ToolSet, addr: string | undefined, options: ServeOptions) {
  const settings = readSettings(toolkit, options, "serve()");
  settings.operator ??= {};
  const link = new ConsoleLink(process.env.USER || process.env.USERNAME || "console");
  const isProxied = Boolean(settings.url ?? settings.trustProxy) || settings.allowedHosts.length > 0;
  const isShared = addr !== undefined && isLoopback(parseAddr(addr).host) && !isProxied;
  const own = { addr: isShared ? addr : "127.0.0.1:0", link, only: isShared ? undefined : "/operator" };
  const { urls, app, controls } = await listenOn(toolkit, settings, isShared || !addr ? [own] : [{ addr }, own]);
  // A browser sends the fragment to no server, so the code reaches no access log.
  return {
    url: urls[0] as string,
    link: `${urls.at(-1)}/operator/#code=${link.code}`,
    waiting: app.waiting,
    ...controls,
  };
}
