import type { PeerToolOptions } from "../../../client/tools.js";
import { AgentContexts } from "../../../core/agent-contexts.js";
import { ToolnexusError } from "../../../core/errors.js";
import { toPending } from "../../../core/pause.js";
import type { Progress, ToolResult } from "../../../core/tool.js";
import { errorResult } from "../../../core/tool-result.js";
import { innerState, pausedArgs } from "../../../tools/toolkit/pause-state.js";
import type { OperatedServer } from "../mount.js";
import { type ToolTarget, takesText } from "./targets.js";
import type { TryCall } from "./try-call.js";

/** Calls a tool through the toolkit's guards, and puts its approval and its questions to the operator. */
export async function tryTool(
  { toolkit, waiting }: OperatedServer,
  target: ToolTarget,
  { input, options, scope, emit, send }: TryCall,
): Promise<ToolResult> {
  const { tool, client, operation } = target;
  const { caller } = options;
  const args = takesText(target) ? { task: input } : input;
  const direct: NonNullable<PeerToolOptions["direct"]> = {
    options,
    // What `afterTool` may rewrite or withhold must not have been seen on its way.
    emit: toolkit.hooks?.afterTool ? (event) => event.type === "progress" && emit(event) : emit,
    // With a reader that sets the pace, an HTTP operation gives its items one by one and keeps none.
    ready: operation?.http?.stream && !toolkit.hooks?.afterTool ? () => undefined : undefined,
  };
  const contexts = new AgentContexts();
  const onProgress = (progress: Progress) => send({ type: "progress", ...progress });
  let resume: PeerToolOptions["resume"];
  for (;;) {
    const given: PeerToolOptions = { scope, caller, served: true, contexts, direct, resume, onProgress };
    const result = await tool.execute(args, given);
    const { pause } = result;
    if (!pause)
      return { ...result, metadata: { ...result.metadata, contextId: client && contexts.get(client.contract.name) } };
    // The files went with the first message.
    if (pause.kind !== "approval") direct.options = { caller };
    const pending = toPending(pause, crypto.randomUUID(), tool.name, pausedArgs(pause) ?? args, caller);
    const asked = { ...pending, inputSchema: tool.inputSchema };
    const answer = await waiting.ask(asked, scope, (call) => send({ type: "waiting", call }));
    if (answer === undefined) {
      const isSent = pause.kind !== "approval";
      if (isSent) await client?.abandon({ operation, input: args, options: { caller } }, innerState(pause));
      const outcome = isSent ? "unknown" : "not-sent";
      return errorResult(new ToolnexusError("timeout", "Nobody answered in time.", { outcome }));
    }
    send({ type: "answered" });
    resume = { state: pause.state, answer };
  }
}
