// Two MCP servers behind one address and a token, from toolnexus.json alone. Run: npx tsx examples/gateway/run.ts
// `npx toolnexus-gen serve` in this folder starts the same gateway.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { connect, createToolkit } from "toolnexus-gen";

process.env.GATEWAY_TOKEN ??= randomUUID();
await using toolkit = await createToolkit({ config: join(import.meta.dirname, "toolnexus.json") });
await using server = await toolkit.serve("127.0.0.1:0");
const url = `${server.url}/mcp`;

console.log("without a token:", await connect(url).catch(({ code }) => code));

await using gateway = await connect(url, {
  headers: { Authorization: "Bearer ${GATEWAY_TOKEN}" },
  waitFor({ prompt }) {
    console.log("asked:", prompt);
    return 3;
  },
});
console.log("tools:", gateway.$contract.operations.map(({ name }) => name).join(", "));
console.log((await gateway.$call("everything_get-sum", { a: 2, b: 3 })).text);
console.log((await gateway.$call("stock_reserve", { item: "tea" })).text);
