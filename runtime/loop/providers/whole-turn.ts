// What holds for a model's call whatever carries it.
import { ToolnexusError } from "../../core/errors.js";
import type { ChatMessage } from "../messages.js";
import type { Model, ModelReply } from "../model.js";

const STALE_REASONING = /thinking|signature|encrypted.content|reasoning/i;

const withoutNative = (message: ChatMessage): ChatMessage =>
  message.role === "assistant" && message.native ? { ...message, native: undefined } : message;

function refusesReasoning(error: unknown): boolean {
  if (!(error instanceof ToolnexusError)) return false;
  return (error.status === 400 || error.status === 404) && STALE_REASONING.test(error.peerWords ?? "");
}

function checked(reply: ModelReply): ModelReply {
  if (!reply.stop && reply.calls.length === 0 && reply.text.trim() === "") reply.stop = "emptyAnswer";
  return reply;
}

/**
 * `call`, except that an empty answer is no answer, and that reasoning which is refused is left out. Claude's is bound to
 * the prompt, the tools and the turns before it, and OpenAI's to an organisation, so any change of those spoils it.
 */
export function wholeTurn(origin: () => string, call: Model["call"]): Model["call"] {
  return async (request, scope, onDelta, onLost) => {
    try {
      return checked(await call(request, scope, onDelta, onLost));
    } catch (error) {
      const replays = (message: ChatMessage) => message.role === "assistant" && message.native?.from === origin();
      if (!refusesReasoning(error) || !request.messages.some(replays)) throw error;
      const reply = await call({ ...request, messages: request.messages.map(withoutNative) }, scope, onDelta, onLost);
      return checked({ ...reply, fresh: true });
    }
  };
}
