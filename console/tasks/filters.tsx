// The filters are the link's query, so a view can be shared.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { api, type ListTasksInput, type StateCounts, type TaskState } from "../data/api.js";
import { useStore } from "../data/store.js";
import { summary } from "../data/summary.js";
import { href, navigate } from "../shell/route.js";
import { Button } from "../ui/button.js";
import { digits } from "../ui/count.js";
import { Icon } from "../ui/icon.js";

const HOUR = 3_600_000;

const TABS = new Map<string, { label: string; states: TaskState[] }>([
  ["active", { label: "Active", states: ["submitted", "working"] }],
  ["input", { label: "Needs input", states: ["input-required", "auth-required"] }],
  ["failed", { label: "Failed", states: ["failed", "rejected"] }],
  ["completed", { label: "Completed", states: ["completed"] }],
  ["canceled", { label: "Canceled", states: ["canceled"] }],
]);

const AGES = new Map<string, { label: string; bound: "after" | "before"; ms: number }>([
  ["1h", { label: "Last hour", bound: "after", ms: HOUR }],
  ["1d", { label: "Last 24 hours", bound: "after", ms: 24 * HOUR }],
  ["7d", { label: "Last 7 days", bound: "after", ms: 168 * HOUR }],
  ["over-1h", { label: "Over an hour ago", bound: "before", ms: HOUR }],
  ["over-1d", { label: "Over a day ago", bound: "before", ms: 24 * HOUR }],
  ["over-7d", { label: "Over 7 days ago", bound: "before", ms: 168 * HOUR }],
]);

/** What to ask the server for a link's query. */
export function listInput(query: URLSearchParams): ListTasksInput {
  const { state = "", age = "", caller, skill, conversation, cursor } = Object.fromEntries(query);
  const span = AGES.get(age);
  const time = span && { [span.bound]: new Date(Date.now() - span.ms).toISOString() };
  return { state: TABS.get(state)?.states, caller, skill, contextId: conversation, cursor, ...time };
}

/** The tabs of states with their counts, and the other filters. */
export function Filters({ query, counts }: { query: URLSearchParams; counts: StateCounts | undefined }) {
  const skills = useStore(summary)?.agent?.skills ?? [];
  const { cursor: _, ...filters } = Object.fromEntries(query);
  const { state = "", caller = "", skill = "", age = "", conversation } = filters;
  const link = (change: Record<string, string>) => href(["tasks"], { ...filters, ...change });
  const countOf = (states = Object.keys(counts ?? {}) as TaskState[]) =>
    counts && <span class="tab-count">{digits(states.reduce((sum, one) => sum + counts[one], 0))}</span>;

  const tabs = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    tabs.current?.querySelector('[aria-current="true"]')?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [state, !counts]);

  async function search(text: string) {
    const task = text && (await api.getTask({ id: text }).catch(() => undefined));
    navigate(task ? href(["tasks", text]) : link({ caller: text, conversation: "" }));
  }

  return (
    <>
      <nav ref={tabs} class="tabs" aria-label="States">
        <a href={link({ state: "" })} aria-current={!TABS.has(state)}>
          All {countOf()}
        </a>
        {[...TABS].map(([name, { label, states }]) => (
          <a key={name} href={link({ state: name })} aria-current={name === state}>
            {label} {countOf(states)}
          </a>
        ))}
      </nav>
      <div class="row filters">
        <Search caller={caller} onSearch={search} />
        <select
          aria-label="Skill"
          value={skill}
          onChange={(event) => navigate(link({ skill: event.currentTarget.value }))}
        >
          <option value="">Any skill</option>
          {[...new Set([...skills, skill])].filter(Boolean).map((name) => (
            <option key={name} value={name}>
              {name}
            </option>
          ))}
        </select>
        <select
          aria-label="Updated"
          value={age}
          onChange={(event) => navigate(link({ age: event.currentTarget.value }))}
        >
          <option value="">Any time</option>
          {[...AGES].map(([name, { label }]) => (
            <option key={name} value={name}>
              {label}
            </option>
          ))}
        </select>
        {conversation && (
          <Button icon="close" onClick={() => navigate(link({ conversation: "" }))}>
            One conversation
          </Button>
        )}
      </div>
    </>
  );
}

function Search({ caller, onSearch }: { caller: string; onSearch: (text: string) => void }) {
  const [text, setText] = useState(caller);
  useLayoutEffect(() => setText(caller), [caller]);
  return (
    <form
      class="search"
      onSubmit={(event) => {
        event.preventDefault();
        onSearch(text.trim());
      }}
    >
      <Icon name="search" />
      <input
        type="search"
        aria-label="Caller or task id"
        placeholder="Caller or task id"
        autocapitalize="off"
        spellcheck={false}
        value={text}
        onInput={({ currentTarget: { value } }) => {
          setText(value);
          if (!value && caller) onSearch("");
        }}
      />
    </form>
  );
}
