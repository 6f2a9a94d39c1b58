import type { Dispatcher } from "undici";
import { chosenDispatcher, directDispatcher } from "./dispatcher.js";
import { isNodeHttpMocked, isSimple, sendWithNodeHttp } from "./node-http.js";
import { ResponseHandler } from "./response-handler.js";
import type { Send } from "./transport.js";
import { isUndiciObserved } from "./undici-internals.js";

// undici takes half the CPU of `node:http` for a request. But it compiles its parser from WebAssembly, for which even a
// process that is about to exit waits, and that costs as much as some hundreds of requests save.
const COLD_REQUESTS = 500;

// The `node:http` of Bun and Deno is not Node's, and need not report a connection before the request is written.
let coldLeft = process.versions.bun || process.versions.deno ? 0 : COLD_REQUESTS;

/** Sends one request: through `node:http` while the process has made few and needs nothing of undici, else through undici. */
export const send: Send = async (request) => {
  const { url, method, headers, body = null, scope } = request;
  const chosen = chosenDispatcher();
  if (!chosen && coldLeft > 0 && isSimple(request) && !isUndiciObserved() && !isNodeHttpMocked()) {
    coldLeft--;
    scope.check();
    return new Promise((resolve, reject) => sendWithNodeHttp(request, new ResponseHandler(request, resolve, reject)));
  }
  const found = chosen ?? directDispatcher();
  const dispatcher = found instanceof Promise ? await found : found;
  scope.check();
  return new Promise((resolve, reject) => {
    const path = url.pathname + url.search;
    // The scope keeps the time.
    const options = { origin: url.origin, path, method, headers, body, headersTimeout: 0, bodyTimeout: 0 };
    dispatcher.dispatch(options as Dispatcher.DispatchOptions, new ResponseHandler(request, resolve, reject));
  });
};
