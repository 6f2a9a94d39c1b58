import { useEffect, useRef } from "preact/hooks";
import { stringifyJson } from "../../runtime/core/json.js";
import { api, type TryDone, type TryProgress } from "../data/api.js";
import { taskChanges } from "../data/summary.js";
import { useAction } from "../data/use-action.js";
import { useLoad } from "../data/use-load.js";
import { pauseKey, type Waiting, WaitingCard } from "../inbox/waiting-card.js";
import { href } from "../shell/route.js";
import { Badge } from "../ui/badge.js";
import { Button, CopyButton } from "../ui/button.js";
import { Failure, Notice } from "../ui/states.js";
import { Text } from "../ui/text.js";
import { duration } from "../ui/time.js";
import { Value } from "../ui/value.js";
import { Events, Mismatches } from "./events.js";
import { Files } from "./files.js";
import type { Run } from "./run.js";

const LOOKS = {
  Running: { tone: "info", icon: "spinner" },
  "Waiting for you": { tone: "warning", icon: "paused" },
  Succeeded: { tone: "success", icon: "done" },
  Failed: { tone: "danger", icon: "failed" },
  Denied: { tone: "danger", icon: "banned" },
  Canceled: { tone: "neutral", icon: "banned" },
} as const;

function stateOf({ end }: Run, isWaiting: boolean): keyof typeof LOOKS {
  if (!end) return isWaiting ? "Waiting for you" : "Running";
  if (end.done?.ok) return "Succeeded";
  if (end.done?.code === "denied") return "Denied";
  return end.done?.code === "canceled" || !(end.done ?? end.error) ? "Canceled" : "Failed";
}

/** What a run waits for. A served task's approvals and questions are read from the task. */
function useWaiting({ taskId: id, waiting, end }: Run): Waiting | undefined {
  const isLive = id !== undefined && !end;
  const read = async (signal: AbortSignal) => (isLive ? (await api.getTask({ id }, { signal })).data.pending : []);
  const { data = [] } = useLoad(`${id} ${isLive}`, read, taskChanges);
  const items = waiting ? [waiting] : data;
  return end || items.length === 0 ? undefined : (items as Waiting);
}

function ProgressBar({ progress, total, message }: TryProgress) {
  const isMeasured = progress !== undefined && Boolean(total);
  return (
    <div class="stack tight">
      <progress aria-label="Progress" {...(isMeasured && { value: progress, max: total })} key={isMeasured} />
      <p class="muted small dotted">
        {progress !== undefined && <span>{total ? `${progress} of ${total}` : progress}</span>}
        {message && <Text>{message}</Text>}
      </p>
    </div>
  );
}

function Result({ ok, output, data, files, mismatches }: TryDone) {
  const text = <Text limit={5000}>{output}</Text>;
  return (
    <>
      <Mismatches mismatches={mismatches} />
      {!ok && <Notice tone="danger">{text}</Notice>}
      {ok && (data !== undefined || output) && (
        <div class="well result">
          <div>{data === undefined ? text : <Value value={data} />}</div>
          <CopyButton text={data === undefined ? output : stringifyJson(data, 2)} label="Copy the result" />
        </div>
      )}
      {data !== undefined && (
        <details>
          <summary class="muted">As a model is shown it</summary>
          <pre class="well">{text}</pre>
        </details>
      )}
      <Files files={files} />
    </>
  );
}

/** A call as it runs, waits and ends. */
export function RunView({ run }: { run: Run }) {
  const { entries, progress, taskId, end } = run;
  const waiting = useWaiting(run);
  const state = stateOf(run, waiting !== undefined);
  const cancel = useAction(run.cancel);
  // It may be below a long form.
  const card = useRef<HTMLElement>(null);
  useEffect(() => card.current?.scrollIntoView({ block: "nearest" }), [state]);
  return (
    <section ref={card} class="card padded stack run" aria-label="Run">
      <div class="row">
        <h2 aria-live="polite">
          <Badge {...LOOKS[state]}>{state}</Badge>
        </h2>
        <span class="muted small dotted">
          {end && <span>{duration(end.ms)}</span>}
          {end?.done?.status && <span>HTTP {end.done.status}</span>}
          {end?.done?.code && <span>{end.done.code}</span>}
          {taskId && <a href={href(["tasks", taskId])}>View task</a>}
        </span>
        {!end && (
          <Button class="push" icon="stop" busy={cancel.busy} onClick={cancel.run}>
            Cancel
          </Button>
        )}
      </div>
      <Failure error={end ? end.error : cancel.error} />
      {end && !end.done && run.isSent && <p class="muted">The call may have taken effect.</p>}
      {progress && !end && !waiting && <ProgressBar {...progress} />}
      {waiting && <WaitingCard key={pauseKey(waiting)} items={waiting} gone={false} bare />}
      {end?.done && <Result {...end.done} />}
      {entries.length > 0 && <Events entries={entries} />}
    </section>
  );
}
