import { expect, it } from "vitest";
import { cli } from "../support/project.js";
import { shop } from "./support.js";

async function setUp() {
  const node = await shop("memory");
  const env = { TOOLNEXUS_OPERATOR_URL: node.server.url, TOOLNEXUS_OPERATOR_TOKEN: "token-of-olga" };
  return { ...node, env, tasks: (...args) => cli(["tasks", ...args], { env }) };
}

it("lists, shows, approves with an edit, answers and deletes", async () => {
  const { tasks, send, until, world } = await setUp();
  const held = await send("ann", "chat", "refund A7", "approval");
  const asked = await send("bob", "code", "ask", "question");
  const [list, inbox] = await Promise.all([tasks("--caller", "ann", "--since", "5m"), tasks("inbox", "--json")]);
  expect(list.stdout.split("\n").map((line) => line.split(/ {2,}/))).toEqual([
    ["ID", "STATE", "AGE", "CALLER", "SKILL", "REQUEST"],
    [held.id, "working (approval)", expect.stringMatching(/^\d+s$/), "ann", "chat", "refund A7"],
    ["1 of 1 task."],
    [""],
  ]);
  expect(JSON.parse(inbox.stdout).items).toMatchObject([{ taskId: held.id }, { taskId: asked.id }]);

  await Promise.all([tasks("approve", held.id, "--args", '{"order":"A7","cents":1}'), tasks("answer", asked.id, "4")]);
  expect((await until(asked.id, "completed")).artifacts[0].parts).toEqual([{ text: "ran 4" }]);
  await until(held.id, "completed");
  expect(world.calls).toContainEqual(["refund", { order: "A7", cents: 1 }]);
  const [shown, deleted] = await Promise.all([tasks("show", held.id), tasks("delete", "--caller", "bob")]);
  expect(shown.stdout).toMatch(/approve refund by olga\n[^\n]*\n[^\n]*tool refund, done, edited, \d+ ms/);
  expect(deleted.stdout).toBe("Deleted 1 task.\n");
});

it("a caller's text stays text, and a refusal says what to do", async () => {
  const { tasks, send, env } = await setUp();
  const { id } = await send("ann", "chat", "\u001b[2Jhi\r\nstate    canceled\u202e");
  const [shown, again, unknown, misuse] = await Promise.all([
    tasks("show", id),
    tasks("cancel", id),
    cli(["tasks"], { env: { ...env, TOOLNEXUS_OPERATOR_TOKEN: "token-of-ann" } }),
    tasks("deny", id, "--force"),
  ]);
  expect(shown.stdout.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  expect(shown.stdout.match(/^state .*/gm)).toEqual(["state    completed"]);
  expect(again).toMatchObject({ code: 1, stderr: "error: The task has ended.\n" });
  expect(unknown).toMatchObject({ code: 1, stderr: expect.stringContaining("Set TOOLNEXUS_OPERATOR_TOKEN") });
  expect(misuse).toMatchObject({ code: 2, stderr: expect.stringContaining("takes no --force") });
});

it("shows all of what is to be approved, whatever characters it has", async () => {
  const { tasks, send } = await setUp();
  const { id } = await send("ann", "chat", "refund A7;B8…\u202e\u200b", "approval");
  for (const { stdout } of await Promise.all([tasks("show", id), tasks("inbox")])) {
    expect(stdout.split("\n").slice(-3).join()).toContain('{"order":"A7;B8…\\u{202e}\\u{200b}","cents":500}');
  }
});

it("takes an empty id, filter or address for a variable that is not set, and deletes nothing", async () => {
  const { tasks, send, server } = await setUp();
  await send("ann", "chat", "hi");
  const lines = [
    ["delete", "", "--caller", "ann"],
    ["delete", "--caller", "ann", "--context", ""],
    ["--url", ""],
  ];
  for (const result of await Promise.all(lines.map((line) => tasks(...line)))) {
    expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining("is empty") });
  }
  expect((await server.tasks.list()).total).toBe(1);
});
