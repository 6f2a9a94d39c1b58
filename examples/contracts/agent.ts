import { createToolkit, defineSkill } from "toolnexus-gen";
import * as z from "zod";

/** The input of `refund` as it is first published. */
export const firstInput = z.object({
  orderId: z.string(),
  amount: z.number().optional().describe("In euros. Default: all that was paid."),
});

/** A later release: `amount` must be given, and there is a new optional key. */
export const laterInput = z.object({
  orderId: z.string(),
  amount: z.number().describe("In euros."),
  reason: z.string().optional(),
});

/** Serves the billing agent on a free loopback port. */
export async function serveBilling(inputSchema: typeof firstInput | typeof laterInput) {
  const refund = defineSkill({
    name: "refund",
    description: "Pays an order back.",
    inputSchema,
    outputSchema: z.object({ refundId: z.string(), amount: z.number() }),
    run: ({ orderId, amount }) => ({ refundId: `refund-${orderId}`, amount: amount ?? 80 }),
  });
  const toolkit = await createToolkit({ skills: [refund] });
  return toolkit.serve("127.0.0.1:0", { a2a: { name: "Billing", description: "Handles payments." } });
}
