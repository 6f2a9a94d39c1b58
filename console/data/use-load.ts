import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { connection, isOutage, statusOf, tracked } from "./connection.js";
import { type Store, useStore } from "./store.js";

const RETRY_MS = 2000;

/** What has been read so far. After a failed refresh, there is both the old `data` and an `error`. */
export interface Loaded<T> {
  data: T | undefined;
  error: unknown;
  reload(): void;
}

/**
 * Reads from the server when `key` changes. While the tab is in view, it reads again as `refresh` says: that many
 * milliseconds after each answer, or once that store has changed. It goes on by itself after an outage or a sign-in.
 */
export function useLoad<T>(
  key: string,
  load: (signal: AbortSignal) => Promise<T>,
  refresh?: number | Store<number>,
): Loaded<T> {
  const [state, setState] = useState<{ key: string; data?: T | undefined; error?: unknown }>({ key });
  const [reloads, setReloads] = useState(0);
  const signedOut = useStore(connection) === "signed-out";
  const latest = useRef(load);
  latest.current = load;

  useEffect(() => {
    if (signedOut) return;
    const controller = new AbortController();
    const { signal } = controller;
    let stopWaiting: (() => void) | undefined;
    function readInView() {
      stopWaiting?.();
      if (document.hidden) document.addEventListener("visibilitychange", read, { once: true, signal });
      else read();
    }
    async function read() {
      let next = refresh;
      const changes = typeof refresh === "object" ? refresh.value : undefined;
      try {
        const data = await tracked(latest.current(signal));
        if (signal.aborted) return;
        setState({ key, data });
      } catch (error) {
        if (signal.aborted) return;
        setState((old) => ({ key, data: old.key === key ? old.data : undefined, error }));
        if (isOutage(error) || (statusOf(error) ?? 0) >= 500) next = RETRY_MS;
      }
      if (typeof next === "number") {
        const timer = setTimeout(readInView, next);
        stopWaiting = () => clearTimeout(timer);
      } else if (next?.value !== changes) readInView();
      else stopWaiting = next?.subscribe(readInView);
    }
    read();
    return () => {
      controller.abort();
      stopWaiting?.();
    };
  }, [key, reloads, refresh, signedOut]);

  return useMemo(() => {
    const { data, error } = state.key === key ? state : { data: undefined, error: undefined };
    return { data, error, reload: () => setReloads((count) => count + 1) };
  }, [state, key]);
}
