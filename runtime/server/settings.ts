// Joins a server's options with its toolkit's config, and checks them.

import * as z from "zod/mini";
import { checkShape } from "../config/check.js";
import type { Config } from "../config/config.js";
import { agentCodeShape, agentShape, serverShape } from "../config/serving.js";
import { ConfigError } from "../core/errors.js";
import { expand } from "../core/expand.js";
import { defined, isObject } from "../core/json.js";
import { MiB } from "../core/limits.js";
import { LruMap } from "../core/lru-map.js";
import { Meter } from "../core/meter.js";
import { checkOptions, type OptionKind, type OptionTable } from "../core/options.js";
import { parseStoreUrl } from "../core/store-url.js";
import { messageOf, oneLine } from "../core/text.js";
import { userUrl } from "../http/client.js";
import { type ChatProfile, TASK_OPTIONS } from "../tasks/options.js";
import type { ToolSet } from "../tools/toolkit/tool-set.js";
import { configuredAuth, metricsOptions, operatorOptions } from "./auth/configure.js";
import { isWildcard, parseAuthority } from "./http/address.js";
import { REQUEST_TIMEOUT_MS } from "./http/exchange.js";
import type { McpProfile } from "./mcp/types.js";
import type { A2AProfile, MetricsOptions, OperatorOptions, ServedSecurity, ServeOptions } from "./options.js";

/** A server's options, checked, with their defaults. */
export interface ServerSettings
  extends Pick<ServeOptions, "client" | "onTask" | "onCall" | "auth" | "routes" | "health" | "trustProxy"> {
  a2a: A2AProfile | undefined;
  chat: ChatProfile | undefined;
  /** The `a2a` profile is there only to run the chat's tasks, and A2A itself is not served. */
  onlyChat: boolean;
  mcp: McpProfile | undefined;
  operator: Partial<OperatorOptions> | undefined;
  metrics: MetricsOptions | undefined;
  /** Set exactly where `auth` is a function. */
  security: ServedSecurity | undefined;
  url: URL | undefined;
  /** An option says that others reach the server by another address, so even a request on loopback may be theirs. */
  isProxied: boolean;
  /** The host names that the other options imply. */
  ownHosts: string[];
  allowedHosts: string[];
  cors: Set<string>;
  maxBodyBytes: number;
  requestTimeout: number;
  drainTimeout: number;
  /** Hears of the server's tasks and refusals. */
  meter: Meter;
  /** Tells the operator of a failure. It never throws. */
  report(error: unknown): void;
}

/** The options that a config file cannot hold. `serverShape` has the rest. */
const CODE_OPTIONS: OptionTable<Omit<ServeOptions, keyof ReturnType<typeof serverShape>>> = {
  client: "any",
  a2a: "any",
  mcp: "any",
  auth: "any",
  operator: "any",
  metrics: "any",
  routes: "any",
  onTask: "function",
  onCall: "function",
  onError: "function",
};
const LOG_PERIOD_MS = 60_000;
const LINES_PER_PERIOD = 20;

/** The table for options that are checked elsewhere. */
const anyOf = (names: readonly string[]) => Object.fromEntries(names.map((name) => [name, "any" as const]));

/** Checks the options that are plain data against `shape`, and the others against `table`. */
function checkAll(options: unknown, shape: z.core.$ZodLooseShape, table: Record<string, OptionKind>, what: string) {
  checkOptions(options, { ...anyOf(Object.keys(shape)), ...table }, what);
  checkShape(z.object(shape), options, what);
}

function publicUrl(text: string, what: string): URL {
  const url = userUrl(text, what);
  if (isWildcard(url.hostname) || url.username || url.password) {
    throw new ConfigError("config", `${what} is told to callers, so it can hold no wildcard host and no credentials.`);
  }
  return url;
}

function hostPattern(written: string): string {
  const text = expand(written, '"allowedHosts"').toLowerCase();
  const wild = /^\*(\.|$)/.exec(text)?.[0] ?? "";
  const name = text === "*" ? "" : parseAuthority(text.slice(wild.length))?.hostname;
  if (name !== undefined) return wild + name;
  throw new ConfigError("usage", `"${oneLine(written, 80)}" in "allowedHosts" must be a host name, "*.name" or "*".`);
}

