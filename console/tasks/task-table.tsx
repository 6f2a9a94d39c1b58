import { useRef, useState } from "preact/hooks";
import type { TaskSummary } from "../data/api.js";
import { href } from "../shell/route.js";
import { Button } from "../ui/button.js";
import { Name } from "../ui/name.js";
import { focusPage } from "../ui/page.js";
import { Empty } from "../ui/states.js";
import { Text } from "../ui/text.js";
import { Ago } from "../ui/time.js";
import { StateBadge } from "./state-badge.js";

// A finger gives no sign before it lands.
const touch = matchMedia("(hover: none)");

/** Whether the operator may be about to choose a row. */
function isInUse(table: HTMLElement | null): boolean {
  return table !== null && (touch.matches || scrollY > 0 || table.matches(":hover, :has(:focus-visible)"));
}

/** A page of tasks. While it is in use, rows change in place, and a button offers the new order. */
export function TaskTable({ tasks, filtered }: { tasks: TaskSummary[]; filtered: boolean }) {
  const table = useRef<HTMLDivElement>(null);
  const rows = useRef(tasks);
  const [, redraw] = useState({});
  const latest = new Map(tasks.map((task) => [task.id, task]));
  rows.current = isInUse(table.current) ? rows.current.map((row) => latest.get(row.id) ?? row) : tasks;
  const behind = rows.current.length !== tasks.length || rows.current.some((row, index) => row !== tasks[index]);

  function catchUp() {
    rows.current = tasks;
    focusPage();
    scrollTo(0, 0);
    redraw({});
  }

  if (rows.current.length === 0) {
    return filtered ? (
      <Empty icon="search" title="No task fits these filters">
        <a href={href(["tasks"])}>Show all tasks</a>
      </Empty>
    ) : (
      <Empty icon="list" title="No tasks yet">
        <p>Each task that a caller sends appears here as it comes.</p>
      </Empty>
    );
  }
  return (
    <div ref={table} class="card task-table" onPointerLeave={() => redraw({})}>
      <div class="catch-up">
        {behind && (
          <Button variant="primary" icon="up" onClick={catchUp}>
            Show the latest
          </Button>
        )}
      </div>
      <table class="table">
        <thead>
          <tr>
            <th class="state">State</th>
            <th>Request</th>
            <th class="caller">Caller</th>
            <th class="skill">Skill</th>
            <th class="updated end">Updated</th>
          </tr>
        </thead>
        <tbody>
          {rows.current.map((task) => (
            <tr key={task.id}>
              <td class="state">
                <StateBadge task={task} />
              </td>
              <td class="request truncate">
                <a href={href(["tasks", task.id])} data-item>
                  <Text>{task.preview || task.id}</Text>
                </a>
              </td>
              <td class="caller truncate muted">
                <Name>{task.caller ?? "–"}</Name>
              </td>
              <td class="skill truncate muted">
                <Name>{task.skill ?? "–"}</Name>
              </td>
              <td class="updated end muted">
                <Ago at={task.updatedAt} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
