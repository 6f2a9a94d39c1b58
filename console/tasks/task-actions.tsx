import { useState } from "preact/hooks";
import { isFinal } from "../../runtime/protocols/a2a/model.js";
import { api, type TaskDetail } from "../data/api.js";
import { noteTaskChange } from "../data/summary.js";
import { Button } from "../ui/button.js";
import { Confirm } from "../ui/confirm.js";
import { Notice } from "../ui/states.js";
import { toast } from "../ui/toast.js";
import { DeleteDialog } from "./delete-dialog.js";

const REASON_HINT = "It is kept in the task's timeline.";

/** Cancel, retry and delete, as far as the task's state allows. Each asks first. */
export function TaskActions({ task, onDeleted }: { task: TaskDetail; onDeleted: () => void }) {
  const { id, caller } = task;
  const [asking, setAsking] = useState<"cancel" | "retry" | "force" | "delete">();
  const close = () => setAsking(undefined);
  const force = asking === "force";
  async function act(request: Promise<unknown>, done: string) {
    await request.finally(noteTaskChange);
    toast(done);
  }
  return (
    <>
      {task.pending.length > 0 && (
        <Button onClick={() => document.querySelector<HTMLElement>(".waiting:last-of-type")?.focus()} variant="primary">
          Review
        </Button>
      )}
      {task.retry && (
        <Button variant="primary" icon="retry" onClick={() => setAsking(task.retry === "safe" ? "retry" : "force")}>
          Retry
        </Button>
      )}
      {!isFinal(task.state) && (
        <Button icon="banned" onClick={() => setAsking("cancel")}>
          Cancel
        </Button>
      )}
      <Button icon="trash" onClick={() => setAsking("delete")}>
        Delete
      </Button>
      {asking === "cancel" && (
        <Confirm
          title="Cancel this task?"
          action="Cancel task"
          danger
          reasonHint={REASON_HINT}
          onConfirm={(body) => act(api.cancelTask({ id, body }), "Task canceled")}
          onClose={close}
        >
          <p class="muted">Its work stops, and it cannot be taken up again. What its tools have done stays done.</p>
        </Confirm>
      )}
      {(asking === "retry" || force) && (
        <Confirm
          title="Retry this task?"
          action={force ? "Retry anyway" : "Retry task"}
          danger={force}
          reasonHint={REASON_HINT}
          onConfirm={(given) => act(api.retryTask({ id, body: { ...given, force } }), "Task queued again")}
          onClose={close}
        >
          {force ? (
            <Notice tone="warning">
              Some of its work may have taken effect, and a retry may repeat that. Check the timeline first.
            </Notice>
          ) : (
            <p class="muted">It goes on from where it stopped.</p>
          )}
        </Confirm>
      )}
      {asking === "delete" && <DeleteDialog task={task} caller={caller} onDeleted={onDeleted} onClose={close} />}
    </>
  );
}
