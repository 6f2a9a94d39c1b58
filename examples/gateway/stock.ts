// An MCP server on stdio, whose one tool asks before it acts.
import { buildMcpServer, createToolkit, defineTool } from "toolnexus-gen";
import { z } from "zod";

const reserve = defineTool({
  name: "reserve",
  description: "Reserves an item.",
  inputSchema: z.object({ item: z.string() }),
  run({ item }, { resumed, ask }) {
    if (!resumed) return ask(`How many of ${item}?`, { schema: z.int().min(1) });
    return `Reserved ${resumed.answer} of ${item}.`;
  },
});

await buildMcpServer(await createToolkit({ extraTools: [reserve] }), { name: "stock" }).stdio();
