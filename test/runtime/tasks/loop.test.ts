import { defineSkill, defineTool } from "toolnexus-gen";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { applyUpdate } from "../../../runtime/protocols/a2a/model.js";
import { rejection } from "../../support/http.js";
import { failure, scriptedModel } from "../../support/model.js";
import { tempDir, writeFiles } from "../../support/project.js";
import { answerOf, callThenAnswer, eventually, gate, message, saidBy, taskService } from "./support.js";

const tool = (name, run) => defineTool({ name, description: "", inputSchema: { type: "object" }, run });

async function looping(script, { client, ...options } = {}) {
  const model = await scriptedModel(script);
  return { ...(await taskService({ client: model.client(client), ...options })), requests: model.requests };
}

async function refunding(options = {}, kit = {}) {
  const refund = vi.fn(({ what }) => `refunded ${what}`);
  const script = (request) =>
    /^news/.test(request.json.messages.at(-1).content) ? "None." : callThenAnswer("refund")(request);
  const agent = await looping(script, {
    kit: { extraTools: [tool("refund", refund)], approve: ["refund"], ...kit },
    ...options,
  });
  const held = (count) => eventually(async () => expect(await agent.service.pending()).toHaveLength(count));
  return { ...agent, refund, held };
}

test("streams the model's text, and the result is its answer without the chatter", async () => {
  const agent = await looping(callThenAnswer("look"), { kit: { extraTools: [tool("look", () => "42")] } });
  const [{ task }, ...updates] = await agent.stream("go");
  for (const update of updates) applyUpdate(task, update);
  expect(answerOf(task)).toBe("Result: 42");
  expect(await agent.get(task.id)).toEqual(task);
  expect(updates.filter(({ append }) => append).length).toBeGreaterThan(1);
  expect(updates.at(-2).lastChunk).toBe(true);
  expect(agent.ends[0].result).toMatchObject({ toolCallCount: 1, text: "Result: 42" });
});

test.each([false, true])(
  "with a store of only get and save, a paused run goes on after a restart (other turns first: %s)",
  async (interrupted) => {
    const rows = new Map();
    const store = {
      get: async (id) => rows.has(id) && JSON.parse(rows.get(id)),
      save: async (task) => void rows.set(task.id, JSON.stringify(task)),
    };
    const first = await refunding({ store });
    const { id } = await first.submit("order 7", { contextId: "c" });
    await first.held(1);
    await first.service.stop(0);
    const second = await refunding({ store });
    if (interrupted) await second.run("news?", { contextId: "c" });
    expect(answerOf(await second.service.resume(id, true))).toBe("Result: refunded order 7");
    expect([first.refund.mock.calls.length, second.refund.mock.calls.length]).toEqual([0, 1]);
    await second.run("news now?", { contextId: "c" });
    expect(second.requests.at(-1).body).toContain("refunded order 7");
  },
);

test("a context is a conversation, and belongs to its caller", async () => {
  const agent = await looping(["ok"]);
  await agent.run("my pin is 1234", { contextId: "c", caller: { id: "ann" } });
  await agent.run("again", { contextId: "c", caller: { id: "ann" } });
  await agent.run("what is her pin?", { contextId: "c", caller: { id: "bob" } });
  expect(agent.requests.map(({ body }) => body.includes("1234"))).toEqual([true, true, false]);
});

test("text, data and files reach the model", async () => {
  const agent = await looping(["ok"]);
  await agent.run([{ text: "Look" }, { data: { sku: "A7" } }, { raw: "iVBORw0K", mediaType: "image/png" }]);
  expect(agent.requests[0].body).toMatch(/Look.*sku.*A7.*data:image\/png;base64,iVBORw0K/);
});

test("the model has built-in tools only where `tools` names them, and only the served skills", async () => {
  const skills = ["open", "closed"].map((name) =>
    defineSkill({ name, description: `The ${name} one.`, instructions: name }),
  );
  const kit = { builtins: true, skills, extraTools: [tool("own", () => "")] };
  const offered = async (options) => {
    const agent = await looping(["ok"], { kit, skills: ["open"], ...options });
    await agent.run("go");
    expect(agent.requests[0].body).not.toContain("closed");
    return agent.requests[0].json.tools.map(({ function: { name } }) => name).sort();
  };
  expect(await offered({})).toEqual(["own", "skill"]);
  expect(await offered({ tools: ["read"] })).toEqual(["read", "skill"]);
});

