import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, it, onTestFinished } from "vitest";
import { root, tsx } from "../../support/project.js";
import { rpc, saying } from "./support.js";

// Each example must also end by itself, which shows that stop() leaves nothing running.
it.each([
  ["no-profile", ["card: 404"]],
  ["round-trip", ["a2a | TRANSCRIBED | completed"]],
  [
    "full-surface",
    [
      "sent: submitted",
      "onTask: completed | tool calls: 0",
      "polled: completed",
      "onCall: ping | failed: false",
      "over MCP: pong",
    ],
  ],
])("runs examples/serving/%s.ts", async (name, lines) => {
  const { code, stdout, stderr } = await tsx([`examples/serving/${name}.ts`]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout.trim().split("\n").sort()).toEqual(lines.toSorted());
});

it("runs the agent for the A2A test kit", async () => {
  const child = spawn(process.execPath, ["--import", "tsx", "examples/serving/tck-agent.ts", "127.0.0.1:0"], {
    cwd: root,
  });
  onTestFinished(() => void child.kill());
  const url = String((await once(child.stdout, "data"))[0]).trim();
  const playing = async (messageId) =>
    (await rpc(url, "SendMessage", saying("hi", { messageId, metadata: undefined }))).result;
  expect((await playing("tck-message-response-1")).message.parts).toEqual([{ text: "Direct message response" }]);
  expect((await playing("tck-artifact-file-url-1")).task.artifacts[0].parts).toMatchObject([
    { url: expect.any(String), filename: "output.txt" },
  ]);
});
