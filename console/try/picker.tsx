import { useMemo, useRef, useState } from "preact/hooks";
import type { TargetSummary } from "../data/api.js";
import { PROTOCOL_NAMES } from "../peers/protocol.js";
import { href, navigate } from "../shell/route.js";
import { digits } from "../ui/count.js";
import { Icon } from "../ui/icon.js";
import { Name } from "../ui/name.js";
import { ShowMore } from "../ui/show-more.js";
import { searchOver } from "./search.js";

const PAGE = 100;

interface PickerProps {
  targets: TargetSummary[];
  /** The id of the target that is open. */
  chosen: string | undefined;
  /** Only this peer's are listed. */
  peer: string | undefined;
}

/** The skills and tools, to search and to choose from. */
export function Picker({ targets, chosen, peer }: PickerProps) {
  const [query, setQuery] = useState("");
  const [count, setCount] = useState(PAGE);
  const root = useRef<HTMLElement>(null);
  const search = useMemo(() => searchOver(targets), [targets]);
  const peers = useMemo(() => [...new Set(targets.map((target) => target.peer))], [targets]);
  const found = useMemo(() => search(query).filter((one) => !peer || one.peer === peer), [search, query, peer]);
  const linkTo = ({ id }: TargetSummary) => href(["try", id], { peer });

  function onKeyDown(event: KeyboardEvent) {
    const stops = [...(root.current?.querySelectorAll<HTMLElement>("input, a") ?? [])];
    const at = stops.indexOf(event.target as HTMLElement);
    if (event.key === "Enter" && at === 0 && found[0]) navigate(linkTo(found[0]));
    else if (event.key === "ArrowDown" && at >= 0) stops[at + 1]?.focus();
    else if (event.key === "ArrowUp" && at >= 0) stops[at - 1]?.focus();
    else return;
    event.preventDefault();
  }

  return (
    <nav ref={root} class="picker card" aria-label="Skills and tools" onKeyDown={onKeyDown}>
      <div class="stack tight">
        <div class="search">
          <Icon name="search" />
          <input
            type="search"
            aria-label="Search skills and tools"
            placeholder="Search skills and tools"
            value={query}
            onInput={({ currentTarget }) => {
              setQuery(currentTarget.value);
              setCount(PAGE);
            }}
          />
        </div>
        {(peers.length > 1 || peer) && (
          <select
            aria-label="Peer"
            value={peer ?? ""}
            onChange={({ currentTarget }) =>
              navigate(href(chosen ? ["try", chosen] : ["try"], { peer: currentTarget.value }), { replace: true })
            }
          >
            <option value="">All peers</option>
            {peers.map((name) => (
              <option key={name} value={name}>
                {name}
              </option>
            ))}
          </select>
        )}
        <p class="muted small" role="status">
          {found.length === 0 ? "Nothing fits" : `${digits(found.length)} of ${digits(targets.length)}`}
        </p>
      </div>
      <ul>
        {found.slice(0, count).map((target) => (
          <li key={target.id}>
            <a href={linkTo(target)} aria-current={target.id === chosen ? "page" : undefined} data-item>
              <span class="mono truncate">
                <Name>{target.name}</Name>
              </span>
              <span class="muted small truncate">
                <Name>{target.peer}</Name> ·{" "}
                {target.served || !target.protocol ? "This server" : PROTOCOL_NAMES[target.protocol]}
                {target.summary && " · "}
                <bdi>{target.summary}</bdi>
              </span>
            </a>
          </li>
        ))}
        {found.length > count && (
          <li>
            <ShowMore left={found.length - count} onClick={() => setCount(count + 5 * PAGE)} />
          </li>
        )}
      </ul>
    </nav>
  );
}
