import { createClient, defineTool, MemoryConversationStore, subAgent, toOpenAIAgents } from "toolnexus-gen";
import { mockModel } from "toolnexus-gen/testing";
import { expect, it, onTestFinished } from "vitest";
import { tempDir, writeFiles } from "../../support/project.js";
import { script, shop } from "../tools/code/support.js";

async function coder(turns, options = {}) {
  const model = await mockModel(turns, { style: "anthropic" });
  onTestFinished(() => model.close());
  return { model, client: createClient({ ...model.options, toolMode: "code", ...options }) };
}

/** A store that counts the characters that it is given. */
function countingStore() {
  const inner = new MemoryConversationStore();
  const store = {
    written: 0,
    load: (id) => inner.load(id),
    save(id, change) {
      store.written += JSON.stringify(change).length;
      return inner.save(id, change);
    },
  };
  return store;
}

it("each call of a script passes the run's hooks, events and metrics, and only the return reaches the model", async () => {
  const [hooked, metrics, events] = [[], [], []];
  const code = `const denied = await tools.sendMail({ to: "x" }).catch((error) => error.code);
    await tools.echo({ note: "only-" + "inside" });
    return [denied, (await tools.add({ a: 1, b: 1 })).data.sum];`;
  const hooks = {
    beforeTool({ id, name, args, turn, caller }) {
      hooked.push(`${id} ${name} ${turn} ${caller.id}`);
      return name === "send_mail" ? { deny: "No." } : name === "add" ? { args: { ...args, b: 5 } } : undefined;
    },
    afterTool: ({ name, result }) => (name === "add" ? { data: { sum: result.data.sum * 2 } } : undefined),
  };
  const turn = { calls: [{ ...script(code).calls[0], id: "c" }] };
  const { client, model } = await coder([turn, "Done."], { hooks, onMetric: (metric) => metrics.push(metric.tool) });
  const { toolkit, names } = await shop();
  for await (const event of client.stream("Go", { toolkit, caller: { id: "ann" } })) events.push(event);
  expect(model.requests[0].tools.slice(0, 3)).toEqual(["search_tools", "describe_tools", "run_code"]);
  expect(model.requests[1].results[0]).toMatch(/^\["denied",12\]/);
  expect(model.requests[1].body).not.toContain("only-inside");
  expect(names()).toEqual(["echo", "add"]);
  expect(hooked).toEqual(["c run_code 1 ann", "c.0 send_mail 1 ann", "c.1 echo 1 ann", "c.2 add 1 ann"]);
  expect(metrics.filter(Boolean)).toEqual(["send_mail", "echo", "add", "run_code"]);
  expect(events).toContainEqual(expect.objectContaining({ type: "tool-call", id: "c.1", parentId: "c", name: "echo" }));
  expect(events).toContainEqual(expect.objectContaining({ type: "tool-result", id: "c.2", output: '{"sum":12}' }));
});

it.each([undefined, "chat"])(
  "a script's approval leaves the run %s pending, for another client to resume",
  async (id) => {
    const store = new MemoryConversationStore();
    const code = `await tools.echo({ id: 9007199254740993n }); return (await tools.sendMail({ to: "a" })).text`;
    const hooked = [];
    const hooks = { beforeTool: ({ name }) => void hooked.push(name) };
    const [first, second] = [await shop({ approve: ["send_mail"] }), await shop({ approve: ["send_mail"] })];
    const { client } = await coder([script(code)], { store, hooks });
    const run = await (id
      ? client.ask("Go", { id, toolkit: first.toolkit })
      : client.run("Go", { toolkit: first.toolkit }));
    expect(run.pending).toMatchObject([{ kind: "approval", tool: "send_mail", args: { to: "a" } }]);
    const other = await coder(["Done."], { store, hooks, toolMode: "direct" });
    const answers = { [run.pending[0].id]: true };
    await expect(other.client.resume(run.id, { answers })).rejects.toThrow('Pass a "toolkit"');
    const done = await other.client.resume(run.id, { toolkit: second.toolkit, answers });
    expect(done.toolCalls).toMatchObject([{ name: "run_code", output: "Sent to a.", isError: false }]);
    expect(done.messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "assistant"]);
    expect([first.names(), second.names()]).toEqual([["echo"], ["send_mail"]]);
    expect(hooked).toEqual(["run_code", "echo", "send_mail"]);
  },
);

it("a script that is left unanswered, or runs out of the run's time, is reported by its calls", async () => {
  const { toolkit, ran } = await shop({ approve: ["send_mail"] });
  const { client, model } = await coder([script(`await tools.echo({}); await tools.sendMail({ to: "a" })`), "Fine."]);
  await client.ask("Go", { id: "chat", toolkit });
  await client.ask("Never mind", { id: "chat", toolkit });
  expect(model.requests[1].body).toMatch(/tools\.echo\(\{\}\) took effect.*tools\.sendMail.*did not run/);
  const slow = await coder([script("await tools.echo({}); await tools.wait({ ms: 9000 }); await tools.echo({})")]);
  const { limit, toolCalls } = await slow.client.run("Go", { toolkit, timeout: 3000 });
  expect([limit, ran.length]).toEqual(["timeout", 3]);
  expect(toolCalls[0].output).toMatch(/echo\(\{\}\) took effect\n.*wait.*may have taken effect/);
});

