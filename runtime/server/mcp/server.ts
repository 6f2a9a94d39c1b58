import { ProtocolError, ProtocolErrorCode, type ServerContext } from "@modelcontextprotocol/server";
import type { JsonObject } from "../../core/json.js";
import { suggestion } from "../../core/options.js";
import { Scope } from "../../core/scope.js";
import { oneLine } from "../../core/text.js";
import type { Caller } from "../../core/tool.js";
import { NO_VALIDATOR } from "../../protocols/mcp/revision.js";
import { toolMenu } from "../../tools/menu.js";
import { CALL_TOOL, targetOf } from "../../tools/menu-tools.js";
import type { ToolHooks } from "../../tools/toolkit/hooks.js";
import type { ToolSet } from "../../tools/toolkit/tool-set.js";
import type { ActiveCalls, RequestContext, Sender } from "./active-calls.js";
import type { ToolCallRunner } from "./call-runner.js";
import { toCallResult } from "./content.js";
import { asProtocolError, refuseCursor } from "./errors.js";
import { gatewayCapabilities, serveUpstreams } from "./gateway.js";
import { SdkServer } from "./sdk-server.js";
import { describeTool } from "./tool-list.js";
import type { McpProfile, McpServerOptions } from "./types.js";
import type { Upstreams } from "./upstreams.js";

/** What the transports of one MCP server share. */
export interface McpService {
  /** The tools that remote callers may reach. */
  toolkit: ToolSet;
  /** Those of the client that the server was given, which no caller gets past by calling a tool directly. */
  hooks: ToolHooks | undefined;
  upstreams: Upstreams;
  profile: McpProfile;
  calls: ActiveCalls;
  waiting: McpServerOptions["waiting"];
  /** Tells the operator of a fault. It never throws. */
  report(error: unknown): void;
}

/** One of the lists that a server has. */
export type ListName = "tools" | "prompts" | "resources";

/** Calls `announce` for each list that may have changed. Returns a function that stops it. */
export function watchLists({ toolkit, upstreams }: McpService, announce: (list: ListName) => void): () => void {
  const { listListeners } = toolkit.peers;
  // A change of tools can bring a server, or hide one.
  const unwatch = toolkit.onChange(() => {
    announce("tools");
    for (const list of ["prompts", "resources"] as const) if (upstreams.mayOffer(list)) announce(list);
  });
  listListeners.add(announce);
  return () => {
    unwatch();
    listListeners.delete(announce);
  };
}

/** The SDK's server over a toolkit. Making one takes the same time for any number of tools. */
export class ToolkitServer extends SdkServer {
  /** `contextOf` says who made a request. Where it gives nothing, no tool runs, and the request is `sender`'s. */
  constructor(
    service: McpService,
    runner: ToolCallRunner,
    contextOf: (request: ServerContext["mcpReq"]) => RequestContext | undefined,
    sender: Sender = {},
  ) {
    const { toolkit, upstreams, profile, calls, report } = service;
    const { name = "toolnexus", version = "0.1.0", instructions } = profile;
    const capabilities = { tools: { listChanged: true }, ...gatewayCapabilities(upstreams) };
    super(
      { name, version },
      { capabilities, jsonSchemaValidator: NO_VALIDATOR, ...(instructions && { instructions }) },
    );

    const viewOf = async (caller: Caller | undefined) => (toolkit.allow ? toolkit.forCaller(caller) : toolkit);
    serveUpstreams(
      this,
      service,
      runner,
      (request) => contextOf(request) ?? { scope: Scope.of(request.signal), ...sender },
    );

    const toolsOf = async (caller: Caller | undefined) => {
      const view = await viewOf(caller);
      return (toolMenu(view, profile) ?? view).tools();
    };

    /** What a call of one of the tool mode's own tools runs. For `call_tool`, that is its target. */
    async function menuCall(name: string, args: JsonObject, caller: Caller | undefined) {
      const view = await viewOf(caller);
      const tool = toolMenu(view, profile)?.fixed(name);
      const target = tool && name === CALL_TOOL ? targetOf(args) : undefined;
      const real = target && view.get(target.name);
      if (!real) return tool && { tool, args };
      return { tool: real, args: target.input as JsonObject };
    }

    this.setRequestHandler("tools/list", async ({ params }, { mcpReq: request }) => {
      refuseCursor(params?.cursor);
      return { tools: (await toolsOf(contextOf(request)?.caller ?? sender.caller)).map(describeTool) };
    });

    this.setRequestHandler("tools/call", async ({ params }, { mcpReq: request }) => {
      const context = contextOf(request);
      const caller = context?.caller ?? sender.caller;
      const given = params.arguments ?? {};
      const inMode = profile.toolMode && (await menuCall(params.name, given, caller));
      const { tool, args } = inMode ?? { tool: toolkit.get(params.name), args: given };
      if (!tool || (!inMode && toolkit.allow && !(await toolkit.allow(tool.name, caller)))) {
        const asked = oneLine(params.name, 100);
        const names = (await toolsOf(caller)).map((known) => known.name);
        throw new ProtocolError(ProtocolErrorCode.InvalidParams, `Unknown tool: ${asked}.${suggestion(asked, names)}`);
      }
      if (!context || calls.closing || calls.full) {
        throw new ProtocolError(
          ProtocolErrorCode.InternalError,
          "The server takes no calls now. This request did not run.",
        );
      }
      const call = { tool, args, context, request };
      try {
        const result = await runner.run(call, this.getNegotiatedProtocolVersion());
        if ("resultType" in result) return result;
        if (result.files) upstreams.noteLinks(tool, result, context);
        return this.projectCallToolResult(
          toCallResult(tool, result),
          inMode ? undefined : describeTool(tool).outputSchema,
        );
      } catch (error) {
        throw asProtocolError(error, report);
      }
    });
  }
}
