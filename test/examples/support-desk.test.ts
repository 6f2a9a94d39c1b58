import { expect, it } from "vitest";
import { cli, tsx } from "../support/project.js";
import { copyOfExample } from "./copy.js";

it("refunds once, after an approval that is given to the next process", async () => {
  const cwd = copyOfExample("support-desk", ["@a2a-js", "express"]);
  const { code, stdout, stderr } = await tsx(["run.ts"], { cwd });
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
  expect(stdout.trimEnd().split("\n")).toEqual([
    "customer: waiting for approval, 0 refunds so far",
    "desk: killed, and started again",
    'staff: approves billing_refund {"order":"A-17","cents":4000}',
    'customer: Parcel A-17 was lost in transit. Billing says {"receipt":"R-1"}',
    "billing: refunded A-17",
  ]);
  expect(await cli(["check", "--offline"], { cwd })).toMatchObject({ code: 0 });
});
