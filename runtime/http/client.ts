import { toBase64 } from "#platform";
import { send, storedAuth } from "#platform/http";
import { ConfigError, ProtocolError, ToolnexusError } from "../core/errors.js";
import { expand } from "../core/expand.js";
import { isPlainHeaders } from "../core/options.js";
import type { Scope } from "../core/scope.js";
import { isSecretName, Secrets } from "../core/secrets.js";
import { displayUrl, HTTP_TOKEN, httpUrl, messageOf, oneLine, percentDecode, withScheme } from "../core/text.js";
import type { Caller } from "../core/tool.js";
import { traceContext } from "../core/trace.js";
import { type OnWire, wireListener } from "../core/wire.js";
import { missingScopes, readText, statusError } from "./body.js";
import type { CookieJar } from "./cookies.js";
import { sendWith } from "./fetch.js";
import type { SecurityRequirement } from "./security.js";
import {
  type Auth,
  type Fetch,
  type HeadersFunction,
  type HttpResponse,
  isStream,
  type RequestBody,
  type Send,
} from "./transport.js";

/** Who the user is to one peer, and how requests reach it. */
export interface HttpOptions {
  /** Sent with every request. `${VAR}` expands each time. A function is asked for each request. */
  headers?: Record<string, string> | HeadersFunction | undefined;
  /** Gives the credentials for each request, and is asked once more after a 401, or a 403 that names a scope. */
  auth?: Auth | undefined;
  /** Origins besides the one that you named which may be sent your headers and credentials. */
  allowOrigins?: string[] | undefined;
  /** Used in place of the built-in HTTP client. */
  fetch?: Fetch | undefined;
}

/** `HttpOptions`, and what only this package sets. */
export interface HttpSetup extends HttpOptions {
  /** Is shown each request and response, and each line to and from a stdio server, without secrets. */
  onWire?: OnWire | undefined;
  /** Where `headers` is a function, those that are sent unless it gives others. */
  baseHeaders?: Record<string, string> | undefined;
  /** The caller for requests that name none, where the connection is one caller's. */
  owner?: (() => Caller | undefined) | undefined;
  /** Credentials that go in the query. `${VAR}` expands each time. */
  query?: Record<string, string> | undefined;
  /** Whether a sign-in stored by `toolnexus-gen login` is used where there are no other credentials. */
  signIn?: boolean | undefined;
  /** @internal Is told of each credential that is sent. */
  secrets?: Secrets | undefined;
}

/** One request to a peer. */
export interface HttpRequest {
  url: URL;
  /** Default: `GET`. */
  method?: string | undefined;
  /** The protocol's own headers, with lower-case names. They go to any origin. */
  headers?: Record<string, string> | undefined;
  /** The user's headers for this call. They never expand, and go only where credentials may. */
  callHeaders?: Record<string, string> | undefined;
  caller?: Caller | undefined;
  /** Those of the operation that is called, where it has its own. */
  requirements?: SecurityRequirement[] | undefined;
  /** Keeps the cookies that the response sets, and sends those that are due. */
  cookies?: CookieJar | undefined;
  body?: RequestBody | undefined;
  scope: Scope;
  /** Called each time just before the request leaves, which it stops by throwing. */
  onSend?: ((url: URL) => void) | undefined;
}

const MAX_REDIRECTS = 5;
const HEADER_VALUE = /^[\t\x20-\x7e\x80-\xff]*$/;

/** Parses an address that the user wrote, after expanding its variables. `where` names the place in errors. */
export function userUrl(text: string, where = "the URL", secrets?: Secrets): URL {
  const url = httpUrl(withScheme(expand(text, where, secrets)));
  if (!url) {
    const shown = oneLine(text.replace(/(?<=\/\/).*@|^[^/]*@|\?.*/gs, "…"), 100);
    throw new ConfigError("config", `"${shown}" is not an http or https address; check ${where}.`);
  }
  secrets?.addUrl(url);
  return url;
}

/** The `Authorization` header for a user name and password. */
export function basic(username: string, password: string): string {
  return `Basic ${toBase64(new TextEncoder().encode(`${username}:${password}`))}`;
}

/** The `Authorization` header for a URL's user and password, where it has any. */
export function basicFromUrl({ username, password }: URL): string | undefined {
  return username || password ? basic(percentDecode(username), percentDecode(password)) : undefined;
}

/** Sets a header that the user gave, and gives its value as it is sent. */
function setHeader(headers: Record<string, string>, name: string, value: string): string {
  if (!HTTP_TOKEN.test(name) || typeof value !== "string" || !HEADER_VALUE.test(value.trim())) {
    const message = `The header "${oneLine(name, 40)}" needs a plain name and a value of one line in Latin-1.`;
    throw new ConfigError("config", message);
  }
  headers[name.toLowerCase()] = value.trim();
  return value.trim();
}

