import { isNode } from "#platform";
import type { Call, Connection, ConnectionOptions } from "../../client/connection.js";
import type { Contract } from "../../client/contract.js";
import type { HttpApi, HttpBinding } from "../../client/http-binding.js";
import { ConfigError } from "../../core/errors.js";
import { DEFAULT_TIMEOUT } from "../../core/limits.js";
import { isSecretName } from "../../core/secrets.js";
import { USER_AGENT } from "../../core/version.js";
import { isOk } from "../../http/body.js";
import { userUrl } from "../../http/client.js";
import { isStream } from "../../http/transport.js";
import { operationAccess } from "./access.js";
import { ReplyChecks } from "./checks.js";
import { OPENAPI } from "./descriptor.js";
import { asksForStream } from "./items.js";
import { httpMembers } from "./members.js";
import type { PageCall } from "./pages.js";
import { readReply } from "./reply.js";
import { encodeInput } from "./request.js";
import { isIdempotent, RETRIES, withRetries } from "./retry.js";

const DOCUMENT_PATH = /(\.(json|ya?ml)|\/(openapi|api-docs))$/i;

/** The base URL of a call. `home` is the address that the user named, and `own` the operation's own server. */
function baseUrl(contract: Contract, home: URL, moved: boolean, own: HttpApi | undefined): URL {
  const { http: api = {}, source } = contract;
  const server = own ?? api;
  const onHome = (path = "") => new URL(`${home.origin}${path}`);
  if (!moved) {
    if (server.basePath !== undefined && (source?.url?.includes("${") || !server.baseUrl))
      return onHome(server.basePath);
    if (server.baseUrl) return new URL(server.baseUrl);
    throw new ConfigError("config", `${contract.name} has no address. Pass "url" when you create its client.`);
  }
  // No call goes to the document's servers once another deployment is named: they may be production.
  const written = URL.canParse(source?.url ?? "") ? new URL(source?.url ?? "").pathname : "/";
  const isDocument = DOCUMENT_PATH.test(home.pathname) || (written !== "/" && home.pathname === written);
  if (!isDocument && own?.basePath === undefined) return new URL(home);
  return onHome(server.basePath ?? (server.baseUrl && new URL(server.baseUrl).pathname));
}

/** The headers that say who calls, and what it wants back. */
function ownHeaders(binding: HttpBinding, call: Call): Record<string, string> {
  const headers: Record<string, string> = {};
  // Some APIs refuse a caller with no name. A browser has its own. The comment tells a mock which operation is meant.
  const fragment = /#([\w.-]+)$/.exec(binding.path)?.[0];
  if (isNode) headers["user-agent"] = fragment ? `${USER_AGENT} (${fragment})` : USER_AGENT;
  const { accept, stream } = binding;
  if (stream && !stream.only && asksForStream(binding, call.input, call.ready !== undefined)) {
    headers.accept = [...stream.types, accept].join(", ");
  } else if (accept) headers.accept = accept;
  return headers;
}

/** A page's address, which the peer wrote, if it is on the origin of the first page or on one that the user allows. */
function checkedPage(page: URL, first: URL, allowed: string[]): URL {
  // A server behind a proxy that ends TLS often names itself with http.
  if (page.host === first.host && /^https?:$/.test(page.protocol))
    return new URL(first.origin + page.pathname + page.search);
  if (allowed.some((origin) => userUrl(origin, "allowOrigins").origin === page.origin)) return page;
  const message = `The next page is on another origin, ${page.origin}. To follow it, list that in allowOrigins.`;
  throw new ConfigError("origin", message);
}

/** The connection to an HTTP API. */
export function httpConnection(contract: Contract, options: ConnectionOptions): Connection {
  if (options.command) throw new ConfigError("usage", `${contract.name} is an HTTP API, and takes no "command".`);
  const access = operationAccess(contract, options);
  const checks = new ReplyChecks(contract, options);
  return {
    descriptor: OPENAPI,
    members: httpMembers(checks),
    async call(call: PageCall) {
      const { operation, scope } = call;
      const binding = operation?.http;
      if (!binding)
        throw new ConfigError("usage", `The contract of ${contract.name} does not say how to make this call.`);
      const started = performance.now();
      const { caller, contentType, timeout = options.timeout ?? DEFAULT_TIMEOUT } = call.options;
      const { path, query, headers: parameters, body } = encodeInput(contract, operation, call.input, contentType);
      const http = access(operation);
      let url = baseUrl(contract, http.home, options.url !== undefined, binding.server);
      url.pathname = url.pathname.replace(/\/$/, "") + path;
      url.search = (url.search ? [url.search, ...query] : query).join("&");
      if (call.pageUrl)
        url = checkedPage(call.pageUrl, url, [
          ...(contract.source?.allowOrigins ?? []),
          ...(options.allowOrigins ?? []),
        ]);

      const headers = ownHeaders(binding, call);
      if (body) headers["content-type"] = body.type;
      // A parameter outranks the client's header of that name, and one that may be a credential is guarded like one.
      const callHeaders: Record<string, string> = {};
      for (const [name, value] of Object.entries(parameters)) {
        (url.origin === http.home.origin || isSecretName(name) ? callHeaders : headers)[name] = value;
      }
      Object.assign(callHeaders, call.options.headers);

      call.sent = true;
      const { method } = binding;
      const { requirements } = operation;
      const request = { url, method, headers, callHeaders, caller, requirements, body: body?.content, scope };
      let hasBegun = false;
      const attempt = async () => {
        const response = await http.request(request);
        hasBegun = call.emit !== undefined && isOk(response);
        return readReply(response, call, checks, http.signInHint);
      };
      const rule = {
        retries: call.options.retries ?? options.retries ?? RETRIES,
        isIdempotent: isIdempotent(method, { ...headers, ...callHeaders }),
        canRepeat: () => !hasBegun && !isStream(request.body),
        timeLeft: () => Math.min(timeout - (performance.now() - started), options.idleTimeout ?? timeout),
      };
      const result = await withRetries(attempt, rule, scope);
      result.reply.metadata.ms = Math.round(performance.now() - started);
      return result;
    },
    // Idle sockets belong to the shared dispatcher, which lets them go by itself.
    async close() {},
  };
}
