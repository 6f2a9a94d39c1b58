// One peer, one call: each skill of a remote agent is an ordinary tool.
import { agent, createToolkit } from "toolnexus-gen";
import { completed, startPeer } from "./peer.js";

const peer = await startPeer("greeter", "greet", () => completed("hello!"));
const toolkit = await createToolkit({ agents: [agent(peer.card, { pollEvery: 5 })] });

const result = await toolkit.execute("greeter_greet", { task: "say hi" });
console.log(`${toolkit.get("greeter_greet")?.source} tool said: ${result.output}`);

await toolkit.close();
peer.close();
