import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { learntText, readLearnt } from "../../../runtime/config/learnt.js";
import { loadConfig } from "../../../runtime/config/load.js";
import { ConfigError } from "../../../runtime/core/errors.js";
import { inferSchemas } from "../../../runtime/schema/learn/infer.js";
import { runs } from "../../support/fuzz.js";
import { tempDir } from "../../support/project.js";

test("a file of learnt types is read as one that can be written again, or is refused by its line", () => {
  const key = fc.constantFrom("id", "name?", "late~?", "*", "*?", "type", "", "__proto__");
  const tag = fc.constantFrom("", 'type="a"', 'type="b"', 'type=""', "ok=true", "ok=false");
  const { shape } = fc.letrec((tie) => ({
    shape: fc.oneof(
      { maxDepth: 3 },
      { weight: 20, arbitrary: fc.constantFrom("string", "null|number", "", "absent", "any", "bigint|boolean") },
      { weight: 30, arbitrary: tie("container") },
      { weight: 1, arbitrary: fc.jsonValue({ maxDepth: 1 }) },
    ),
    container: fc.record(
      { items: tie("shape"), empty: fc.boolean(), objects: fc.dictionary(tag, tie("fields"), { maxKeys: 3 }) },
      { requiredKeys: [] },
    ),
    fields: fc.dictionary(key, tie("shape"), { maxKeys: 3 }),
  }));
  const lesson = fc.record({ operation: fc.constantFrom("get", "list"), samples: fc.nat(), shape });
  const line = lesson.map((one) => JSON.stringify({ formatVersion: 1, ...one }));
  const noise = fc.constantFrom("", "<<<<<<< HEAD", "=======", "{");
  const dir = tempDir();
  const read = (text) => {
    writeFileSync(join(dir, "peer.learnt.jsonl"), text);
    return readLearnt(dir, "peer");
  };
  const lines = fc.array(fc.oneof({ weight: 6, arbitrary: line }, noise), { maxLength: 3 });
  const property = fc.property(lines, (written) => {
    let learnt;
    try {
      learnt = read(written.join("\r\n"));
    } catch (error) {
      expect([error.code, error.message]).toEqual(["source", expect.stringMatching(/^Line \d of .* is damaged/)]);
      return;
    }
    expect([...read(learntText(learnt)).keys()]).toEqual([...learnt.keys()].sort());
    inferSchemas(new Map(Array.from(learnt, ([name, one]) => [name, one.shape])));
  });
  fc.assert(property, runs(150, 11));
});

test("whatever an editor's switches hold, the file is read or refused, and an excluded server is off", async () => {
  const name = fc.constantFrom("files", "mcp__files", "mcp__*", "deny", "*", "");
  const value = fc.oneof(name, fc.array(fc.oneof(name, fc.jsonValue({ maxDepth: 1 }))), fc.jsonValue({ maxDepth: 1 }));
  const block = fc.oneof(value, fc.dictionary(fc.constantFrom("allowed", "excluded", "exclude", "deny", "*"), value));
  const key = fc.constantFrom("mcp", "tools", "permission", "permissions", "projects", "allowedMcpServers");
  const path = join(tempDir(), "settings.json");
  const mcpServers = { files: { command: "files" }, mail: { command: "mail" } };
  const property = fc.asyncProperty(fc.dictionary(key, block, { maxKeys: 2 }), async (switches) => {
    writeFileSync(path, JSON.stringify({ ...switches, mcpServers, disabledMcpServers: ["mail"] }));
    const config = await loadConfig(path).catch((error) => error);
    if (config instanceof Error) expect(config).toBeInstanceOf(ConfigError);
    else expect(config.peers.find((peer) => peer.name === "mail").enabled).toBe(false);
  });
  await fc.assert(property, runs(200, 11));
});