it.each([false, true])("the record is appended to, with a sub-agent in between: %s", async (isDelegated) => {
  async function written(calls) {
    const code = `for (let i = 0; i < ${calls}; i++) await tools.echo({ text: "x".repeat(500) }); return "ok"`;
    const delegate = isDelegated ? [{ calls: [{ name: "helper", args: { task: "Go" } }] }] : [];
    const store = countingStore();
    const { client } = await coder([...delegate, script(code), "Done."], { store, directTools: ["helper"] });
    const helper = subAgent("helper", { does: "Helps.", uses: ["echo"] }).asTool();
    const { toolkit, ran } = await shop({ extraTools: [helper] });
    await client.ask("Go", { id: "chat", toolkit });
    expect(ran).toHaveLength(calls);
    return store.written;
  }
  expect((await written(120)) / (await written(30))).toBeLessThan(4.2);
});

it("a sub-agent's script has its tools alone, and its pause goes up through the calling script", async () => {
  const store = new MemoryConversationStore();
  const turns = [
    script(`await tools.add({ a: 1, b: 1 }); return (await tools.helper({ task: "Mail" })).text`),
    script("await tools.add({ a: 2, b: 2 })"),
    script(`await tools.echo({}); return (await tools.sendMail({ to: "a" })).text`),
    "Mailed.",
    "Done.",
  ];
  const { client, model } = await coder(turns, { store });
  const helper = subAgent("helper", { does: "Helps.", uses: ["echo", "send_mail"] }).asTool();
  const { toolkit, names } = await shop({ approve: ["send_mail"], extraTools: [helper] });
  const { pending } = await client.ask("Go", { id: "chat", toolkit });
  expect(model.requests[2].results[0]).toContain("Property 'add' does not exist");
  expect(pending).toMatchObject([{ tool: "send_mail", args: { to: "a" } }]);
  const done = await client.resume("chat", { toolkit, answers: { [pending[0].id]: true } });
  expect(done.toolCalls[0].output).toBe("Mailed.");
  expect(names()).toEqual(["add", "echo", "send_mail"]);
  expect(done.usage.totalTokens).toBe(model.usage.totalTokens);
});

it("a script reads all of a result that the model was shown a part of", async () => {
  const { toolkit } = await shop();
  const { client } = await coder(({ results }, n) => {
    const [handle] = /result_\w+/.exec(results[0] ?? "") ?? [];
    if (n === 0) return script("console.log('made'); return Array.from({ length: 9000 }, (_, id) => ({ id }))");
    if (n === 1) return script(`return (await tools.readResult({ handle: "${handle}" })).data[5000].id`);
    return n === 2 ? script(`await tools.readResult({ handle: "result_2_guess" })`) : "Done.";
  });
  const { toolCalls } = await client.run("Go", { toolkit });
  expect(toolCalls[1].output).toMatch(/^5000\b/);
  expect(toolCalls[2].output).toContain("No result in this conversation");
});

it("run_code speaks of readResult only where scripts have it", async () => {
  const { toolkit } = await shop();
  const { client, model } = await coder(["Done.", "Done."]);
  await client.run("Go", { toolkit });
  await client.run("Go", { toolkit, context: false });
  const declared = [...model.requests, toOpenAIAgents(toolkit, { toolMode: "code" })].map((one) => JSON.stringify(one));
  expect(declared.map((text) => text.includes("nothing is kept"))).toEqual([true, true, true]);
  expect(declared.map((text) => text.includes("tools.readResult"))).toEqual([true, false, false]);
});

it("a skill's allowed tools bind a script, and a tool of the user's may be called run_code", async () => {
  const dir = tempDir();
  writeFiles(dir, { "sums/SKILL.md": "---\nname: sums\ndescription: Adds.\nallowed-tools: add\n---\nAdd." });
  const { toolkit, names } = await shop({ skillsDir: dir });
  const load = { calls: [{ name: "skill", args: { name: "sums" } }] };
  const inside = script(`await tools.skill({ name: "sums" })`);
  const { client } = await coder([
    inside,
    load,
    script("await tools.add({ a: 1, b: 1 }); await tools.echo({})"),
    "Done.",
  ]);
  const { toolCalls } = await client.run("Go", { toolkit });
  expect(toolCalls[0].output).toContain("cannot load a skill");
  expect(toolCalls[2].output).toContain("The skill sums does not allow this call");
  expect(names()).toEqual(["add"]);

  const own = await shop({ extraTools: [defineTool({ name: "run_code", description: "", run: () => "mine" })] });
  const direct = await coder([script("return 1"), "Done."], { toolMode: "direct" });
  expect((await direct.client.run("Go", { toolkit: own.toolkit })).toolCalls[0].output).toBe("mine");
});