function origin(written: string): string {
  const text = expand(written, '"cors"').toLowerCase().replace(/\/$/, "");
  if (/^https?:\/\/[^/*?#@]+$/.test(text) && URL.canParse(text)) return new URL(text).origin;
  // Such as a browser extension's.
  if (/^(?!https?:)[a-z][\w+.-]*:\/\/[\w.-]+$/.test(text)) return text;
  throw new ConfigError(
    "usage",
    `"${oneLine(written, 80)}" in "cors" must be an origin, such as https://app.example.com.`,
  );
}

/** @internal Tells the operator of faults, through `onError` or the toolkit's log, without the toolkit's secrets. */
export function faultReporter({ log, secrets }: ToolSet, onError?: ServeOptions["onError"]): ServerSettings["report"] {
  if (onError) {
    const tell = async (error: unknown) => onError(secrets.redactError(error));
    return (error) => void tell(error).catch(() => {});
  }
  const recent = new LruMap<string, true>({ maxCount: LINES_PER_PERIOD, maxAge: LOG_PERIOD_MS });
  return (error) => {
    const line = `A request failed: ${oneLine(messageOf(error), 500)}`;
    // One cause, such as a store that is down, fails every request.
    if (recent.has(line) || !recent.hasRoom(line, 0)) return;
    recent.set(line, true);
    log.report(line);
  };
}

/** The `a2a` profile that results from the config's block and the one in code. */
export function agentProfile({ a2a: block, dir }: Config, given: A2AProfile | undefined, what = '"a2a"'): A2AProfile {
  checkAll(given ?? {}, { ...agentShape(), ...agentCodeShape() }, anyOf(TASK_OPTIONS), what);
  const role = block?.role && (expand(block.role, '"a2a.role"') as A2AProfile["role"]);
  const profile: A2AProfile = { ...block, role: role || undefined, ...defined(given ?? {}) };
  if (profile.url !== undefined) {
    publicUrl(profile.url, '"a2a.url"');
    profile.url = expand(profile.url, '"a2a.url"');
  }
  if (given?.store !== undefined || typeof profile.store !== "string") return profile;
  // A folder that the config file names is relative to that file.
  const store = parseStoreUrl(profile.store, '"a2a.store"');
  if (store?.kind !== "file" || store.folder === "") return profile;
  const { resolve } = process.getBuiltinModule("node:path");
  return { ...profile, store: `file:${resolve(dir, store.folder)}` };
}

/** Reads the options of `what`, which may have `more` of its own. */
export function readSettings(
  toolkit: ToolSet,
  given: ServeOptions,
  what: string,
  more: Record<string, OptionKind> = {},
): ServerSettings {
  const { config } = toolkit;
  checkAll(given, serverShape(), { ...CODE_OPTIONS, ...more }, what);
  const auth = given.auth === undefined ? configuredAuth(config.serve?.auth, "serve.auth") : given.auth;
  if (auth !== undefined && auth !== false && typeof auth !== "function") {
    throw new ConfigError("usage", `"auth" of ${what} must be a function, such as bearerAuth(tokens), or false.`);
  }
  if (given.security && !auth)
    throw new ConfigError("usage", '"security" only describes what "auth" checks: add "auth".');
  if (given.mcp && !isObject(given.mcp)) throw new ConfigError("usage", '"mcp" must be an object, such as {}.');
  const options = { ...config.serve, ...defined(given) };
  const chat = options.chat ? (options.chat === true ? {} : options.chat) : undefined;
  const hasA2a = Boolean(given.a2a ?? config.a2a);
  const a2a = hasA2a || chat ? agentProfile(config, given.a2a || undefined) : undefined;
  const agentUrl = a2a?.url === undefined ? undefined : new URL(a2a.url);
  const url = options.url === undefined ? agentUrl : publicUrl(options.url, '"url"');
  const operator = operatorOptions(given.operator, config.serve?.operator, auth);
  const isProxied = Boolean(url || options.trustProxy || options.allowedHosts?.length);
  return {
    ...options,
    a2a,
    chat,
    onlyChat: !hasA2a,
    mcp: (given.mcp ?? config.mcpServer) ? { ...config.mcpServer, ...defined(given.mcp || {}) } : undefined,
    auth,
    operator,
    metrics: metricsOptions(given.metrics, config.serve?.metrics, operator, Boolean(auth) || isProxied),
    security: auth ? (options.security ?? auth.security ?? { type: "bearer" }) : undefined,
    url,
    isProxied,
    ownHosts: [url, agentUrl].flatMap((address) => address?.hostname ?? []),
    allowedHosts: (options.allowedHosts ?? []).map(hostPattern),
    cors: new Set(options.cors?.map(origin)),
    maxBodyBytes: options.maxBodyBytes ?? 32 * MiB,
    requestTimeout: Math.ceil(options.requestTimeout ?? REQUEST_TIMEOUT_MS),
    drainTimeout: options.drainTimeout ?? 5000,
    meter: new Meter(),
    report: faultReporter(toolkit, given.onError),
  };
}
