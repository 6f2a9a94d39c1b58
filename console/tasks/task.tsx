import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { isFinal } from "../../runtime/protocols/a2a/model.js";
import { api, type TaskDetail } from "../data/api.js";
import { statusOf } from "../data/connection.js";
import { taskChanges } from "../data/summary.js";
import { useLoad } from "../data/use-load.js";
import { hasDraft } from "../inbox/draft.js";
import { pauseKey, type Waiting, WaitingCard } from "../inbox/waiting-card.js";
import { href, navigate } from "../shell/route.js";
import { CopyButton } from "../ui/button.js";
import { digits } from "../ui/count.js";
import { Name } from "../ui/name.js";
import { type BackLink, Page } from "../ui/page.js";
import { Await, Empty, Notice } from "../ui/states.js";
import { Text } from "../ui/text.js";
import { Ago, duration } from "../ui/time.js";
import { StateBadge } from "./state-badge.js";
import { TaskActions } from "./task-actions.js";
import { Timeline } from "./timeline.js";

const RUNNING_MS = 1000;

/** One task: what happened, what it waits for, and what can be done to it. */
export function TaskPage({ id, back }: { id: string; back: BackLink }) {
  // Model turns and tool calls do not count as changes, so a task that runs is read by the clock.
  const [running, setRunning] = useState(false);
  const read = async (signal: AbortSignal) => (await api.getTask({ id }, { signal })).data;
  const loaded = useLoad(id, read, running ? RUNNING_MS : taskChanges);
  const task = loaded.data;
  useEffect(
    () => setRunning(task?.state === "working" && !task.waitingFor && statusOf(loaded.error) !== 404),
    [loaded],
  );
  if (statusOf(loaded.error) === 404) {
    return (
      <Page title="Task" back={back}>
        <Empty icon="search" title="There is no such task">
          <p>It was deleted, or the store keeps it no longer.</p>
        </Empty>
      </Page>
    );
  }
  return (
    <Page
      title={task ? `Task ${id.slice(0, 8)}` : "Task"}
      back={back}
      summary={task && <StateBadge task={task} />}
      actions={task && <TaskActions task={task} onDeleted={() => navigate(back.href, { replace: true })} />}
    >
      <Await loaded={loaded}>
        {(task) => (
          <div class="task">
            <div class="stack">
              {task.error && (
                <Notice tone="danger">
                  <Text>{task.error.message}</Text>
                </Notice>
              )}
              <Timeline task={task} />
              <Pending task={task} />
            </div>
            <Facts task={task} />
          </div>
        )}
      </Await>
    </Page>
  );
}

/** What the task waits for. A card with an edit in it stays, even if someone else has answered. */
function Pending({ task: { pending } }: { task: TaskDetail }) {
  const now = pending.length > 0 ? (pending as Waiting) : undefined;
  const last = useRef(now);
  if (!last.current?.some(hasDraft)) last.current = now;
  const cards = new Map([last.current, now].flatMap((items) => (items ? [[pauseKey(items), items] as const] : [])));
  return [...cards].map(([key, items]) => <WaitingCard key={key} items={items} gone={items !== now} bare />);
}

function Fact({ name, children }: { name: string; children: ComponentChildren }) {
  return children ? (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  ) : null;
}

function Facts({ task }: { task: TaskDetail }) {
  const { id, caller, skill, contextId, createdAt, updatedAt, usage, pending } = task;
  const link = (label: string | undefined, query: Record<string, string | undefined>) =>
    label && (
      <a href={href(["tasks"], query)}>
        <Name>{label}</Name>
      </a>
    );
  const expiresAt = pending[0]?.expiresAt;
  return (
    <dl class="card padded facts" aria-label="Details">
      <Fact name="Caller">{link(caller, { caller })}</Fact>
      <Fact name="Skill">{link(skill, { skill })}</Fact>
      <Fact name="Conversation">{link("All its tasks", { caller, conversation: contextId })}</Fact>
      <Fact name="Created">{createdAt && <Ago at={createdAt} />}</Fact>
      <Fact name="Updated">
        <Ago at={updatedAt} />
      </Fact>
      <Fact name="Took">
        {createdAt && isFinal(task.state) && duration(Date.parse(updatedAt) - Date.parse(createdAt))}
      </Fact>
      <Fact name="Expires">{expiresAt && `in ${duration(Math.max(0, Date.parse(expiresAt) - Date.now()))}`}</Fact>
      <Fact name="Tokens in">{usage && digits(usage.inputTokens)}</Fact>
      <Fact name="From cache">{usage?.cacheReadTokens && digits(usage.cacheReadTokens)}</Fact>
      <Fact name="Tokens out">{usage && digits(usage.outputTokens)}</Fact>
      <Fact name="Id">
        <span class="task-id">
          <code class="truncate">{id}</code>
          <CopyButton text={id} label="Copy the task's id" />
        </span>
      </Fact>
    </dl>
  );
}
