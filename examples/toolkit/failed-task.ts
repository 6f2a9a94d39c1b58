// A failed task is a result, not an exception, and every call says what happened in its metadata.
import { agent, createToolkit } from "toolnexus-gen";
import { failed, startPeer } from "./peer.js";

const peer = await startPeer("flaky", "risky", () => failed("disk full"));
const toolkit = await createToolkit({ agents: [agent(peer.card, { timeout: 5000, pollEvery: 5 })] });

const { isError, output, metadata } = await toolkit.execute("flaky_risky", { task: "try it" });
console.log(JSON.stringify({ isError, output, metadata }, null, 2));

await toolkit.close();
peer.close();
