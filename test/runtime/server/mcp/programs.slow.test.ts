import { expect, test } from "vitest";
import { tsx } from "../../../support/project.js";

test("the gateway example", async () => {
  const { code, stdout, stderr } = await tsx(["examples/gateway/run.ts"]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout.split("\n")).toEqual([
    "without a token: unauthorized",
    "tools: everything_get-sum, everything_get-tiny-image, stock_reserve",
    "The sum of 2 and 3 is 5.",
    "asked: How many of tea?",
    "Reserved 3 of tea.",
    "",
  ]);
});

test("on stdio, what was piped in is answered before the server exits", async () => {
  const program = `import { buildMcpServer, createToolkit, defineTool } from "toolnexus-gen";
    const run = () => new Promise((resolve) => setTimeout(resolve, 20, "late"));
    const toolkit = await createToolkit({ extraTools: [defineTool({ name: "wait", description: "", run })] });
    await buildMcpServer(toolkit).stdio();`;
  const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "wait" } };
  const input = `not JSON\r\n${JSON.stringify(call)}\r\n`;
  const { code, stdout } = await tsx(["--input-type=module", "--eval", program], { input });
  expect([code, JSON.parse(stdout).result.content]).toEqual([0, [{ type: "text", text: "late" }]]);
});
