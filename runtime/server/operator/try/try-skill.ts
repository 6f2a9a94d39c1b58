import type { Call } from "../../../client/connection.js";
import { jsonForm } from "../../../core/json.js";
import type { ToolResult } from "../../../core/tool.js";
import { replyResult } from "../../../core/tool-result.js";
import { V1 } from "../../../protocols/a2a/dialects.js";
import { encodeEvent } from "../../../protocols/a2a/encode.js";
import { outgoingMessage } from "../../../protocols/a2a/message.js";
import { isFinal, type Message, type TaskEvent } from "../../../protocols/a2a/model.js";
import { messageReply, taskResult } from "../../../protocols/a2a/reply.js";
import { Tracker } from "../../../protocols/a2a/tracker.js";
import { TaskError } from "../../../tasks/errors.js";
import type { TaskService } from "../../../tasks/service.js";
import type { SkillTarget } from "./targets.js";
import type { TryCall } from "./try-call.js";

/**
 * Starts a task of the served agent, and follows it to its end as a client would. What it waits for on the way is in
 * the inbox, like that of any task.
 */
export async function trySkill(
  service: TaskService,
  { contract, operation }: SkillTarget,
  given: TryCall,
): Promise<ToolResult> {
  const call: Call = { ...given, operation };
  const request = { caller: call.options.caller, scope: call.scope };
  const tracker = new Tracker(call);
  // A copy, since a tracker changes what it is given.
  const take = (event: TaskEvent) => tracker.take(jsonForm(encodeEvent(V1, event)), { dialect: V1 }, true);
  await service.stream(outgoingMessage(contract, call), take, request);
  while (tracker.task && !isFinal(tracker.task.status.state)) {
    const { id } = tracker.task;
    await service.subscribe(id, take, request).catch(async (error) => {
      const hasEnded = error instanceof TaskError && error.reason === "UNSUPPORTED_OPERATION";
      if (!hasEnded) throw error;
      take({ type: "task", task: await service.get(id, request) });
    });
  }
  const facts = { agent: contract.name, polls: 0, ms: 0 };
  const reply = tracker.task ? taskResult(tracker.task, facts).reply : messageReply(tracker.message as Message, facts);
  return replyResult({ ...reply, metadata: { contextId: reply.contextId } });
}
