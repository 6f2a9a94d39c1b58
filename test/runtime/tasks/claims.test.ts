import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { connect, createToolkit, defineTool } from "toolnexus-gen";
import { expect, onTestFinished, test, vi } from "vitest";
import { rejection } from "../../support/http.js";
import { scriptedModel } from "../../support/model.js";
import { tempDir } from "../../support/project.js";
import { answerOf, callThenAnswer, eventually, message, taskService } from "./support.js";

const plain = {
  plan: "gold",
  auth_time: 1,
  authorities: ["admin"],
  github: { login: "ann" },
  links: ["https://a.test"],
};
const claims = {
  ...plain,
  github: { login: "ann", accessToken: "hush-1" },
  links: ["https://a.test", "postgres://ann:hush-2@db"],
  raw: "hush-3",
  assertion: "eyJhush.e30.sig",
};
const caller = { id: "ann", claims, passwordHash: "hush-4" };
const request = { caller, headers: { authorization: "Bearer hush-3" } };

/** Leaves a task paused in a folder, and has the next process go on with it. Gives the callers that the code saw. */
async function acrossRestart(claimsKey, homes = [tempDir(), tempDir()]) {
  const dir = tempDir();
  const seen = [];
  const handler = (task) => seen.push(task.caller) && (task.resumed ? "done" : task.ask("?"));
  const start = (home) =>
    vi.stubEnv("TOOLNEXUS_HOME", home) && taskService({ store: `file:${dir}`, handler, claimsKey });
  const first = await start(homes[0]);
  const { task } = await first.service.send(message("go"), true, request);
  await first.service.stop(0);
  const files = readdirSync(dir).filter((name) => name.endsWith(".log"));
  expect(files.map((name) => readFileSync(join(dir, name), "utf8"))).toEqual([expect.not.stringContaining("hush")]);
  const second = await start(homes[1]);
  await second.service.resume(task.id, "yes");
  expect(second.ends.map((end) => end.caller)).toEqual([{ id: "ann", claims: plain }]);
  return { seen, warnings: second.warnings };
}

test("secret claims are not stored, and another machine has all the others", async () => {
  const { seen, warnings } = await acrossRestart(undefined);
  expect(seen).toEqual([caller, { id: "ann", claims: plain }]);
  expect(warnings).toEqual([expect.stringContaining('"a2a.claimsKey"')]);
});

test("the next process on the same machine has the secret ones too", async () => {
  const home = tempDir();
  expect(await acrossRestart(undefined, [home, home])).toEqual({ seen: [caller, caller], warnings: [] });
  expect(statSync(join(home, "claims-key")).mode & 0o077).toBe(0);
});

test("with a claimsKey, another machine has the secret ones too", async () => {
  expect(await acrossRestart("k".repeat(32))).toEqual({ seen: [caller, caller], warnings: [] });
  expect((await rejection(taskService({ handler() {}, claimsKey: "short" }))).message).toMatch(/32 random/);
});

test("a tool has every claim, and a metric only the caller's id", async () => {
  const run = (_, context) => context.caller.claims.github.accessToken.length;
  const extraTools = [defineTool({ name: "look", description: "", inputSchema: { type: "object" }, run })];
  const onMetric = vi.fn();
  const client = (await scriptedModel(callThenAnswer("look"))).client({ onMetric });
  const agent = await taskService({ kit: { extraTools }, client });
  expect(answerOf(await agent.run("go", { caller }))).toBe("Result: 6");
  expect(onMetric.mock.calls.map(([event]) => event.caller)).toEqual(Array(4).fill({ id: "ann" }));
});

test("onCall gets no secret claim", async () => {
  const extraTools = [defineTool({ name: "look", description: "", inputSchema: { type: "object" }, run: () => "ok" })];
  const onCall = vi.fn();
  const server = await (await createToolkit({ extraTools })).serve("127.0.0.1:0", {
    mcp: {},
    auth: () => caller,
    onCall,
  });
  onTestFinished(() => server.stop({ drainTimeout: 1 }));
  await (await connect({ url: `${server.url}/mcp`, headers: request.headers })).look({});
  await eventually(() => expect(onCall.mock.calls[0][0].caller).toEqual({ id: "ann", claims: plain }));
});
