import { context, propagation, trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { connect, createToolkit, defineTool } from "toolnexus-gen";
import { expect, it, onTestFinished } from "vitest";
import { scriptedModel } from "../../support/model.js";
import { tsx } from "../../support/project.js";

it("one trace covers a caller, a served agent, its model and its MCP tool, with nothing private in it", async () => {
  const exporter = new InMemorySpanExporter();
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
  onTestFinished(() => {
    for (const api of [trace, context, propagation]) api.disable();
  });
  const count = defineTool({
    name: "count",
    description: "Counts.",
    run: () => Promise.reject(new Error("PRIVATE fault")),
  });
  await using warehouse = await (await createToolkit({ extraTools: [count] })).serve("127.0.0.1:0", { mcp: {} });
  await using toolkit = await createToolkit({ config: { mcpServers: { warehouse: { url: `${warehouse.url}/mcp` } } } });
  const model = await scriptedModel([{ calls: [["warehouse_count", { of: "PRIVATE argument" }]] }, "PRIVATE answer"]);
  await using server = await toolkit.serve("127.0.0.1:0", {
    a2a: { name: "shop" },
    client: model.client({ apiKey: "PRIVATE-key" }),
  });

  const shop = await connect(`${server.url}?token=PRIVATE-query`, {
    headers: { authorization: "Bearer PRIVATE-token" },
  });
  expect((await shop.$send("PRIVATE prompt")).text).toBe("PRIVATE answer");
  await server.stop();

  const spans = exporter.getFinishedSpans();
  expect(new Set(spans.map((span) => span.spanContext().traceId)).size).toBe(1);
  const expected = [
    "invoke_agent shop",
    "chat test-model",
    "execute_tool warehouse_count",
    "tools/call count",
    "execute_tool count",
  ];
  expect(spans.map(({ name }) => name)).toEqual(expect.arrayContaining(expected));
  expect(spans.find(({ name }) => name === "chat test-model").attributes).toMatchObject({
    "gen_ai.usage.input_tokens": 10,
  });
  expect(spans.find(({ name }) => name === "execute_tool count").status.code).toBe(2);
  const recorded = spans.map(({ name, attributes, events, status }) => ({ name, attributes, events, status }));
  expect(JSON.stringify(recorded)).not.toContain("PRIVATE");
});

it("the tracing example prints one tree", async () => {
  const { stdout } = await tsx(["examples/tracing/main.ts"]);
  expect(stdout).toMatch(/^checkout\n( +.*\n)+$/);
  expect(stdout).toContain("execute_tool count");
});
