import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { AbortError, defineSkill, MemoryConversationStore } from "toolnexus-gen";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { Scope } from "../../../runtime/core/scope.js";
import { rejection } from "../../support/http.js";
import { STYLES, scriptedModel } from "../../support/model.js";
import { node, project, tempDir } from "../../support/project.js";
import { gate, never, rawTool, tools } from "./support.js";

const BOTH = [{ calls: [["add", { a: 1, b: 2 }], ["now"]] }, "Done."];
const approve = ["add"];
const answer = ({ pending }, value) => ({ [pending[0].id]: value });

/** Asks two questions, one after the other. */
const quiz = rawTool("quiz", (_, { resume }) => {
  const answers = resume ? [...resume.state, resume.answer] : [];
  if (answers.length === 2) return { output: answers.join(" ") };
  return { isError: true, pause: { kind: "question", prompt: `Question ${answers.length + 1}?`, state: answers } };
});

test.each(STYLES)("%s: a run pauses for an approval, and goes on without repeating a call", async (style) => {
  const model = await scriptedModel(BOTH, style);
  const { toolkit, ran } = await tools([], { approve });
  const client = model.client();
  const paused = await client.run("Go.", { toolkit });
  expect(paused).toMatchObject({ status: "pending", toolCallCount: 1 });
  expect(paused.pending).toEqual([
    { id: expect.any(String), kind: "approval", prompt: expect.any(String), tool: "add", args: { a: 1, b: 2 } },
  ]);
  const done = await client.resume(paused.id, { toolkit, answers: answer(paused, true) });
  expect(done).toMatchObject({ status: "done", turns: 2, usage: { totalTokens: 30 }, pending: [] });
  expect(done.toolCalls.map(({ output }) => output)).toEqual(["3", "noon"]);
  expect(ran).toEqual([["now"], ["add", 1, 2]]);
  const again = await rejection(client.resume(paused.id, { toolkit, answers: answer(paused, true) }));
  expect([again.code, ran.length]).toEqual(["conflict", 2]);
});

test("a refusal reaches the model, and so does a pause that a new prompt passed over", async () => {
  const model = await scriptedModel([BOTH[0], "Done.", BOTH[0], "Done."]);
  const { toolkit, ran } = await tools([], { approve });
  const client = model.client();
  const first = await client.ask("Go.", { toolkit, id: "c" });
  const refused = await client.resume("c", { toolkit, answers: answer(first, "Too dear.") });
  expect(refused.toolCalls[0]).toMatchObject({ isError: true, output: expect.stringContaining("Too dear.") });
  const second = await client.ask("Again.", { toolkit, id: "c" });
  await client.ask("Never mind.", { toolkit, id: "c" });
  expect(model.requests[3].json.messages.slice(-3).map(({ content }) => content)).toEqual([
    expect.stringContaining("did not run"),
    "noon",
    "Never mind.",
  ]);
  expect((await rejection(client.resume("c", { toolkit, answers: answer(second, true) }))).code).toBe("conflict");
  expect(ran).toEqual([["now"], ["now"]]);
});

test("answers may come one by one, and an old one never fits a new question", async () => {
  const model = await scriptedModel([{ calls: [["quiz"], ["add", { a: 1, b: 1 }]] }, '{"n":2}']);
  const { toolkit, ran } = await tools([quiz], { approve });
  const client = model.client();
  const first = await client.ask("Go.", {
    toolkit,
    id: "c",
    system: "Be kind.",
    outputSchema: z.object({ n: z.number() }),
  });
  const second = await client.resume("c", { toolkit, answers: answer(first, "red") });
  expect(second.pending).toMatchObject([{ prompt: "Question 2?" }, first.pending[1]]);
  const stale = { ...answer(first, "red"), [first.pending[1].id]: true };
  expect((await rejection(client.resume("c", { toolkit, answers: stale }))).message).toContain("answered already");
  expect((await client.resume("c", { toolkit })).pending).toEqual(second.pending);
  expect(ran).toEqual([]);
  const done = await client.resume("c", {
    toolkit,
    answers: { ...answer(second, "blue"), [first.pending[1].id]: true },
  });
  expect(done).toMatchObject({ data: { n: 2 }, toolCalls: [{ output: "red blue" }, { output: "2" }] });
  expect(model.requests[1].json.messages[0].content).toMatch(/^Be kind/);
});

