import { createToolkit, defineSkill } from "toolnexus-gen";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { rejection } from "../../support/http.js";
import { tempDir } from "../../support/project.js";
import { circular } from "../../support/values.js";
import { answerOf, eventually, gate, message, saidBy, taskService } from "./support.js";

const skill = (name, run, more = {}) => defineSkill({ name, description: `Does ${name}.`, run, ...more });
const serving = (...skills) => taskService({ kit: { skills } });
const partsOf = (task) => task.artifacts.flatMap(({ parts }) => parts);

describe("routing", () => {
  const two = [skill("Alpha", ({ task }) => `alpha ${task}`), skill("beta", ({ task }) => `beta ${task}`)];

  test("a named skill runs, and else the only one", async () => {
    expect(answerOf(await (await serving(...two)).run("x", { skill: "beta" }))).toBe("beta x");
    const narrowed = await taskService({ kit: { skills: two }, skills: ["Alpha"] });
    expect(answerOf(await narrowed.run("x"))).toBe("alpha x");
    expect((await rejection(narrowed.run("x", { skill: "beta" }))).reason).toBe("INVALID_PARAMS");
  });

  test("with several and no loop, the caller is asked until it names one", async () => {
    const agent = await serving(...two);
    const asked = await agent.run("the job");
    expect(saidBy(asked)).toContain("- Alpha: Does Alpha.\n- beta: Does beta.");
    expect((await agent.run("gamma", { taskId: asked.id })).status.state).toBe("input-required");
    expect(answerOf(await agent.run(" alpha ", { taskId: asked.id }))).toBe("alpha the job");
  });

  test("a skill that was chosen by an answer gets the first message's files, and is not run twice", async () => {
    const run = vi.fn(() => new Promise(() => {}));
    const options = { store: `file:${tempDir()}`, kit: { skills: [...two, skill("once", run)] } };
    const agent = await taskService(options);
    const { id } = await agent.run([{ text: "the job" }, { raw: "YWJj" }]);
    await agent.submit("once", { taskId: id });
    await eventually(() => expect(run).toHaveBeenCalled());
    expect(run.mock.calls[0][1]).toMatchObject({ text: "the job", files: [{}] });
    await agent.service.stop(0);
    await (await taskService(options)).reaches(id, "failed");
    expect(run).toHaveBeenCalledTimes(1);
  });

  test("a misspelt skill is refused with the nearest", async () => {
    const error = await rejection((await serving(...two)).run("x", { skill: "betta" }));
    expect(error.message).toBe('This agent has no skill "betta". Did you mean "beta"?');
  });

  test.each([
    [{ kit: { skills: two }, skills: ["betta"] }, /not a skill. Did you mean "beta"/],
    [{ kit: { skills: two }, tools: ["nope"] }, /a2a\.tools/],
    [{ kit: { skills: [defineSkill({ name: "s", description: "", instructions: "Do." })] } }, /done by a model/],
    [{}, /nothing to do tasks with/],
    [{ handler: "x" }, /must be a function/],
    [{ handler() {}, store: "files:/x" }, /"a2a.store" must be/],
    [{ handler() {}, store: { get() {} } }, /"a2a.store" must be/],
    [{ handler() {}, concurrency: 0 }, /above zero/],
    [{ handler() {}, role: "work" }, /store that nodes share/],
  ])("options that cannot work are refused: %#", async (options, why) => {
    await expect(taskService(options)).rejects.toThrow(why);
  });
});

