import { ConfigError } from "../../core/errors.js";
import { MiB } from "../../core/limits.js";
import { checkOptions, type OptionTable } from "../../core/options.js";
import { Scope } from "../../core/scope.js";
import { checkToolMode, TOOL_MODE_OPTIONS } from "../../tools/menu.js";
import type { ToolSet } from "../../tools/toolkit/tool-set.js";
import { BodyReader, checkJsonType, parseBody } from "../http/body.js";
import { explain, type HttpExchange, REQUEST_TIMEOUT_MS, refuse } from "../http/exchange.js";
import { RequestLoad, Traffic } from "../http/traffic.js";
import { faultReporter } from "../settings.js";
import { ActiveCalls } from "./active-calls.js";
import type { McpHttp } from "./http.js";
import type { McpService } from "./server.js";
import type { McpServer, McpServerOptions } from "./types.js";
import { Upstreams } from "./upstreams.js";

const OPTIONS: OptionTable<McpServerOptions> = {
  ...TOOL_MODE_OPTIONS,
  name: "string",
  version: "string",
  instructions: "string",
  tools: "any",
  onCall: "function",
  waiting: "object",
};

// The limits of `handle` alone: on one body, and on all that are being received. `serve()` has its own.
const MAX_BODY_BYTES = 4 * MiB;
const MAX_HELD_BYTES = 256 * MiB;

/** @internal A toolkit's MCP server on both transports, each of which loads the SDK when it is first used. */
export interface McpTransports extends Pick<McpServer, "stdio" | "close"> {
  /** Answers a request to the endpoint. What it throws has not been answered. */
  answer(exchange: HttpExchange, body: unknown): Promise<void>;
}

/** @internal Checks the options of an MCP server, and makes it. `report` is told of its faults. */
export function openMcp(
  toolkit: ToolSet,
  options: McpServerOptions,
  report: McpService["report"],
  hooks?: McpService["hooks"],
): McpTransports {
  checkOptions(options, OPTIONS, "buildMcpServer()");
  checkToolMode(options);
  const view = toolkit.view({ tools: options.tools, remote: true, what: '"mcp.tools"' });
  const service: McpService = {
    toolkit: view,
    upstreams: new Upstreams(view),
    hooks: (hooks?.beforeTool ?? hooks?.afterTool) && hooks,
    profile: options,
    waiting: options.waiting,
    calls: new ActiveCalls(options.onCall),
    report,
  };
  const stdioClosers = new Set<() => Promise<void>>();
  let loading: Promise<McpHttp> | undefined;
  let http: McpHttp | undefined;

  return {
    async answer(exchange, body) {
      loading ??= import("./http.js").then(({ McpHttp }) => McpHttp.open(service));
      http ??= await loading;
      await http.answer(exchange, body);
    },
    async stdio(streams = {}) {
      const { closed, close } = (await import("./stdio.js")).startStdio(service, streams);
      stdioClosers.add(close);
      if (service.calls.closing) await close();
      await closed;
      stdioClosers.delete(close);
    },
    async close(drainMs = 0) {
      await service.calls.close(drainMs);
      await Promise.all([loading?.then((opened) => opened.close()), ...Array.from(stdioClosers, (close) => close())]);
    },
  };
}

/** The JSON of a POST to `handle`. A body that a framework has read was held to that framework's limit. */
function bodyOf(exchange: HttpExchange, bodies: BodyReader, given: unknown): unknown {
  if (given !== undefined && typeof given !== "string" && !(given instanceof Uint8Array)) return given;
  // Any web page may post a body with no type, and nothing here checks its Origin.
  checkJsonType(exchange.request.headers["content-type"] ?? "");
  return given === undefined ? bodies.readJson(exchange) : parseBody(exchange, given);
}

/**
 * A toolkit as an MCP server, for clients of 2026-07-28 and of the earlier revisions. `toolkit.serve()` mounts one
 * at `/mcp`; use this for stdio, or inside a server that does its own checks of Host, Origin and credentials.
 *
 * @example
 * await buildMcpServer(toolkit, { name: "desk", tools: ["orders_*"] }).stdio();
 */
export function buildMcpServer(toolkit: ToolSet, options: McpServerOptions = {}): McpServer {
  if (typeof toolkit?.view !== "function") {
    throw new ConfigError("usage", "Call it as buildMcpServer(toolkit, options).");
  }
  const settings = { requestTimeout: REQUEST_TIMEOUT_MS, report: faultReporter(toolkit) };
  const { answer, stdio, close } = openMcp(toolkit, options, settings.report);
  const traffic = new Traffic();
  const bodies = new BodyReader(MAX_BODY_BYTES, MAX_HELD_BYTES);
  return {
    async handle(request, response, { caller, body } = {}) {
      if (response.destroyed) return;
      const scope = new Scope();
      const load = new RequestLoad(traffic);
      response.on("close", () => {
        if (!response.writableFinished) scope.abort();
        load.release();
      });
      const exchange = { request, response, settings, scope, load, caller };
      try {
        const given = body ?? (request as { body?: unknown }).body;
        await answer(exchange, request.method === "POST" ? await bodyOf(exchange, bodies, given) : undefined);
      } catch (error) {
        if (scope.reason) return;
        const refusal = explain(exchange, error);
        refuse(exchange, refusal, refusal.status, refusal.toRpc(null));
      }
    },
    stdio,
    close,
  };
}
