import { afterEach, describe, expect, it, vi } from "vitest";
import { MiB } from "../../../runtime/core/limits.js";
import { Shares } from "../../../runtime/core/shares.js";
import { endOfTurn } from "../../../runtime/core/turn.js";
import { Backlog } from "../../../runtime/server/http/backlog.js";
import { CatchUp } from "../../../runtime/server/http/catch-up.js";

it("gives a backlog's events back in order and in batches, whether or not the heap had room", () => {
  const heap = new Shares(1_000_000);
  const backlog = new Backlog({ frame: ({ n }) => `${n} é\n`, weigh: () => 100 }, heap, "");
  const numbers = Array.from({ length: 25_000 }, (_, n) => n);
  for (const n of numbers) backlog.push({ n });
  expect([backlog.encodedBytes > 0, heap.total > 0, heap.total <= heap.limit]).toEqual([true, true, true]);
  const pieces = [];
  for (let piece = backlog.take(); piece.length > 0; piece = backlog.take()) pieces.push(piece);
  expect(pieces.join("")).toBe(numbers.map((n) => `${n} é\n`).join(""));
  expect(pieces.length).toBeLessThan(10);
  expect([backlog.bytes, heap.total]).toEqual([0, 0]);
});

describe("a reader past the limit", () => {
  afterEach(() => vi.useRealTimers());

  // The MiB of its backlog at the middle and at the end of each period.
  it.each([
    ["stays while it gains on a burst", [800, 700, 650, 600, 550, 500], false],
    ["is dropped if it stands still", [100, 100], true],
    ["is dropped if it gains by drops", [100, 99], true],
    ["is dropped if it stops gaining", [800, 700, 700, 700], true],
    ["is dropped if bursts outgrow what it gains", [200, 150, 400, 350], true],
  ])("%s", async (_, sizes, isDropped) => {
    vi.useFakeTimers();
    let size = 65;
    const drop = vi.fn();
    const catchUp = new CatchUp(() => size * MiB, drop);
    // A burst that keeps the server busy is not the reader's time.
    vi.advanceTimersByTime(60_000);
    await endOfTurn();
    for (size of sizes) {
      expect(drop).not.toHaveBeenCalled();
      catchUp.grew();
      vi.advanceTimersByTime(2500);
    }
    expect(drop).toHaveBeenCalledTimes(isDropped ? 1 : 0);
  });
});
