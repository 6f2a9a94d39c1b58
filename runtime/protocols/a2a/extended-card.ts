import { peerHttp } from "../../client/access.js";
import type { ConnectionOptions, Peer } from "../../client/connection.js";
import type { Contract, Source } from "../../client/contract.js";
import { ToolnexusError } from "../../core/errors.js";
import type { JsonObject } from "../../core/json.js";
import type { Scope } from "../../core/scope.js";
import { messageOf } from "../../core/text.js";
import { type HttpClient, userUrl } from "../../http/client.js";
import { isCard } from "./address.js";
import { readCard } from "./card.js";
import { ERROR_CODES } from "./model.js";
import { AgentRouter } from "./router.js";
import { trustedCard } from "./trusted-card.js";

/**
 * The card that an agent keeps for callers who are signed in. It is asked for only with credentials, so that reading
 * a public card never calls the agent. A refusal becomes a warning; a passing fault is thrown, since going on
 * without the card would make its skills look removed.
 */
async function fetchExtendedCard(
  http: HttpClient,
  { a2a }: Contract,
  { dialect }: ConnectionOptions,
  scope: Scope,
  warnings: string[],
): Promise<JsonObject | undefined> {
  if (!a2a || !(await http.hasCredentials())) return undefined;
  let card: JsonObject | undefined;
  const onResult = (result: unknown) => {
    if (isCard(result)) card = result;
    return true;
  };
  try {
    await new AgentRouter(http, a2a, dialect).request({ verb: "card", callHeaders: undefined, scope, onResult });
  } catch (error) {
    if (!(error instanceof ToolnexusError)) throw error;
    const { code, rpcCode, status } = error;
    const isRefusal = code === "rpc" || code === "origin" || (status !== undefined && status < 500);
    if (!isRefusal) throw error;
    if (rpcCode !== ERROR_CODES.EXTENDED_AGENT_CARD_NOT_CONFIGURED) {
      warnings.push(`The public card is used, since the extended one was not given. ${messageOf(error)}`);
    }
  }
  return card;
}

/** The peer with the skills of its extended card, where the agent gives that to this caller. */
export async function withExtendedCard(
  peer: Peer,
  source: Source,
  options: ConnectionOptions,
  scope: Scope,
): Promise<Peer> {
  const { contract } = peer;
  const http = peerHttp(userUrl(source.url as string), { ...contract, source }, options);
  const card = await fetchExtendedCard(http, contract, options, scope, peer.warnings);
  if (!card) return peer;
  const extended = readCard(await trustedCard(card, options.cardKeys ?? source.cardKeys), http.home, contract.name);
  return { ...extended, contract: { ...contract, operations: extended.contract.operations } };
}
