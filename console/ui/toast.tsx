import { Store, useStore } from "../data/store.js";
import { Icon } from "./icon.js";

const SHOWN_MS = 4000;
const latest = new Store<{ text: string; icon: "done" | "warning" } | undefined>(undefined);

/** Says for a moment how an action went. */
export function toast(text: string, icon: "done" | "warning" = "done"): void {
  const shown = { text, icon };
  latest.set(shown);
  setTimeout(() => latest.value === shown && latest.set(undefined), SHOWN_MS);
}

/** Where toasts appear. */
export function Toasts() {
  const shown = useStore(latest);
  return (
    <div role="status">
      {shown && (
        <div class="toast">
          <Icon name={shown.icon} />
          {shown.text}
        </div>
      )}
    </div>
  );
}
