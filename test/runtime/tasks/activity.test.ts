import { SendMessageRequest, StreamResponse } from "@a2a-js/sdk";
import { ClientFactory } from "@a2a-js/sdk/client";
import { ClientFactory as OlderFactory } from "a2a-sdk-03/client";
import { connect, createClient, createToolkit, defineTool, subAgent } from "toolnexus-gen";
import { mockModel } from "toolnexus-gen/testing";
import { expect, it, onTestFinished } from "vitest";
import { collect } from "../../support/http.js";
import { saying, sayingOld } from "../server/support.js";

const SECRET = "a-key-for-the-model-provider";
const tool = (name, run) => defineTool({ name, description: name, inputSchema: { type: "object" }, run });
const calling = (name, args = {}) => ({ calls: [{ name, args }] });
const rollout = tool("rollout", (_, { progress }) => {
  progress({ progress: 1, total: 2, message: "pod 1" });
  return "rolled out";
});

async function served(script, a2a, options, toolMode) {
  const model = await mockModel(script);
  const toolkit = await createToolkit({ extraTools: [rollout], ...options });
  const client = createClient({ ...model.options, apiKey: SECRET, toolMode });
  const server = await toolkit.serve("127.0.0.1:0", { client, a2a, mcp: {} });
  onTestFinished(() => server.stop().then(() => Promise.all([toolkit.close(), model.close()])));
  return server;
}

/** The tool events of a call, and all that the caller was sent. */
async function streamOf({ url }) {
  const events = [];
  for await (const event of (await connect(url)).send.stream("go")) events.push(event);
  return {
    tools: events.filter(({ type }) => type.startsWith("tool-")),
    all: JSON.stringify(events),
    last: events.at(-1),
  };
}

it("shows nothing by default, and only names and progress with true", async () => {
  const script = [calling("rollout", { zone: "eu" }), "Done."];
  expect((await streamOf(await served(script, {}))).all).not.toMatch(/rollout|pod/);
  const about = { id: expect.any(String), name: "rollout" };
  expect((await streamOf(await served(script, { showTools: true }))).tools).toEqual([
    { type: "tool-call", ...about },
    { type: "tool-progress", ...about, progress: 1, total: 2, message: "pod 1" },
    { type: "tool-result", ...about, isError: false },
  ]);
});

it("is read by the official SDK's clients, as statuses", async () => {
  const script = ({ results }) => (results.length > 0 ? "Done." : calling("rollout"));
  const { url } = await served(script, { showTools: true });
  const [client, older] = await Promise.all(
    [new ClientFactory(), new OlderFactory()].map((made) => made.createFromUrl(url)),
  );
  const events = await collect(client.sendMessageStream(SendMessageRequest.fromJSON(saying("go", { metadata: {} }))));
  const updates = events.map((event) => StreamResponse.toJSON(event).statusUpdate);
  for (const all of [updates, await collect(older.sendMessageStream(sayingOld("go", { metadata: {} })))]) {
    const texts = all.flatMap((update) => update?.status?.message?.parts[0].text ?? []);
    expect(texts).toEqual(["Calling rollout.", "rollout: pod 1", "rollout finished."]);
  }
});

it("shows the arguments and results of named tools, without secrets or errors", async () => {
  const echo = tool("say_it", (_, { progress }) => progress(`using ${SECRET}`) ?? `used ${SECRET}`);
  const fails = tool("say_no", () => Promise.reject(new Error("db.internal refused")));
  const script = [
    calling("say_it", { to: "ann", password: "hunter2-x" }),
    calling("say_no"),
    calling("rollout"),
    "Done.",
  ];
  const showTools = { only: ["say_*"], args: true, results: true };
  const { tools, all } = await streamOf(await served(script, { showTools }, { extraTools: [echo, fails, rollout] }));
  expect(tools).toMatchObject([
    { args: { to: "ann", password: "[redacted]" } },
    { message: "using [redacted]" },
    { output: "used [redacted]" },
    { name: "say_no" },
    { isError: true },
  ]);
  expect(all).not.toMatch(new RegExp(`${SECRET}|hunter2|db.internal|rollout`));
});

it.each([
  ["sub-agent", [calling("ops", { task: "Roll out." }), calling("rollout"), "Done."], undefined],
  ["script", [calling("run_code", { code: "return (await tools.rollout({})).text" }), "Done."], "code"],
])("shows the calls of a %s under its own", async (_, script, toolMode) => {
  const extraTools = [rollout, subAgent("ops", { does: "Operates.", uses: ["rollout"] }).asTool()];
  const { tools } = await streamOf(await served(script, { showTools: true }, { extraTools }, toolMode));
  expect(tools).toContainEqual(expect.objectContaining({ name: "rollout", message: "pod 1", parentId: tools[0].id }));
});

it("passes on the progress of an MCP server and of another agent", async () => {
  const peer = await served([calling("rollout"), "Done."], { showTools: true });
  const config = { mcpServers: { mcp: { url: `${peer.url}/mcp` } }, agents: { peer: { card: peer.url } } };
  const script = [calling("mcp_rollout"), calling("peer_send", { task: "go" }), "Done."];
  const { tools } = await streamOf(await served(script, { showTools: true }, { config }));
  expect(tools).toContainEqual(expect.objectContaining({ name: "mcp_rollout", message: "pod 1" }));
  expect(tools).toContainEqual(expect.objectContaining({ name: "peer_send", message: "rollout: pod 1" }));
});

it("thins a flood of progress to its latest, and stores none of it", async () => {
  const flood = tool("flood", (_, { progress }) => {
    for (let n = 1; n <= 100_000; n++) progress({ progress: n });
    return "ok";
  });
  const { tools, last } = await streamOf(
    await served([calling("flood"), "Done."], { showTools: true }, { extraTools: [flood] }),
  );
  expect(tools.length).toBeLessThan(50);
  expect(tools.at(-2).progress).toBe(100_000);
  expect(JSON.stringify(last.reply.raw)).not.toContain("flood");
});
