import "./peers.css";
import { api, type Peer } from "../data/api.js";
import { useAction } from "../data/use-action.js";
import { useLoad } from "../data/use-load.js";
import { href } from "../shell/route.js";
import { Badge } from "../ui/badge.js";
import { Button } from "../ui/button.js";
import { counted } from "../ui/count.js";
import { Name } from "../ui/name.js";
import { Page } from "../ui/page.js";
import { Await, Empty, Failure, Notice } from "../ui/states.js";
import { Text } from "../ui/text.js";
import { Ago } from "../ui/time.js";
import { toast } from "../ui/toast.js";
import { ProtocolBadge } from "./protocol.js";

const REFRESH_MS = 3000;

const STATES = {
  connected: { label: "Connected", tone: "success", icon: "done" },
  failed: { label: "Down", tone: "danger", icon: "failed" },
  disabled: { label: "Disabled", tone: "neutral", icon: "banned" },
} as const;

const check = async ({ name }: Peer) => (await api.checkPeer({ body: { name } })).data;

function summaryOf(peers: Peer[]): string {
  const down = peers.filter(({ state }) => state === "failed").length;
  return `${counted(peers.length, "peer")}, ${down === 0 ? "none" : down} down`;
}

/** The agents, MCP servers and APIs that the toolkit calls, and how each stands. */
export function PeersScreen() {
  const loaded = useLoad("peers", async (signal) => (await api.listPeers({}, { signal })).data.peers, REFRESH_MS);
  const enabled = loaded.data?.filter(({ state }) => state !== "disabled") ?? [];
  const all = useAction(async () => {
    const checked = await Promise.all(enabled.map((peer) => check(peer).finally(loaded.reload)));
    toast(`Checked ${summaryOf(checked)}`, checked.some(({ state }) => state === "failed") ? "warning" : "done");
  });
  const checkAll = (
    <Button icon="retry" busy={all.busy} onClick={all.run}>
      Check all
    </Button>
  );
  return (
    <Page title="Peers" summary={loaded.data?.[0] && summaryOf(loaded.data)} actions={enabled.length > 1 && checkAll}>
      <Failure error={all.error} />
      <Await loaded={loaded}>
        {(peers) =>
          peers.length === 0 ? (
            <Empty icon="peers" title="This server calls no peers">
              <p>
                Add them to the config file, under <code>agents</code>, <code>mcpServers</code> or <code>apis</code>.
              </p>
            </Empty>
          ) : (
            <ul class="card peers">
              {peers.map((peer) => (
                <PeerRow key={peer.name} peer={peer} onChecked={loaded.reload} />
              ))}
            </ul>
          )
        }
      </Await>
    </Page>
  );
}

function PeerRow({ peer, onChecked }: { peer: Peer; onChecked(): void }) {
  const { name, protocol, address, state, tools, lastError, checkedAt, warnings } = peer;
  const { label, ...look } = STATES[state];
  const { run, busy, error } = useAction(async () => {
    const isUp = (await check(peer)).state === "connected";
    toast(isUp ? "The peer answers" : "The peer is down", isUp ? "done" : "warning");
    onChecked();
  });
  return (
    <li aria-label={name} tabIndex={-1} data-item>
      <div class="peer-name">
        <h2 class="row">
          <Name>{name}</Name>
          <ProtocolBadge protocol={protocol} />
        </h2>
        <p class="mono muted">
          <Text exact>{address}</Text>
        </p>
      </div>
      <div class="peer-state">
        <Badge {...look}>{label}</Badge>
        {checkedAt && (
          <span class="muted small">
            Checked <Ago at={checkedAt} />
          </span>
        )}
      </div>
      <div class="peer-tools">
        {tools > 0 ? (
          <a href={href(["try"], { peer: name })}>{counted(tools, protocol === "a2a" ? "skill" : "tool")}</a>
        ) : (
          <span class="muted">No tools</span>
        )}
      </div>
      <Button icon="retry" label={`Check ${name}`} busy={busy} disabled={state === "disabled"} onClick={run}>
        Check
      </Button>
      <div class="peer-notes stack tight">
        <Failure error={error} />
        {lastError && (
          <Notice tone={state === "failed" ? "danger" : "neutral"}>
            <strong>
              {state === "failed" ? "Failed" : "Last error"} <Ago at={lastError.at} />.
            </strong>{" "}
            <Text limit={400}>{lastError.message}</Text>
          </Notice>
        )}
        {warnings.length > 0 && (
          <details>
            <summary class="muted">{counted(warnings.length, "warning")}</summary>
            <p class="well">
              <Text>{warnings.join("\n")}</Text>
            </p>
          </details>
        )}
      </div>
    </li>
  );
}
