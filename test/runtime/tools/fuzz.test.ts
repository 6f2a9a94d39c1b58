import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseJson, stringifyJson } from "../../../runtime/core/json.js";
import { ScriptTools } from "../../../runtime/tools/code/names.js";
import { ToolIndex } from "../../../runtime/tools/search/tool-index.js";
import { skillAllows } from "../../../runtime/tools/skills/allowed-tools.js";
import { loadSkills } from "../../../runtime/tools/skills/load.js";
import { runs, textOf } from "../../support/fuzz.js";
import { tempDir } from "../../support/project.js";
import { shop } from "./code/support.js";

async function skillWith(dir, allowed) {
  writeFileSync(join(dir, "SKILL.md"), `---\ndescription: Reads history.\nallowed-tools: ${allowed}\n---\n`);
  const warnings = [];
  const [skill] = await loadSkills([dir], (line) => warnings.push(line));
  return { skill, warnings };
}

test("whatever a skill has in the brackets of Bash, it allows no other command and no other tool", async () => {
  const dir = tempDir();
  const inside = textOf([" *", " x", " (x)", " (", " #1", ",", '"'], 5);
  const property = fc.asyncProperty(fc.constantFrom("", " "), inside, async (gap, inside) => {
    const { skill, warnings } = await skillWith(dir, `Read Bash${gap}(git log${inside})`);
    if (!skill) return void expect(warnings).toEqual([expect.stringContaining("bracket")]);
    const allows = (name) => skillAllows(skill, name, { command: "make" });
    expect(["read", "bash", "write", "x"].filter(allows)).toEqual(["read"]);
  });
  await fc.assert(property, runs(200, 11));
});

test("a long list of brackets that are never closed is refused", async () => {
  expect((await skillWith(tempDir(), "a(".repeat(120_000))).warnings).toEqual([expect.stringContaining("bracket")]);
});

test("each tool has a path of its own, by which a script that writes it has the tool", () => {
  const name = textOf([..."aB_-1", "then", "delete", "constructor"], 3).filter(Boolean);
  const peer = fc.record({ name: fc.oneof(name, fc.string({ unit: "binary" })), method: fc.constantFrom("get", "a") });
  const tool = fc.record({ name, peer }, { requiredKeys: ["name"] });
  const property = fc.property(fc.uniqueArray(tool, { selector: ({ name }) => name }), (list) => {
    const tools = new ScriptTools(list);
    expect(tools.byPath.size).toBe(list.length);
    for (const [path, tool] of tools.byPath) {
      // `tools.then` is left undefined, so that `tools` is not taken for a promise.
      expect(path).not.toMatch(/^then\b/);
      expect(tools.mentionedIn(`await tools.${path}({})`).get(path)).toBe(tool);
    }
  });
  fc.assert(property, runs(300, 11));
});

test("a tool is found by its description, whatever text stands around its words", () => {
  const noise = fc.oneof(fc.string({ unit: "binary" }), textOf(["constructor", "__proto__", " ", "文件", "\ud83d"], 5));
  const index = new ToolIndex();
  const property = fc.property(noise, noise, (before, asked) => {
    index.update([{ name: "tool", description: `${before} Sends invoices.`, inputSchema: {} }]);
    expect(index.rank(`${asked} invoice`)).toEqual(["tool"]);
  });
  fc.assert(property, runs(300, 11));
});

test("a value is the same after it has gone into a script, to a tool and back", async () => {
  const { toolkit } = await shop({ code: { typeCheck: false } });
  const long = fc.bigInt({ min: 2n ** 53n, max: 2n ** 70n }).chain((n) => fc.constantFrom(n, -n, `${n}`));
  const values = fc.array(
    fc.oneof(fc.jsonValue({ maxDepth: 2, stringUnit: "binary" }), long, fc.double({ noNaN: true })),
  );
  const property = fc.asyncProperty(values, async (list) => {
    const json = stringifyJson({ list });
    const { data } = await toolkit.runCode(`return (await tools.echo(JSON.parse(${JSON.stringify(json)}))).data`);
    expect(data).toEqual(parseJson(json));
  });
  await fc.assert(property, runs(60, 11));
});
