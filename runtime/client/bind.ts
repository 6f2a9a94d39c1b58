import { ConfigError } from "../core/errors.js";
import { asObject, asText } from "../core/json.js";
import { checkOptions, type OptionTable, suggestion } from "../core/options.js";
import { Secrets } from "../core/secrets.js";
import { oneLine } from "../core/text.js";
import type { ConnectionOptions, Connector } from "./connection.js";
import type { Contract } from "./contract.js";
import { createMethod } from "./methods.js";
import { PeerClient } from "./peer-client.js";
import { peerTools } from "./tools.js";
import type { CallOptions, Client, ClientOptions } from "./types.js";

const CLIENT_OPTIONS: OptionTable<ClientOptions> = {
  url: "string",
  command: "any",
  shared: "boolean",
  maxSessions: "positive",
  sessionTimeout: "positive",
  roots: "any",
  sampling: "any",
  relay: "list",
  onLog: "function",
  cwd: "string",
  env: "object",
  headers: "peerHeaders",
  auth: "function",
  credentials: "object",
  allowOrigins: "list",
  fetch: "function",
  timeout: "positive",
  idleTimeout: "positive",
  retries: "count",
  pollEvery: "positive",
  dialect: "string",
  cardKeys: "any",
  waitFor: "function",
  onMismatch: "any",
  onWire: "function",
};

/** An unset variable must not send a test's calls to production, nor switch a check off. */
export function refuseEmpty<Options extends object>(options: Options, key: keyof Options & string, what: string): void {
  if (key in options && !options[key]) {
    throw new ConfigError("config", `The option "${key}" of ${what} is given but empty. Set it, or leave it out.`);
  }
}

/** Throws unless a client can be made with `options`. */
export function checkClientOptions(options: ClientOptions<unknown>, what: string): void {
  checkOptions(options, CLIENT_OPTIONS, what);
  for (const key of ["url", "command", "cardKeys"] as const) refuseEmpty(options, key, what);
  const { onMismatch = "throw" } = options;
  if (onMismatch !== "throw" && onMismatch !== "warn" && typeof onMismatch !== "function") {
    throw new ConfigError("usage", '"onMismatch" must be "throw", "warn" or a function.');
  }
  if (options.dialect !== undefined && !["1.0", "0.3", "hybrid"].includes(options.dialect)) {
    throw new ConfigError("usage", '"dialect" must be "1.0", "0.3" or "hybrid".');
  }
  const { roots = [], sampling } = options;
  if (typeof roots !== "function" && !(Array.isArray(roots) && roots.every((root) => asText(root?.uri ?? root)))) {
    throw new ConfigError("usage", '"roots" must be a list of paths or of { uri, name }, or a function.');
  }
  if (sampling !== undefined && typeof sampling !== "function" && !asObject(sampling).config) {
    throw new ConfigError("usage", '"sampling" must be a function, or a client from createClient().');
  }
  if (options.url && options.command) throw new ConfigError("usage", `Give ${what} "url" or "command", not both.`);
}

/** Makes the client for a contract. It does no I/O. */
export function bindWith<T>(
  connector: Connector,
  contract: Contract<T>,
  given: ClientOptions<unknown> = {},
  secrets = new Secrets(),
): T {
  checkClientOptions(given, `the client of ${contract.name}`);
  const url = given.command ? undefined : contract.source?.deployment;
  const credentials = given.credentials ?? (given.auth ? undefined : contract.source?.credentials);
  const options = { ...(url && { url }), ...given, credentials, secrets } as ConnectionOptions;
  const peer = new PeerClient(contract, options, connector(contract, options));
  if ((given.dialect || given.cardKeys) && !peer.connection.descriptor.sendsMessages) {
    throw new ConfigError(
      "usage",
      `"${given.dialect ? "dialect" : "cardKeys"}" is for A2A agents; ${contract.name} is not one.`,
    );
  }
  const close = () => peer.close();
  const client: Client & Record<string, unknown> = {
    $contract: contract,
    async $call(name: string, input?: unknown, callOptions: CallOptions = {}) {
      const operation = contract.operations.find((candidate) => candidate.name === name);
      if (operation) return peer.run({ operation, input, options: callOptions });
      const hint = suggestion(
        name,
        contract.operations.map((candidate) => candidate.name),
      );
      throw new ConfigError("usage", `${contract.name} has no operation "${oneLine(name)}".${hint}`);
    },
    $tools: () => peerTools(peer, contract.operations, options.waitFor !== undefined),
    $close: close,
    // Compilers fall back on this key where the platform has no such symbol.
    [(Symbol.asyncDispose ?? Symbol.for("Symbol.asyncDispose")) as typeof Symbol.asyncDispose]: close,
  } as Client & Record<string, unknown>;
  if (peer.connection.descriptor.sendsMessages) client.$send = createMethod(peer, undefined);
  Object.assign(client, peer.connection.clientMembers?.(peer));
  // Only the peer's methods are listed or logged.
  for (const key in client) Object.defineProperty(client, key, { enumerable: false });
  for (const operation of contract.operations) client[operation.method] = createMethod(peer, operation);
  return client as T;
}
