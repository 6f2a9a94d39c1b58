import type { Dispatcher } from "undici";
// The agent alone loads in a tenth of the time of the whole library.
import Agent from "undici/lib/dispatcher/agent.js";

// Where `setGlobalDispatcher` of every undici version, and Node's own `fetch`, keep theirs.
const GLOBAL = Symbol.for("undici.globalDispatcher.1");

let direct: Dispatcher | undefined;
let proxied: { settings: string; dispatcher: Promise<Dispatcher> } | undefined;
let settings = "";
let settingsRead = Number.NEGATIVE_INFINITY;

/** The proxy variables as one string, empty when there is no proxy. Reading them is slow, so it is rationed. */
function proxySettings(): string {
  const now = performance.now();
  if (now - settingsRead < 1) return settings;
  settingsRead = now;
  const { env } = process;
  const proxies = [env.https_proxy ?? env.HTTPS_PROXY, env.http_proxy ?? env.HTTP_PROXY];
  settings = proxies.some(Boolean) ? proxies.join(" ") : "";
  return settings;
}

/** Loading undici or using `fetch` installs a default agent, which says nothing about what the user wants. */
function isDefault(dispatcher: Dispatcher): boolean {
  if (!/^_?Agent\d*$/.test(dispatcher.constructor.name)) return false;
  const options = Object.getOwnPropertySymbols(dispatcher).find((symbol) => symbol.description === "options");
  return !(options && Reflect.get(dispatcher, options)?.connect);
}

/** The dispatcher for the next request: the user's own, else the proxy that the environment names, else direct. */
export function currentDispatcher(): Dispatcher | Promise<Dispatcher> {
  const global = (globalThis as { [GLOBAL]?: Dispatcher })[GLOBAL];
  const settings = proxySettings();
  if (settings === "" || (global && !isDefault(global))) {
    direct ??= new Agent();
    return global ?? direct;
  }
  if (proxied?.settings !== settings) {
    const dispatcher = import("undici").then((undici) => new undici.EnvHttpProxyAgent({ proxyTunnel: false }));
    proxied = { settings, dispatcher };
  }
  return proxied.dispatcher;
}
