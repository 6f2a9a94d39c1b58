import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Button } from "./button.js";

/** A ref for a `<dialog>` that is modal while it is drawn. The focus then goes back to where it was. */
export function useModal() {
  const modal = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    const around = opener?.closest<HTMLElement>('[tabindex="-1"]');
    modal.current?.showModal();
    // The opener is inert until the dialog has left the page, and may be gone by then.
    return () =>
      queueMicrotask(() => {
        // After Escape the browser has returned the focus itself, and the next key may have moved it.
        if (document.activeElement !== document.body) return;
        (opener?.isConnected ? opener : around)?.focus({ preventScroll: true });
      });
  }, []);
  return modal;
}

/** A modal dialog. Draw it to open it. Escape and its close button call `onClose`. */
export function Dialog(props: { title: string; onClose: () => void; children: ComponentChildren }) {
  const id = useId();
  return (
    <dialog ref={useModal()} class="dialog" aria-labelledby={id} onClose={props.onClose}>
      <h2 id={id}>{props.title}</h2>
      {props.children}
      <Button variant="quiet" class="dialog-close" icon="close" label="Close" onClick={props.onClose} />
    </dialog>
  );
}
