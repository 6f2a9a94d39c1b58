import { bindWith } from "../client/bind.js";
import type { ClientOptions } from "../client/types.js";
import type { Contract } from "../contract/contract.js";
import { mcpConnection } from "../mcp/connection.js";

export * from "./shared.js";

/** Makes the client of an MCP server from its contract. Generated code calls this; it does no I/O. */
export function bind<T>(contract: Contract<T>, options?: ClientOptions<unknown>): T {
  return bindWith(mcpConnection, contract, options);
}
