import { validateUIMessages } from "ai";
import { bearerAuth, createToolkit, defineSkill, subAgent } from "toolnexus-gen";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { hasRedis, startRedis } from "../../../support/redis.js";
import { gate } from "../support.js";
import { as, brief, fileStore, post, shop, stored, uiChat, until } from "./support.js";

const USER_APPROVES = { chat: { delegateApprovals: ["refund"] } };
const asking = (chat) => chat.lastMessage.parts.filter(({ state }) => state === "approval-requested");
const user = (text, id = "m1") => ({ id, role: "user", parts: [{ type: "text", text }] });
const seenBy = (model) => model.requests.at(-1).json.messages.map(({ content }) => content);

async function answer(chat, ...decisions) {
  const ids = asking(chat).map(({ approval }) => approval.id);
  expect(ids).toHaveLength(decisions.length);
  for (const [i, id] of ids.entries()) await chat.addToolApprovalResponse({ id, ...decisions[i] });
  await until(() => JSON.stringify(chat.lastMessage)).not.toContain("approval-responded");
  await until(() => chat.status).toBe("ready");
}

describe("a chat", () => {
  it("shows no tool by default, and keeps the conversation", async () => {
    const { serve, model } = await shop();
    const server = await serve();
    const chat = uiChat(server);
    await chat.sendMessage({ text: "lookup" });
    await chat.sendMessage({ text: "thanks" });
    const shown = [["lookup"], ["Now lookup.", 'Done: {"total":30}'], ["thanks"], ["You said thanks"]];
    expect(brief(chat.messages)).toEqual(shown);
    expect(await stored(server)).toEqual(JSON.parse(JSON.stringify(chat.messages)));
    expect(seenBy(model)).toHaveLength(5);
    expect((await fetch(`${server.url}/.well-known/agent-card.json`)).status).toBe(404);
  });

  it("shows the calls that the operator allows, and no failure's words", async () => {
    const server = await (await shop()).serve({ chat: { showTools: { args: true, results: true } } });
    const chat = uiChat(server);
    await chat.sendMessage({ text: "boom lookup" });
    expect(chat.lastMessage.parts.filter(({ toolCallId }) => toolCallId)).toMatchObject([
      { type: "tool-boom", state: "output-error" },
      { type: "tool-lookup", input: { order: 0 }, output: { total: 30 } },
    ]);
    const messages = await validateUIMessages({ messages: await stored(server) });
    expect(messages).toEqual(JSON.parse(JSON.stringify(chat.messages)));
    expect(JSON.stringify(messages)).not.toContain("db.internal");
  });

  it("streams a skill's text as it is written, with its question and its file", async () => {
    const seen = gate();
    const draw = defineSkill({
      name: "draw",
      description: "Draws.",
      async run(_, task) {
        const files = [{ mediaType: "image/png", bytes: task.files[0]?.bytes }];
        if (task.resumed) return task.done({ text: `In ${task.resumed.answer}.`, files });
        task.write("Let me ");
        await seen;
        task.write("see.");
        return task.ask("Which colour?");
      },
    });
    const chat = uiChat(await (await shop({ skills: [draw] })).serve());
    const sending = chat.sendMessage({ text: "a cat" });
    await until(() => brief(chat.messages)[1]).toEqual(["Let me "]);
    seen.open();
    await sending;
    const file = { type: "file", mediaType: "image/png", url: "data:image/png;base64,AQID" };
    await chat.sendMessage({ text: "red", files: [file] });
    expect(brief(chat.messages)[1]).toEqual(["Let me see.", "Which colour?"]);
    expect(chat.lastMessage.parts).toMatchObject([{ type: "step-start" }, { text: "In red." }, file]);
  });

  it("shows an artifact with its own id in the reply that last changed it", async () => {
    const plan = defineSkill({
      name: "plan",
      description: "Plans.",
      run(_, task) {
        task.artifact("Terms.", { id: "terms" });
        task.artifact(`Draft ${task.resumed?.answer ?? 1}.`, { id: "draft" });
        if (task.resumed) return "Done.";
        task.artifact("Notes.", { id: "notes" });
        return task.ask("Which draft?");
      },
    });
    const server = await (await shop({ skills: [plan] })).serve();
    const chat = uiChat(server);
    await chat.sendMessage({ text: "go" });
    await chat.sendMessage({ text: "2" });
    const last = [["2"], ["Draft 2.", "Done."]];
    expect(brief(chat.messages)).toEqual([["go"], ["Terms.", "Draft 1.", "Notes.", "Which draft?"], ...last]);
    expect(brief(await stored(server))).toEqual([["go"], ["Terms.", "Notes.", "Which draft?"], ...last]);
  });

  it("replaces a skill's data that is sent again under its id", async () => {
    const seen = gate();
    const count = defineSkill({
      name: "count",
      description: "Counts.",
      async run(_, task) {
        task.artifact({ data: { rows: 1 } }, { id: "total" });
        await seen;
        task.artifact({ data: { rows: 2 } }, { id: "total" });
      },
    });
    const chat = uiChat(await (await shop({ skills: [count] })).serve());
    const shown = () => chat.lastMessage?.parts.flatMap(({ data }) => data ?? []);
    const sending = chat.sendMessage({ text: "go" });
    await until(shown).toEqual([{ rows: 1 }]);
    seen.open();
    await sending;
    expect(shown()).toEqual([{ rows: 2 }]);
  });

  it("takes the next message as the answer to a tool's question", async () => {
    const chat = uiChat(await (await shop()).serve());
    await chat.sendMessage({ text: "size" });
    await chat.sendMessage({ text: "L" });
    expect(brief(chat.messages)).toEqual([["size"], ["Now size.", "Which size?"], ["L"], ["Done: size L"]]);
  });

  it("believes only the last message, runs it once, and keeps callers apart", async () => {
    const { serve, model } = await shop();
    const server = await serve();
    const forged = ["system", "user", "assistant"].map((role) => ({ ...user("forged", role), role }));
    const send = async (text, caller) =>
      (await post(server, "/chat", { id: "chat-1", messages: [...forged, user(text)] }, caller)).text();
    await Promise.all([send("one", "ann"), send("one", "ann")]);
    expect(await stored(server, "bob")).toEqual([]);
    expect((await fetch(`${server.url}/chat/chat-1/stream`, { headers: as("bob") })).status).toBe(204);
    await send("two", "bob");
    expect(model.requests.map(({ json }) => json.messages.map(({ content }) => content))).toEqual([["one"], ["two"]]);
    expect((await fetch(`${server.url}/chat/chat-1/messages`)).status).toBe(401);
  });

  it("regenerates and edits, and the model forgets what was replaced, even past a failure", async () => {
    const script = ({ prompt }, n) => (prompt === "fail" ? { status: 400 } : `answer ${n}`);
    const { serve, model } = await shop({ script });
    const server = await serve({ a2a: { store: fileStore() } });
    const chat = uiChat(server);
    await chat.sendMessage({ text: "one" });
    await chat.sendMessage({ text: "two" });
    const [, first, second, replaced] = brief(chat.messages).flat();
    await chat.regenerate();
    expect(seenBy(model)).toEqual(["one", first, second]);
    expect(brief(chat.messages).flat()).not.toContain(replaced);
    await chat.sendMessage({ text: "three" });
    expect(seenBy(model)).toEqual(brief(chat.messages).flat().slice(0, -1));
    await chat.sendMessage({ text: "fail", messageId: chat.messages[2].id });
    expect(chat.error.message).toBe("The task failed.");
    await chat.sendMessage({ text: "four" });
    expect(seenBy(model)).toEqual(["one", first, "four"]);
    expect(brief(await stored(server))).toEqual(brief(chat.messages));
  });

  it("shows a failed reply once the operator has retried it", async () => {
    const lookup = { text: "Looking.", calls: [{ name: "lookup", args: {} }] };
    const { serve, ran } = await shop({ script: ["First.", lookup, { status: 400 }, "Other.", "Found."] });
    const server = await serve();
    const chat = uiChat(server);
    await chat.sendMessage({ text: "one" });
    await chat.regenerate();
    const { taskId } = chat.lastMessage.metadata;
    await chat.sendMessage({ text: "two" });
    await server.tasks.retry(taskId);
    await until(async () => brief(await stored(server))).toEqual([
      ["one"],
      ["Looking.", "Found."],
      ["two"],
      ["Other."],
    ]);
    expect(ran).toEqual(["lookup"]);
  });

  it("takes an edit of a message's data for an edit", async () => {
    const { serve, model } = await shop({ script: ["Noted."] });
    const chat = uiChat(await serve());
    await chat.sendMessage({ parts: [{ type: "data-order", data: { count: 1 } }] });
    await chat.sendMessage({ parts: [{ type: "data-order", data: { count: 2 } }], messageId: chat.messages[0].id });
    expect(seenBy(model)).toEqual(['{"count":2}']);
  });

  it("reads no more of the store for a late message than for an early one", async () => {
    const tasks = new Map();
    const get = vi.fn(async (id) => tasks.get(id));
    const store = { get, save: async (task) => void tasks.set(task.id, structuredClone(task)) };
    const { serve } = await shop();
    const chat = uiChat(await serve({ a2a: { store } }));
    const tasksRead = [];
    for (let turn = 0; turn < 8; turn++) {
      get.mockClear();
      await chat.sendMessage({ text: `turn ${turn}` });
      tasksRead.push(new Set(get.mock.calls.flat().filter((id) => tasks.has(id))).size);
    }
    expect(chat.messages).toHaveLength(16);
    expect(Math.max(...tasksRead)).toBeLessThanOrEqual(2);
  });

  it("keeps its log from A2A", async () => {
    const { serve, ran, held } = await shop();
    const server = await serve({ a2a: {} });
    const chat = uiChat(server);
    void chat.sendMessage({ text: "lookup slow lookup" });
    await until(() => ran.includes("slow") && chat.lastMessage.metadata).toBeTruthy();
    const watching = await post(server, `/tasks/${chat.lastMessage.metadata.taskId}:subscribe`, {});
    held.open();
    const sent = await watching.text();
    expect(sent).toContain("TASK_STATE_COMPLETED");
    expect(sent).not.toContain("toolnexus:chat");
  });

  it("is canceled by /stop", async () => {
    const { serve, ran, model } = await shop();
    const server = await serve({ chat: { showTools: true } });
    const chat = uiChat(server);
    const sending = chat.sendMessage({ text: "slow" });
    await until(() => ran).toEqual(["slow"]);
    await post(server, "/chat/chat-1/stop", {}, "bob");
    expect(brief(await stored(server))[1]).toEqual(["Now slow.", "tool-slow input-available"]);
    expect((await post(server, "/chat/chat-1/stop")).status).toBe(204);
    await sending;
    expect([chat.status, model.requests.length]).toEqual(["ready", 1]);
  });

  it("is served by a handler at useChat's default path, from the config", async () => {
    const hello = defineSkill({ name: "hello", description: "Greets.", run: () => "Hello." });
    const toolkit = await createToolkit({ config: { serve: { chat: {} } }, skills: [hello] });
    await using handler = toolkit.handler({ basePath: "/api", auth: false });
    const send = (path, init) => handler.fetch(new Request(`http://localhost${path}`, init));
    const open = (id) => uiChat({}, { id, api: undefined, fetch: send });
    const [guessable, random] = [open("chat-1"), open("Xq3vB8nKp2LmZr7T")];
    for (const chat of [guessable, random]) await chat.sendMessage({ text: "hi" });
    expect(guessable.error.message).toContain("16 random characters");
    expect(brief(random.messages)).toEqual([["hi"], ["Hello."]]);
  });

  it("refuses bad requests and bad options", async () => {
    const { serve, model } = await shop();
    const server = await serve({ a2a: { inputModes: ["text/plain"] } });
    const file = (url) => [{ ...user(""), parts: [{ type: "file", mediaType: "image/png", url }] }];
    for (const [messages, status] of [
      [undefined, 400],
      [[], 400],
      [[null], 400],
      [[user("")], 400],
      [[user("hi", 7)], 400],
      [file("blob:abc"), 400],
      [file("data:image/png;base64,%%%%"), 400],
      [file("data:image/png;base64,AQID"), 415],
    ]) {
      expect((await post(server, "/chat", { id: "c", messages })).status).toBe(status);
    }
    expect(model.requests).toEqual([]);
    await expect(serve({ chat: { approvals: true } })).rejects.toThrow("approvals");
    await expect(serve({ chat: { delegateApprovals: "refund" } })).rejects.toThrow("delegateApprovals");
  });
});

