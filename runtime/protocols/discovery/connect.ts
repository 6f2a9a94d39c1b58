import { bindWith, checkClientOptions, refuseEmpty } from "../../client/bind.js";
import type { Source } from "../../client/contract.js";
import type { ClientOptions, UntypedClient } from "../../client/types.js";
import { checkOptions, type OptionTable } from "../../core/options.js";
import { Secrets } from "../../core/secrets.js";
import { connectionFor, openPeer } from "./discover.js";
import { parseSource } from "./source.js";
import { checkUsable } from "./usable.js";

// A client takes `deployment` and `credentials` as its own options.
const SOURCE_OPTIONS: OptionTable<Omit<Source, "deployment" | "credentials">> = {
  url: "string",
  file: "string",
  command: "string",
  args: "list",
  env: "object",
  cwd: "string",
  shared: "boolean",
  headers: "headers",
  allowOrigins: "list",
  cardKeys: "string",
};

/**
 * Reads a peer now, and gives the client that generating would, without its types. `source` is a URL or a file, or
 * an object such as `{ command, args }` for a stdio server. Name the methods that you use in `T` to type them.
 *
 * @example
 * await using desk = await connect("https://desk.example");
 * const { text } = await desk.$call("hello-world", "do it");
 */
export async function connect<T = UntypedClient>(
  source: string | URL | Source,
  options: ClientOptions = {},
): Promise<T> {
  checkClientOptions(options, "connect()");
  const from = typeof source === "string" || source instanceof URL ? parseSource(String(source)) : source;
  checkOptions(from, SOURCE_OPTIONS, "the source of connect()");
  refuseEmpty(from, "cardKeys", "the source of connect()");
  const secrets = new Secrets();
  const peer = await openPeer(from, { client: options, secrets, timeout: options.timeout });
  // A live server may have more to offer later.
  if (!peer.connection) checkUsable(peer);
  const connection = peer.connection ?? (await connectionFor(peer.contract, { ...options, secrets }, true));
  return bindWith(() => connection, peer.contract, options, secrets) as T;
}
