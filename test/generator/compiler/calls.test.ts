import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { findCalls } from "../../../generator/compiler/calls.js";
import { detailedChanges } from "../../../generator/diff/contracts.js";
import { printClient } from "../../../generator/print.js";
import { tempDir, writeFiles } from "../../support/project.js";
import { object } from "../diff/support.js";

const string = { type: "string" };
const input = { "id!": string, amount: { type: "number" } };

function billing(refund, name = "billing") {
  const operations = [
    { name: "issue-refund", method: "refund", input: object(input), ...refund },
    { name: "charge", method: "charge", input: object(input) },
  ];
  return { name, protocol: "a2a", source: { url: "http://127.0.0.1:1" }, operations };
}

const REQUIRED = { input: object({ "id!": string, "amount!": { type: "number" } }) };
const OPEN =
  'import { createBillingClient, type BillingClient, type RefundInput } from "../generated/billing.js";\nconst billing = createBillingClient();';

/** Expects the calls that are found to be the lines that end in `// <`. The package is not installed beside them. */
async function expectMarked(files, { before = {}, after = REQUIRED, out = "generated", cwd = "", links = {} } = {}) {
  const dir = tempDir();
  const module = { path: join(dir, out, "billing.ts"), text: await printClient(billing(before)) };
  writeFiles(dir, { "package.json": {}, [`${out}/billing.ts`]: module.text, ...files });
  for (const [link, target] of Object.entries(links)) {
    mkdirSync(join(dir, link, ".."), { recursive: true });
    symlinkSync(join(dir, target), join(dir, link), "junction");
  }
  vi.spyOn(process, "cwd").mockReturnValue(join(dir, cwd));
  const changes = detailedChanges(billing(before), billing(after)).filter(({ severity }) => severity === "breaking");
  const sites = await findCalls([{ module, type: "BillingClient", changes }], join(dir, out));
  const marked = Object.entries(files).flatMap(([file, text]) =>
    String(text)
      .split(/\r?\n/)
      .flatMap((line, i) => (line.endsWith("// <") ? `${join(dir, file)}:${i + 1}` : [])),
  );
  const found = [...sites.values()].flat().map(({ file, line }) => `${join(dir, cwd, file)}:${line}`);
  expect(marked).not.toEqual([]);
  expect([...new Set(found)].sort()).toEqual(marked.sort());
}

test("finds a call however it is written, and nothing that only looks like one", async () => {
  await expectMarked({
    "generated/other.ts": await printClient(billing({}, "other")),
    "src/a.ts": `${OPEN}
      import { createOtherClient } from "../generated/other.js";
      billing.refund({ id: "1" }); // <
      billing
        .refund({ id: "1" }); // <
      billing["refund"]({ id: "1" }); // <
      billing.refund.stream({ id: "1" }); // <
      billing.refund.submit({ id: "1" }); // <
      billing.$call("issue-refund", { id: "1" }); // <
      const { refund, refund: pay, refund: { submit: start }, $call } = billing;
      refund({ id: "1" }); // <
      pay.stream({ id: "1" }); // <
      start({ id: "1" }); // <
      $call("issue-refund"); // <
      const bound = billing.refund.bind(billing);
      bound({ id: "1" }); // <
      const api = { back: billing.refund, refund };
      api.back({ id: "1" }); // <
      api.refund({ id: "1" }); // <
      [{ id: "1" }].map(billing.refund); // <
      class Desk {
        #undo = billing.refund;
        constructor(readonly client?: Pick<BillingClient, "refund">) {}
        run = () => this.client?.refund({ id: "1" }); // <
        undo = () => this.#undo({ id: "1" }); // <
      }
      const generic = <T extends BillingClient>(client: T) => client.refund({ id: "1" }); // <
      const taken = ({ refund }: BillingClient) =>
        refund({ id: "1" }); // <

      billing.charge({ id: "1" });
      billing.$call("charge", { id: "1" });
      billing.refund.task("t").result();
      createOtherClient().refund({ id: "1" });
      createOtherClient().$call("issue-refund", { id: "1" });
      ({ refund(_: unknown) {} }).refund({ id: "1" });
      type Refund = typeof billing.refund; // billing.refund({ id: "1" })
      console.log("refund");`,
  });
});

