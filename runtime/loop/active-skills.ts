import { asObject } from "../core/json.js";
import { skillAllows } from "../tools/skills/allowed-tools.js";
import { SKILL_TOOL } from "../tools/skills/catalogue.js";
import type { Skill } from "../tools/skills/skill.js";
import type { ActiveRun } from "./active-run.js";
import { realCall } from "./call-tool.js";
import type { ChatMessage, ModelCall } from "./messages.js";
import { argumentsOf } from "./model.js";

/** The name of the skill that the model loaded last since its prompt. */
function lastLoaded(messages: readonly ChatMessage[]): unknown {
  const succeeded = new Set<string>();
  const loads = ({ id, name, target = name }: ModelCall) => target === SKILL_TOOL && succeeded.has(id);
  for (let i = messages.length - 1; i >= 0 && messages[i]?.role !== "user"; i--) {
    const message = messages[i];
    if (message?.role === "tool" && !message.isError) succeeded.add(message.toolCallId);
    if (message?.role !== "assistant") continue;
    const call = message.toolCalls?.findLast(loads);
    if (call) return asObject(argumentsOf(realCall(call))).name;
    // Some servers use the same ids in every turn.
    succeeded.clear();
  }
  return undefined;
}

/** The skill that does not allow a call, if any: the one that the run's task is for, or that the model is following. */
export function skillAgainst({ options, transcript }: ActiveRun, tool: string, args: unknown): Skill | undefined {
  const skills = options.toolkit?.skills() ?? [];
  const limiting = skills.filter(({ allowedTools, disallowedTools }) => allowedTools ?? disallowedTools);
  const loaded = limiting.length > 0 && lastLoaded(transcript.messages);
  return limiting.find((skill) => (skill.invoked || skill.name === loaded) && !skillAllows(skill, tool, args));
}
