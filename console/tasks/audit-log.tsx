import { api, type Deletion } from "../data/api.js";
import { taskChanges } from "../data/summary.js";
import { useLoad } from "../data/use-load.js";
import { counted } from "../ui/count.js";
import { Name } from "../ui/name.js";
import { type BackLink, Page } from "../ui/page.js";
import { Await, Empty } from "../ui/states.js";
import { Ago } from "../ui/time.js";

const limit = 200;

const VERBS: Record<string, string> = { try: "Tried", approve: "Approved", deny: "Denied", answer: "Answered" };

function describe({ kind, tasks, partial }: Deletion): string {
  if (kind === "task") return "Deleted a task";
  const done = `Deleted ${kind === "caller" ? "a caller's data" : "a conversation"}, with ${counted(tasks, "task")}`;
  return partial ? `${done}. Older tasks may be left` : done;
}

async function readLog(signal: AbortSignal) {
  const [deleted, done] = await Promise.all([
    api.listDeletions({ limit }, { signal }),
    api.listActions({ limit }, { signal }),
  ]);
  const entries = [
    ...deleted.data.deletions.map((deletion) => ({ ...deletion, text: describe(deletion) })),
    ...done.data.actions.map((entry) => ({
      ...entry,
      text: `${VERBS[entry.action] ?? entry.action} ${entry.subject}`,
    })),
  ];
  return entries.sort((a, b) => Date.parse(b.at) - Date.parse(a.at)).slice(0, limit);
}

/** Who did what, and when, where there is no task's timeline to say so. */
export function AuditLog({ back }: { back: BackLink }) {
  return (
    <Page title="Audit log" summary={`The latest ${limit} actions that are in no task's timeline.`} back={back}>
      <Await loaded={useLoad("audit", readLog, taskChanges)}>
        {(entries) =>
          entries.length === 0 ? (
            <Empty icon="list" title="Nothing is recorded yet">
              <p>Deletions, tries and answers to direct calls appear here.</p>
            </Empty>
          ) : (
            <table class="card table audit-log">
              <thead>
                <tr>
                  <th>Who</th>
                  <th>What</th>
                  <th class="end">When</th>
                </tr>
              </thead>
              <tbody>
                {entries.map(({ at, by, text }, index) => (
                  <tr key={index}>
                    <td>
                      <Name>{by}</Name>
                    </td>
                    <td>
                      <Name>{text}</Name>
                    </td>
                    <td class="end muted">
                      <Ago at={at} />
                    </td>
                  </tr>
                ))}
              </tbody>
            </table>
          )
        }
      </Await>
    </Page>
  );
}
