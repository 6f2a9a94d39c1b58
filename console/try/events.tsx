import type { TryDone } from "../data/api.js";
import { digits } from "../ui/count.js";
import { Name } from "../ui/name.js";
import { Notice } from "../ui/states.js";
import { Text } from "../ui/text.js";
import { duration } from "../ui/time.js";
import { Value } from "../ui/value.js";
import { Files } from "./files.js";
import type { Entry } from "./run.js";

const SHOWN_MISMATCHES = 20;

/** Where data is not what its schema says. */
export function Mismatches({ mismatches = [] }: { mismatches?: TryDone["mismatches"] | undefined }) {
  if (mismatches.length === 0) return null;
  return (
    <Notice tone="warning">
      <strong>This does not fit its schema.</strong>
      <ul>
        {mismatches.slice(0, SHOWN_MISMATCHES).map(({ path, message }) => (
          <li key={path + message}>
            {path && (
              <code>
                <Name>{`${path}: `}</Name>
              </code>
            )}
            <Text>{message}</Text>
          </li>
        ))}
      </ul>
      {mismatches.length > SHOWN_MISMATCHES && `There are ${mismatches.length - SHOWN_MISMATCHES} more.`}
    </Notice>
  );
}

const Data = ({ value }: { value: unknown }) =>
  value === undefined ? null : (
    <div>
      <Value value={value} />
    </div>
  );

function Content({ event }: Pick<Entry, "event">) {
  switch (event.type) {
    case "text":
      return (
        <p>
          <Text limit={5000}>{event.text}</Text>
        </p>
      );
    case "status":
      return (
        <p class="dotted">
          <strong>{event.state}</strong>
          {event.text && <Text>{event.text}</Text>}
        </p>
      );
    case "activity":
      return (
        <>
          <p>
            <Name>{event.name}</Name> {event.state}
          </p>
          <Data value={event.detail} />
        </>
      );
    case "artifact":
      return (
        <>
          <Name>{event.name ?? event.id}</Name>
          <Data value={event.data} />
          <Files files={event.files} />
        </>
      );
    case "item":
      return (
        <>
          {event.event && <Name>{event.event}</Name>}
          <Data value={event.data} />
          <Mismatches mismatches={event.mismatches} />
        </>
      );
  }
}

/** What the peer has reported, oldest first. */
export function Events({ entries }: { entries: Entry[] }) {
  const total = entries.at(-1)?.number ?? 0;
  return (
    <details open>
      <summary class="muted">
        Events ({total > entries.length && `the last ${entries.length} of `}
        {digits(total)})
      </summary>
      <ol class="events">
        {entries.map(({ number, ms, event }) => (
          <li key={number}>
            <span class="muted small">{duration(ms)}</span>
            <span class="muted small">{event.type}</span>
            <div class="stack tight">
              <Content event={event} />
            </div>
          </li>
        ))}
      </ol>
    </details>
  );
}
