import { useRef, useState } from "preact/hooks";
import { api, type GetInboxInput } from "../data/api.js";
import { useStore } from "../data/store.js";
import { summary, taskChanges } from "../data/summary.js";
import { useLoad } from "../data/use-load.js";
import { href, type Route } from "../shell/route.js";
import { Button } from "../ui/button.js";
import { digits } from "../ui/count.js";
import { focusPage, Page } from "../ui/page.js";
import { Pager } from "../ui/pager.js";
import { Await, Empty } from "../ui/states.js";
import type { Item } from "./item.js";
import { pauseKey, type Waiting, WaitingCard } from "./waiting-card.js";

const TABS = [
  { label: "All", kind: undefined },
  { label: "Approvals", kind: "approval" },
  { label: "Questions", kind: "question" },
] as const;

const PAGE_SIZE = 25;
const MOST_CARDS = 200;

function byPause(items: Item[]): Map<string, Waiting> {
  const byTask = new Map<string, Waiting>();
  for (const item of items) {
    const key = item.taskId ?? item.id;
    byTask.set(key, [...(byTask.get(key) ?? []), item] as Waiting);
  }
  return new Map([...byTask.values()].map((waiting) => [pauseKey(waiting), waiting]));
}

/** Calls with no task come first, since each holds a request open. */
async function readInbox({ kind, cursor }: GetInboxInput, signal: AbortSignal) {
  const [{ data: tasks }, { data: calls }] = await Promise.all([
    api.getInbox({ kind, cursor, limit: PAGE_SIZE }, { signal }),
    api.listWaitingCalls({}, { signal }),
  ]);
  const direct = calls.items.filter((call) => !kind || (call.kind === "approval") === (kind === "approval"));
  const total = tasks.total + (kind ? direct.length : calls.total);
  return { ...tasks, items: [...(cursor ? [] : direct), ...tasks.items], total };
}

/** What waits for the operator, oldest first. */
export function InboxScreen({ query }: Route) {
  const cursor = query.get("cursor") ?? undefined;
  const kind = TABS.find((tab) => tab.kind === query.get("kind"))?.kind;
  const loaded = useLoad(`${query}`, (signal) => readInbox({ kind, cursor }, signal), taskChanges);
  return (
    <div class="inbox">
      <Page title="Inbox" summary="Approvals and questions, oldest first.">
        <nav class="tabs" aria-label="Kinds">
          {TABS.map((tab) => (
            <a key={tab.label} href={href(["inbox"], { kind: tab.kind })} aria-current={tab.kind === kind}>
              {tab.label}
            </a>
          ))}
        </nav>
        <Await loaded={loaded}>{({ items }) => <Cards key={`${query}`} items={items} />}</Await>
        <Pager path={["inbox"]} query={query} next={loaded.data?.nextCursor}>
          {loaded.data?.total ? `${digits(loaded.data.total)} waiting` : ""}
        </Pager>
      </Page>
    </div>
  );
}

/** New cards come at the end, and one that was answered stays in its place until the operator clears it. */
function Cards({ items }: { items: Item[] }) {
  const waiting = byPause(items);
  const shown = useRef(new Map<string, Waiting>()).current;
  const [, redraw] = useState({});
  for (const [key, items] of waiting) if (shown.size < MOST_CARDS) shown.set(key, items);
  const over = [...shown.keys()].filter((key) => !waiting.has(key));
  function clear() {
    for (const key of over) shown.delete(key);
    focusPage();
    redraw({});
  }
  if (shown.size === 0) {
    return (
      <Empty icon="inbox" title="Nothing is waiting">
        <p>When a task needs an approval or an answer, it appears here.</p>
      </Empty>
    );
  }
  return (
    <>
      {[...shown].map(([key, items]) => (
        <WaitingCard key={key} items={items} gone={!waiting.has(key)} />
      ))}
      {over.length > 0 && (
        <Button class="clear" icon="check" onClick={clear}>
          Clear {over.length} finished
        </Button>
      )}
    </>
  );
}

/** How many tasks wait, for the navigation. */
export function InboxCount() {
  const waiting = useStore(summary)?.waiting;
  return waiting ? <span class="count">{waiting > 999 ? "999+" : digits(waiting)}</span> : null;
}
