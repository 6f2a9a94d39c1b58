// With neither `a2a` nor `mcp`, the server runs and every path is a 404.
import { createToolkit } from "toolnexus-gen";

const toolkit = await createToolkit();
const server = await toolkit.serve("127.0.0.1:0");

const { status } = await fetch(`${server.url}/.well-known/agent-card.json`);
console.log("card:", status);

await server.stop();
await toolkit.close();
