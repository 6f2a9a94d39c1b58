// A model hands a refund to a sub-agent. The refund needs approval, so the run is stored, and is finished later by
// a client that shares nothing with the first but a folder.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createClient, createToolkit, defineTool, subAgent } from "toolnexus-gen";
import { z } from "zod";
import { baseUrl } from "./model.js";

const refund = defineTool({
  name: "refund",
  description: "Pays an order back.",
  inputSchema: z.object({ order: z.string(), euros: z.number() }),
  run: ({ order, euros }) => `Refunded ${euros} euros for ${order}.`,
});
const billing = subAgent("billing", { does: "Handles refunds.", uses: ["refund"], budget: { maxTurns: 4 } });
await using all = await createToolkit({ extraTools: [billing.asTool(), refund], approve: ["refund"] });

const folder = mkdtempSync(join(tmpdir(), "conversations-"));
const connect = () => createClient({ baseUrl, model: "stand-in", store: `file:${folder}` });
const options = {
  toolkit: all.view({ tools: ["billing"] }),
  outputSchema: z.object({ solved: z.boolean(), note: z.string() }),
};

const paused = await connect().ask("My order A-17 arrived broken.", { ...options, id: "ticket-1" });
for (const { kind, tool, args } of paused.pending) console.log(`${kind}: ${tool} ${JSON.stringify(args)}`);

const answers = Object.fromEntries(paused.pending.map(({ id }) => [id, true]));
const result = await connect().resume("ticket-1", { ...options, answers });
if (result.status === "done") console.log(`${result.data.note} (${result.usage.totalTokens} tokens)`);

rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
