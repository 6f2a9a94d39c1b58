import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { corpus, project } from "../support/project.js";
import { COMPILERS, compile } from "../support/truth.js";
import { contents, generateIn } from "./support.js";

test.skipIf(!corpus)(
  "every card and tool list generates and compiles, or is refused with the cause",
  { timeout: 240_000 },
  async () => {
    const dir = project();
    const files = readdirSync(corpus, { recursive: true }).filter((file) => /^(cards|tools)\b.*\.json$/.test(file));
    const refusals = [];
    for (const file of files) {
      await generateIn(dir, { sources: [join(corpus, file)], name: basename(file, ".json") }).catch(({ message }) =>
        refusals.push(message),
      );
    }
    for (const message of refusals) expect(message).toMatch(/\.json: The card has no usable interface: it offers only/);
    expect(refusals.length).toBeLessThan(3);
    const before = contents(dir);
    for (const text of Object.entries(before).flatMap(([file, text]) => (file.endsWith(".ts") ? text : []))) {
      expect(text.replace(/JSON\.parse.*|\/\*.*?\*\/|"(?:\\.|[^"\\])*"/gs, "")).not.toMatch(/\bany\b(?!\??:)/);
    }
    await generateIn(dir);
    expect(contents(dir)).toEqual(before);
    for (const compiler of COMPILERS) expect(await compile(dir, compiler)).toEqual([]);
  },
);
