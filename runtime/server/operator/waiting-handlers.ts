import { isObject } from "../../core/json.js";
import { createCheck } from "../../schema/validate.js";
import { HttpRefusal } from "../http/refusal.js";
import { recordAction } from "./actions.js";
import type { Written } from "./api/written.js";
import type { AnswerWaitingCallInput, WaitingCall as ShownCall } from "./generated/operator.js";
import type { OperatedServer } from "./mount.js";
import type { WaitingCall } from "./waiting-calls.js";

const LISTED = 200;

/** A waiting call as the API has it: with its caller's id, and none of their claims. */
export function shownCall(call: WaitingCall): Written<ShownCall> {
  const { id, kind, prompt, caller, since, expiresAt, tool, args, inputSchema, schema, data, url } = call;
  const asked = { schema: isObject(schema) ? schema : undefined, data, url };
  return { id, kind, prompt, caller: caller?.id, since, expiresAt, tool, args, inputSchema, ...asked };
}

function mustFit(schema: WaitingCall["schema"], value: unknown, what: string): void {
  const problem = createCheck(schema ?? true)(value);
  if (problem !== undefined) throw new HttpRefusal("INVALID_PARAMS", `${what} ${problem}`);
}

/** What the call is resumed with. One that does not fit is refused here, while it can still be mended. */
function readAnswer(
  call: WaitingCall,
  { approved, args, reason, answer }: AnswerWaitingCallInput["body"] = {},
): unknown {
  if (call.kind !== "approval") {
    if (approved === false) return false;
    mustFit(call.schema, answer, "The answer does not fit the question.");
    return answer;
  }
  if (approved === undefined) throw new HttpRefusal("INVALID_PARAMS", 'An approval needs "approved".');
  if (approved && args !== undefined) mustFit(call.inputSchema, args, `The arguments do not fit ${call.tool}.`);
  return { approved, args, reason };
}

/** The operations on calls that wait for the operator. */
export function waitingHandlers(server: OperatedServer) {
  const { waiting } = server;
  return {
    listWaitingCalls() {
      const calls = waiting.list();
      return { items: calls.slice(0, LISTED).map(shownCall), total: calls.length };
    },
    async answerWaitingCall({ id, body = {} }: AnswerWaitingCallInput, by: string) {
      const found = waiting.find(id);
      if (!found) {
        throw new HttpRefusal("NOT_FOUND", "This call has been answered or given up, or it waits on another node.");
      }
      const { call, settle } = found;
      const answer = readAnswer(call, body);
      const action = body.approved === false ? "deny" : call.kind === "approval" ? "approve" : "answer";
      settle(answer);
      await recordAction(server, { by, action, subject: call.tool });
      return {};
    },
  };
}
