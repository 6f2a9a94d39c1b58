// The methods that pass on the resources, prompts and completions of a toolkit's MCP servers.

import {
  type CompleteResult,
  type GetPromptResult,
  type InputRequiredResult,
  isSpecType,
  ProtocolError,
  ProtocolErrorCode,
  type ReadResourceResult,
  ResourceNotFoundError,
  type ServerCapabilities,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { toBase64 } from "#platform";
import { ToolnexusError } from "../../core/errors.js";
import { asObject, defined, type JsonObject, roundIntegers } from "../../core/json.js";
import { oneLine } from "../../core/text.js";
import type { ToolResult } from "../../core/tool.js";
import { errorResult } from "../../core/tool-result.js";
import { relayedMeta } from "../../protocols/mcp/revision.js";
import type { RequestContext } from "./active-calls.js";
import type { ToolCallRunner } from "./call-runner.js";
import { publicError, toBlocks, unchangedResult } from "./content.js";
import { asProtocolError, refuseCursor } from "./errors.js";
import type { SdkServer } from "./sdk-server.js";
import type { McpService } from "./server.js";
import type { Offer, Upstreams } from "./upstreams.js";

type Request = ServerContext["mcpReq"];

const RESOURCE_NOT_FOUND = -32002;

/** What the gateway declares: only what one of its servers has. */
export function gatewayCapabilities(upstreams: Upstreams): ServerCapabilities {
  return {
    ...(upstreams.mayOffer("prompts") && { prompts: { listChanged: true } }),
    ...(upstreams.mayOffer("resources") && {
      resources: { listChanged: true, subscribe: upstreams.mayOffer("subscribe") },
    }),
    ...(upstreams.mayOffer("completions") && { completions: {} }),
    ...(upstreams.mayOffer("logging") && { logging: {} }),
  };
}

/** A failure as the caller is told of it. A server's word that the params are wrong stays that. */
function refusal(name: string, failure: ToolResult, uri?: string): ProtocolError {
  const { rpcCode } = failure.metadata;
  const message = publicError(name, failure);
  const isInvalid = rpcCode === ProtocolErrorCode.InvalidParams;
  if (uri !== undefined && (isInvalid || rpcCode === RESOURCE_NOT_FOUND))
    return new ResourceNotFoundError(uri, message);
  return new ProtocolError(isInvalid ? ProtocolErrorCode.InvalidParams : ProtocolErrorCode.InternalError, message);
}

/** These members of a server's result, and its `_meta`. */
function passOn(result: JsonObject, ...keys: string[]): JsonObject {
  const members = Object.fromEntries(keys.map((key) => [key, result[key]]));
  return roundIntegers(defined({ ...members, _meta: relayedMeta(result._meta) }));
}

/** Clients refuse a whole list for one faulty entry. */
function usable<T>(listed: { entry: JsonObject }[], isValid: (entry: unknown) => entry is T): T[] {
  return listed.map(({ entry }): unknown => roundIntegers(entry)).filter(isValid);
}

/** Gives `server` the handlers for what it has declared. */
export function serveUpstreams(
  server: SdkServer,
  { upstreams, calls, report }: McpService,
  runner: ToolCallRunner,
  contextOf: (request: Request) => RequestContext,
): void {
  const { prompts, resources, completions, logging } = server.getCapabilities();

  const handler =
    <Params, Result>(work: (params: Params, context: RequestContext, request: Request) => Promise<Result>) =>
    async ({ params }: { params?: Params }, { mcpReq: request }: ServerContext): Promise<Result> => {
      refuseCursor(asObject(params).cursor);
      if (calls.closing || calls.full) {
        throw new ProtocolError(ProtocolErrorCode.InternalError, "The server takes no requests now.");
      }
      try {
        return await work(params as Params, { ...contextOf(request), metadata: relayedMeta(request._meta) }, request);
      } catch (error) {
        if (error instanceof ToolnexusError) throw refusal(request.method, errorResult(error));
        throw asProtocolError(error, report);
      }
    };

  /** Runs an offer's tool, through the toolkit's approvals and hooks, and its server's questions. */
  const run = async ({ tool }: Offer, args: JsonObject, context: RequestContext, request: Request, uri?: string) => {
    const result = await runner.run({ tool, args, context, request }, server.getNegotiatedProtocolVersion());
    if (!("resultType" in result) && result.isError) throw refusal(tool.name, result as ToolResult, uri);
    return result as ToolResult | (InputRequiredResult & { resultType: string });
  };

  const findPrompt = async (name: string, context: RequestContext) => {
    const offer = await upstreams.prompt(name, context);
    if (offer) return offer;
    throw new ProtocolError(ProtocolErrorCode.InvalidParams, `Unknown prompt: ${oneLine(name, 100)}.`);
  };

  const findResource = async (uri: string, context: RequestContext) => {
    const offer = await upstreams.resource(uri, context);
    if (offer) return offer;
    throw new ResourceNotFoundError(uri);
  };

  if (prompts) {
    server.setRequestHandler(
      "prompts/list",
      handler(async (_, context) => ({ prompts: usable(await upstreams.prompts(context), isSpecType.Prompt) })),
    );
    server.setRequestHandler(
      "prompts/get",
      handler(async ({ name, arguments: args = {} }, context, request) => {
        const result = await run(await findPrompt(name, context), args, context, request);
        if ("resultType" in result) return result;
        const raw = unchangedResult(result);
        if (raw) return passOn(raw, "description", "messages") as GetPromptResult;
        return {
          messages: toBlocks(result.output, result.files).map((content) => ({ role: "user" as const, content })),
        };
      }),
    );
  }

  if (resources) {
    server.setRequestHandler(
      "resources/list",
      handler(async (_, context) => ({
        resources: usable(await upstreams.resources("resources/list", context), isSpecType.Resource),
      })),
    );
    server.setRequestHandler(
      "resources/templates/list",
      handler(async (_, context) => ({
        resourceTemplates: usable(
          await upstreams.resources("resources/templates/list", context),
          isSpecType.ResourceTemplate,
        ),
      })),
    );
    server.setRequestHandler(
      "resources/read",
      handler(async ({ uri }, context, request) => {
        const result = await run(await findResource(uri, context), { uri }, context, request, uri);
        if ("resultType" in result) return result;
        const raw = unchangedResult(result);
        if (raw) return passOn(raw, "contents") as ReadResourceResult;
        // A hook has changed the result.
        const blobs = (result.files ?? []).flatMap(({ bytes, mediaType }) =>
          bytes ? defined({ uri, mimeType: mediaType, blob: toBase64(bytes) }) : [],
        );
        return {
          contents: result.output === "" && blobs.length > 0 ? blobs : [{ uri, text: result.output }, ...blobs],
        };
      }),
    );
    server.setRequestHandler(
      "resources/subscribe",
      handler(async ({ uri }, context) => {
        const subscriptions = context.client?.subscriptions();
        if (!subscriptions)
          throw new ProtocolError(ProtocolErrorCode.InvalidRequest, "A subscription needs a session.");
        await subscriptions.add(uri, context);
        return {};
      }),
    );
    server.setRequestHandler(
      "resources/unsubscribe",
      handler(async ({ uri }, { client }) => {
        client?.subscriptions().delete(uri);
        return {};
      }),
    );
  }

  if (completions) {
    server.setRequestHandler(
      "completion/complete",
      handler(async ({ ref, argument, context: settled }, context) => {
        const isPrompt = ref.type === "ref/prompt";
        const { upstream, name } = await (isPrompt ? findPrompt(ref.name, context) : findResource(ref.uri, context));
        if (!upstream.client.contract.mcp?.features?.includes("completions")) return { completion: { values: [] } };
        const params = { ref: isPrompt ? { ...ref, name } : ref, argument, context: settled };
        return passOn(
          await upstreams.send(upstream, "completion/complete", params, context),
          "completion",
        ) as CompleteResult;
      }),
    );
  }

  if (logging) {
    server.setRequestHandler(
      "logging/setLevel",
      handler(async ({ level }, { client }) => {
        if (client) client.logLevel = level;
        return {};
      }),
    );
  }
}
