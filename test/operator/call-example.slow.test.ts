import { readdirSync } from "node:fs";
import { join } from "node:path";
import { bearerAuth, createToolkit } from "toolnexus-gen";
import { expect, onTestFinished, test } from "vitest";
import { sample } from "../../runtime/schema/sample/sample.js";
import { createOperatorClient } from "../../runtime/server/operator/generated/operator.js";
import { callExample } from "../../templates/call-example.js";
import { fakeAgent, hybridTask, sdkAgent } from "../support/a2a-peers.js";
import { fakeServer } from "../support/http.js";
import { fakeMcp } from "../support/mcp-peers.js";
import { cli, corpus, project, STRICT, tsc, tsx, writeFiles } from "../support/project.js";

/** Generates a config's clients, and writes the copied call of each target beside them. They must all compile. */
async function compileCalls(config, callOf) {
  const cwd = project({ "toolnexus.json": config, "tsconfig.json": { compilerOptions: STRICT }, "cat.txt": "purr" });
  const generating = cli(["toolnexus.json"], { cwd });
  const toolkit = await createToolkit({ config: join(cwd, "toolnexus.json"), onWarning() {} });
  const server = await toolkit.serve(0, { operator: { auth: bearerAuth({ ada: "ada-token" }) } });
  onTestFinished(() => server.stop().then(() => toolkit.close()));
  const api = createOperatorClient({
    url: `${server.url}/operator/api`,
    headers: { authorization: "Bearer ada-token" },
  });
  const files = [];
  for (const { id } of (await api.listTargets()).data.targets) {
    const target = (await api.getTarget({ id })).data;
    files.push(`call${files.length}.ts`);
    writeFiles(cwd, { [files.at(-1)]: callExample({ ...target, ...callOf(target) }) });
  }
  expect(await generating).toMatchObject({ code: 0 });
  expect(await tsc(7, [], { cwd })).toMatchObject({ code: 0, stdout: "" });
  return { cwd, files };
}

test("a copied call compiles against the generated client, and sends what the form held", async () => {
  const inputSchema = {
    type: "object",
    properties: { id: { type: "integer" }, "a-b": { type: "string" }, more: { type: "object" } },
  };
  const tools = ["get-user", "get_user", "then", "3d.render"].map((name) => ({ name, inputSchema }));
  const form = { type: "object", properties: { photo: { type: "string", format: "binary" } } };
  const post = { operationId: "upload", requestBody: { content: { "multipart/form-data": { schema: form } } } };
  const document = { openapi: "3.0.3", info: { title: "Shop" }, paths: { "/photos": { post } } };
  const [mcp, agent, bare, shop] = await Promise.all([
    fakeMcp({ tools }),
    sdkAgent(),
    fakeAgent(
      () => hybridTask("completed", "hi"),
      () => ({ skills: [] }),
    ),
    fakeServer(({ method }) => (method === "GET" ? document : {})),
  ]);
  const config = {
    mcpServers: { "My Server.v2": { url: mcp.url } },
    agents: { Desk_1: agent.url, bare: bare.url },
    apis: { shop: `${shop.url}/openapi.json` },
    generate: { out: "src/clients", peers: { Desk_1: { operations: { quote: { method: "price" } } } } },
  };
  const text = 'a "b" `${c}` */\n\u2028';
  const calls = {
    mcp: { input: { id: 2n ** 60n, "a-b": text, more: JSON.parse('{"__proto__":[1,null],"bytes":"aGk="}') } },
    a2a: { input: text, files: [{ name: "cat.txt", mediaType: "text/plain" }], contextId: "c1" },
    http: { input: { body: { photo: { name: "cat.txt", bytes: "cHVycg==" } } } },
  };
  const { cwd, files } = await compileCalls(config, ({ protocol }) => calls[protocol]);
  expect(files).toHaveLength(8);

  writeFiles(cwd, { "all.ts": files.map((file) => `await import("./${file}");`).join("\n") });
  expect(await tsx(["all.ts"], { cwd })).toMatchObject({ code: 0 });
  expect(mcp.calls().map(({ name }) => name)).toEqual(tools.map(({ name }) => name));
  expect(mcp.requests.findLast(({ body }) => body.includes("tools/call")).body).toContain(
    `{"id":1152921504606846976,"a-b":${JSON.stringify(text)},"more":{"__proto__":[1,null],"bytes":"aGk="}}`,
  );
  expect(agent.messages[1]).toMatchObject({
    contextId: "c1",
    metadata: { skillId: "quote" },
    parts: [{ text }, { raw: "cHVycg==" }],
  });
  expect(shop.requests.at(-1).body).toMatch(/filename="cat.txt".*purr/s);
});

test.skipIf(!corpus)("so does a call of each real tool", async () => {
  const lists = readdirSync(join(corpus, "tools")).filter((name) => name.endsWith(".json"));
  const servers = lists.map(async (name) => {
    const { tools } = (await import(join(corpus, "tools", name))).default;
    return [name.replace(".json", ""), { url: (await fakeMcp({ tools })).url }];
  });
  const config = { mcpServers: Object.fromEntries(await Promise.all(servers)) };
  const { files } = await compileCalls(config, ({ inputSchema }) => ({ input: sample(inputSchema) }));
  expect(files.length).toBeGreaterThan(100);
});
