import { useRef, useState } from "preact/hooks";
import { tracked } from "./connection.js";

/** Something that the operator asks for. It runs once at a time, and its failure is kept to be shown. */
export function useAction<Args extends unknown[]>(action: (...args: Args) => Promise<unknown>) {
  const [state, setState] = useState<{ busy: boolean; error?: unknown }>({ busy: false });
  const running = useRef(false);
  async function run(...args: Args) {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      await tracked(action(...args));
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error });
    }
    running.current = false;
  }
  return { run, busy: state.busy, error: state.error };
}
