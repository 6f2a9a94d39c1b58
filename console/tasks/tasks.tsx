import "./tasks.css";
import { useRef, useState } from "preact/hooks";
import { api } from "../data/api.js";
import { useStore } from "../data/store.js";
import { summary, taskChanges } from "../data/summary.js";
import { useLoad } from "../data/use-load.js";
import { href, type Route } from "../shell/route.js";
import { Button } from "../ui/button.js";
import { counted, digits } from "../ui/count.js";
import { Page } from "../ui/page.js";
import { Pager } from "../ui/pager.js";
import { Await, Empty } from "../ui/states.js";
import { AuditLog } from "./audit-log.js";
import { DeleteDialog } from "./delete-dialog.js";
import { Filters, listInput } from "./filters.js";
import { TaskPage } from "./task.js";
import { TaskTable } from "./task-table.js";

let listLink = href(["tasks"]);

/** The list of tasks, and the pages under it, which lead back to the list as it was last filtered. */
export function TasksScreen({ path: [id], query }: Route) {
  const known = useStore(summary);
  if (known && !known.agent) {
    return (
      <Page title="Tasks">
        <Empty icon="list" title="This server has no agent">
          <p>
            Tasks come with the <code>a2a</code> profile.
          </p>
        </Empty>
      </Page>
    );
  }
  const back = { href: listLink, label: "Tasks" };
  if (id === "audit") return <AuditLog back={back} />;
  if (id) return <TaskPage key={id} id={id} back={back} />;
  listLink = href(["tasks"], Object.fromEntries(query));
  return <TaskList query={query} />;
}

function TaskList({ query }: { query: URLSearchParams }) {
  const known = useStore(summary);
  const read = async (signal: AbortSignal) => (await api.listTasks(listInput(query), { signal })).data;
  const loaded = useLoad(`${query}`, read, taskChanges);
  const [deleting, setDeleting] = useState(false);
  // The tabs keep their counts, and so their places, while another is loading.
  const counts = useRef(loaded.data?.counts);
  counts.current = loaded.data?.counts ?? counts.current;
  const caller = query.get("caller") ?? undefined;
  return (
    <Page
      title="Tasks"
      summary={
        known
          ? `${digits(known.running)} running, ${digits(known.queued)} queued, ${digits(known.waiting)} waiting`
          : "…"
      }
      actions={
        <>
          {caller && (
            <Button icon="trash" onClick={() => setDeleting(true)}>
              Delete caller's data
            </Button>
          )}
          <a class="button" href={href(["tasks", "audit"])}>
            Audit log
          </a>
        </>
      }
    >
      <Filters query={query} counts={counts.current} />
      <Await loaded={loaded}>
        {({ tasks }) => <TaskTable key={`${query}`} tasks={tasks} filtered={query.size > 0} />}
      </Await>
      <Pager path={["tasks"]} query={query} next={loaded.data?.nextCursor}>
        {loaded.data?.total ? counted(loaded.data.total, "task") : ""}
      </Pager>
      {deleting && <DeleteDialog caller={caller} onDeleted={loaded.reload} onClose={() => setDeleting(false)} />}
    </Page>
  );
}
