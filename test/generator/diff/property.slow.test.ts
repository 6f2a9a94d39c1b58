import { describe, expect, test, vi } from "vitest";
import { diffContracts } from "../../../generator/diff/contracts.js";
import { createCheck } from "../../../runtime/schema/validate.js";
import { mapSubschemas } from "../../../runtime/schema/walk.js";
import { dice, edited, randomSchema, randomValue } from "./random.js";
import { contractOf } from "./support.js";

// The time limit on a check costs a thread for each value, and these patterns are all quick.
vi.mock("#platform", async (original) => ({ ...(await original()), bounded: (work) => work() }));

const PAIRS = Number(process.env.DIFF_PAIRS ?? 1500);
const VALUES = 30;

function randomRoot(roll) {
  const A = randomSchema(roll, 2);
  return { type: "object", properties: { v: randomSchema(roll, 3, true) }, required: ["v"], $defs: { A } };
}

function changesOf(side, before, after) {
  return diffContracts(contractOf({ [side]: before }), contractOf({ [side]: after }));
}

/** A value that shows a change to be breaking: an old input that the peer refuses, or a new output that the client does. */
function witness(roll, side, before, after) {
  const [sent, accepted] = side === "input" ? [before, after] : [after, before];
  const isSent = createCheck(sent);
  const isAccepted = createCheck(accepted, { open: side === "output" });
  let tried = 0;
  for (let i = 0; i < VALUES; i++) {
    const value = { v: randomValue(roll, sent, [sent.properties.v], side === "input") };
    if (isSent(value) !== undefined) continue;
    tried++;
    if (isAccepted(value) !== undefined) return { value, tried };
  }
  return { tried };
}

describe.each(["input", "output"])("random changes to an %s", (side) => {
  test("none that is called safe has a value that shows otherwise", () => {
    const counts = { safe: 0, tried: 0, breaking: 0, shown: 0 };
    for (let seed = 0; seed < PAIRS; seed++) {
      const roll = dice(seed);
      const before = randomRoot(roll);
      const after = roll.chance(0.7) ? edited(roll, before) : edited(roll, edited(roll, before));
      const changes = changesOf(side, before, after);
      const { value, tried } = witness(roll, side, before, after);
      if (changes.some(({ severity }) => severity === "breaking")) {
        counts.breaking++;
        if (value) counts.shown++;
        continue;
      }
      if (value) expect.fail(JSON.stringify({ seed, before, after, value, changes }));
      if (changes.length > 0) counts.safe++;
      counts.tried += tried;
    }
    // The search does find such values, so calling everything safe would fail above, and the reverse fails here.
    expect(counts.shown).toBeGreaterThan(counts.breaking * 0.25);
    expect(counts.safe).toBeGreaterThan(PAIRS * 0.1);
    expect(counts.tried).toBeGreaterThan(PAIRS * 5);
  });

  test("rewriting a schema without changing its meaning is no change", () => {
    for (let seed = 0; seed < PAIRS / 3; seed++) {
      const roll = dice(seed);
      const before = randomRoot(roll);
      const $defs = {};
      const rewrite = (schema) => {
        if (typeof schema !== "object") return schema;
        const { $defs: _, ...own } = schema;
        const copy = Object.fromEntries(Object.entries(mapSubschemas(own, rewrite)).reverse());
        for (const key of ["enum", "required", "type"])
          if (Array.isArray(copy[key])) copy[key] = copy[key].toReversed();
        if (copy.$ref) return { $ref: "#/$defs/Renamed" };
        if (roll.chance(0.8)) return copy;
        const name = `moved${Object.keys($defs).length}`;
        $defs[name] = copy;
        return { $ref: `#/$defs/${name}` };
      };
      const after = { ...rewrite(before), $defs };
      $defs.Renamed = rewrite(before.$defs.A);
      expect(changesOf(side, before, after), `seed ${seed}`).toEqual([]);
    }
  });
});
