import { type ApiArea, count, listOf, object, oneOf, ref, text, time } from "./area.js";

/** The toolkit's peers, as the node that answers finds them. */
export const PEERS: ApiArea = {
  operations: {
    listPeers: {
      method: "GET",
      path: "/peers",
      summary: "How each peer stands, as far as this node knows. It contacts none of them.",
      reply: object({ peers: listOf(ref("Peer")) }),
    },
    checkPeer: {
      method: "POST",
      path: "/peers/check",
      summary: "Contacts a peer by a request that changes nothing, or connects to one that was down.",
      body: object({ name: text() }),
      reply: ref("Peer"),
    },
  },
  schemas: {
    PeerProtocol: oneOf(["a2a", "mcp", "http"], "`http` is an OpenAPI document."),
    Peer: object({
      name: text(),
      protocol: ref("PeerProtocol"),
      address: text("Its URL without credentials or query, its file, or its program."),
      state: oneOf(["connected", "failed", "disabled"]),
      tools: count("How many tools the toolkit has of it."),
      "lastError?": object({ message: text(), at: time() }, "Kept after it has recovered."),
      "checkedAt?": time("When it was last connected to or checked."),
      warnings: listOf(text(), "What of it was left out, and why."),
    }),
  },
};
