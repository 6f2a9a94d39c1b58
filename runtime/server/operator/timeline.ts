// A task's messages, its turns in its conversation, and its trail, in the order in which they came.

import type { Usage } from "../../core/usage.js";
import { realCall } from "../../loop/call-tool.js";
import type { ModelCall, ToolMessage } from "../../loop/messages.js";
import { argumentsOf } from "../../loop/model.js";
import { addUsage } from "../../loop/usage.js";
import { changedAt, type StoredTask } from "../../tasks/stores/store.js";
import { type TrailEntry, trailOf } from "../../tasks/trail.js";
import type { Step, TimedMessage } from "../../tasks/turns.js";
import type { ActionEntry, FailureEntry, ModelEntry, TimelineEntry, ToolEntry } from "./generated/operator.js";
import { isoTime, shape, shownPart } from "./views.js";

const MAX_OUTPUT_LENGTH = 65_536;

/** An entry, and when it came where that is known. */
type Timed = [at: number | undefined, entry: TimelineEntry];

function toolEntry(made: ModelCall, result: (ToolMessage & { step?: Step }) | undefined, turn?: Step): Timed {
  const call = realCall(made);
  const { content, isError, editedArgs, step } = result ?? {};
  const isCut = content !== undefined && content.length > MAX_OUTPUT_LENGTH;
  const entry = shape<ToolEntry>({
    type: "tool",
    callId: call.id,
    name: call.name,
    args: editedArgs ?? argumentsOf(call) ?? call.arguments,
    edited: editedArgs !== undefined || undefined,
    status: result ? (isError ? "error" : "done") : "open",
    output: content?.slice(0, MAX_OUTPUT_LENGTH),
    outputLength: isCut ? content.length : undefined,
    ms: step?.ms,
    usage: step?.usage,
  });
  return [step?.at ?? (turn && turn.at + turn.ms), entry];
}

function turnEntries(turns: readonly TimedMessage[]): Timed[] {
  return turns.flatMap((message, at): Timed[] => {
    if (message.role !== "assistant") return [];
    const { content: text, toolCalls = [], step } = message;
    const results = new Map<string, ToolMessage>();
    for (let next = turns[++at]; next?.role === "tool"; next = turns[++at]) results.set(next.toolCallId, next);
    const turn = shape<ModelEntry>({ type: "model", text, model: step?.model, ms: step?.ms, usage: step?.usage });
    return [[step?.at, turn], ...toolCalls.map((call) => toolEntry(call, results.get(call.id), step))];
  });
}

function trailEntry({ history }: StoredTask, entry: TrailEntry): TimelineEntry {
  if (entry.type === "failure") return { type: "failure", error: shape<FailureEntry["error"]>(entry.error) };
  if (entry.type === "action") {
    const { at: _, item: __, ...action } = entry;
    return shape<ActionEntry>(action);
  }
  const { role = "agent", parts = [] } = (entry.type === "said" ? history[entry.index] : entry) as Partial<
    StoredTask["history"][number]
  >;
  return { type: "message", role, parts: parts.map(shownPart) };
}

/** The timeline of a task that has these `turns`. */
export function timelineOf(task: StoredTask, turns: readonly TimedMessage[]): TimelineEntry[] {
  const trail = trailOf(task);
  const dated = new Set(trail.map((entry) => entry.type === "said" && entry.index));
  const undated = task.history.flatMap((_, index): Timed[] => {
    const at = index === 0 ? task.createdAt : undefined;
    return dated.has(index) ? [] : [[at, trailEntry(task, { type: "said", index, at: 0 })]];
  });
  const { message } = task.status;
  const entries: Timed[] = [...undated, ...trail.map((entry): Timed => [entry.at, trailEntry(task, entry)])];
  entries.push(...turnEntries(turns));
  if (message) entries.push([changedAt(task), { type: "message", role: "agent", parts: message.parts.map(shownPart) }]);
  // What has no time was stored by an earlier version, and so came before all that has one.
  const order = ([at]: Timed) => (at === undefined || at === task.createdAt ? 0 : at);
  return entries
    .sort((a, b) => order(a) - order(b))
    .map(([at, entry]) => (at === undefined ? entry : { ...entry, at: isoTime(at) }));
}

/** The tokens of all of a task's turns, where any are known. */
export function usageOfTurns(turns: readonly TimedMessage[]): Usage | undefined {
  const all = turns.flatMap(({ step }) => step?.usage ?? []);
  return all.length > 0 ? all.reduce(addUsage) : undefined;
}
