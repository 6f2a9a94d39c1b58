import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, it, onTestFinished } from "vitest";
import { root } from "../support/project.js";

it("`toolnexus-gen serve` joins the config's servers behind its token, for the official client", async () => {
  const gateway = spawn(process.execPath, [join(root, "dist/cli/main.js"), "serve", "--addr", "127.0.0.1:0"], {
    cwd: join(root, "examples/gateway"),
    env: { ...process.env, GATEWAY_TOKEN: "the-token-of-this-test" },
  });
  onTestFinished(() => void gateway.kill());
  let said = "";
  for (const stream of [gateway.stdout, gateway.stderr]) stream.on("data", (text) => (said += text));
  await expect.poll(() => said).toContain("/mcp");
  const url = new URL(said.match(/http:\S+\/mcp/)[0]);

  async function connectWith(token) {
    const client = new Client({ name: "test", version: "1" });
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    await client.connect(new StreamableHTTPClientTransport(url, { requestInit }));
    return client;
  }
  await expect(connectWith("another-token")).rejects.toMatchObject({ code: 401 });

  const client = await connectWith("the-token-of-this-test");
  const { tools } = await client.listTools();
  expect(tools.map(({ name }) => name)).toEqual(["everything_get-sum", "everything_get-tiny-image", "stock_reserve"]);
  const { content } = await client.callTool({ name: "everything_get-sum", arguments: { a: 2, b: 3 } });
  expect(content).toEqual([{ type: "text", text: "The sum of 2 and 3 is 5." }]);
  await client.close();

  gateway.kill();
  const [code] = await once(gateway, "exit");
  if (process.platform !== "win32") expect(code).toBe(0);
});
