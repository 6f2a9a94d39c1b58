import "./try.css";
import { api } from "../data/api.js";
import { useLoad } from "../data/use-load.js";
import { href, type Route } from "../shell/route.js";
import { Icon } from "../ui/icon.js";
import { Page } from "../ui/page.js";
import { Await, Empty } from "../ui/states.js";
import { CallForm } from "./call-form.js";
import { Picker } from "./picker.js";

// A peer may connect late, or change its tools.
const REFRESH_MS = 30_000;

/** Any skill or tool, called by hand. */
export function TryScreen({ path: [id], query }: Route) {
  const peer = query.get("peer") ?? undefined;
  const loaded = useLoad("targets", async (signal) => (await api.listTargets({}, { signal })).data.targets, REFRESH_MS);
  return (
    <Page title="Try it" summary="Calls are real, and are recorded with your name.">
      <Await loaded={loaded}>
        {(targets) =>
          targets.length === 0 ? (
            <Empty icon="play" title="There is nothing to try">
              <p>
                This server has no skill, and no tool of a peer, that you may call. See{" "}
                <a href={href(["peers"])}>how its peers stand</a>.
              </p>
            </Empty>
          ) : (
            // The form comes first, so that the keyboard need not pass the whole list to reach it.
            <div class="try" data-open={id && ""}>
              {id === undefined ? (
                <Empty icon="play" title="Choose a skill or a tool">
                  <p>Fill in its form, watch it run, and copy the call as TypeScript.</p>
                </Empty>
              ) : (
                <Chosen id={id} peer={peer} />
              )}
              <Picker targets={targets} chosen={id} peer={peer} />
            </div>
          )
        }
      </Await>
    </Page>
  );
}

function Chosen({ id, peer }: { id: string; peer: string | undefined }) {
  const loaded = useLoad(id, async (signal) => (await api.getTarget({ id }, { signal })).data);
  return (
    <div class="stack">
      <a class="back" href={href(["try"], { peer })}>
        <Icon name="left" />
        All skills and tools
      </a>
      <Await loaded={loaded}>{(target) => <CallForm key={id} target={target} />}</Await>
    </div>
  );
}