test("a resume without the paused tool is refused, and the pause stays", async () => {
  const { toolkit } = await tools([], { approve });
  const client = (await scriptedModel(BOTH)).client();
  const paused = await client.run("Go.", { toolkit });
  const error = await rejection(client.resume(paused.id, { answers: answer(paused, true) }));
  expect(error).toMatchObject({ code: "usage", message: expect.stringContaining('"add"') });
  expect((await client.resume(paused.id, { toolkit, answers: answer(paused, true) })).toolCalls[0].output).toBe("3");
  expect((await rejection(client.resume("other"))).message).toContain("is not in the store");
});

test("a resumed run keeps its budget, unless it is given another", async () => {
  const { toolkit } = await tools([], { approve });
  const client = (await scriptedModel([BOTH[0]])).client();
  const first = await client.run("Go.", { toolkit, maxTurns: 1, timeout: Number.POSITIVE_INFINITY });
  const second = await client.resume(first.id, { toolkit, answers: answer(first, true), maxTurns: 2 });
  const third = await client.resume(first.id, { toolkit, answers: answer(second, true) });
  expect([second.status, third.limit, third.turns]).toEqual(["pending", "maxTurns", 2]);
});

test("the question tool and a remote agent's question are pauses like any other", async () => {
  const run = (_, task) => (task.resumed ? `Booked for ${task.resumed.answer}.` : task.ask("Which day?"));
  const remote = await tools([], { skills: [defineSkill({ name: "book", description: "Books.", run })] });
  const server = await remote.toolkit.serve("127.0.0.1:0", { a2a: { name: "desk" } });
  onTestFinished(() => server.stop());
  const calls = [
    ["desk_book", { task: "A table." }],
    ["question", { question: "How many?" }],
  ];
  const model = await scriptedModel([{ calls }, "Done."]);
  const store = `file:${tempDir()}`;
  const fresh = async () => (await tools([], { agents: [server.url], builtins: ["question"] })).toolkit;
  const { id, pending } = await model.client({ store }).run("Go.", { toolkit: await fresh() });
  expect(pending).toMatchObject([
    { kind: "question", prompt: "Which day?" },
    { kind: "question", prompt: "How many?" },
  ]);
  const answers = { [pending[0].id]: "Friday", [pending[1].id]: "Four" };
  const { toolCalls } = await model.client({ store }).resume(id, { toolkit: await fresh(), answers });
  expect(toolCalls.map(({ output }) => output)).toEqual(["Booked for Friday.", expect.stringContaining("Four")]);
});

describe("waitFor", () => {
  test.each(["client", "toolkit", "run"])("of the %s lets the run go on", async (where) => {
    const model = await scriptedModel([{ calls: [["quiz"], ["add", { a: 1, b: 2 }]] }, "Done."]);
    const waitFor = vi.fn(({ kind, prompt }) => kind === "approval" || prompt);
    const at = (place) => (place === where ? { waitFor } : {});
    const { toolkit } = await tools([quiz], { approve, ...at("toolkit") });
    const { toolCalls } = await model.client(at("client")).run("Go.", { toolkit, ...at("run") });
    expect(toolCalls.map(({ output }) => output)).toEqual(["Question 1? Question 2?", "3"]);
    expect(waitFor).toHaveBeenCalledTimes(3);
  });

  test("stops the clock, and may leave a question open", async () => {
    const { toolkit } = await tools([], { approve });
    const client = (await scriptedModel([BOTH[0], BOTH[0], "Done."])).client({ timeout: 60_000 });
    expect((await client.run("Go.", { toolkit, waitFor() {} })).status).toBe("pending");
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
    const waitFor = () => vi.advanceTimersByTimeAsync(3_600_000).then(() => true);
    expect((await client.run("Go.", { toolkit, waitFor }).finally(vi.useRealTimers)).status).toBe("done");
  });

  test("gets only the approvals of a served run", async () => {
    const model = await scriptedModel([{ calls: [["quiz"], ["add", { a: 1, b: 2 }]] }]);
    const { toolkit, ran } = await tools([quiz], { approve, waitFor: () => true });
    const { pending } = await model.client().run("Go.", { toolkit, served: true });
    expect([pending.map(({ kind }) => kind), ran]).toEqual([["question"], [["add", 1, 2]]]);
  });

  test("is not asked for ever by a tool that is never content", async () => {
    const nag = rawTool("nag", () => ({ isError: true, pause: { kind: "auth", prompt: "Sign in." } }));
    const { toolkit } = await tools([nag]);
    const client = (await scriptedModel([{ calls: [["nag"]] }])).client({ waitFor: () => true });
    expect((await client.run("Go.", { toolkit })).status).toBe("pending");
  });
});

