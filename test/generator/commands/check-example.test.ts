import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, root, tsx } from "../../support/project.js";

test("a served skill's schema changes, and check names the line that calls it", async () => {
  const cwd = project();
  cpSync(join(root, "examples/contracts"), cwd, { recursive: true, filter: (path) => !path.endsWith("generated") });
  const { code, stdout, stderr } = await tsx(["run.ts"], { cwd });
  expect([code, stderr]).toEqual([0, ""]);
  const [before, after] = stdout.split("deployed again");
  expect(before).toContain("refund-A1: 80 euros\nrefund-B2: 15 euros\n");
  expect(before).toContain("billing: unchanged\n(exit status 0)");
  expect(after).toContain('  Your calls\n    src/billing.ts:5  refund(): "amount" is now required\n\n');
  expect(after).toContain("(exit status 1)");
});
