import { oneLine } from "../../core/text.js";
import type { Caller } from "../../core/tool.js";
import type { PeerHealth } from "../../tools/toolkit/peer-health.js";
import type { RoutedExchange } from "../http/exchange.js";
import { HttpRefusal } from "../http/refusal.js";
import { recordAction } from "./actions.js";
import type { Written } from "./api/written.js";
import type { CheckPeerInput, GetTargetInput, Peer, TryTargetInput } from "./generated/operator.js";
import type { OperatedServer } from "./mount.js";
import { detailOf, summaryOf, takesText, targetsOf } from "./try/targets.js";
import { streamTry } from "./try/try-call.js";

const shownPeer = ({ tools, error, ...peer }: PeerHealth): Written<Peer> => ({ ...peer, tools: tools.length });

/** An operator's calls are a caller's of their own, so that they share no session or task with one of the same name. */
const asCaller = (by: string): Caller => ({ id: `operator:${by}` });

/** The operations that show the peers, and that try skills and tools. */
export function peerHandlers(server: OperatedServer) {
  const { toolkit } = server;
  async function findTarget(id: string, by: string) {
    const target = (await targetsOf(server, asCaller(by))).find((one) => one.id === id);
    if (target) return target;
    throw new HttpRefusal("NOT_FOUND", `There is no skill or tool "${oneLine(id, 100)}". Its peer may be down.`);
  }
  return {
    listPeers: () => ({ peers: toolkit.peers.health().map(shownPeer) }),
    async checkPeer({ body: { name } }: CheckPeerInput) {
      const health = await toolkit.peers.check(name);
      if (health) return shownPeer(health);
      throw new HttpRefusal("NOT_FOUND", `There is no peer "${oneLine(name, 100)}".`);
    },
    listTargets: async (_: unknown, by: string) => ({
      targets: (await targetsOf(server, asCaller(by))).map(summaryOf),
    }),
    getTarget: async ({ id }: GetTargetInput, by: string) => detailOf(await findTarget(id, by), toolkit),
    async tryTarget({ id, body }: TryTargetInput, by: string, exchange: RoutedExchange) {
      const target = await findTarget(id, by);
      if (takesText(target) && typeof body.input !== "string") {
        throw new HttpRefusal("INVALID_PARAMS", 'This skill takes text as its "input".');
      }
      await recordAction(server, { by, action: "try", subject: id });
      await streamTry(server, target, body, asCaller(by), exchange);
    },
  };
}
