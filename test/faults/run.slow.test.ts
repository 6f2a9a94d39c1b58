import { expect, test } from "vitest";
import { hasRedis } from "../support/redis.js";
import { faultRun } from "./run.js";

const canRun = { file: true, redis: hasRedis("the fault run on Redis") && process.platform !== "win32" };

for (const kind of ["redis", "file"]) {
  const name = `${kind}: nothing is lost, done twice or shown to another caller while everything fails in turn`;
  test.skipIf(!canRun[kind]).concurrent(name, { timeout: 240_000 }, async () => {
    const { problems, kinds, refused, payments, peerCalls } = await faultRun(kind, 1, 7);
    expect(problems).toEqual([]);
    expect(Object.keys(kinds)).toHaveLength(7);
    expect(Math.min(refused.hog, payments, peerCalls)).toBeGreaterThan(0);
  });
}
