import { useEffect, useState } from "preact/hooks";
import { Button } from "../ui/button.js";
import { Dialog } from "../ui/dialog.js";
import { href, navigate } from "./route.js";
import type { Screen } from "./screen.js";

/** Moves the focus to the next or previous element that is marked `data-item`. */
function step(by: 1 | -1) {
  const items = [...document.querySelectorAll<HTMLElement>("main [data-item]")];
  const at = items.findIndex((item) => (item.closest("tr") ?? item).contains(document.activeElement));
  items[at === -1 ? 0 : at + by]?.focus();
}

/** The keys that work on every screen, and the button that lists them. None of them changes anything. */
export function Shortcuts({ screens }: { screens: Screen[] }) {
  const [listed, setListed] = useState(false);

  useEffect(() => {
    let previous = "";
    function onKey(event: KeyboardEvent) {
      const { key, target, ctrlKey, metaKey, altKey } = event;
      const typing = target instanceof Element && target.closest("input, textarea, select, dialog");
      if (typing || ctrlKey || metaKey || altKey) return;
      const screen = previous === "g" ? screens.find((one) => one.key === key) : undefined;
      previous = key;
      if (screen) navigate(href([screen.path]));
      else if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
      else if (key === "/") document.querySelector<HTMLElement>("main input[type=search]")?.focus();
      else if (key === "?") setListed(true);
      else return;
      event.preventDefault();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [screens]);

  const keys: [string, string[]][] = [
    ...screens.map(({ label, key }): [string, string[]] => [`Go to ${label}`, ["g", key]]),
    ["Next item", ["j"]],
    ["Previous item", ["k"]],
    ["Search", ["/"]],
    ["This list", ["?"]],
  ];
  return (
    <>
      <Button variant="quiet" class="wide-only" icon="keyboard" label="Shortcuts" onClick={() => setListed(true)} />
      {listed && (
        <Dialog title="Shortcuts" onClose={() => setListed(false)}>
          <dl class="shortcuts">
            {keys.map(([does, pressed]) => (
              <div key={does}>
                <dt>{does}</dt>
                <dd>
                  {pressed.map((key) => (
                    <kbd key={key}>{key}</kbd>
                  ))}
                </dd>
              </div>
            ))}
          </dl>
        </Dialog>
      )}
    </>
  );
}
