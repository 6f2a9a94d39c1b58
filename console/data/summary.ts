// A cheap look each second tells whether any task has changed. The screens read again only then.
import { useEffect } from "preact/hooks";
import { api, type Summary } from "./api.js";
import { Store } from "./store.js";
import { useLoad } from "./use-load.js";

const POLL_MS = 1000;
const TIMEOUT_MS = 10_000;

/** The agent and its counts, once they are known. */
export const summary = new Store<Summary | undefined>(undefined);

/** Goes up when tasks may have changed. Give it to `useLoad` for a screen that is live. */
export const taskChanges = new Store(0);

/** Has the live screens read again. */
export const noteTaskChange = () => taskChanges.set(taskChanges.value + 1);

/** Calls that wait outside any task are in the inbox too, but the server's summary is of tasks alone. */
async function readSummary(signal: AbortSignal): Promise<Summary> {
  const options = { signal, timeout: TIMEOUT_MS };
  const [{ data }, { data: calls }] = await Promise.all([
    api.getSummary({}, options),
    api.listWaitingCalls({}, options),
  ]);
  const version = [data.version, ...calls.items.map(({ id }) => id)].join();
  return { ...data, version, waiting: data.waiting + calls.total };
}

/** Keeps `summary` and `taskChanges` up to date. */
export function useSummaryPolling(): void {
  const { data, error } = useLoad("summary", readSummary, POLL_MS);
  useEffect(() => summary.set(data), [data]);
  // Versions before and after a restart cannot be compared, so the end of an outage counts as a change.
  useEffect(() => {
    if (data && !error) noteTaskChange();
  }, [data?.version, !error]);
}