test("a typed SKILL.md gives the model its instructions, and holds it to the output schema", async () => {
  const skillsDir = tempDir();
  const schemas = ["inputSchema: {type: object, required: [sku]}", "outputSchema: {type: object, required: [cents]}"];
  writeFiles(skillsDir, {
    "price/SKILL.md": `---\nname: price\ndescription: Prices.\n${schemas.join("\n")}\n---\nCharge double.`,
  });
  const agent = await looping(["It is cheap.", '{"cents":5}'], { kit: { skillsDir } });
  expect((await rejection(agent.run({ name: "x" }))).reason).toBe("INVALID_PARAMS");
  const events = await agent.stream({ sku: "A7" });
  expect(events.filter(({ type }) => type === "artifact")).toMatchObject([
    { artifact: { parts: [{ data: { cents: 5 } }] } },
  ]);
  expect(agent.requests[0].json.messages[0].content).toContain("Charge double.");
  expect(answerOf(await agent.run("How much is A7?"))).toBe('{"cents":5}');
});

test.each([
  ["never fits its schema", ['{"cents":-1}'], {}, /did not fit its output schema/],
  ["runs out of turns", [{ calls: [["none", {}]] }], { maxTurns: 2 }, /maxTurns/],
  ["is cut short", [{ text: "Half an", cut: true }], {}, /maxOutputTokens/],
  ["is refused by its provider", [failure(400, {}, { error: { message: "private" } })], {}, /^The task failed\.$/],
])("a run that %s is failed", async (_, script, client, said) => {
  const outputSchema = z.object({ cents: z.number().refine((cents) => cents > 0) });
  const skills = [defineSkill({ name: "price", description: "", instructions: "Price it.", outputSchema })];
  const agent = await looping(script, { client, kit: { skills } });
  const task = await agent.run("go");
  expect([task.status.state, task.artifacts, saidBy(task)]).toEqual(["failed", [], expect.stringMatching(said)]);
  expect(agent.ends[0].error).toBeInstanceOf(Error);
});

test("cancel stops the model call and the tool, and the conversation goes on", async () => {
  const [hungUp, called] = [gate(), gate()];
  const script = [(_, response) => void response.on("close", hungUp.open), { calls: [["slow", {}]] }, "Next."];
  const slow = tool("slow", (_, { signal }) => new Promise(() => called.open(signal)));
  const agent = await looping(script, { kit: { extraTools: [slow] } });
  const first = await agent.submit("a", { contextId: "c" });
  await eventually(() => expect(agent.requests).toHaveLength(1));
  await agent.service.cancel(first.id, {});
  await hungUp.opened;
  const second = await agent.submit("b", { contextId: "c" });
  const signal = await called.opened;
  await agent.service.cancel(second.id, {});
  expect(signal.aborted).toBe(true);
  expect(answerOf(await agent.run("c", { contextId: "c" }))).toBe("Next.");
});

test("a tool's question goes to the caller, and never to the operator's waitFor", async () => {
  const schema = { type: "object", properties: { size: { type: "number" } } };
  const ask = tool("ask", (_, context) =>
    context.resumed ? `size ${context.resumed.answer.size}` : context.ask("Size?", { schema }),
  );
  const waitFor = vi.fn(() => "from the operator");
  const agent = await looping(callThenAnswer("ask"), { kit: { extraTools: [ask], waitFor } });
  const asked = await agent.run("go");
  expect(asked).toMatchObject({
    status: { state: "input-required", message: { metadata: { schema } } },
    artifacts: [],
  });
  expect(answerOf(await agent.run('{"size":9}', { taskId: asked.id }))).toBe("Result: size 9");
  expect(waitFor).not.toHaveBeenCalled();
  const { id } = await agent.run("again");
  expect(answerOf(await agent.service.resume(id, { size: 4 }))).toBe("Result: size 4");
});

test("an approval is the operator's: the caller can neither see it nor give it", async () => {
  const agent = await refunding();
  const waiting = agent.run("order 1");
  await agent.held(1);
  const [{ taskId, id }] = await agent.service.pending();
  const seen = await agent.get(taskId);
  expect([seen.status.state, saidBy(seen)]).toEqual(["working", "Waiting for approval."]);
  expect((await rejection(agent.run("yes", { taskId }))).reason).toBe("UNSUPPORTED_OPERATION");
  await expect(agent.service.resume(taskId, { nope: true })).rejects.toThrow(`It waits for: ${id}.`);
  expect(agent.refund).not.toHaveBeenCalled();
  await agent.service.resume(taskId, { [id]: true });
  expect(answerOf(await waiting)).toBe("Result: refunded order 1");
});

test("the operator's waitFor or resume can refuse", async () => {
  const asked = await refunding({}, { waitFor: () => false });
  expect((await asked.run("order 1")).status.state).toBe("completed");
  const agent = await refunding();
  const { id } = await agent.submit("order 1");
  await agent.held(1);
  expect(answerOf(await agent.service.resume(id, "Too much."))).toContain("Too much.");
  expect([asked.refund.mock.calls, agent.refund.mock.calls]).toEqual([[], []]);
});

