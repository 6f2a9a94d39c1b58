import type { Peer } from "../../client/connection.js";
import type { McpFeature, Operation } from "../../client/contract.js";
import { nameMethods, peerName } from "../../client/names.js";
import { ToolnexusError } from "../../core/errors.js";
import { asObject, asText, defined, field, isDeeperThan, isObject, type JsonObject } from "../../core/json.js";
import { MAX_DEPTH } from "../../core/limits.js";
import { plainSchema } from "../../core/plain-schema.js";
import { Scope } from "../../core/scope.js";
import { messageOf, oneLine } from "../../core/text.js";
import { isSchema } from "../../schema/walk.js";
import { METHOD_NOT_FOUND } from "../json-rpc.js";
import { mirroredArguments } from "./headers.js";
import { LISTS, type ListMethod, listAll } from "./pages.js";
import type { Reconnector } from "./reconnector.js";
import { isModern } from "./revision.js";
import type { McpSession } from "./session.js";
import { readTemplates } from "./templates.js";

// Tools must not be held up for long by a server that hangs on its other lists.
const OTHER_LISTS_MS = 5000;

/** One of a server's lists, read for the client itself. */
function listOwn(reconnector: Reconnector, session: McpSession, method: ListMethod, scope: Scope): Promise<unknown[]> {
  return listAll(method, session.transport.label, async (params) => {
    scope.check();
    const request = session.request(method, params);
    const forget = scope.onAbort((reason) => request.scope.abort(reason));
    const page = await request.result.finally(() => {
      forget();
      if (request.sessionExpired) reconnector.drop(session);
    });
    scope.touch();
    return page;
  });
}

const isUnknownMethod = (error: unknown) => error instanceof ToolnexusError && error.rpcCode === METHOD_NOT_FOUND;

/** Reads a server's tools, prompts and resource templates into a contract. */
export async function listServer(reconnector: Reconnector, scope: Scope): Promise<Peer> {
  const { contract, warnings } = await listTools(reconnector, scope);
  const session = await reconnector.open({ scope });
  const { prompts, resources, completions, logging } = session.sdk.getServerCapabilities() ?? {};
  const declared = { prompts, resources, subscribe: resources?.subscribe, completions, logging };
  const features = (Object.keys(declared) as McpFeature[]).filter((feature) => declared[feature]);
  const patience = new Scope(scope).deadline(OTHER_LISTS_MS, "Listing");
  const list = (method: ListMethod) =>
    listOwn(reconnector, session, method, patience).catch((error) => {
      scope.check();
      if (!isUnknownMethod(error)) warnings.push(`Its ${LISTS[method].noun}s are left out. ${messageOf(error)}`);
      return [];
    });
  const listed = await Promise.all([
    prompts ? list("prompts/list") : [],
    resources ? list("resources/templates/list") : [],
  ]).finally(() => patience.close());
  if (contract.operations.length === 0 && !prompts && !resources) {
    warnings.push(`${session.transport.label} offers no tools.`);
  }
  const more = {
    mcp: features.length > 0 ? { ...contract.mcp, features } : contract.mcp,
    prompts: readTemplates("prompts", listed[0], warnings),
    resourceTemplates: readTemplates("resourceTemplates", listed[1], warnings),
  };
  return { contract: { ...contract, ...defined(more) }, warnings };
}

/** Reads every page of a server's tools into a contract. */
export async function listTools(reconnector: Reconnector, scope: Scope): Promise<Peer> {
  const session = await reconnector.open({ scope });
  scope.touch();
  const { sdk, revision, transport } = session;
  const tools = await listOwn(reconnector, session, "tools/list", scope).catch((error) => {
    if (isUnknownMethod(error) && !sdk.getServerCapabilities()?.tools) return [];
    throw error;
  });
  const server = sdk.getServerVersion();
  const mirrors = transport.kind === "http" && isModern(revision);
  const peer = readToolList(tools, asText(server?.name) ?? "mcp-server", mirrors);
  const { name, protocol, operations } = peer.contract;
  const warnings = [...(transport.warnings ?? []), ...peer.warnings];
  return {
    contract: defined({
      name,
      protocol,
      title: asText(server?.title) ?? asText(server?.name),
      description: asText(server?.description) ?? asText(sdk.getInstructions()),
      version: asText(server?.version),
      mcp: transport.kind === "sse" ? { revision, transport: transport.kind } : { revision },
      operations,
    }),
    warnings,
  };
}

/** Why a tool cannot be called, where it cannot. */
function fault(tool: JsonObject, input: unknown, isTooDeep: boolean, mirrors: boolean): string | undefined {
  if (!asText(tool.name)) return "it has no name";
  if (!isObject(input)) return "its input schema is not an object";
  if (![input.type ?? "object"].flat().includes("object")) return "its input schema does not describe an object";
  if (isTooDeep) return `it is nested more than ${MAX_DEPTH} levels deep`;
  if (mirrors && !mirroredArguments(input)) return 'its input schema misuses "x-mcp-header"';
  return undefined;
}

/**
 * Reads an MCP server's tools, each on its own, so that a malformed one costs only itself. `mirrors` says that calls
 * will repeat marked arguments in headers, which a tool with faulty marks does not allow.
 */
export function readToolList(tools: unknown[], name: string, mirrors = false): Peer {
  const warnings: string[] = [];
  const operations = new Map<string, Omit<Operation, "method">>();
  for (const [index, entry] of tools.entries()) {
    const isTooDeep = isDeeperThan(entry, MAX_DEPTH);
    const tool = asObject(isTooDeep ? entry : plainSchema(entry));
    const wireName = asText(tool.name) ?? "";
    const warn = (what: string) =>
      warnings.push(`${wireName ? `The tool "${oneLine(wireName, 80)}"` : `Tool ${index + 1} of the list`} ${what}.`);
    const input = field(tool, "inputSchema") ?? {};
    const problem = operations.has(wireName) ? "an earlier tool has its name" : fault(tool, input, isTooDeep, mirrors);
    if (problem) {
      warn(`is left out: ${problem}`);
      continue;
    }
    const output = field(tool, "outputSchema");
    if (output !== undefined && !isSchema(output)) warn("has untyped output: its output schema is not a schema");
    const annotations = isObject(tool.annotations) ? tool.annotations : undefined;
    const operation = {
      name: wireName,
      title: asText(tool.title) ?? asText(annotations?.title),
      description: asText(tool.description),
      input: { ...asObject(input), type: "object" },
      output: isObject(output) ? output : undefined,
      annotations,
      mcp: asObject(tool.execution).taskSupport === "required" ? { needsTask: true } : undefined,
    };
    operations.set(wireName, defined(operation));
  }
  return {
    contract: { name: peerName(name), protocol: "mcp", operations: nameMethods([...operations.values()]) },
    warnings,
  };
}
