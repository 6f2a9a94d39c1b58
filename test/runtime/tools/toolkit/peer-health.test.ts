import { createToolkit } from "toolnexus-gen";
import { expect, onTestFinished, test } from "vitest";
import { sdkAgent } from "../../../support/a2a-peers.js";
import { deadUrl, fakeServer } from "../../../support/http.js";
import { fakeMcp } from "../../../support/mcp-peers.js";

async function peersOf(config) {
  const toolkit = await createToolkit({ config, onWarning() {} });
  onTestFinished(() => toolkit.close());
  return { toolkit, peers: toolkit.peers };
}

const document = { openapi: "3.1.0", info: { title: "Pets" }, paths: { "/pets": { get: { operationId: "list" } } } };

test("a check finds that an API has gone and is back, and its last error stays", async () => {
  let status = 404;
  const api = await fakeServer(({ path }, response) =>
    path.startsWith("/openapi.json") ? document : response.writeHead(status).end(),
  );
  const { peers } = await peersOf({ apis: { pets: `${api.url}/openapi.json?key=hunter2-secret` } });
  expect(await peers.check("pets")).toMatchObject({ state: "connected", address: `${api.url}/openapi.json` });
  status = 503;
  expect(await peers.check("pets")).toMatchObject({
    state: "failed",
    error: expect.stringContaining("503"),
    tools: ["pets_list"],
  });
  status = 401;
  const back = await peers.check("pets");
  expect(back.state).toBe("connected");
  expect(back.lastError.message).toMatch(/503/);
  expect(JSON.stringify(back)).not.toContain("hunter2");
  expect(api.requests.slice(-3).map(({ method }) => method)).toEqual(["HEAD", "HEAD", "HEAD"]);
});

test.each(["1.0", "0.3"])("a check of an agent of A2A %s starts no task", async (version) => {
  const agent = await sdkAgent({ version });
  const { peers } = await peersOf({ agents: { desk: agent.url } });
  expect(await peers.check("desk")).toMatchObject({ state: "connected", lastError: undefined });
  expect(agent.messages).toEqual([]);
});

test("checks at the same time connect once to a server that was down at the start", async () => {
  let isUp = false;
  const server = await fakeMcp({ answer: (_, response) => (isUp ? undefined : response.writeHead(403).end()) });
  const { toolkit, peers } = await peersOf({ mcpServers: { late: { url: server.url } } });
  expect(peers.health()[0]).toMatchObject({ state: "failed", tools: [] });
  isUp = true;
  server.requests.length = 0;
  const checks = await Promise.all([peers.check("late"), peers.check("late")]);
  expect(checks.map(({ state }) => state)).toEqual(["connected", "connected"]);
  expect(server.requests.filter(({ json }) => json?.method === "initialize")).toHaveLength(1);
  expect((await toolkit.execute("late_work")).output).toBe("ok");
  isUp = false;
  expect((await peers.check("late")).state).toBe("failed");
});

test("a disabled peer is not contacted, and an unknown one has no health", async () => {
  const { peers } = await peersOf({ agents: { off: { card: await deadUrl(), enabled: false } } });
  expect(await peers.check("off")).toMatchObject({ state: "disabled", lastError: undefined, checkedAt: undefined });
  expect(await peers.check("other")).toBeUndefined();
});