test.each([
  [true, /refunded/],
  ["Yes", /refunded/],
  [{ approved: true }, /refunded/],
  [{ approved: true, by: "ann" }, /denied.*unknown key "by"/],
  [false, /denied/],
  [{ approved: "yes" }, /denied/],
  [{ approved: false, reason: "Too much." }, /denied.*Too much/],
  [{ reason: "Too much." }, /denied.*Too much/],
])("resume takes %j as waitFor does, alone or by id", async (answer, expected) => {
  const asked = await refunding({}, { waitFor: () => answer });
  expect(answerOf(await asked.run("order 1"))).toMatch(expected);
  const agent = await refunding();
  await Promise.all([agent.submit("order 1"), agent.submit("order 2")]);
  await agent.held(2);
  const [one, two] = await agent.service.pending();
  expect(answerOf(await agent.service.resume(one.taskId, answer))).toMatch(expected);
  expect(answerOf(await agent.service.resume(two.taskId, { [two.id]: answer }))).toMatch(expected);
});

test("a caller to whom approvals are delegated gives them with a plain yes", async () => {
  const agent = await refunding({ delegateApprovals: (caller) => caller.id === "boss" });
  const caller = { id: "boss" };
  const answered = async (answer) => {
    const asked = await agent.run("order 1", { caller });
    expect(saidBy(asked)).toContain('refund {"what":"order 1"}');
    await agent.run(answer, { taskId: asked.id, caller });
    return agent.refund.mock.calls.length;
  };
  expect([await answered("no"), await answered("yes, but only half"), await answered("Yes.")]).toEqual([0, 0, 1]);
  const { id } = await agent.submit("order 2", { caller: { id: "ann" } });
  await agent.held(1);
  expect((await agent.get(id, { id: "ann" })).status.state).toBe("working");
});

test("a delegated approval hides the model's key and secret claims, and marks arguments that are cut", async () => {
  const [apiKey, accessToken] = ["the-model-key-0123456789", "the-claim-0123456789"];
  const agent = await refunding({ delegateApprovals: true, client: { apiKey } });
  const caller = { id: "support", claims: { accessToken } };
  const ask = async (text) => saidBy(await agent.run(text, { caller })).split("\n")[1];
  expect(await ask(`${apiKey} ${accessToken}`)).toBe('refund {"what":"[redacted] [redacted]"}');
  expect(await ask(`${"x".repeat(1981)}${apiKey}`)).toBe(`refund {"what":"${"x".repeat(1981)}[redacted]…`);
});

test("a retry of a task that an earlier release stored takes the card's catch-all skill as none", async () => {
  const history = [message("hello", { skill: "send" })];
  const rows = new Map([["old", { id: "old", status: { state: "failed" }, history }]]);
  const store = { get: (id) => rows.get(id), save: (task) => void rows.set(task.id, task) };
  const { service, reaches } = await looping(() => "Hello.", { store });
  await service.operate(async (transitions) =>
    transitions.retry(await transitions.backend.get("old"), { by: "support" }),
  );
  expect(answerOf(await reaches("old", "completed"))).toBe("Hello.");
});

test("paused runs go on after their conversation has, and it learns how they ended", async () => {
  const agent = await refunding();
  const one = await agent.submit("order 1", { contextId: "c" });
  const two = await agent.submit("order 2", { contextId: "c" });
  await agent.held(2);
  expect(answerOf(await agent.service.resume(one.id, true))).toBe("Result: refunded order 1");
  expect(answerOf(await agent.service.resume(two.id, true))).toBe("Result: refunded order 2");
  expect(agent.refund).toHaveBeenCalledTimes(2);
  await agent.run("news?", { contextId: "c" });
  const { messages } = agent.requests.at(-1).json;
  expect(JSON.stringify(messages)).toMatch(/Result: refunded order 1.*Result: refunded order 2/);
  const calls = messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id));
  expect(messages.flatMap(({ tool_call_id = [] }) => tool_call_id)).toEqual(calls);
});

test("late in a stop, the loop starts no tool that it may have to cut off", async () => {
  const [go, refund] = [gate(), vi.fn(() => "refunded")];
  const script = (request) => go.opened.then(() => callThenAnswer("refund")(request));
  const options = { store: `file:${tempDir()}`, kit: { extraTools: [tool("refund", refund)] } };
  const before = await looping(script, options);
  const { id } = await before.submit("go");
  await eventually(() => expect(before.requests).toHaveLength(1));
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const stopped = before.service.stop(10_000);
  await vi.advanceTimersByTimeAsync(6000);
  vi.useRealTimers();
  go.open();
  await stopped;
  expect(refund).not.toHaveBeenCalled();
  expect(answerOf(await (await looping(script, options)).reaches(id, "completed"))).toBe("Result: refunded");
});
