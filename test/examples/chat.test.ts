import { expect, it } from "vitest";
import { tsx } from "../support/project.js";

it("the chat example approves a refund across a restart", async () => {
  const { code, stdout } = await tsx(["examples/chat/run.ts"]);
  expect([code, ...stdout.trim().split(/\r?\n/)]).toEqual([
    0,
    "asked: Allow the call of refund?",
    "AG-UI: Your money is on its way.",
    "useChat: step-start, tool-refund, step-start, text",
  ]);
});
