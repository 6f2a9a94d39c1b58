import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { connection, isOutage, tracked } from "./connection.js";
import { useStore } from "./store.js";

const RETRY_MS = 2000;

/** What has been read so far. After a failed refresh, there is both the old `data` and an `error`. */
export interface Loaded<T> {
  data: T | undefined;
  error: unknown;
  reload(): void;
}

/**
 * Reads from the server when `key` changes, and again `refreshMs` after each answer while the tab is in view. It goes
 * on by itself after an outage or a new sign-in.
 */
export function useLoad<T>(key: string, load: (signal: AbortSignal) => Promise<T>, refreshMs?: number): Loaded<T> {
  const [state, setState] = useState<{ key: string; data?: T | undefined; error?: unknown }>({ key });
  const [reloads, setReloads] = useState(0);
  const signedOut = useStore(connection) === "signed-out";
  const latest = useRef(load);
  latest.current = load;

  useEffect(() => {
    if (signedOut) return;
    const controller = new AbortController();
    const { signal } = controller;
    let timer: number | undefined;
    const whenInView = () =>
      document.hidden ? document.addEventListener("visibilitychange", read, { once: true, signal }) : read();
    async function read() {
      let wait = refreshMs;
      try {
        const data = await tracked(latest.current(signal));
        if (!signal.aborted) setState({ key, data });
      } catch (error) {
        if (!signal.aborted) setState((old) => ({ key, data: old.key === key ? old.data : undefined, error }));
        if (isOutage(error)) wait = RETRY_MS;
      }
      if (wait !== undefined && !signal.aborted) timer = window.setTimeout(whenInView, wait);
    }
    read();
    return () => {
      controller.abort();
      clearTimeout(timer);
    };
  }, [key, reloads, refreshMs, signedOut]);

  return useMemo(() => {
    const { data, error } = state.key === key ? state : { data: undefined, error: undefined };
    return { data, error, reload: () => setReloads((count) => count + 1) };
  }, [state, key]);
}
