import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { CLIENT_FILE, printOperatorClient } from "../../scripts/operator-client.js";

it("the committed client is what `npx tsx scripts/operator-client.ts` prints", async () => {
  expect(readFileSync(CLIENT_FILE, "utf8")).toBe(await printOperatorClient());
});