describe("approvals", () => {
  it.each([false, true])("are given and denied by the user, together, with showTools %s", async (showTools) => {
    const { serve, ran, model } = await shop();
    const server = await serve({ chat: { ...USER_APPROVES.chat, showTools } });
    const chat = uiChat(server);
    await chat.sendMessage({ text: "refund+refund" });
    expect([asking(chat).map(({ input }) => input), ran]).toEqual([[{ order: 0 }, { order: 1 }], []]);
    await answer(chat, { approved: true }, { approved: false, reason: "not that one" });
    expect(ran).toEqual(["refund"]);
    expect(seenBy(model).slice(-2)).toEqual(["refunded", expect.stringContaining("not that one")]);
    expect(brief(chat.messages)[1]).toEqual([
      "Now refund+refund.",
      "tool-refund output-available",
      "tool-refund output-denied",
      expect.stringMatching(/^Done/),
    ]);
    expect(brief(await validateUIMessages({ messages: await stored(server) }))).toEqual(brief(chat.messages));
  });

  it("are recorded with who gave them, and when", async () => {
    const token = "the-token-of-the-operator";
    const server = await (await shop()).serve({ ...USER_APPROVES, operator: { auth: bearerAuth({ eve: token }) } });
    const chat = uiChat(server);
    await chat.sendMessage({ text: "refund" });
    await answer(chat, { approved: true });
    const { timeline } = await server.tasks.get(chat.lastMessage.metadata.taskId);
    expect(timeline).toContainEqual(expect.objectContaining({ action: "approve", by: "ann", at: expect.any(String) }));
  });

  it("reach the user from within a sub-agent", async () => {
    const clerk = subAgent("clerk", { does: "Refunds.", uses: ["refund"] }).asTool();
    const script = [
      { calls: [{ name: "clerk", args: { task: "Refund it." } }] },
      { calls: [{ name: "refund", args: { order: 7 } }] },
      "Refunded.",
    ];
    const { serve, ran } = await shop({ script, extraTools: [clerk] });
    const chat = uiChat(await serve({ chat: { delegateApprovals: true, showTools: true } }));
    await chat.sendMessage({ text: "go" });
    await answer(chat, { approved: true });
    expect(brief(chat.messages)[1]).toEqual([
      "tool-clerk output-available",
      "tool-refund output-available",
      "Refunded.",
    ]);
    expect(ran).toEqual(["refund"]);
  });

  it("are the operator's for other tools: the chat waits, takes no answer, and goes on", async () => {
    const { serve, ran } = await shop();
    const server = await serve(USER_APPROVES);
    const chat = uiChat(server);
    const sending = chat.sendMessage({ text: "wipe" });
    await until(() => chat.lastMessage?.metadata?.waitingFor).toBe("approval");
    const [{ id, taskId }] = await server.pending();
    const parts = [{ type: "tool-wipe", state: "approval-responded", approval: { id, approved: true } }];
    const messages = [chat.messages[0], { ...chat.lastMessage, parts }];
    expect((await post(server, "/chat", { id: "chat-1", messages })).status).toBe(400);
    expect(ran).toEqual([]);
    await server.resume(taskId, true);
    await sending;
    expect(brief(chat.messages)[1]).toEqual(["Now wipe.", "Done: wiped"]);
    expect(chat.lastMessage.metadata.waitingFor).toBeNull();
  });

  it.each([true, false])("cover a skill's code: %s", async (approved) => {
    const pay = defineSkill({ name: "pay", description: "Pays.", run: () => "Paid." });
    const { serve } = await shop({ skills: [pay], approve: ["skill_pay"] });
    const chat = uiChat(await serve({ chat: { delegateApprovals: true } }));
    await chat.sendMessage({ text: "go" });
    await answer(chat, { approved });
    expect(brief(chat.messages)[1]).toEqual(
      approved
        ? ["tool-skill_pay output-available", "Paid."]
        : ["tool-skill_pay output-denied", expect.stringContaining("did not run")],
    );
  });

  it("leave the next message to answer a question that the approved call asks", async () => {
    const { serve } = await shop({ approve: ["size"] });
    const chat = uiChat(await serve({ chat: { delegateApprovals: true } }));
    await chat.sendMessage({ text: "size" });
    await chat.addToolApprovalResponse({ id: asking(chat)[0].approval.id, approved: true });
    await until(() => [chat.status, brief(chat.messages).flat().at(-1)]).toEqual(["ready", "Which size?"]);
    await chat.sendMessage({ text: "large" });
    expect(brief(chat.messages).flat().at(-1)).toBe("Done: size large");
  });

  it("that the user left half answered run nothing, and a new message cancels their task", async () => {
    const { serve, ran } = await shop();
    const server = await serve(USER_APPROVES);
    const chat = uiChat(server);
    await chat.sendMessage({ text: "refund+refund" });
    const { taskId } = chat.lastMessage.metadata;
    await chat.addToolApprovalResponse({ id: asking(chat)[0].approval.id, approved: true });
    await chat.sendMessage({ text: "never mind" });
    expect((await server.tasks.get(taskId)).state).toBe("canceled");
    expect(ran).toEqual([]);
  });

  it("show a failure as one where the operator has answered, with other arguments", async () => {
    const { serve } = await shop({ approve: ["boom"] });
    const server = await serve({ chat: { delegateApprovals: true } });
    const chat = uiChat(server);
    await chat.sendMessage({ text: "boom" });
    await server.resume(chat.lastMessage.metadata.taskId, { approved: true, args: { order: 9 } });
    expect(brief(await stored(server)).flat()).toContain("tool-boom output-error");
  });

  it("are not given by words", async () => {
    const { serve, ran } = await shop();
    const server = await serve(USER_APPROVES);
    const chat = uiChat(server);
    await chat.sendMessage({ text: "refund" });
    await chat.sendMessage({ text: "yes" });
    expect([ran, await server.pending(), brief(chat.messages).at(-1)]).toEqual([[], [], ["You said yes"]]);
  });
});

