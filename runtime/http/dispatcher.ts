import type { Dispatcher } from "undici";
import { ConfigError } from "../core/errors.js";
import { globalDispatcher, isPlainAgent, loadAgent } from "./undici-internals.js";

let direct: Dispatcher | Promise<Dispatcher> | undefined;
let proxied: { settings: string; dispatcher: Promise<Dispatcher> } | undefined;
let settings = "";
let settingsRead = Number.NEGATIVE_INFINITY;

/** The HTTPS and the HTTP proxy as one string, empty when there is none. Reading them is slow, so it is rationed. */
function proxySettings(): string {
  const now = performance.now();
  if (now - settingsRead < 1) return settings;
  settingsRead = now;
  const { env } = process;
  const [https, http] = [env.https_proxy || env.HTTPS_PROXY, env.http_proxy || env.HTTP_PROXY];
  settings = https || http ? `${https ?? ""}\n${http ?? ""}` : "";
  return settings;
}

async function proxyAgent(settings: string): Promise<Dispatcher> {
  // As for curl and npm, a proxy with no scheme is plain HTTP.
  const [httpsProxy = "", httpProxy = ""] = settings
    .split("\n")
    .map((proxy) => (proxy === "" || proxy.includes("://") ? proxy : `http://${proxy}`));
  const undici = await import("undici");
  try {
    return new undici.EnvHttpProxyAgent({ httpsProxy, httpProxy, proxyTunnel: false });
  } catch {
    // The cause would show the proxy's password.
    throw new ConfigError("config", "HTTPS_PROXY or HTTP_PROXY is not an address such as http://proxy.example:3128.");
  }
}

/** The dispatcher for the next request: the user's own, else the proxy that the environment names, else none. */
export function chosenDispatcher(): Dispatcher | Promise<Dispatcher> | undefined {
  const global = globalDispatcher();
  const settings = proxySettings();
  // A plain agent is installed by default, and so says nothing about what the user wants.
  if (global && (settings === "" || !isPlainAgent(global))) return global;
  if (settings === "") return undefined;
  if (proxied?.settings !== settings) proxied = { settings, dispatcher: proxyAgent(settings) };
  return proxied.dispatcher;
}

/** The dispatcher for direct connections. */
export function directDispatcher(): Dispatcher | Promise<Dispatcher> {
  direct ??= loadAgent().then((Agent) => {
    direct = new Agent();
    return direct;
  });
  return direct;
}
