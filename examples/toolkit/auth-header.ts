// A header names a variable, which is read at each call. The key itself is never in the code or in a log.
import { agent, createToolkit } from "toolnexus-gen";
import { completed, failed, startPeer } from "./peer.js";

process.env.VAULT_TOKEN ??= "demo-token";

const peer = await startPeer("vault", "read", ({ headers }) =>
  headers.authorization === `Bearer ${process.env.VAULT_TOKEN}` ? completed("secret-value") : failed("wrong token"),
);
const toolkit = await createToolkit({
  agents: [agent(peer.card, { headers: { Authorization: "Bearer ${VAULT_TOKEN}" }, pollEvery: 5 })],
});

const result = await toolkit.execute("vault_read", { task: "read it" });
console.log(`the vault said: ${result.output}`);

await toolkit.close();
peer.close();
