// The reader of the file store's log, against generated tasks and generated damage.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { TASK_STATES } from "../../../../runtime/client/task-state.js";
import { fileEntry, readName } from "../../../../runtime/tasks/stores/file-names.js";
import { scanFolder } from "../../../../runtime/tasks/stores/file-scan.js";
import { lineOf, segmentName } from "../../../../runtime/tasks/stores/file-segment.js";
import { tempDir } from "../../../support/project.js";

const SETTINGS = { seed: 20, numRuns: 150 };

const text = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom(".due", ".push", "a b\nc", "+", "format"));
const task = fc.record({
  id: fc.oneof(fc.uuid(), text),
  revision: fc.nat(),
  contextId: text,
  caller: fc.record({ id: text }),
  skill: fc.option(text, { nil: undefined }),
  undelivered: fc.boolean(),
  status: fc.record({ state: fc.constantFrom(...TASK_STATES) }),
  text,
});
const byte = fc.oneof(fc.constantFrom(0, 10, 13, 32, 43), fc.nat(255));
const damage = fc.record({ at: fc.nat(), bytes: fc.array(byte, { maxLength: 40 }), removed: fc.nat(40) });

test("a name gives back what it was made of, and no other text is misread", () => {
  fc.assert(
    fc.property(task, fc.nat(), text, (stored, size, other) => {
      const { body, state, undelivered } = fileEntry(stored, size);
      expect([state, undelivered, body.revision, body.bytes]).toEqual([
        stored.status.state,
        stored.undelivered,
        stored.revision,
        size,
      ]);
      expect(readName(body.name + other).body.name).toBe(body.name);
      expect(readName(other)).toBeUndefined();
    }),
    SETTINGS,
  );
});

test("a damaged log gives every task whose bytes were spared, and nothing that was not written", async () => {
  const dir = tempDir();
  const tasks = fc.uniqueArray(task, { selector: ({ id }) => id.toWellFormed(), maxLength: 6 });
  await fc.assert(
    fc.asyncProperty(tasks, fc.array(damage, { maxLength: 3 }), async (stored, damages) => {
      const written = stored.map((one) => {
        const json = Buffer.from(JSON.stringify(one));
        const { id, body } = fileEntry(one, json.length);
        return { id, json: json.toString(), line: `\n${lineOf(body.name, json).toString("latin1")}\n` };
      });
      let log = written.map(({ line }) => line).join("");
      for (const { at, bytes, removed } of damages) {
        const start = at % (log.length + 1);
        log = log.slice(0, start) + String.fromCharCode(...bytes) + log.slice(start + removed);
      }
      writeFileSync(join(dir, segmentName(1)), log, "latin1");
      const { entries, damaged } = await scanFolder(dir);
      const found = await Promise.all(entries.map(async ({ id, body }) => [id, String(await body.record.json())]));
      for (const [id, json] of found) expect(json).toBe(written.find((one) => one.id === id).json);
      for (const { id, json, line } of written) if (log.includes(line)) expect(found).toContainEqual([id, json]);
      if (damages.length === 0) expect(damaged).toEqual([]);
    }),
    SETTINGS,
  );
});
