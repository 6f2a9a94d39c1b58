import { useState } from "preact/hooks";
import { api, type TaskSummary } from "../data/api.js";
import { useLoad } from "../data/use-load.js";
import { Confirm } from "../ui/confirm.js";
import { counted } from "../ui/count.js";
import { Name } from "../ui/name.js";
import { toast } from "../ui/toast.js";

interface DeleteProps {
  /** Without it, the only choice is all of the caller's data. */
  task?: TaskSummary;
  caller: string | undefined;
  onDeleted: () => void;
  onClose: () => void;
}

/** Deletes a task, its conversation or all of its caller's data, and first says how many tasks each is. */
export function DeleteDialog({ task, caller, onDeleted, onClose }: DeleteProps) {
  const [what, setWhat] = useState(task ? "task" : "caller");
  const conversation = { caller, contextId: task?.contextId };
  const { data: totals } = useLoad("totals", (signal) =>
    Promise.all(
      [conversation, { caller }].map(
        async (filter) => (await api.listTasks({ ...filter, limit: 1 }, { signal })).data.total,
      ),
    ),
  );
  const [inConversation, ofCaller] = (totals ?? []).map((total) => counted(total, "task"));
  const choices = [
    task && { name: "task", label: "This task", hint: "Its turns are erased from its conversation too." },
    task && { name: "conversation", label: "Its whole conversation", hint: inConversation },
    caller && {
      name: "caller",
      label: (
        <>
          All data of <Name>{caller}</Name>
        </>
      ),
      hint: ofCaller && `${ofCaller}, and every conversation`,
    },
  ];

  async function remove() {
    const { data } = await (task && what === "task"
      ? api.deleteTask({ id: task.id })
      : api.deleteTasks(what === "caller" ? { caller } : conversation));
    const done = `Deleted ${counted(data.tasks, "task")}`;
    if (data.partial) toast(`${done}. This store cannot list its tasks, so older ones may be left.`, "warning");
    else toast(done);
    onDeleted();
  }

  const action = what === "caller" ? "Delete caller's data" : `Delete ${what}`;
  return (
    <Confirm title="Delete for good?" action={action} danger onConfirm={remove} onClose={onClose}>
      <p class="muted">Work under way is canceled first. This cannot be undone.</p>
      <fieldset class="stack tight" aria-label="What to delete">
        {choices.map(
          (choice) =>
            choice && (
              <label key={choice.name} class="choice">
                <input type="radio" name="what" checked={what === choice.name} onChange={() => setWhat(choice.name)} />
                <span>{choice.label}</span>
                <span class="muted small">{choice.hint ?? "Counting…"}</span>
              </label>
            ),
        )}
      </fieldset>
    </Confirm>
  );
}
