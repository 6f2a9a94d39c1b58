import { HttpRefusal } from "../http/refusal.js";
import { recordAction } from "./actions.js";
import { checkedAnswer } from "./answers.js";
import type { AnswerWaitingCallInput } from "./generated/operator.js";
import type { OperatedServer } from "./mount.js";
import { redactedItem } from "./views.js";

const LISTED = 200;

const notWaiting = () => new HttpRefusal("NOT_FOUND", "This call has been answered or given up.");

/** The operations on calls that wait for the operator. */
export function waitingHandlers(server: OperatedServer) {
  const { waiting, toolkit } = server;
  return {
    async listWaitingCalls() {
      const { items, total } = await waiting.list(LISTED);
      return { items: items.map((call) => redactedItem(call, toolkit.secrets)), total };
    },
    async answerWaitingCall({ id, body = {} }: AnswerWaitingCallInput, by: string) {
      const call = await waiting.find(id);
      if (!call) throw notWaiting();
      const isApproval = call.kind === "approval";
      const isDeclined = body.approved === false;
      const answer = isDeclined && !isApproval ? false : await checkedAnswer(call, body, toolkit.secrets);
      if (!(await waiting.answer(id, answer))) throw notWaiting();
      const action = isDeclined ? "deny" : isApproval ? "approve" : "answer";
      await recordAction(server, { by, action, subject: body.args ? `${call.tool}, with edits` : call.tool });
      return {};
    },
  };
}