/** Notes the credentials among one call's own headers. */
export function noteCallHeaders(headers: Record<string, string> | undefined, secrets: Secrets): void {
  for (const name in headers) if (isSecretName(name)) secrets.addTransient(String(headers[name]).trim());
}

/** HTTP to one peer: the user's headers and credentials, kept to the origin that the user named, and redirects. */
export class HttpClient {
  /** The address that the user named. */
  readonly home: URL;
  readonly secrets: Secrets;
  readonly #setup: HttpSetup;
  readonly #send: Send;
  readonly #trusted: Set<string>;
  #stored: Promise<Auth | undefined> | undefined;

  constructor(home: URL, setup: HttpSetup = {}) {
    this.home = home;
    this.secrets = setup.secrets ?? new Secrets();
    this.#setup = setup;
    const plain = setup.fetch ? sendWith(setup.fetch) : send;
    const listener = wireListener(setup.onWire);
    this.#send = listener
      ? async (request) => (await import("./tap.js")).tapped(plain, listener, this.secrets)(request)
      : plain;
    const allowed = (setup.allowOrigins ?? []).map((origin) => userUrl(origin, "allowOrigins", this.secrets).origin);
    // The same host over TLS is no other party.
    const secure = home.port === "" ? [`https://${home.host}`] : [];
    this.#trusted = new Set([home.origin, ...secure, ...allowed]);
  }

  /** The next step after a refusal of the credentials. */
  get signInHint(): string {
    if (!this.#setup.signIn) return "Check the credentials.";
    return `Sign in with \`npx toolnexus-gen login ${displayUrl(this.home)}\`, or pass credentials in a header.`;
  }

  /** Whether requests carry anything of the user's. */
  async hasCredentials(): Promise<boolean> {
    const { auth, headers, query, signIn } = this.#setup;
    if (typeof headers === "function") return true;
    return Boolean(
      auth || query || Object.keys(this.#ownHeaders()).length > 0 || (signIn && (await this.#storedAuth())),
    );
  }

  /** Sends a request, and resolves to the response whatever its status. */
  async request(request: HttpRequest, redirects = 0): Promise<HttpResponse> {
    const { method = "GET", body, requirements } = request;
    let { url } = request;
    let retry = false;
    let scopes: string[] | undefined;
    let refused: string | undefined;
    for (;;) {
      const headers: Record<string, string> = Object.assign(traceContext() ?? {}, request.headers);
      const own = this.#ownHeaders();
      let auth = this.#setup.auth;
      let target = url;
      if (this.#trusted.has(url.origin)) {
        const caller = request.caller ?? this.#setup.owner?.();
        const { headers: headersFor } = this.#setup;
        if (typeof headersFor === "function") {
          const given = await request.scope.race(ask("headers", headersFor, { url: url.href, caller }));
          this.#addHeaders(own, given);
        }
        if (!auth && this.#setup.signIn && !own.authorization) auth = await this.#storedAuth();
        if (auth) {
          const asked = {
            url: url.href,
            caller,
            retry: retry || !!scopes,
            refused,
            scopes,
            requirements,
            secrets: this.secrets,
          };
          const given = await request.scope.race(ask("auth", auth, asked));
          const more = typeof given === "string" ? { authorization: `Bearer ${given}` } : given;
          for (const name in more) this.secrets.addTransient(setHeader(own, name, more[name] as string));
        }
        const { cookie } = own;
        for (const name in request.callHeaders) setHeader(own, name, request.callHeaders[name] as string);
        noteCallHeaders(request.callHeaders, this.secrets);
        if (cookie && own.cookie !== cookie) own.cookie += `; ${cookie}`;
        Object.assign(headers, own);
        target = this.#withQuery(url);
      } else {
        const secret = Object.keys(request.callHeaders ?? {}).length > 0 || (await this.hasCredentials());
        // A public document may be fetched from where it has moved to, without the credentials.
        if (secret && (redirects === 0 || method !== "GET")) throw this.#otherOrigin(url);
        auth = undefined;
      }
      const cookie = request.cookies?.header(url, headers.cookie);
      if (cookie) headers.cookie = cookie;
      request.onSend?.(url);
      const response = await this.#send({ url: target, method, headers, body, scope: request.scope });
      request.cookies?.take(url, response.headers["set-cookie"]);
      const { status } = response;
      if (status === 401 || status === 403) this.#stored = undefined;
      // A stream has been used up, so nothing that would send it again is followed.
      if (isStream(body) && status !== 303) return response;
      if (status === 403 && auth && !scopes) {
        scopes = missingScopes(response);
        if (scopes) {
          response.discard();
          continue;
        }
      }
      if (status === 401 && auth && !retry) {
        response.discard();
        retry = true;
        refused = headers.authorization;
        continue;
      }
      const { location } = response.headers;
      // After a 301 or 302, a write may or may not have happened, and a GET in its place would hide that.
      const follows =
        status === 303 || status === 307 || status === 308 || (method === "GET" && status > 300 && status < 303);
      if (!follows || location === undefined) return response;
      response.discard();
      url = redirectTarget(url, location, ++redirects);
      if (status === 303 && method !== "GET") return this.#seeOther(request, url);
    }
  }

  /** Fetches the result of a write that has happened, so a failure here must not read as a refusal. */
  async #seeOther(request: HttpRequest, url: URL): Promise<HttpResponse> {
    const { "content-type": _, ...headers } = request.headers ?? {};
    try {
      const response = await this.request(
        { ...request, url, headers, method: "GET", body: undefined, onSend: undefined },
        1,
      );
      if (response.status < 400) return response;
      throw statusError(response, await readText(response));
    } catch (error) {
      throw Object.assign(error as Error, { outcome: "unknown" });
    }
  }

  #ownHeaders(): Record<string, string> {
    const own: Record<string, string> = {};
    const userInfo = basicFromUrl(this.home);
    if (userInfo) this.secrets.addCredential(setHeader(own, "authorization", userInfo));
    const { headers: given, baseHeaders } = this.#setup;
    const headers = typeof given === "function" ? baseHeaders : given;
    for (const name in headers) {
      const value = headers[name] as string;
      const expanded = typeof value === "string" ? expand(value, `the header ${name}`, this.secrets) : value;
      const sent = setHeader(own, name, expanded);
      if (isSecretName(name)) this.secrets.addCredential(sent);
    }
    return own;
  }

  /** Adds what a `headers` function gave. It may quote a caller, so no variable expands in it. */
  #addHeaders(own: Record<string, string>, given: Awaited<ReturnType<HeadersFunction>> = {}): void {
    if (!isPlainHeaders(given)) throw new ConfigError("config", 'The "headers" function must give a plain object.');
    for (const [name, value] of Object.entries(given)) {
      const sent = value === undefined ? "" : setHeader(own, name, value);
      if (isSecretName(name)) this.secrets.addTransient(sent);
    }
  }