describe("a reconnection", () => {
  const WHOLE = [
    "Now lookup.",
    "tool-lookup output-available",
    "Now slow.",
    "tool-slow output-available",
    "Done: at last",
  ];
  const atWork = (chat) => until(() => chat.lastMessage?.metadata?.status).toBe("slow: half way");

  it("gives the end that a closed tab missed", async () => {
    const { serve, ran, held } = await shop();
    const server = await serve({ chat: { showTools: true } });
    const chat = uiChat(server);
    void chat.sendMessage({ text: "lookup slow" });
    await atWork(chat);
    await chat.stop();
    held.open();
    await until(async () => brief(await stored(server))[1]).toEqual(WHOLE);
    await chat.resumeStream();
    expect([brief(chat.messages), ran]).toEqual([
      [["lookup slow"], WHOLE],
      ["lookup", "slow"],
    ]);
  });

  it("goes on after a restart in the middle of a run, and after one during an approval", async () => {
    const { serve, ran, held } = await shop();
    const options = { a2a: { store: fileStore() }, chat: { showTools: true, delegateApprovals: true } };
    const first = await serve(options);
    const chat = uiChat(first);
    const sending = chat.sendMessage({ text: "lookup slow refund" });
    await atWork(chat);
    await first.stop({ drainTimeout: 0 });
    await sending;
    expect(chat.error.message).toContain("Reconnect");
    held.open();
    const second = await serve(options);
    const resumed = uiChat(second, { messages: chat.messages });
    await resumed.resumeStream();
    await second.stop();
    const third = await serve(options);
    const reloaded = uiChat(third, { messages: await stored(third) });
    expect(brief(reloaded.messages)).toEqual(brief(resumed.messages));
    await answer(reloaded, { approved: true });
    const rest = ["Now refund.", "tool-refund output-available", "Done: refunded"];
    expect(brief(reloaded.messages).slice(1)).toEqual([[...WHOLE.slice(0, -1), ...rest]]);
    // Only the idempotent call that was cut off is made again.
    expect(ran).toEqual(["lookup", "slow", "slow", "refund"]);
  });

  it.skipIf(!hasRedis("a chat on two nodes"))("to another Redis node outlasts the node that worked", async () => {
    const redis = await startRedis();
    onTestFinished(() => redis.stop());
    const { serve, ran, held } = await shop();
    const node = (role) => serve({ a2a: { name: "shop", store: redis.url, role }, chat: { showTools: true } });
    const [worker, front] = await Promise.all([node("both"), node("accept")]);
    const chat = uiChat(worker);
    void chat.sendMessage({ text: "lookup slow" });
    await atWork(chat);
    await chat.stop();
    const other = uiChat(front, { messages: chat.messages.slice(0, 1) });
    const resuming = other.resumeStream();
    await atWork(other);
    await worker.stop({ drainTimeout: 0 });
    held.open();
    await node("work");
    await resuming;
    expect([brief(other.messages)[1], ran]).toEqual([WHOLE, ["lookup", "slow", "slow"]]);
  });
});
