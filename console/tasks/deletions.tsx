import { api, type Deletion } from "../data/api.js";
import { taskChanges } from "../data/summary.js";
import { useLoad } from "../data/use-load.js";
import { digits } from "../ui/count.js";
import { Name } from "../ui/name.js";
import { type BackLink, Page } from "../ui/page.js";
import { Await, Empty } from "../ui/states.js";
import { Ago } from "../ui/time.js";

const WHAT: Record<Deletion["what"], string> = {
  task: "A task",
  conversation: "A conversation",
  caller: "A caller's data",
};

/** Who deleted what, and when. */
export function Deletions({ back }: { back: BackLink }) {
  const read = async (signal: AbortSignal) => (await api.listDeletions({ limit: 200 }, { signal })).data.deletions;
  return (
    <Page title="Deletions" summary="The latest 200. The record holds nothing that was deleted." back={back}>
      <Await loaded={useLoad("deletions", read, taskChanges)}>
        {(deletions) =>
          deletions.length === 0 ? (
            <Empty icon="trash" title="Nothing has been deleted" />
          ) : (
            <table class="card table">
              <thead>
                <tr>
                  <th>What</th>
                  <th>By</th>
                  <th class="end">Tasks</th>
                  <th class="end">When</th>
                </tr>
              </thead>
              <tbody>
                {deletions.map(({ at, by, what, tasks, taskId }, index) => (
                  <tr key={index}>
                    <td title={taskId}>{WHAT[what]}</td>
                    <td>
                      <Name>{by}</Name>
                    </td>
                    <td class="end">{digits(tasks)}</td>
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
