// Only `check` has a use for a server's list of resources, so a client that connects does not read it.

import type { Connection, Peer } from "../runtime/client/connection.js";
import type { Contract } from "../runtime/client/contract.js";
import { asList, asObject, asText } from "../runtime/core/json.js";
import { Scope } from "../runtime/core/scope.js";
import { messageOf } from "../runtime/core/text.js";
import { METHOD_NOT_FOUND } from "../runtime/protocols/json-rpc.js";
import { plainOperation } from "../runtime/protocols/mcp/requests.js";

/** A longer list is the server's data, such as files or records, and no part of its contract. */
const MAX_RESOURCES = 100;
const LIST_MS = 5000;

/** The peer's contract with the URIs of its resources, where it has a short list of them. */
export async function withResources({ contract, warnings }: Peer, connection: Connection): Promise<Contract> {
  const scope = new Scope().deadline(LIST_MS, "Listing");
  try {
    const { reply } = await connection.call({
      operation: plainOperation("resources/list"),
      input: {},
      options: {},
      scope,
    });
    const uris = asList(asObject(reply.raw).resources).flatMap((entry) => asText(asObject(entry).uri) ?? []);
    if (uris.length > MAX_RESOURCES) return contract;
    // A query or a password may be a credential, and a snapshot is committed.
    const resources = [...new Set(uris)].filter((uri) => !/\?|\/\/[^/]*@/.test(uri)).sort();
    return { ...contract, resources };
  } catch (error) {
    if (asObject(error).rpcCode !== METHOD_NOT_FOUND) warnings.push(`Its resources are left out. ${messageOf(error)}`);
    return contract;
  } finally {
    scope.close();
  }
}
