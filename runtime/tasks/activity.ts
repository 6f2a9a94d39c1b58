// What a caller sees of the loop's tool calls. Each event is a status, which replaces the one before, so a task that
// reports for days is no larger for it.

import { matcher } from "../config/filter.js";
import { hideCredentials } from "../core/credentials.js";
import { defined, stringifyJson, tryJson } from "../core/json.js";
import type { Secrets } from "../core/secrets.js";
import { oneLine, wellFormed } from "../core/text.js";
import type { ToolActivity } from "../core/tool.js";
import type { RunToolEvent } from "../loop/result.js";
import { TOOL_ACTIVITY } from "../protocols/a2a/model.js";
import { taskSecrets } from "./caller-seal.js";
import type { ShowTools } from "./options.js";
import type { TaskRun } from "./run-code.js";

/** The most characters that are shown of arguments or of a result, and of a progress message. */
const MAX_SHOWN = 20_000;
const MAX_MESSAGE = 1000;
/** Text is searched for credentials this far past its cut, which could leave the start of one. */
const PAST_CUT = 2000;
/** Past this many reports of progress in a period, each call's latest waits for the next period. */
const REPORTS_PER_PERIOD = 25;
const PERIOD_MS = 250;

const finite = (value: unknown) => (Number.isFinite(value) ? (value as number) : undefined);

/** An event in words, for a client that knows nothing of its metadata. */
function describe(activity: ToolActivity): string {
  const { name } = activity;
  if (activity.type === "tool-call") return `Calling ${name}.`;
  if (activity.type === "tool-result") return `${name} ${activity.isError ? "failed" : "finished"}.`;
  const count = [activity.progress, activity.total].filter((n) => n !== undefined).join(" of ");
  return `${name}: ${activity.message || count || "working"}`;
}

/** Tells a task's caller of one run's tool calls, as far as the operator shows them. */
export class ActivityReporter {
  readonly #run: TaskRun;
  readonly #shows: Exclude<ShowTools, boolean>;
  readonly #isShown: (name: string) => boolean;
  readonly #secrets: Secrets;
  readonly #waiting = new Map<string, RunToolEvent>();
  #reports = 0;

  constructor(run: TaskRun, showTools: ShowTools, secrets: Secrets) {
    this.#run = run;
    this.#shows = typeof showTools === "object" ? showTools : {};
    this.#isShown = matcher(this.#shows.only ?? ["*"]);
    this.#secrets = taskSecrets(run.caller, run.task.caller, secrets);
  }

  /** Shows an event, and gives what was shown of it. */
  report(event: RunToolEvent): ToolActivity | undefined {
    if (!this.#isShown(event.name)) return undefined;
    const last = this.#waiting.get(event.id);
    this.#waiting.delete(event.id);
    if (event.type === "tool-progress") {
      if (this.#reports++ === 0) setTimeout(() => this.#nextPeriod(), PERIOD_MS).unref();
      if (this.#reports > REPORTS_PER_PERIOD) return void this.#waiting.set(event.id, event);
    } else if (last) this.#publish(last);
    return this.#publish(event);
  }

  #nextPeriod(): void {
    this.#reports = 0;
    for (const event of this.#waiting.values()) this.#publish(event);
    this.#waiting.clear();
  }

  #publish(event: RunToolEvent): ToolActivity {
    const activity = defined(this.#shownOf(event)) as ToolActivity;
    this.#run.writer.status([{ text: describe(activity) }], { [TOOL_ACTIVITY]: activity });
    return activity;
  }

  #shownOf(event: RunToolEvent): ToolActivity {
    const about = { id: event.id, parentId: event.parentId, name: oneLine(event.name, 200) };
    const { args, results } = this.#shows;
    if (event.type === "tool-call")
      return { type: event.type, ...about, args: args ? this.#data(event.args) : undefined };
    if (event.type === "tool-result") {
      // A failure's text can be that of any error, which only the operator may read.
      const output = results && !event.isError ? this.#text(event.output, MAX_SHOWN) : undefined;
      return { type: event.type, ...about, isError: event.isError, output };
    }
    const message = event.message === undefined ? undefined : this.#text(String(event.message), MAX_MESSAGE);
    return { type: event.type, ...about, progress: finite(event.progress), total: finite(event.total), message };
  }

  #text(text: string, max: number): string {
    const hidden = hideCredentials(this.#secrets.redact(text).slice(0, max + PAST_CUT));
    return text.length > max ? `${wellFormed(hidden.slice(0, max))}…` : hidden;
  }

  /** Data without its secrets, or its JSON as text where that was cut. */
  #data(value: unknown): unknown {
    const text = this.#text(stringifyJson(value ?? {}), MAX_SHOWN);
    // A value that is hidden for its name loses its quotes.
    return tryJson(text.replaceAll('":[redacted]', '":"[redacted]"')) ?? text;
  }
}
