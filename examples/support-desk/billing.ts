// A typed agent: its card carries the schemas, so the desk's model is told what a refund takes.
import { bearerAuth, createToolkit, defineSkill } from "toolnexus-gen";
import { z } from "zod";

export const refunds: string[] = [];

const refund = defineSkill({
  name: "refund",
  description: "Pays an order back.",
  inputSchema: z.object({ order: z.string(), cents: z.int().positive() }),
  outputSchema: z.object({ receipt: z.string() }),
  run: ({ order }) => ({ receipt: `R-${refunds.push(order)}` }),
});

export async function serveBilling() {
  const toolkit = await createToolkit({ skills: [refund] });
  return toolkit.serve("127.0.0.1:0", { a2a: { name: "billing" }, auth: bearerAuth({ desk: "${BILLING_TOKEN}" }) });
}
