// One trace across a caller, a served agent and the MCP server behind it.
import { trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { connect, createToolkit, defineSkill, defineTool } from "toolnexus-gen";

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();

const count = defineTool({ name: "count", description: "Counts the stock.", run: () => "12 left" });
await using warehouse = await (await createToolkit({ extraTools: [count] })).serve("127.0.0.1:0", { mcp: {} });

const stock = defineSkill({
  name: "stock",
  description: "Says what is in stock.",
  run: async (): Promise<string> => (await toolkit.execute("warehouse_count", {})).output,
});
await using toolkit = await createToolkit({
  skills: [stock],
  config: { mcpServers: { warehouse: { url: `${warehouse.url}/mcp` } } },
});
await using server = await toolkit.serve("127.0.0.1:0", { a2a: { name: "shop" } });

const shop = await connect(server.url);
await trace.getTracer("example").startActiveSpan("checkout", async (span) => {
  await shop.$call("stock", "How many umbrellas?");
  span.end();
});
await server.stop();

function print(parent: string | undefined, depth: number): void {
  for (const span of exporter.getFinishedSpans()) {
    if (span.parentSpanContext?.spanId !== parent) continue;
    console.log("  ".repeat(depth) + span.name);
    print(span.spanContext().spanId, depth + 1);
  }
}
print(undefined, 0);
