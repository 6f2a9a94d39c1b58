import { bindWith } from "../client/bind.js";
import type { Contract } from "../client/contract.js";
import type { ClientOptions } from "../client/types.js";
import { httpConnection } from "../protocols/openapi/connection.js";

export * from "./shared.js";

/** Makes the client of an HTTP API from its contract. Generated code calls this; it does no I/O. */
export function bind<T>(contract: Contract<T>, options?: ClientOptions<unknown>): T {
  return bindWith(httpConnection, contract, options);
}
