import { createClient, defineSkill } from "toolnexus-gen";
import { expect, it } from "vitest";
import { gate } from "../support.js";
import { agUi, fileStore, shop, until } from "./support.js";

const statuses = (events) => events.filter(({ name }) => name === "status").map(({ value }) => value);

it.each([
  [{ status: "resolved", payload: { approved: true } }, ["refund"]],
  [{ status: "resolved", payload: { approved: false } }, []],
  [{ status: "resolved" }, []],
  [{ status: "cancelled", payload: { approved: true } }, []],
])("an approval is an interrupt, which %j answers after a restart", async (entry, calls) => {
  const { serve, ran } = await shop();
  const options = { a2a: { store: fileStore() }, chat: { delegateApprovals: true } };
  const first = await serve(options);
  const { agent, say, said, events } = agUi(first);
  await say("refund");
  const [interrupt] = agent.pendingInterrupts;
  expect(interrupt).toMatchObject({ reason: "tool_call", toolCallId: agent.messages.at(-1).toolCalls[0].id });
  await first.stop();
  agent.url = `${(await serve(options)).url}/ag-ui`;
  const resume = [{ interruptId: interrupt.id, ...entry }];
  await agent.runAgent({ resume });
  await agent.runAgent({ resume });
  expect(ran).toEqual(calls);
  const rest = calls.length > 0 ? ["Done: refunded"] : ["The call was denied.", expect.stringContaining("denied")];
  expect(said()).toEqual(["refund", "Now refund.", 'refund({"order":0})', ...rest]);
  expect(events.filter(({ type }) => /TOOL_CALL_(START|RESULT)/.test(type))).toHaveLength(2);
});

it("gives the arguments of a call that was shown without them, once it needs approval", async () => {
  const { serve, held } = await shop();
  const { say, said } = agUi(await serve({ chat: { showTools: true, delegateApprovals: true } }));
  const running = say("refund+slow");
  await until(said).toContain("refund({})");
  held.open();
  await running;
  expect(said().slice(2)).toEqual(['refund({"order":0})', "slow({})"]);
});

it("keeps the model's key out of an approval's arguments", async () => {
  const apiKey = "the-model-key-0123456789";
  const { serve, model } = await shop({ script: [{ calls: [{ name: "refund", args: { note: apiKey } }] }] });
  const client = createClient({ ...model.options, apiKey });
  const { say, said, events } = agUi(await serve({ client, chat: { delegateApprovals: true } }));
  await say("go");
  expect(said()).toEqual(["go", 'refund({"note":"[redacted]"})']);
  expect(JSON.stringify(events)).not.toContain(apiKey);
});

it("waits for the operator, and goes on", async () => {
  const server = await (await shop()).serve();
  const { say, said, events } = agUi(server);
  const running = say("wipe");
  await until(() => statuses(events).at(-1)?.waitingFor).toBe("approval");
  await server.resume((await server.pending())[0].taskId, true);
  await running;
  expect(said()).toEqual(["wipe", "Now wipe.", "Done: wiped"]);
});

it("a run with no new message gives what was missed, or the whole chat to a client that has none", async () => {
  const { serve, ran, held } = await shop();
  const server = await serve({ chat: { showTools: { results: true } } });
  const { agent, say, said, events } = agUi(server);
  await say("hello");
  const running = say("slow");
  await until(() => statuses(events).at(-1)?.status).toBe("slow: half way");
  agent.abortRun();
  await running;
  held.open();
  await agent.runAgent();
  expect(said()).toEqual(["hello", "You said hello", "slow", "Now slow.", "slow({})", "at last", "Done: at last"]);
  const reloaded = agUi(server);
  await reloaded.agent.runAgent();
  expect([reloaded.agent.messages, ran]).toEqual([agent.messages, ["slow"]]);
});

it("takes back text that turns out not to be the answer", async () => {
  const seen = gate();
  const run = async (_, task) => {
    task.write("A draft");
    await seen;
    return "The answer";
  };
  const { say, said } = agUi(
    await (await shop({ skills: [defineSkill({ name: "s", description: "S.", run })] })).serve(),
  );
  const running = say("go");
  await until(said).toEqual(["go", "A draft"]);
  seen.open();
  await running;
  expect(said()).toEqual(["go", "The answer"]);
});

it("passes files on, and fails with RUN_ERROR and no detail", async () => {
  const { serve, model } = await shop({ script: [{ status: 400 }] });
  const { say, events } = agUi(await serve());
  const source = { type: "data", value: btoa("%PDF-1.4"), mimeType: "application/pdf" };
  await say([
    { type: "text", text: "Read it." },
    { type: "document", source },
  ]);
  expect(JSON.stringify(model.requests[0].json)).toContain(source.value);
  expect(events.at(-1)).toEqual({ type: "RUN_ERROR", message: "The task failed." });
});
