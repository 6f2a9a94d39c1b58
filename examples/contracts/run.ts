// Serves a typed skill, generates its client and calls it. Then the skill changes, and `check` names the broken call.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { firstInput, laterInput, serveBilling } from "./agent.js";

const command = join(dirname(createRequire(import.meta.url).resolve("toolnexus-gen/package.json")), "dist/cli/main.js");

async function toolnexusGen(word: string): Promise<void> {
  console.log(`\n$ npx toolnexus-gen ${word.includes("$") ? `'${word}'` : word}`);
  // The failure below is the point of the example, and is not to be shown as one of a CI job.
  const env = { ...process.env, GITHUB_ACTIONS: "" };
  const child = spawn(process.execPath, [command, word], { cwd: import.meta.dirname, env, stdio: "inherit" });
  const [status] = await once(child, "exit");
  console.log(`(exit status ${status})`);
}

const first = await serveBilling(firstInput);
process.env.BILLING_URL = first.url;
await toolnexusGen("${BILLING_URL}");
console.log("\n$ npx tsx src/billing.ts");
await import("./src/billing.js");
await toolnexusGen("check");
await first.stop();

console.log("\nThe agent is deployed again, with another schema.");
const later = await serveBilling(laterInput);
process.env.BILLING_URL = later.url;
await toolnexusGen("check");
await later.stop();
