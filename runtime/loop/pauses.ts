// The calls of a turn that wait: what they ask, how they get their answers, and how they are closed without one.

import { jsonForm } from "../core/json.js";
import { type Pending, toPending } from "../core/pause.js";
import { CUT_OFF } from "../tools/checks.js";
import type { ActiveRun } from "./active-run.js";
import { realCall } from "./call-tool.js";
import { type ModelCall, openCalls, sortResults, toolMessage } from "./messages.js";
import { argumentsOf } from "./model.js";
import { effectsOf } from "./scripts.js";
import type { Transcript } from "./transcript.js";

const STILL_OPEN =
  "The call has no result yet. It is still waiting, for an approval, an answer or its peer, and may yet take effect. Do not make it again.";

/** What the run waits for. */
export function pendingOf(run: ActiveRun): Pending[] {
  const { messages, calls } = run.transcript;
  const { taskId } = run.options;
  return openCalls(messages)
    .map(realCall)
    .flatMap((call) => {
      const { pause, pendingId = "", args = argumentsOf(call) } = calls.get(call.id) ?? {};
      return pause
        ? [toPending(taskId ? { ...pause, taskId } : pause, pendingId, call.name, args, run.options.caller)]
        : [];
    });
}

/**
 * Gives each open call a result that says what became of it, as providers refuse a call without one. With `goesOn`,
 * their run has not ended, and can still make them.
 */
export function closeOpenCalls(transcript: Transcript, goesOn = false): void {
  for (const call of openCalls(transcript.messages)) {
    const { pause, postponed } = transcript.calls.get(call.id) ?? {};
    const unanswered =
      pause?.kind === "approval" && !pause.call
        ? "was not approved, and did not run"
        : "got no answer, and did not finish. What it did before it asked may have taken effect";
    const ended = pause ? `The call ${unanswered}.` : postponed ? "The call did not run." : CUT_OFF;
    const said = [goesOn ? STILL_OPEN : ended, effectsOf(transcript, call.id)];
    transcript.add(toolMessage(call, said.filter(Boolean).join("\n"), true));
  }
  transcript.calls.clear();
  sortResults(transcript.messages);
}

/** Turns the pause `pendingId` into a call that goes on with `answer`. Gives the call's id, if it waited. */
export function takeAnswer(transcript: Transcript, pendingId: string, answer: unknown): string | undefined {
  const call = [...transcript.calls.values()].find((open) => open.pause && open.pendingId === pendingId);
  if (!call) return undefined;
  const resume = { state: call.pause?.state, answer: jsonForm(answer) };
  transcript.note(call.id, { pause: undefined, pendingId: undefined, resume, checkpointed: false });
  return call.id;
}

/** Puts each pause to the `waitFor` handlers, one at a time, as a person may be reading. Gives the calls that go on. */
export async function collectAnswers(run: ActiveRun): Promise<ModelCall[]> {
  const answered = new Set<string | undefined>();
  for (const pending of pendingOf(run)) {
    if (run.options.served && pending.kind !== "approval") continue;
    for (const waitFor of run.waitForHandlers) {
      const answer = await run.scope.race(waitFor(pending, run.scope));
      if (answer === undefined) continue;
      answered.add(takeAnswer(run.transcript, pending.id, answer));
      break;
    }
  }
  return openCalls(run.transcript.messages).filter(({ id }) => answered.has(id));
}
