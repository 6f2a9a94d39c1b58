import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cli, project, root, tsx } from "../../support/project.js";
import { compile } from "../../support/truth.js";

const amount = { type: "object", properties: { amount: { type: "number" } }, required: ["amount"] };
const receipt = { type: "object", properties: { id: { type: "string" }, state: { enum: ["paid"] } }, required: ["id"] };

test("handlers and recorded calls are typed by the generated contract", async () => {
  const skills = [{ id: "refund", inputSchema: amount, outputSchema: receipt }, { id: "chat" }];
  const cwd = project({
    "desk.json": { name: "Desk", skills },
    "use.ts": `import { mock, serveMock } from "toolnexus-gen/testing";
      import { contract, type DeskClient } from "./generated/desk.js";
      const desk = mock(contract, {
        refund: async ({ amount }, call) =>
          amount > 9 ? call.ask("Why?") : amount < 0 ? call.fail("No") : { id: amount.toFixed(), state: "paid" },
        chat: ({ task }, call) => call.write(task.trim()),
        $send: ({ task }) => task,
      });
      export const client: DeskClient = desk;
      export const total = desk.$calls.map((call) => (call.method === "refund" ? call.input.amount : call.input.task.length));
      await serveMock(contract, { refund: (_, call) => call.reply({ text: "ok", data: { id: "1" } }) });
      // @ts-expect-error no such method
      mock(contract, { refnud: () => "" });
      // @ts-expect-error the output is wrong
      mock(contract, { refund: () => ({ id: 1 }) });
      // @ts-expect-error the output is missing
      mock(contract, { refund: () => {} });
      // @ts-expect-error the reply's data is wrong
      mock(contract, { refund: (_, call) => call.reply({ data: { id: 1 } }) });
      // @ts-expect-error no such input
      await serveMock(contract, { refund: ({ sum }) => ({ id: String(sum) }) });`,
  });
  await cli(["desk.json"], { cwd });
  expect([...(await compile(cwd, { version: 5 })), ...(await compile(cwd))]).toEqual([]);
});

test("the example compiles and runs", async () => {
  const cwd = project();
  cpSync(join(root, "examples/openapi"), cwd, { recursive: true });
  await cli(["library.yaml"], { cwd });
  expect(await compile(cwd)).toEqual([]);
  expect(await tsx(["run.ts"], { cwd })).toEqual({
    code: 0,
    stdout: "Emma is due on 2025-01-01.\ngetBook, borrow\nThere is no such book.\n",
    stderr: "",
  });
});
