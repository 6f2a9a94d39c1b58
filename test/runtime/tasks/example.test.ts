import { expect, test } from "vitest";
import { tsx } from "../../support/project.js";

test("the example answers a question after a restart", async () => {
  const stdout = 'asked: At what time?\nbooked: {"table":12,"guests":4,"time":"19:30"}\n';
  expect(await tsx(["examples/tasks/restart.ts"])).toEqual({ code: 0, stdout, stderr: "" });
});
