import { asObject, isObject, stringifyJson } from "../../core/json.js";
import { oneLine } from "../../core/text.js";
import { type Dialect, HYBRID, V1, V03, type Verb } from "../../protocols/a2a/dialects.js";
import { PUSH_METHODS, type PushVerb } from "../../protocols/a2a/push-methods.js";
import { explain, type RoutedExchange, refuse, type ServerEndpoint } from "../http/exchange.js";
import { HttpRefusal } from "../http/refusal.js";
import { type A2AOperation, perform, type ServedAgent, versionOf, wrongVersion } from "./operations.js";

const OPERATIONS = new Map<string, A2AOperation>([
  ...[V1, V03].flatMap(({ methods }) => Object.entries(methods).map(([verb, name]) => [name, verb as Verb] as const)),
  ["ListTasks", "list"],
  ...Object.entries(PUSH_METHODS).flatMap(([verb, names]) =>
    names.map((name) => [name, `push:${verb as PushVerb}`] as const),
  ),
]);

/** 0.3 is known by its method names. The other two share theirs, and only 1.0 names its version. */
function dialectOf({ profile }: ServedAgent, method: string, version: string | undefined): Dialect {
  if (profile.protocol === "1.0") {
    if (version !== "1.0") throw wrongVersion(version, "1.0");
    return V1;
  }
  if (version !== undefined && version !== "1.0" && version !== "0.3" && version !== "0.2") {
    throw wrongVersion(version, "1.0 or 0.3");
  }
  if (method.includes("/")) return V03;
  return version === "1.0" ? V1 : HYBRID;
}

async function answer(agent: ServedAgent, exchange: RoutedExchange): Promise<void> {
  let id: unknown = null;
  let dialect = V1;
  const failure = (refusal: HttpRefusal) => refusal.toRpc(id, dialect === V1);
  try {
    const body = await agent.bodies.readJson(exchange);
    if (body === undefined) throw new HttpRefusal("PARSE_ERROR", "The request has no body.");
    const { jsonrpc, id: given, method, params } = asObject(body);
    if (typeof given === "string" || typeof given === "number" || typeof given === "bigint") id = given;
    if (jsonrpc !== "2.0" || typeof method !== "string" || given !== id) {
      throw new HttpRefusal(
        "INVALID_REQUEST",
        'Send one JSON-RPC request, with "jsonrpc": "2.0", an "id" and a "method".',
      );
    }
    dialect = dialectOf(agent, method, versionOf(exchange));
    const operation = dialect === V1 && method.includes("/") ? undefined : OPERATIONS.get(method);
    if (!operation) throw new HttpRefusal("METHOD_NOT_FOUND", `There is no method "${oneLine(method, 80)}".`);
    if (!isObject(params ?? {})) throw new HttpRefusal("INVALID_PARAMS", '"params" must be an object.');
    const head = `{"jsonrpc":"2.0","id":${stringifyJson(id)},"result":`;
    const result = (value: unknown) => `${head}${stringifyJson(value)}}`;
    await perform(agent, exchange, { operation, dialect, params: asObject(params), result, failure });
  } catch (error) {
    if (exchange.scope.reason) return;
    const refusal = explain(exchange, error);
    refuse(exchange, refusal, refusal.rpcStatus, failure(refusal));
  }
}

/** A2A's JSON-RPC binding, which answers each request in its own dialect. */
export function jsonRpcEndpoint(agent: ServedAgent): ServerEndpoint {
  return { rpc: true, answer: (exchange) => answer(agent, exchange) };
}
