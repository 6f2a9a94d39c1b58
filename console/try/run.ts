// One try, as the page knows it. It is kept outside the screen, so that it goes on while another is looked at.

import {
  api,
  type Target,
  type TryDone,
  type TryEvent,
  type TryProgress,
  type TryTargetInput,
  type WaitingCall,
} from "../data/api.js";
import { tracked } from "../data/connection.js";
import { Store } from "../data/store.js";

/** An endless stream would fill the page. */
const MOST_ENTRIES = 200;
/** The server has its own time limits, and an answer may take an hour. */
const NO_LIMIT = Number.MAX_SAFE_INTEGER;

/** A browser opens six connections to a server, and the page needs some to answer and to read. */
const MOST_OPEN = 4;

/** The names of the targets whose calls are under way. */
const open = new Map<AbortController, string>();

/** One line of what has happened, `ms` after the start. */
export interface Entry {
  number: number;
  ms: number;
  event: Exclude<TryEvent, { type: "progress" | "waiting" | "answered" | "done" }>;
}

export interface Run {
  entries: Entry[];
  progress?: TryProgress | undefined;
  waiting?: WaitingCall | undefined;
  /** The served agent's task. */
  taskId?: string | undefined;
  isSent?: boolean;
  /** Set once it is over. With neither `done` nor `error`, it was canceled here. */
  end?: { ms: number; done?: TryDone; error?: unknown } | undefined;
  cancel(): Promise<unknown>;
}

/** `entries` with one more event. Text joins the earlier text of its artifact. */
function withEntry(entries: Entry[], event: Entry["event"], ms: number): Entry[] {
  if (event.type === "text") {
    const at = entries.findLastIndex(({ event: old }) => old.type === "text" && old.artifactId === event.artifactId);
    const earlier = entries[at];
    if (earlier?.event.type === "text") {
      const text = event.replace ? event.text : earlier.event.text + event.text;
      return entries.with(at, { ...earlier, event: { ...event, text } });
    }
  }
  return [...entries.slice(1 - MOST_ENTRIES), { number: (entries.at(-1)?.number ?? 0) + 1, ms, event }];
}

function changeOf(run: Run, event: TryEvent, ms: number): Partial<Run> {
  if (event.type === "progress") return { progress: event };
  if (event.type === "waiting") return { waiting: event.call };
  if (event.type === "answered") return { waiting: undefined };
  if (event.type === "done") return { end: { ms, done: event } };
  return { entries: withEntry(run.entries, event, ms) };
}

/** Calls `target`, and gives the run as it goes on. */
export function startRun(target: Target, body: TryTargetInput["body"]): Store<Run> {
  const controller = new AbortController();
  const started = performance.now();
  const elapsed = () => performance.now() - started;
  const run: Store<Run> = new Store<Run>({
    entries: [],
    async cancel() {
      const { taskId: id } = run.value;
      return id === undefined ? controller.abort() : api.cancelTask({ id });
    },
  });
  const update = (change: Partial<Run>) => run.set({ ...run.value, ...change });
  async function follow() {
    if (open.size === MOST_OPEN)
      throw new Error(`First end one of the calls that are under way: ${[...open.values()].join(", ")}.`);
    open.set(controller, target.name);
    update({ isSent: true });
    const options = { signal: controller.signal, timeout: NO_LIMIT };
    for await (const item of api.tryTarget.stream({ id: target.id, body }, options)) {
      if (item.type !== "item") continue;
      if (target.served && item.data.type === "status") update({ taskId: item.data.taskId });
      update(changeOf(run.value, item.data, elapsed()));
    }
    if (!run.value.end) throw new Error("The server ended the stream before the call's end.");
  }
  tracked(follow())
    .catch((error) => update({ end: { ms: elapsed(), ...(!controller.signal.aborted && { error }) } }))
    .finally(() => open.delete(controller));
  return run;
}