describe("recovery", () => {
  /** Asks until `stuck` is reached, lets go as a dying process would, and asks again. */
  async function cutAndRecover(stuck, first = () => never()) {
    const reached = gate();
    const entries = [];
    const tool = rawTool(
      "stuck",
      async (_, options) => {
        if (entries.push(options.resume?.state) > 1) return { output: "again" };
        const work = first(options, reached.open);
        if (first.length < 2) reached.open();
        return work;
      },
      stuck,
    );
    const model = await scriptedModel([{ calls: [["now"]] }, { calls: [["stuck"]] }, "Done."]);
    const { toolkit, ran } = await tools([tool]);
    const options = { toolkit, id: "c", key: "task-1", store: new MemoryConversationStore() };
    const scope = new Scope();
    const cut = rejection(model.client().ask("Go.", { ...options, scope }));
    await reached;
    scope.abort(new AbortError("closed", "Gone."));
    expect((await cut).code).toBe("closed");
    const result = await model.client().ask("Go.", options);
    expect([ran.length, model.requests.length, result.turns]).toEqual([1, 3, 3]);
    expect(result.messages.filter(({ role }) => role === "user")).toHaveLength(1);
    return { entries, output: result.toolCalls[1].output, result, model, options };
  }

  test("a call that was under way is not repeated, and the model is told", async () => {
    expect(await cutAndRecover({})).toMatchObject({
      entries: [undefined],
      output: expect.stringContaining("outcome is unknown"),
    });
  });

  test("an idempotent one runs again", async () => {
    expect(await cutAndRecover({ idempotent: true })).toMatchObject({
      entries: [undefined, undefined],
      output: "again",
    });
  });

  test("one that left a checkpoint goes on from it", async () => {
    const first = ({ checkpoint }, reached) => checkpoint({ task: 7 }).then(reached).then(never);
    expect(await cutAndRecover({}, first)).toMatchObject({ entries: [undefined, { task: 7 }], output: "again" });
  });

  test("a finished run gives its stored result, until a later one has taken its place", async () => {
    const { result, model, options } = await cutAndRecover({});
    expect(await model.client().ask("Go.", options)).toEqual(result);
    expect(model.requests).toHaveLength(3);
    await model.client().ask("Next.", { ...options, key: "task-2" });
    expect((await rejection(model.client().ask("Go.", options))).code).toBe("conflict");
  });

  test("with a key, the same answers twice run an approved call once", async () => {
    const { toolkit, ran } = await tools([], { approve });
    const client = (await scriptedModel(BOTH)).client();
    const paused = await client.ask("Go.", { toolkit, id: "c", key: "k" });
    expect((await client.ask("Go.", { toolkit, id: "c", key: "k" })).pending).toEqual(paused.pending);
    const resume = () => client.resume("c", { toolkit, key: "k", answers: answer(paused, true) });
    expect(await resume()).toEqual(await resume());
    expect(ran).toHaveLength(2);
  });

  test("no call starts while its turn cannot be saved", async () => {
    const { toolkit, ran } = await tools();
    const store = { load: async () => undefined, save: () => Promise.reject(new Error("Fenced.")) };
    const error = await rejection((await scriptedModel(BOTH)).client({ store }).ask("Go.", { toolkit }));
    expect([error.message, ran]).toEqual(["Fenced.", []]);
  });

  test("of two that resume one pause on a store with no lock, one runs the call", async () => {
    const shared = new MemoryConversationStore();
    const model = await scriptedModel(BOTH);
    const sides = await Promise.all([0, 1].map(() => tools([], { approve })));
    const paused = await model.client({ store: shared }).run("Go.", { toolkit: sides[0].toolkit });
    const outcomes = await Promise.allSettled(
      sides.map(({ toolkit }) => {
        const store = { load: (id) => shared.load(id), save: (id, change) => shared.save(id, change) };
        return model.client({ store }).resume(paused.id, { toolkit, answers: answer(paused, true) });
      }),
    );
    expect(outcomes.map(({ value, reason }) => value?.status ?? reason.code).sort()).toEqual(["conflict", "done"]);
    expect(sides.flatMap(({ ran }) => ran).filter(([name]) => name === "add")).toHaveLength(1);
  });
});

