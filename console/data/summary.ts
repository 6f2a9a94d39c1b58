// One cheap request a second tells whether any task has changed. The screens read again only then.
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

/** Keeps `summary` and `taskChanges` up to date. */
export function useSummaryPolling(): void {
  const read = async (signal: AbortSignal) => (await api.getSummary({}, { signal, timeout: TIMEOUT_MS })).data;
  const { data, error } = useLoad("summary", read, POLL_MS);
  useEffect(() => summary.set(data), [data]);
  // Versions before and after a restart cannot be compared, so the end of an outage counts as a change.
  useEffect(() => {
    if (data && !error) noteTaskChange();
  }, [data?.version, !error]);
}
