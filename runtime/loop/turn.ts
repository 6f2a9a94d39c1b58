// One turn of the model: what it is sent, and what is kept of its reply.

import type { JsonObject } from "../core/json.js";
import type { OptionTable } from "../core/options.js";
import { fromPlainJson, toPlainJson } from "../core/plain-json.js";
import type { Usage } from "../core/usage.js";
import { runHook } from "../tools/toolkit/hooks.js";
import { type ActiveRun, type HookAnswer, hookContext, menuOf, visibleTools } from "./active-run.js";
import { withTargets } from "./call-tool.js";
import type { RunContext } from "./context/context.js";
import type { AssistantMessage, ChatMessage } from "./messages.js";
import { assistantMessage, type ModelReply, type ModelRequest, type OnDelta } from "./model.js";
import { denied, send, withBeforeModel } from "./model-call.js";

const AFTER_MODEL: OptionTable<HookAnswer<"afterModel">> = { deny: "any", text: "string" };

/** A turn that is ready to be added to the conversation. */
export interface Turn {
  message: AssistantMessage;
  usage: Usage;
  stop: ModelReply["stop"];
}

/** Gets the model's next turn, and charges it to the run. Gives none where `context` has changed what is to be sent. */
export async function callModel(
  run: ActiveRun,
  context: RunContext | undefined,
  system: string,
  format: JsonObject | undefined,
): Promise<Turn | undefined> {
  const { config, options, transcript, scope } = run;
  const { model } = config;
  const { onEvent } = options;
  const { beforeModel, afterModel } = config.options.hooks ?? {};
  const visible = await visibleTools(run);
  const messages = context?.view() ?? transcript.messages;
  if (context?.lacksReader(menuOf(run, visible) ?? visible)) run.isCrowded = true;
  const menu = menuOf(run, visible);
  const tools = menu ?? visible;
  const toolkit = context ? context.declare(tools) : tools;
  let request: ModelRequest = {
    system,
    messages,
    first: transcript.messages[0] as ChatMessage,
    toolkit,
    maxOutputTokens: options.maxOutputTokens ?? config.options.maxOutputTokens,
    format,
    params: { ...config.options.params, ...options.params },
    stream: config.options.stream ?? onEvent !== undefined,
  };
  if (beforeModel) request = await withBeforeModel(run, request);
  if (await context?.makeRoom(request)) return undefined;

  let shown = false;
  const onDelta: OnDelta = (type, text) => {
    if (text === "" || !onEvent || afterModel || scope.reason) return;
    shown ||= type === "text";
    onEvent({ type, text });
  };
  let reply: ModelReply;
  try {
    reply = await send(run, request, onDelta, () => shown);
  } catch (error) {
    if (!shown && (await context?.recover(request, error))) return undefined;
    throw error;
  }
  const { usage } = reply;
  transcript.state.turns++;
  transcript.state.model = reply.model;
  run.budget.charge(usage);
  if (await context?.review(request, reply)) {
    onEvent?.({ type: "turn", turn: transcript.state.turns, usage, final: false });
    return undefined;
  }

  let message = assistantMessage({ ...reply, calls: withTargets(reply.calls, menu) }, model.origin);
  if (afterModel) {
    const answer = await runHook(scope, afterModel, { ...hookContext(run), message, usage }, AFTER_MODEL);
    if (answer.deny !== undefined) throw denied("afterModel", answer.deny);
    const text = answer.text ?? message.content;
    if (text !== message.content) {
      const old = fromPlainJson(message.native);
      const native = old && toPlainJson({ ...old, data: model.withText(old.data, text) });
      message = { ...message, content: text, ...(native && { native }) };
    }
  }
  if (!shown && message.content) onEvent?.({ type: "text", text: message.content });
  return { message, usage, stop: reply.stop };
}