  #withQuery(url: URL): URL {
    const { query } = this.#setup;
    if (!query && !url.username && !url.password) return url;
    const target = new URL(url);
    target.username = target.password = "";
    for (const name in query) {
      const value = expand(query[name] as string, `the credential ${name}`, this.secrets);
      this.secrets.add(value);
      // Appended as text, since `searchParams` would write the rest of the query anew.
      const pair = `${encodeURIComponent(name)}=${encodeURIComponent(value)}`;
      if (!target.searchParams.has(name, value)) target.search += target.search ? `&${pair}` : pair;
    }
    return target;
  }

  #storedAuth(): Promise<Auth | undefined> {
    this.#stored ??= storedAuth(this.home);
    return this.#stored;
  }

  #otherOrigin({ origin }: URL): ConfigError {
    return new ConfigError(
      "origin",
      `${this.home.origin} sends its callers to another origin, ${origin}, which gets no credentials unless you ` +
        `allow it: pass allowOrigins: ["${origin}"], or --allow-origin ${origin} to the command.`,
    );
  }
}

/** Asks the function in `option`. Calls that wait for one token share its failure, so each gets an error of its own to add to. */
async function ask<Asked, Given>(
  option: string,
  give: (request: Asked) => Given,
  request: Asked,
): Promise<Awaited<Given>> {
  try {
    return await give(request);
  } catch (cause) {
    if (!(cause instanceof ToolnexusError)) {
      throw new ConfigError("config", `The "${option}" function failed: ${oneLine(messageOf(cause))}`, { cause });
    }
    const copy = new ToolnexusError(cause.code, cause.message, { cause: cause.cause });
    throw Object.assign(Object.setPrototypeOf(copy, Object.getPrototypeOf(cause)), cause, { outcome: "not-sent" });
  }
}

function redirectTarget(from: URL, location: string, count: number): URL {
  const url = httpUrl(location, from);
  const usable = url && (url.protocol === "https:" || from.protocol === "http:");
  if (usable && count <= MAX_REDIRECTS) return url;
  const why = usable ? `more than ${MAX_REDIRECTS} times` : "to an address that is not safe to follow";
  throw new ProtocolError("invalid-reply", `${displayUrl(from)} redirects ${why}.`, { outcome: "answered" });
}
