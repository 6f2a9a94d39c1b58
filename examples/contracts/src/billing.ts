import { createBillingClient } from "../generated/billing.js";

const billing = createBillingClient();

const whole = await billing.refund({ orderId: "A1" });
console.log(`${whole.data.refundId}: ${whole.data.amount} euros`);

const part = await billing.refund({ orderId: "B2", amount: 15 });
console.log(`${part.data.refundId}: ${part.data.amount} euros`);
