import { join } from "node:path";
import { expect, test } from "vitest";
import { verify } from "../../../generator/compiler/verify.js";
import { printClient } from "../../../generator/print.js";
import { tempDir } from "../../support/project.js";
import { contractOf, object } from "../diff/support.js";

test("passes a generated module that is not on disk, where the package is not installed", async () => {
  const dir = tempDir();
  const text = await printClient(contractOf({ input: object({ a: { type: "string" } }) }));
  const files = [
    { path: join(dir, "peer.ts"), text },
    { path: join(dir, "index.ts"), text: 'export * from "./peer.js";' },
    { path: join(dir, "peer.contract.json"), text: "{" },
  ];
  expect(await verify(files)).toEqual([]);
});

test("gives the line of each error, with the runtime's real types", async () => {
  const [a, b] = ["a.ts", "b.ts"].map((name) => join(tempDir(), name));
  const files = [
    { path: a, text: 'import type { Reply } from "toolnexus-gen/client/mcp";\nexport const text: Reply["text"] = 1;' },
    { path: b, text: "export type A = {" },
  ];
  expect(await verify(files)).toEqual([
    `${a}:2  TS2322: Type 'number' is not assignable to type 'string'.`,
    `${b}:1  TS1005: '}' expected.`,
  ]);
});