test("follows re-exports and new names into files that never say the method's own", async () => {
  await expectMarked({
    "src/clients.ts": `${OPEN}\nexport default billing;\nexport const giveBack = billing.refund;`,
    "src/index.ts": 'export { giveBack as undo, default as money } from "./clients";',
    "src/page.tsx":
      'import { undo as go } from "./index";\nexport const a = <a onClick={() => go({ id: "1" })} />; // <',
    "src/plain.mjs": '\ufeffimport * as all from "./index.js";\r\nall.money.refund({ id: "1" }); // <\r\n',
    "dist/plain.js": 'import * as all from "../src/index.js";\nall.money.refund({ id: "1" });',
  });
});

describe("leaves out a call whose input shows that it is not affected", () => {
  test("by a key that is now required", async () => {
    await expectMarked({
      "src/a.ts": `${OPEN}
        declare const typed: RefundInput, loose: any, amount: number, maybe: number | undefined;
        billing.refund({ id: "1", amount: 5 });
        billing.refund({ ...typed, amount });
        billing.$call("issue-refund", { id: "1", amount });
        billing.refund({ id: "1", amount: maybe }); // <
        billing.refund(typed); // <
        billing.refund(loose); // <`,
    });
  });

  test("by a key or a value that is no longer accepted, at any depth", async () => {
    const schema = (kinds, line) => ({
      input: object({ kind: { enum: kinds }, lines: { type: "array", items: object(line) } }),
    });
    const files = {
      "src/a.ts": `${OPEN}
        declare const kind: "a" | "b";
        billing.refund();
        billing.refund({ kind: "a", lines: [] });
        billing.refund({ lines: [{ sku: "s" }] });
        billing.refund({ kind: "b" }); // <
        billing.refund({ kind }); // <
        billing.refund({ lines: [{ sku: "s" }, { sku: "s", note: "n" }] }); // <
        billing.refund({ lines: [{}] }); // <`,
    };
    await expectMarked(files, {
      before: schema(["a", "b"], { sku: string, note: string }),
      after: schema(["a"], { "sku!": string }),
    });
  });
});

test("a change to the output affects every call, and a task that is picked up again", async () => {
  const files = { "src/a.ts": `${OPEN}\nbilling.refund({ id: "1", amount: 1 }); // <\nbilling.refund.task("t"); // <` };
  await expectMarked(files, { before: { output: object({ total: string }) }, after: { output: object({}) } });
});

test("reads paths from the tsconfig that holds the file, and survives a broken one", async () => {
  await expectMarked({
    "tsconfig.json": { files: [], references: [{ path: "./tsconfig.app.json" }] },
    "tsconfig.app.json":
      '{ /* app */ "compilerOptions": { "paths": { "@gen/*": ["./generated/*"] } }, "include": ["src"], }',
    "src/a.ts": 'import { createBillingClient } from "@gen/billing";\ncreateBillingClient().refund({ id: "1" }); // <',
    "tools/tsconfig.json": '{ "extends": "missing", "compilerOptions": { oops',
    "tools/b.ts": `${OPEN}\nbilling.refund({ id: "1" }); // <`,
  });
});

test.each(["built", "not built"])("finds calls in the other packages of a monorepo that is %s", async (state) => {
  const compilerOptions = { composite: true, module: "nodenext", rootDir: "src", outDir: "lib" };
  const call = 'import { createBillingClient } from "@acme/api";\ncreateBillingClient().refund({ id: "1" });';
  const files = {
    "package.json": { workspaces: ["packages/*"] },
    "packages/api/package.json": { name: "@acme/api", type: "module", exports: "./lib/index.js" },
    "packages/api/tsconfig.json": { compilerOptions },
    "packages/api/src/index.ts": 'export * from "./generated/billing.js";',
    "packages/web/package.json": { type: "module" },
    "packages/web/tsconfig.json": { compilerOptions, references: [{ path: "../api" }] },
    "packages/web/src/a.ts": `${call} // <`,
    ...(state === "built" && { "packages/api/lib/index.d.ts": "export {};", "packages/web/lib/a.js": call }),
  };
  const links = { "node_modules/@acme/api": "packages/api" };
  await expectMarked(files, { out: "packages/api/src/generated", cwd: "packages/api", links });
});
