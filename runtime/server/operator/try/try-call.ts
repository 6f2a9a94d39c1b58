// One try, as a stream of events.

import { fromBase64 } from "#platform";
import type { Call } from "../../../client/connection.js";
import { asList, asText, stringifyJson } from "../../../core/json.js";
import { storedFiles } from "../../../core/pause.js";
import type { Mismatch } from "../../../core/reply.js";
import type { Caller, ToolResult } from "../../../core/tool.js";
import { errorResult } from "../../../core/tool-result.js";
import type { TaskService } from "../../../tasks/service.js";
import { EventStream, Heartbeat } from "../../http/event-stream.js";
import type { RoutedExchange } from "../../http/exchange.js";
import type { Written } from "../api/written.js";
import type { TryDone, TryEvent, TryTargetInput } from "../generated/operator.js";
import type { OperatedServer } from "../mount.js";
import type { TryTarget } from "./targets.js";
import { trySkill } from "./try-skill.js";
import { tryTool } from "./try-tool.js";

type Emit = NonNullable<Call["emit"]>;

/** A try that is under way. */
export interface TryCall extends Pick<Call, "input" | "options" | "scope"> {
  /** Takes what the peer reports. */
  emit: Emit;
  send(event: Written<TryEvent>): void;
}

const heartbeat = new Heartbeat();
const FORMAT = { frame: (json: string) => `data: ${json}\n\n`, weigh: (json: string) => json.length };

/** A peer's report as the API has it. The pieces of a file are left out, since the result has it whole. */
function tryEvent(event: Parameters<Emit>[0]): Written<TryEvent> | undefined {
  if (event.type === "bytes") return undefined;
  if (event.type === "tool-call") return { type: "activity", name: event.name, state: "started", detail: event.args };
  if (event.type === "tool-result")
    return { type: "activity", name: event.name, state: event.isError ? "failed" : "done", detail: event.output };
  if (event.type === "tool-progress")
    return { type: "progress", progress: event.progress, total: event.total, message: event.message };
  if (event.type !== "artifact") return event;
  const { id, name, data, files } = event.artifact;
  return data === undefined && files.length === 0
    ? undefined
    : { type: "artifact", id, name, data, files: storedFiles(files) };
}

function doneEvent({ isError, output, data, files = [], metadata }: ToolResult): Written<TryDone> {
  const { code, status, mismatches, contextId } = metadata;
  return {
    type: "done",
    ok: !isError,
    output,
    data,
    files: storedFiles(files),
    mismatches: asList(mismatches) as Mismatch[],
    code: isError ? asText(code) : undefined,
    status: typeof status === "number" ? status : undefined,
    contextId: asText(contextId),
  };
}

/** Calls `target`, and answers the exchange with what happens. A failure of the call is its last event. */
export async function streamTry(
  server: OperatedServer,
  target: TryTarget,
  { input, files, contextId }: TryTargetInput["body"],
  caller: Caller,
  exchange: RoutedExchange,
): Promise<void> {
  const { secrets } = server.toolkit;
  const stream = new EventStream(exchange, FORMAT, heartbeat);
  const send = (event: Written<TryEvent> | undefined) => event && stream.send(stringifyJson(secrets.redactData(event)));
  const call: TryCall = {
    input,
    options: {
      caller,
      contextId,
      files: files?.map(({ base64, ...file }) => ({ ...file, bytes: fromBase64(base64) })),
    },
    scope: exchange.scope,
    send,
    emit: (event) => send(tryEvent(event)),
  };
  // The response begins now, so that a proxy does not give up on a call that is silent for long.
  stream.beat();
  const running = target.tool ? tryTool(server, target, call) : trySkill(server.service as TaskService, target, call);
  const result = await running.catch((error) => errorResult(error, {}, secrets));
  send(doneEvent(result));
  stream.end();
  // The router sends a reply of its own unless one has begun.
  if (!exchange.scope.reason) await new Promise((resolve) => exchange.response.once("close", resolve));
}
