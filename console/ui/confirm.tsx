import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { useAction } from "../data/use-action.js";
import { Button } from "./button.js";
import { Dialog } from "./dialog.js";
import { Field } from "./field.js";
import { Failure } from "./states.js";

interface ConfirmProps {
  title: string;
  /** The words on the button. */
  action: string;
  danger?: boolean;
  /** Asks for a reason, and says who will read it. */
  reasonHint?: string;
  /** The dialog closes when this resolves, and shows why if it fails. */
  onConfirm: (given: { reason?: string }) => Promise<unknown>;
  onClose: () => void;
  children?: ComponentChildren;
}

/** A dialog that asks before something is done. */
export function Confirm({ title, action, danger, reasonHint, onConfirm, onClose, children }: ConfirmProps) {
  const [reason, setReason] = useState("");
  const { run, busy, error } = useAction(async () => {
    await onConfirm(reason.trim() ? { reason: reason.trim() } : {});
    onClose();
  });
  return (
    <Dialog title={title} onClose={onClose}>
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          run();
        }}
      >
        {children}
        {reasonHint && (
          <Field label="Reason (optional)" hint={reasonHint}>
            {(control) => (
              <input
                {...control}
                maxLength={2000}
                value={reason}
                onInput={(event) => setReason(event.currentTarget.value)}
              />
            )}
          </Field>
        )}
        <Failure error={error} />
        <div class="row">
          <Button class="push" onClick={onClose}>
            Go back
          </Button>
          <Button type="submit" variant={danger ? "danger" : "primary"} busy={busy}>
            {action}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