describe("in other processes", () => {
  const SCRIPT = `
    import { appendFileSync } from "node:fs";
    import { createClient, createToolkit, defineTool } from "toolnexus-gen";
    const [options, step, answers] = process.argv.slice(2).map((text) => JSON.parse(text));
    const tool = (name) => defineTool({ name, run() {
      appendFileSync("ran.txt", name + " ");
      if (name === "crash") process.kill(process.pid, "SIGKILL");
      return name;
    } });
    const toolkit = await createToolkit({ extraTools: ["look", "refund", "crash"].map(tool), approve: ["refund"] });
    const client = createClient({ ...options, store: "file:conversations" });
    const running = step === "resume" ? client.resume("c", { toolkit, answers }) : client.ask(step, { toolkit, id: "c" });
    console.log(JSON.stringify(await running.catch(({ code }) => ({ status: code }))));`;

  async function processes(script) {
    const model = await scriptedModel(script);
    const cwd = project({ "step.js": SCRIPT });
    const step = async (...args) => {
      const { stdout, stderr } = await node(
        ["step.js", ...[model.options, ...args].map((arg) => JSON.stringify(arg))],
        { cwd },
      );
      expect(stderr).toBe("");
      return stdout && JSON.parse(stdout);
    };
    return { step, ran: () => (existsSync(join(cwd, "ran.txt")) ? readFileSync(join(cwd, "ran.txt"), "utf8") : "") };
  }

  test("one of three resumes a pause", async () => {
    const { step, ran } = await processes([{ calls: [["look"], ["refund"]] }, "Refunded."]);
    const paused = await step("Go.");
    const outcomes = await Promise.all([1, 2, 3].map(() => step("resume", answer(paused, true))));
    expect(outcomes.map(({ status }) => status).sort()).toEqual(["conflict", "conflict", "done"]);
    expect(ran()).toBe("look refund ");
  });

  test("a killed run is taken up where it stood", async () => {
    const { step, ran } = await processes([{ calls: [["look"]] }, { calls: [["crash"]] }, "Unsure."]);
    expect(await step("Go.")).toBe("");
    const { status, toolCalls } = await step("resume");
    expect([status, toolCalls[1].output, ran()]).toEqual(["done", expect.stringContaining("unknown"), "look crash "]);
  });

  test("asks on one id take turns, and lose nothing", async () => {
    const { step } = await processes(async ({ json }) => {
      await new Promise((resolve) => setTimeout(resolve, 100));
      return `Heard ${json.messages.at(-1).content}`;
    });
    const results = await Promise.all(["a", "b", "c"].map((prompt) => step(prompt)));
    expect(results.map(({ messages }) => messages.length).sort()).toEqual([2, 4, 6]);
  });
});

describe("waiting", () => {
  const WEEK = 7 * 24 * 3_600_000;
  async function setUp() {
    const model = await scriptedModel(({ json }) => (json.messages.at(-1).content === "Add." ? BOTH[0] : "Done."));
    const client = model.client({ store: new MemoryConversationStore({ maxConversations: 2 }) });
    const { toolkit, ran } = await tools([], { approve });
    const ask = (prompt, id) => client.ask(prompt, { toolkit, id });
    const resume = (paused) => client.resume(paused.id, { toolkit, answers: answer(paused, true) });
    return { ask, resume, ran };
  }
  function later(ms) {
    const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + ms);
    onTestFinished(() => clock.mockRestore());
  }

  test("a full store drops no paused run, and refuses a pause that it has no room for", async () => {
    const { ask, resume } = await setUp();
    const [first] = [await ask("Add.", "a"), await ask("Add.", "b")];
    for (const id of "cdef") await ask("Hello.", id);
    expect((await rejection(ask("Add.", "g"))).code).toBe("limit");
    expect((await resume(first)).status).toBe("done");
    expect((await ask("Add.", "h")).status).toBe("pending");
    later(WEEK + 1000);
    expect((await ask("Add.", "i")).status).toBe("pending");
  });

  test("after a week a run ends incomplete, its approval runs nothing, and the conversation goes on", async () => {
    const { ask, resume, ran } = await setUp();
    const paused = await ask("Add.", "a");
    later(WEEK + 1000);
    expect(await resume(paused)).toMatchObject({ status: "incomplete", limit: "pauseTimeout", pending: [] });
    expect([(await rejection(resume(paused))).code, ran]).toEqual(["conflict", [["now"]]]);
    expect((await ask("Hello.", "a")).messages.map(({ content }) => content)).toContain(
      "The call was not approved, and did not run.",
    );
  });
});
