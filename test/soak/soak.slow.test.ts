import { expect, it } from "vitest";
import { node } from "../support/project.js";

it("calls that end in every way leave nothing behind, and the process exits by itself", async () => {
  const { code, stdout, stderr } = await node(["--expose-gc", "test/soak/run.js", "3", "15"]);
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  const rounds = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const closed = rounds.pop();

  const expected = ["loop", "servedLoop", "skill", "tool"].flatMap((caller) =>
    [
      "aborted: aborted",
      "asked: done",
      "done: done",
      `failed: ${caller === "loop" ? "http" : "failed"}`,
      "timeout: timeout",
    ].map((outcome) => `${caller} ${outcome}`),
  );
  expect(rounds).toHaveLength(3);
  for (const { outcomes, hanging, children, resources } of rounds) {
    expect({ outcomes, hanging, children }).toEqual({ outcomes: expected, hanging: 0, children: 0 });
    // A round gives up on 120 calls. Sockets are kept for reuse, and timers not at all.
    expect(resources.TCPSocketWrap ?? 0).toBeLessThan(120);
    expect(resources.Timeout ?? 0).toBeLessThan(10);
  }
  expect(closed.started).toBeGreaterThanOrEqual(3);
  // The pipes are this process's own output.
  expect(Object.keys(closed.resources).filter((kind) => /TCP|Timeout|Process/.test(kind))).toEqual([]);
});
