import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { ConfigError } from "../core/errors.js";
import { messageOf } from "../core/text.js";
import type { ToolSet } from "../tools/toolkit/tool-set.js";
import { HttpApp } from "./app.js";
import { authNeeded } from "./auth/authenticate.js";
import { isLoopback, parseAddr, urlHost } from "./http/address.js";
import type { Mount } from "./http/exchange.js";
import { isUnder, withoutQuery } from "./http/routes.js";
import type { ServeHandle, ServeOptions, ServerControls } from "./options.js";
import { readSettings, type ServerSettings } from "./settings.js";

const HEADERS_TIMEOUT_MS = 30_000;
// Longer than the 60 s of common load balancers, so that they never reuse a connection as it is being closed.
const KEEP_ALIVE_MS = 75_000;
// Thousands of callers may connect at once after a restart.
const BACKLOG = 4096;
const LISTEN_FAULTS: Record<string, string> = {
  EADDRINUSE: "another program uses that port. Stop it, or pick another port",
  EACCES: "this user may not open that port. Pick one above 1023",
  EADDRNOTAVAIL: "that is not an address of this machine",
  ENOTFOUND: "that name is not known",
};

/** An address to listen on, and what is special about it. */
export interface ListenAddress {
  addr: string | number;
  /** Every response has them. */
  headers?: Record<string, string> | undefined;
  link?: Mount["link"];
  /** The one path that is served there, with all below it. */
  only?: string | undefined;
}

async function listen(addr: string | number, settings: ServerSettings): Promise<Server> {
  const { host, port } = parseAddr(addr);
  if (settings.auth === undefined && !isLoopback(host))
    throw authNeeded(`Other machines can reach a server on ${host}`);
  settings.ownHosts.push(host.toLowerCase());
  const { requestTimeout } = settings;
  const listener = process.getBuiltinModule("node:http").createServer({
    requestTimeout,
    headersTimeout: Math.min(HEADERS_TIMEOUT_MS, requestTimeout),
    connectionsCheckingInterval: Math.ceil(Math.min(HEADERS_TIMEOUT_MS, requestTimeout) / 6),
    keepAliveTimeout: KEEP_ALIVE_MS,
  });
  await once(listener.listen({ host, port, backlog: BACKLOG }), "listening").catch((cause) => {
    const why = LISTEN_FAULTS[cause.code] ?? messageOf(cause);
    throw new ConfigError("config", `Cannot listen on ${addr}: ${why}.`, { cause });
  });
  return listener.on("error", settings.report);
}

async function closeListener(listener: Server): Promise<void> {
  const closed = new Promise((resolve) => listener.close(resolve));
  listener.closeAllConnections();
  await closed;
}

/** Has `app` answer a listener's requests, and gives the listener's URL. */
function attach(app: HttpApp, listener: Server, { addr, headers, link, only }: ListenAddress): string {
  const { host } = parseAddr(addr);
  const bound = listener.address() as AddressInfo;
  listener.on("request", (request, response) => {
    const { url = "/" } = request;
    const localAddress = isLoopback(host) ? bound.address : request.socket.localAddress;
    for (const name in headers) response.setHeader(name, headers[name] as string);
    const outside = only !== undefined && !isUnder(withoutQuery(url), only);
    app.handle(request, response, { prefix: "", url, outside, localAddress, secure: false, link });
  });
  return `http://${urlHost(host)}:${bound.port}`;
}

/** Starts one server on all of `addresses`, and gives their URLs in the same order. */
export async function listenOn(toolkit: ToolSet, settings: ServerSettings, addresses: ListenAddress[]) {
  const listeners: Server[] = [];
  const closeListeners = async () => void (await Promise.all(listeners.map(closeListener)));
  let controls: ServerControls | undefined;
  try {
    // The ports come first: a second copy of a server must fail before it takes up the first one's stored tasks.
    for (const { addr } of addresses) listeners.push(await listen(addr, settings));
    const app = new HttpApp(toolkit, settings);
    controls = app.controls(closeListeners);
    const urls = addresses.map((address, at) => attach(app, listeners[at] as Server, address));
    await app.ready();
    return { urls, app, controls };
  } catch (error) {
    await (controls?.stop({ drainTimeout: 0 }) ?? closeListeners()).catch(() => {});
    throw error;
  }
}

/** Serves a toolkit on `addr`. Every response has the `headers`. */
export async function serve(
  toolkit: ToolSet,
  addr: string | number,
  options: ServeOptions = {},
  headers: Record<string, string> = {},
): Promise<ServeHandle> {
  const { urls, controls } = await listenOn(toolkit, readSettings(toolkit, options, "serve()"), [{ addr, headers }]);
  return { url: urls[0] as string, ...controls };
}