describe("typed skills", () => {
  const inputSchema = z.object({ items: z.number().describe("How many."), rush: z.boolean().default(false) });
  const outputSchema = z.object({ cents: z.number() });
  const quote = (run = ({ items, rush }) => ({ cents: items * (rush ? 2 : 1), secret: 1 })) =>
    skill("quote", run, { inputSchema, outputSchema });

  test("a field with a default is not required of the caller", () => {
    expect(quote().inputSchema).toMatchObject({ required: ["items"] });
  });

  test("input is checked before a task exists, and output is what its schema gives", async () => {
    const agent = await serving(quote());
    const error = await rejection(agent.run({ items: "3" }));
    expect([error.reason, error.message]).toEqual(["INVALID_PARAMS", expect.stringContaining("items: ")]);
    expect((await agent.service.list({ pageSize: 1 }, {})).totalSize).toBe(0);
    expect(partsOf(await agent.run({ items: 3 }))).toEqual([{ data: { cents: 3 } }]);
  });

  test.each([
    ["returned", () => ({ cents: "private" })],
    ["missing", () => {}],
    ["done", (_, task) => task.done({ data: { cents: "private" } })],
    ["a reply", (_, task) => task.reply("private")],
    ["an artifact", (_, task) => task.artifact({ data: { cents: "private" } })],
  ])("output that does not fit is never sent: %s", async (_, run) => {
    const agent = await serving(quote(run));
    const events = await agent.stream({ items: 1 });
    expect(events.at(-1).status.state).toBe("failed");
    expect(JSON.stringify(events)).not.toContain("private");
    expect(agent.ends[0].error.message).toMatch(/schema/);
  });

  test("JSON as text is read, and answered as text too", async () => {
    const task = await (await serving(quote())).run('{"items": 2, "rush": true}');
    expect(partsOf(task)).toEqual([{ text: '{"cents":4}' }, { data: { cents: 4 } }]);
  });

  test("plain text is asked for the fields, and a bare value then fills the only one", async () => {
    const agent = await serving(quote());
    const asked = await agent.run("What would 12 cost?");
    expect(saidBy(asked)).toContain("- items (number, required): How many.\n- rush (boolean, optional)");
    expect(asked.status.message.metadata.schema).toEqual(quote().inputSchema);
    expect((await agent.run("a dozen", { taskId: asked.id })).status.state).toBe("input-required");
    expect(answerOf(await agent.run("12", { taskId: asked.id }))).toBe('{"cents":12}');
  });

  test("a sentence fills a field that is meant for one, and no other", async () => {
    const taking = (field) => skill(field, (input) => input[field], { inputSchema: z.object({ [field]: z.string() }) });
    const agent = await serving(taking("query"), taking("orderId"));
    expect(answerOf(await agent.run("red shoes", { skill: "query" }))).toBe("red shoes");
    expect((await agent.run("refund it", { skill: "orderId" })).status.state).toBe("input-required");
  });

  test.each([
    [z.string(), ' {"a":1} ', ' {"a":1} '],
    [z.number(), "12", 12],
    [z.array(z.number()), "[1]", [1]],
    [z.object({}), "go ahead", {}],
    [z.object({ limit: z.number().default(5), page: z.number().optional() }), "", { limit: 5 }],
  ])("text is read as its schema needs: %#", async (inputSchema, text, input) => {
    const run = vi.fn();
    await (await serving(skill("s", run, { inputSchema }))).run(text);
    expect(run.mock.calls[0][0]).toEqual(input);
  });

  test("after a question, run has its input again, and an answer that fits", async () => {
    const run = ({ items }, { resumed, ask }) =>
      resumed ? { cents: items * resumed.answer.price } : ask("Price?", { schema: z.object({ price: z.number() }) });
    const agent = await serving(quote(run));
    const { id: taskId } = await agent.run({ items: 3 });
    expect(saidBy(await agent.run({ price: "x" }, { taskId }))).toMatch(/^Price\?\nThat answer does not fit/);
    expect(partsOf(await agent.run({ price: 5 }, { taskId }))).toEqual([{ data: { cents: 15 } }]);
  });

  test("a toolkit offers a skill's code as a tool, questions included", async () => {
    const run = ({ items }, task) =>
      task.resumed ? { cents: items * task.resumed.state } : task.ask("Sure?", { state: 9 });
    await using toolkit = await createToolkit({ skills: [quote(run)] });
    const { pause } = await toolkit.execute("skill_quote", { items: 2 });
    expect(pause.prompt).toBe("Sure?");
    const result = await toolkit.execute(
      "skill_quote",
      { items: 2 },
      { resume: { state: pause.state, answer: "yes" } },
    );
    expect(result).toMatchObject({ isError: false, data: { cents: 18 }, output: '{"cents":18}' });
    expect((await toolkit.execute("skill_quote", {})).metadata.code).toBe("invalid-input");
  });
});

