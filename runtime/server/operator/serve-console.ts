import type { ToolSet } from "../../tools/toolkit/tool-set.js";
import { isLoopback, parseAddr } from "../http/address.js";
import type { ServeOptions } from "../options.js";
import { listenOn } from "../serve.js";
import { readSettings } from "../settings.js";
import { ConsoleLink } from "./link.js";

// A page that is in view asks for changes once a second.
const UNATTENDED_MS = 5000;

/**
 * Serves a toolkit on `addr`, and its console on loopback behind a one-time link. With no `addr`, only the console.
 * The console shares the server's port only where nothing says that others reach that port.
 */
export async function serveWithConsole(toolkit: ToolSet, addr: string | undefined, options: ServeOptions) {
  const settings = readSettings(toolkit, options, "serve()");
  settings.operator ??= {};
  const link = new ConsoleLink(process.env.USER || process.env.USERNAME || "console");
  const isShared = addr !== undefined && isLoopback(parseAddr(addr).host) && !settings.isProxied;
  const own = { addr: isShared ? addr : "127.0.0.1:0", link, only: isShared ? undefined : "/operator" };
  const { urls, app, controls } = await listenOn(toolkit, settings, isShared || !addr ? [own] : [{ addr }, own]);
  const { waiting } = app;
  const address = () => `${urls.at(-1)}/operator/${link.fragment}`;
  return {
    url: urls[0] as string,
    link: address(),
    waiting,
    /** Gives `open` the console's address when a call starts to wait and no page is in view. */
    whenUnattended(open: (address: string) => void): void {
      if (!waiting) return;
      waiting.onWaiting = () => {
        if (performance.now() - link.seenAt < UNATTENDED_MS) return;
        // Calls that come together get one page.
        link.seenAt = performance.now();
        open(address());
      };
    },
    ...controls,
  };
}