describe("the task object", () => {
  test("gives the caller, and the message's text, data and files", async () => {
    const agent = await taskService({
      handler: ({ caller, text, data, files, skill }) => [caller, text, data, `${files[0].bytes.length}`, skill],
    });
    const parts = [{ text: "a" }, { data: { b: 1 } }, { raw: "YWJj", filename: "c" }];
    const task = await agent.run(parts, { caller: { id: "ann", claims: { x: 1 } }, skill: "any" });
    expect(partsOf(task)).toEqual([{ data: [{ id: "ann", claims: { x: 1 } }, "a", { b: 1 }, "3", "any"] }]);
  });

  test("sends chunks, and a first chunk never appends", async () => {
    const agent = await taskService({
      handler(task) {
        task.artifact("one ", { id: "a", name: "A", append: true });
        task.artifact("two", { id: "a", append: true, lastChunk: true });
        return task.done(undefined, { message: "Bye" });
      },
    });
    const events = await agent.stream("go");
    const chunks = events.filter(({ type }) => type === "artifact");
    expect(chunks.map(({ append, lastChunk }) => [append, lastChunk])).toEqual([
      [false, false],
      [true, true],
    ]);
    expect(saidBy(events.at(-1))).toBe("Bye");
  });

  test("a direct reply stands in place of a task that the caller has not seen", async () => {
    const agent = await taskService({ handler: (task) => task.reply("Hello") });
    const reply = await agent.run("hi");
    expect(reply).toEqual({
      messageId: expect.any(String),
      contextId: expect.any(String),
      role: "agent",
      parts: [{ text: "Hello" }],
    });
    expect(await agent.stream("hi")).toMatchObject([{ type: "message" }]);
    expect(saidBy(await agent.reaches((await agent.submit("hi")).id, "completed"))).toBe("Hello");
  });

  test.each([
    [(task) => task.reject("Not for me"), "rejected", "Not for me"],
    [(task) => task.fail("No stock"), "failed", "No stock"],
    [(task) => task.ask("Sign in", { url: "https://id.example" }), "auth-required", "Sign in"],
    [() => Promise.reject(new Error("db password is hunter2")), "failed", "The task failed."],
    [() => JSON.parse(`${"[".repeat(300)}${"]".repeat(300)}`), "failed", "The task failed."],
    [circular, "failed", "The task failed."],
    [(task) => task.artifact({ txet: "x" }), "failed", "The task failed."],
    [(task) => task.write("x".repeat(64 * 2 ** 20 + 1)), "failed", "The task failed."],
  ])("ends as the code says, and keeps errors private: %#", async (handler, state, said) => {
    const agent = await taskService({ handler });
    const task = await agent.run("go");
    expect([task.status.state, saidBy(task)]).toEqual([state, said]);
    expect(agent.ends[0]?.error instanceof Error).toBe(said === "The task failed.");
  });

  test("what code does to its data or its task afterwards changes nothing", async () => {
    let kept;
    const agent = await taskService({
      handler(task) {
        const data = { n: 1 };
        task.artifact({ data });
        data.n = 2;
        kept = task;
      },
    });
    const task = await agent.run("go");
    kept.write("late");
    expect(partsOf(await agent.get(task.id))).toEqual([{ data: { n: 1 } }]);
  });

  test("the operator's words are read as the value that was asked for", async () => {
    const schema = { type: "boolean" };
    const agent = await taskService({ handler: (task) => task.resumed?.answer ?? task.ask("Sure?", { schema }) });
    const { id } = await agent.run("go");
    expect(partsOf(await agent.service.resume(id, "yes"))).toContainEqual({ data: true });
  });

  test("the operator can answer a question", async () => {
    const agent = await taskService({ handler: (task) => task.resumed?.answer ?? task.ask("Which?") });
    const { id } = await agent.run("go");
    expect(answerOf(await agent.service.resume(id, "red"))).toBe("red");
  });
});

test("an onTask that throws harms nothing, and stop waits for one that is slow", async () => {
  const slow = gate();
  const onTask = vi.fn().mockImplementationOnce(() => {
    throw new Error("sync");
  });
  onTask.mockRejectedValueOnce(new Error("async")).mockReturnValue(slow.opened);
  const agent = await taskService({ handler: () => "ok", onTask });
  for (let i = 0; i < 3; i++) expect(answerOf(await agent.run("go"))).toBe("ok");
  expect(agent.warnings).toEqual([expect.stringMatching(/^onTask threw \(task [\da-f-]{36}\): sync$/)]);
  const stopped = vi.fn();
  void agent.service.stop(0).then(stopped);
  await new Promise((done) => setTimeout(done, 20));
  expect(stopped).not.toHaveBeenCalled();
  slow.open();
  await eventually(() => expect(stopped).toHaveBeenCalled());
});

test("a listener that throws ends its stream, and not the task", async () => {
  const agent = await taskService({ handler: () => "ok" });
  const broken = () => {
    throw new Error("broken pipe");
  };
  await expect(agent.service.stream(message("go"), broken, {})).rejects.toThrow("broken pipe");
  await eventually(() => expect(agent.ends).toMatchObject([{ state: "completed" }]));
});
